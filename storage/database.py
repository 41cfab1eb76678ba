"""The connection: one thread that writes, committing in groups, and a few that read."""

import asyncio
import logging
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from storage.backend import Backend, StorageError, cause
from storage.schema import bring_up_to_date
from storage.sqlite import SQLite

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")
Transaction: TypeAlias = Connection
"""The first argument of every query."""
_Job: TypeAlias = tuple[Callable[[Connection], Any], asyncio.Future[Any]]

FRESH_SECONDS = 1
"""How soon a change that another process made takes effect here, at the latest."""


class Database:
    def __init__(self, where: Path | str) -> None:
        """Takes a SQLite file, or the URL of a PostgreSQL database."""
        self._backend = backend = open_backend(where)
        self.name, self.conninfo = backend.name, backend.conninfo
        self.shared = isinstance(where, str)
        """Whether processes on other machines may be using it too."""
        self._connection = backend.engine.connect()
        self._closing = False
        self._warned_at = self._expired_at = float("-inf")
        self._scrubs_wanted = self._scrubs_done = 0
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._readers = ThreadPoolExecutor(3, "reader")
        self._writer = threading.Thread(target=self._write_jobs, name="writer", daemon=True)
        self._writer.start()

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()

        def job() -> T:
            while True:
                try:
                    with self._backend.engine.connect() as connection:
                        return query(connection, *args, **kwargs)
                except DBAPIError as error:
                    wanted = self._backend.trouble(error) and not loop.is_closed()
                    if not (wanted and self._wait_out(error)):
                        raise

        return loop.run_in_executor(self._readers, job)

    def write(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Run `query` atomically, after all earlier writes. The future is done once it is on disk.

        While the database is locked, full or down, writes wait. On PostgreSQL `query` sees a
        snapshot, and starts again if another process has changed a row that it changes. So it may
        run more than once, and must change nothing but the database.
        """
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((lambda connection: query(connection, *args, **kwargs), future))
        return future

    def is_fresh(self, read_at: float) -> bool:
        """Whether what was read at that monotonic time may still be used."""
        return read_at > max(self._expired_at, time.monotonic() - FRESH_SECONDS)

    def expire(self) -> None:
        """A turn or a command starts, and must see what was just changed on another machine."""
        if self.shared:
            self._expired_at = time.monotonic()

    async def scrub(self) -> None:
        """Empty SQLite's log, where erased text would linger, as soon as no one reads it."""
        self._scrubs_wanted += 1
        await self.write(lambda connection: None)

    async def close(self) -> None:
        self._closing = True
        self._jobs.put(None)
        await asyncio.to_thread(self._writer.join)
        await asyncio.to_thread(self._readers.shutdown)
        self._backend.engine.dispose()

    def _write_jobs(self) -> None:
        with self._connection as connection:
            while True:
                waiting = []
                with suppress(Empty):
                    owed = self._scrubs_wanted > self._scrubs_done
                    waiting.append(self._jobs.get(timeout=0.2 if owed else None))
                wanted = self._scrubs_wanted
                if wanted > self._scrubs_done and self._backend.empty_log(connection):
                    self._scrubs_done = wanted
                waiting += [self._jobs.get() for _ in range(self._jobs.qsize())]
                if jobs := [job for job in waiting if job]:
                    self._commit(connection, jobs)
                if None in waiting:
                    return

    def _commit(self, connection: Connection, jobs: list[_Job]) -> None:
        results: list[Any] = []  # Of a try that reached its commit, until we know how that ended.
        duplicate = ""
        while True:
            try:
                if not (results and self._backend.committed(connection)):
                    results = []
                    self._backend.begin(connection)
                    results = [query(connection) for query, _ in jobs]
                    connection.commit()
                return _settle(jobs, results)
            except Exception as error:
                _roll_back(connection)
                trouble = self._backend.trouble(error)
                if trouble == "outage" or (trouble and results):
                    if not self._wait_out(error):
                        return _settle(jobs, [error] * len(jobs))
                elif len(jobs) > 1:  # One job's fault must not fail the others.
                    for job in jobs:
                        self._commit(connection, [job])
                    return None
                elif trouble == "clash" or (trouble and duplicate != str(error)):
                    duplicate = str(error)  # The same key twice is no race.
                    time.sleep(random.uniform(0, 0.005))
                else:
                    return _settle(jobs, [error])

    def _wait_out(self, error: Exception) -> bool:
        """False once we are closing."""
        if self._closing:
            return False
        if time.monotonic() > self._warned_at + 60:
            self._warned_at = time.monotonic()
            log.warning("Waiting for %s: %s", self.name, cause(error))
        time.sleep(random.uniform(0.1, 0.4))
        return True


def open_backend(where: Path | str) -> Backend:
    """With its tables up to date."""
    backend = backend_for(where)
    try:
        with backend.engine.connect() as connection:
            bring_up_to_date(backend, connection)
            backend.prepare(connection)
    except DBAPIError as error:
        backend.engine.dispose()
        problem = f"Cannot open {backend.name}: {cause(error)}. Check `storage.url`."
        raise StorageError(problem) from None
    return backend


def backend_for(where: Path | str) -> Backend:
    if isinstance(where, Path):
        return SQLite(where)
    from storage.postgres import Postgres

    return Postgres(where)


def require_existing(where: Path | str) -> None:
    """Opening a SQLite file would make an empty one."""
    if isinstance(where, Path) and not where.exists():
        raise StorageError(f"There is no database at {where}. Check `storage.url`.")


def back_up(where: Path | str, target: Path) -> None:
    require_existing(where)
    if target.exists():
        raise StorageError(f"{target} already exists. Name a new file.")
    unfinished = target.with_name(f"{target.name}.part")
    try:
        unfinished.touch(mode=0o600)
        backend_for(where).dump(unfinished)
        unfinished.replace(target)
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error.strerror}.") from None
    finally:
        unfinished.unlink(missing_ok=True)


def _roll_back(connection: Connection) -> None:
    with suppress(DBAPIError):  # The connection may be gone. Its next use opens another.
        connection.rollback()


def _settle(jobs: list[_Job], results: list[Any]) -> None:
    def settle() -> None:
        for (_, future), result in zip(jobs, results, strict=True):
            if future.cancelled():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)

    jobs[0][1].get_loop().call_soon_threadsafe(settle)
