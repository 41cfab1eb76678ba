"""Queries on sessions."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, bindparam, select

from storage.settings import put, settings
from storage.tables import TABLES, Session, new_id
from storage.versions import EVERYWHERE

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
    """Note a gap, in which these platforms' events may have been missed."""
    for platform in platforms:
        put(connection, EVERYWHERE, f"gap {platform}", new_id())
    connection.execute(
        sessions.update()
        .where(sessions.c.platform.in_(platforms), sessions.c.unread_since.is_(None))
        .values(unread_since=sessions.c.last_message_at - OVERLAP)
    )


def last_gap(connection: Connection, platform: str) -> str | None:
    found = select(settings.c.value).filter_by(workspace=EVERYWHERE, name=f"gap {platform}")
    return connection.scalars(found.with_for_update(read=True)).first()


def mark_read(connection: Connection, session: Session, gap: str | None) -> bool:
    """False if there has been a later gap than the one that was read after."""
    if current := gap == last_gap(connection, session.platform):
        change(connection, session.id, unread_since=None)
    return current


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
