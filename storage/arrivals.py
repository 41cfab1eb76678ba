"""The messages that were lately stored or deleted, since a deletion can overtake its message.

Both write the same row. So when two processes do them at once, one starts again and sees the other.
"""

import time

from sqlalchemy import Connection
from sqlmodel import Field, SQLModel

from storage.tables import TABLES, upsert

KEEP_SECONDS = 900
"""Slack sends a message again for about 5 minutes."""


class ArrivalRow(SQLModel, table=True):
    __tablename__ = "arrival"

    message: str = Field(primary_key=True)
    deletions: int
    at: float


arrivals = TABLES["arrival"]
_NOTE = upsert(arrivals, replace=["at"], add=["deletions"]).returning(arrivals.c.deletions)


def note(
    connection: Connection, platform: str, channel: str, message: str, *, deleted: bool = False
) -> bool:
    """Whether the message is known to be deleted."""
    row = {"message": f"{platform} {channel} {message}", "deletions": +deleted, "at": time.time()}
    return bool(connection.scalar(_NOTE, row))


def tidy(connection: Connection) -> None:
    connection.execute(arrivals.delete().where(arrivals.c.at < time.time() - KEEP_SECONDS))
