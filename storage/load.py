"""Queries for health checks: whether writes get through, and how much work is waiting."""

import time
from collections.abc import Collection
from secrets import token_hex
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from storage import settings
from storage.turns import PENDING, PLATFORM, c
from storage.versions import EVERYWHERE


class Backlog(NamedTuple):
    pending: int
    longest_wait: float
    """In seconds, among the turns that have no other ahead of them in their session."""


def try_writing(connection: Connection) -> None:
    """In a row of its own, so that it never waits for another process's lock."""
    name = f"probe {token_hex(8)}"
    settings.put(connection, EVERYWHERE, name, True)
    settings.put(connection, EVERYWHERE, name, None)


def backlog(connection: Connection, platforms: Collection[str]) -> Backlog:
    sessions = (
        select(
            func.count().label("pending"),
            func.count().filter(c.state != "queued").label("begun"),
            func.min(c.changed_at).label("since"),
        )
        .where(PENDING, PLATFORM.in_(platforms))
        .group_by(c.session)
        .subquery()
    ).c
    totals = select(
        func.sum(sessions.pending), func.min(sessions.since).filter(sessions.begun == 0)
    )
    pending, since = connection.execute(totals).one()
    return Backlog(int(pending or 0), max(0, time.time() - since) if since else 0)
