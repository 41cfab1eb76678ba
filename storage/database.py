"""The connection: one thread that writes, committing in groups, and a few that read."""

import asyncio
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError, OperationalError

from agents.errors import ThreadshotError
from storage.schema import bring_up_to_date

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")
Transaction: TypeAlias = Connection
"""The first argument of every query."""
_Job: TypeAlias = tuple[Callable[[Connection], Any], asyncio.Future[Any]]

_BUSY_SECONDS = 5
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class StorageError(ThreadshotError):
    pass


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": _BUSY_SECONDS},
            hide_parameters=True,  # Errors are logged, and parameters hold what people wrote.
        )
        event.listen(self._engine, "connect", _configure)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # SQLite gives its side files the same mode.
            bring_up_to_date(self._engine, path)
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        except (OSError, DBAPIError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise StorageError(f"Cannot open {path}: {cause}. Check `storage.url`.") from None
        self._closing = False
        self._scrubs_wanted = self._scrubs_done = 0
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._readers = ThreadPoolExecutor(3, "reader")
        self._writer = threading.Thread(target=self._write_jobs, name="writer", daemon=True)
        self._writer.start()

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        def job() -> T:
            with self._engine.connect() as connection:
                return query(connection, *args, **kwargs)

        return asyncio.get_running_loop().run_in_executor(self._readers, job)

    def write(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Run `query` atomically, after all earlier writes. The future is done once it is on disk.

        While the database is locked or the disk is full, writes wait. So `query` may run more than
        once, and must change nothing but the database.
        """
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((lambda connection: query(connection, *args, **kwargs), future))
        return future

    async def scrub(self) -> None:
        """Empty the write-ahead log, where erased text would linger, as soon as no one reads it."""
        self._scrubs_wanted += 1
        await self.write(lambda connection: None)

    async def close(self) -> None:
        self._closing = True
        self._jobs.put(None)
        await asyncio.to_thread(self._writer.join)
        self._readers.shutdown()
        self._engine.dispose()

    def _write_jobs(self) -> None:
        with self._engine.connect() as connection:
            while True:
                waiting = []
                with suppress(Empty):
                    owed = self._scrubs_wanted > self._scrubs_done
                    waiting.append(self._jobs.get(timeout=0.2 if owed else None))
                if (wanted := self._scrubs_wanted) > self._scrubs_done and _empty_log(connection):
                    self._scrubs_done = wanted
                waiting += [self._jobs.get() for _ in range(self._jobs.qsize())]
                if jobs := [job for job in waiting if job]:
                    self._commit(connection, jobs)
                if None in waiting:
                    return

    def _commit(self, connection: Connection, jobs: list[_Job]) -> None:
        pause = 0.1
        while True:
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                results = [query(connection) for query, _ in jobs]
                connection.commit()
                return _settle(jobs, results)
            except Exception as error:
                connection.rollback()
                if _will_pass(error) and not self._closing:
                    log.warning("Cannot write to %s for now: %s", self.path, error.__cause__)
                    time.sleep(pause := min(pause * 2, 5))
                elif len(jobs) == 1:
                    return _settle(jobs, [error])
                else:  # One job's fault must not fail the others.
                    for job in jobs:
                        self._commit(connection, [job])
                    return None


def back_up(path: Path, target: Path) -> None:
    """Copy a database, consistently, even while it is being written."""
    if not path.exists():
        raise StorageError(f"There is no database at {path}. Check `storage.url`.")
    if target.exists():
        raise StorageError(f"{target} already exists. Name a new file.")
    unfinished = target.with_name(f"{target.name}.part")
    try:
        unfinished.touch(mode=0o600)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(unfinished)) as copy:
            source.backup(copy)
        os.replace(unfinished, target)
    except (OSError, sqlite3.Error) as error:
        unfinished.unlink(missing_ok=True)
        raise StorageError(f"Cannot write {target}: {error}.") from None


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")


def _empty_log(connection: Connection) -> bool:
    """Gives up at once if anyone is reading, since every write would wait meanwhile."""
    connection.exec_driver_sql("PRAGMA busy_timeout = 0")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    except OperationalError:
        return False
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")


def _will_pass(error: Exception) -> bool:
    return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF in _PASSING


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
