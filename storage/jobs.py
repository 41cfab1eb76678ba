"""procrastinate's queue. A job only says where to look, so a lost one can be made again."""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, LiteralString

from procrastinate import PsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool
from sqlalchemy import ColumnElement, Connection, column, exists, literal_column, select, table

from storage import turns
from storage.tables import Turn

__all__ = ["LEASE_SECONDS", "ConnectorException", "Job", "Queue"]

LEASE_SECONDS = 5
"""A worker that has been silent for this long loses its turns."""

_jobs = table("procrastinate_jobs", *map(column, ("id", "lock", "status", "worker_id")))
_workers = table("procrastinate_workers", column("id"))


class Queue(JobManager):
    def __init__(self, conninfo: str) -> None:
        # It gives up soon and starts again, since its own pauses would outlast a lease.
        self._pool = AsyncConnectionPool(
            conninfo,
            min_size=1,
            max_size=3,
            open=False,
            configure=_autocommit,
            timeout=1,
            reconnect_timeout=0.5,
        )
        super().__init__(PsycopgConnector())

    async def open(self) -> None:
        await self._pool.open()
        await self.connector.open_async(self._pool)

    async def close(self) -> None:
        await self._pool.close(timeout=1)

    async def add(self, queue: str, task: str, subject: str) -> None:
        """Of the jobs on one subject, one runs and one waits."""
        with suppress(AlreadyEnqueued):
            job = Job(queue=queue, task_name=task, lock=subject, queueing_lock=subject)
            await self.defer_job_async(job)

    async def finish(self, job: Job) -> None:
        await self.finish_job(job, Status.SUCCEEDED, delete_job=True)

    async def live_workers(self) -> list[int]:
        return await self._ask(
            "SELECT id FROM procrastinate_workers WHERE last_heartbeat > now() - %(lease)s"
        )

    async def beat(self, worker: int) -> list[datetime]:
        """The database's time, or nothing if the worker is not registered."""
        return await self._ask(
            "UPDATE procrastinate_workers SET last_heartbeat = now() WHERE id = %(worker)s"
            " RETURNING last_heartbeat",
            worker=worker,
        )

    async def prune(self, as_of: datetime) -> None:
        """Not as of now, since a database that stalls may run this before the others' beats."""
        await self._ask(
            "DELETE FROM procrastinate_workers WHERE %(as_of)s - %(lease)s"
            " > greatest(last_heartbeat, pg_postmaster_start_time()) RETURNING id",
            as_of=as_of,
        )

    async def listen(self, queues: Collection[str], added: Callable[[], None]) -> None:
        async def notified(**_: Any) -> None:
            added()

        await self.listen_for_jobs(on_notification=notified, queues=queues)

    async def _ask(self, query: LiteralString, **values: Any) -> list[Any]:
        lease = timedelta(seconds=LEASE_SECONDS)
        rows = await self.connector.execute_query_all_async(query, lease=lease, **values)
        return [value for row in rows for value in row.values()]


def drop_jobs(connection: Connection, worker: int, but: Collection[int]) -> None:
    connection.execute(_jobs.delete().where(_jobs.c.worker_id == worker, _jobs.c.id.not_in(but)))


def release_abandoned(connection: Connection) -> int:
    """Free the jobs and turns of workers that are no longer registered. Counts the turns."""
    running = _jobs.c.status == literal_column("'doing'")
    connection.execute(_jobs.delete().where(running, _jobs.c.worker_id.is_(None)))
    return turns.release_all(connection, ~exists().where(_workers.c.id == turns.c.owner))


def sessions_without_job(connection: Connection, platforms: Collection[str]) -> dict[str, str]:
    """Those with a turn that nobody has, and the platform of each."""
    found = select(turns.c.session, turns.c.platform).distinct()
    left = found.where(_left(platforms), ~exists().where(_jobs.c.lock == turns.c.session))
    return dict(connection.execute(left).all())


def commands_without_job(connection: Connection, platforms: Collection[str]) -> list[Turn]:
    return turns.load(connection, turns.TURN.where(_left(platforms), turns.c.kind == "command"))


def _left(platforms: Collection[str]) -> ColumnElement[bool]:
    unowned = turns.PENDING & (turns.c.owner == 0) & turns.c.platform.in_(platforms)
    return unowned & ~exists().where(_jobs.c.lock == turns.c.id)


async def _autocommit(connection: AsyncConnection[Any]) -> None:
    """So that a frozen process is never inside a transaction."""
    await connection.set_autocommit(True)
