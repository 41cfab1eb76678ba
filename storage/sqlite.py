"""One machine's database: a file, with one writer at a time."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, String, create_engine, event
from sqlalchemy.exc import OperationalError

from storage.backend import Backend, Storable, StorageError, Trouble

_BUSY_SECONDS = 5
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class SQLite(Backend):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # SQLite gives its side files the same mode.
        except OSError as error:
            raise StorageError(f"Cannot open {path}: {error}. Check `storage.url`.") from None
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": _BUSY_SECONDS},
            hide_parameters=True,  # Errors are logged, and parameters hold what people wrote.
        )
        self.engine.dialect.colspecs = {**self.engine.dialect.colspecs, String: Storable}
        event.listen(self.engine, "connect", _configure)

    def begin(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    lock_schema = begin

    def prepare(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def trouble(self, error: Exception) -> Trouble | None:
        code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
        return "outage" if code in _PASSING else None

    def dump(self, target: Path) -> None:
        try:
            with closing(sqlite3.connect(self.name)) as db, closing(sqlite3.connect(target)) as to:
                db.backup(to)
        except sqlite3.Error as error:
            raise StorageError(f"Cannot back up {self.name}: {error}.") from None

    def empty_log(self, connection: Connection) -> bool:
        """Gives up at once if anyone is reading, since every write would wait meanwhile."""
        connection.exec_driver_sql("PRAGMA busy_timeout = 0")
        try:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        except OperationalError:
            return False
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
