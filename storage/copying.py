"""Copying a SQLite installation to PostgreSQL."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import JSON, Boolean, Connection, Table, select
from sqlalchemy.exc import DBAPIError

from storage.backend import StorageError, cause
from storage.database import open_backend, require_existing
from storage.tables import TABLES

BATCH_BYTES = 8_000_000
"""The driver holds whatever the server has not taken yet, so each COPY is kept short."""


@dataclass
class Tally:
    """The rows of a table, in any order."""

    rows: int = 0
    digest: int = 0

    def add(self, row: Sequence[Any]) -> int:
        written = repr(tuple(row)).encode()
        self.rows += 1
        self.digest += int.from_bytes(blake2b(written, digest_size=16).digest())
        return len(written)


def copy(path: Path, url: str, checked: Callable[[str, int], object]) -> None:
    """All of it or nothing. `checked` is told each table's name and rows."""
    require_existing(path)
    with ExitStack() as stack:
        ends = []
        try:
            for where in (path, url):
                backend = open_backend(where)
                stack.callback(backend.engine.dispose)
                ends.append(stack.enter_context(backend.engine.connect()))
                backend.lock_schema(ends[-1])  # Nothing writes to the file meanwhile.
            source, target = ends
            target.exec_driver_sql(f"LOCK {', '.join(map(_quoted, TABLES))} IN EXCLUSIVE MODE")
            if any(target.scalar(select(select(table).exists())) for table in TABLES.values()):
                raise StorageError(f"{backend.name} is not empty. Make a new database for this.")
            for name, table in TABLES.items():
                checked(name, _copy_table(source, target, table))
                _continue_numbering(source, target, table)
                target.exec_driver_sql(f"ANALYZE {_quoted(name)}")
            target.commit()
        except (DBAPIError, psycopg.Error) as error:
            raise StorageError(f"Nothing was copied: {cause(error)}.") from None


def _copy_table(source: Connection, target: Connection, table: Table) -> int:
    name, columns = _quoted(table.name), ", ".join(map(_quoted, table.c.keys()))
    everything = f"SELECT {columns} FROM {name}"
    rows = _typed(table, source.exec_driver_sql(everything))
    sent, arrived = Tally(), Tally()
    driver: Any = target.connection.driver_connection
    with driver.cursor() as cursor:
        for first in rows:
            with cursor.copy(f"COPY {name} ({columns}) FROM STDIN") as batch:
                size = 0
                for row in chain([first], rows):
                    batch.write_row(row)
                    if (size := size + sent.add(row)) > BATCH_BYTES:
                        break
        for row in cursor.stream(everything):
            arrived.add(row)
    if arrived != sent:
        raise StorageError(
            f"Nothing was copied: `{table.name}` did not read back as it was sent "
            f"({arrived.rows:,} rows for {sent.rows:,}). `threadshot doctor` checks the file."
        )
    return sent.rows


def _typed(table: Table, rows: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
    """SQLite keeps a truth value, and JSON that is one number, as a number."""
    kinds: dict[type, type] = {Boolean: bool, JSON: str}
    changes = [(at, kinds[type(c.type)]) for at, c in enumerate(table.c) if type(c.type) in kinds]
    for row in map(list, rows):
        for at, kind in changes:
            if row[at] is not None:
                row[at] = kind(row[at])
        yield row


def _continue_numbering(source: Connection, target: Connection, table: Table) -> None:
    """Past even the rows that were deleted, which a button may still name."""
    if (key := table.autoincrement_column) is not None:
        used = source.exec_driver_sql(
            f"SELECT max(n) FROM (SELECT max({key.name}) AS n FROM {_quoted(table.name)}"
            f" UNION SELECT seq FROM sqlite_sequence WHERE name = '{table.name}')"
        )
        move = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
        target.exec_driver_sql(move, (table.name, key.name, used.scalar()))


def _quoted(name: str) -> str:
    return f'"{name}"'
