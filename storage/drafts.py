"""The web's unfinished answers, on their way from a worker to the `serve` that shows them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from sqlalchemy import Connection, func, select
from sqlmodel import Field, SQLModel

from storage.tables import TABLES, upsert


class DraftRow(SQLModel, table=True):
    __tablename__ = "draft"

    turn: str = Field(primary_key=True)
    message: str
    post: str


drafts = TABLES["draft"]

_PUT = upsert(drafts, replace=["message", "post"])


def put(connection: Connection, session: str, turn: str, message: str, post: str) -> None:
    connection.execute(_PUT, {"turn": turn, "message": message, "post": post})
    connection.execute(select(func.pg_notify("drafts", session)))


def drop(connection: Connection, session: str, message: str) -> None:
    connection.execute(drafts.delete().filter_by(message=message))
    connection.execute(select(func.pg_notify("drafts", session)))


async def changed_sessions(conninfo: str) -> AsyncIterator[str]:
    """Never ends. What changes while the database is out of reach is missed."""
    from psycopg import AsyncConnection, OperationalError

    while True:
        with suppress(OperationalError):
            async with await AsyncConnection.connect(conninfo, autocommit=True) as connection:
                await connection.execute("LISTEN drafts")
                async for notice in connection.notifies():
                    yield notice.payload
        await asyncio.sleep(1)


def of(connection: Connection, turn: str) -> str | None:
    return connection.scalars(select(drafts.c.post).filter_by(turn=turn)).first()
