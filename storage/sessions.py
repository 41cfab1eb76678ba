"""Queries on sessions."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, bindparam, select

from storage.tables import TABLES, Session

sessions = TABLES["session"]

OVERLAP = 300
"""Seconds to read again after a gap, because events arrive out of order."""

_GET = select(sessions).where(sessions.c.id == bindparam("id"))
_ADD = sessions.insert()
_CHANGE = sessions.update().where(sessions.c.id == bindparam("session"))


def get(connection: Connection, session_id: str) -> Session | None:
    row = connection.execute(_GET, {"id": session_id}).mappings().first()
    return Session.model_construct(**row) if row else None


def add(connection: Connection, session: Session) -> None:
    connection.execute(_ADD, vars(session))


def change(connection: Connection, /, session_id: str, **values: Any) -> None:
    connection.execute(_CHANGE, {"session": session_id, **values})


def mark_unread(connection: Connection, platforms: Collection[str]) -> None:
    connection.execute(
        sessions.update()
        .where(sessions.c.platform.in_(platforms), sessions.c.unread_since.is_(None))
        .values(unread_since=sessions.c.last_message_at - OVERLAP)
    )


def unread(connection: Connection, platform: str, active_since: float) -> list[str]:
    """The sessions that may have missed messages, the most recently active first."""
    return list(
        connection.scalars(
            select(sessions.c.id)
            .where(sessions.c.platform == platform, sessions.c.last_message_at > active_since)
            .where(sessions.c.unread_since.is_not(None))
            .order_by(sessions.c.last_message_at.desc())
        )
    )
