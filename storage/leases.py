"""Doing a thing in one process at a time, on whichever machine."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy import Connection, text

from storage.database import Database
from storage.tables import new_id

LEASE_SECONDS = 8
"""How long a holder that is dead or frozen keeps the others waiting."""

_UNTIL = "now() + make_interval(secs => :seconds)"
_TAKE = f"""INSERT INTO lease VALUES (:name, :holder, {_UNTIL}) ON CONFLICT (name)
    DO UPDATE SET holder = excluded.holder, until = excluded.until WHERE lease.until < now()"""
_RENEW = f"UPDATE lease SET until = {_UNTIL} WHERE name = :name AND holder = :holder"
_FREE = "DELETE FROM lease WHERE name = :name AND holder = :holder"


@asynccontextmanager
async def exclusive(db: Database, *name: object) -> AsyncIterator[None]:
    """Waits its turn, on PostgreSQL. A holder that has lost its lease gets a `TimeoutError`."""
    if not db.shared:
        yield
        return
    lease = {"name": repr(name), "holder": new_id(), "seconds": LEASE_SECONDS}

    def run(connection: Connection, statement: str) -> bool:
        return connection.execute(text(statement), lease).rowcount == 1

    async def renew(limit: asyncio.Timeout) -> None:
        await asyncio.sleep(LEASE_SECONDS / 4)
        while await db.write(run, _RENEW):
            await asyncio.sleep(LEASE_SECONDS / 4)
        limit.reschedule(0)

    try:
        pause = 0.01
        while not await db.write(run, _TAKE):
            await asyncio.sleep(pause := min(pause * 2, 1))
        async with asyncio.timeout(None) as limit:
            renewing = asyncio.create_task(renew(limit))
            try:
                yield
            finally:
                renewing.cancel()
    finally:
        db.write(run, _FREE)
