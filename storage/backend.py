"""What `Database` needs from SQLite or PostgreSQL. The queries themselves are the same on both."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import Connection, Dialect, Engine, String

from agents.errors import ThreadshotError
from agents.text import one_line, storable

Trouble = Literal["outage", "clash", "duplicate"]
"""An outage passes with time. A clash with another process passes by trying again, and so does a
duplicate key if that process has only just inserted it."""


class StorageError(ThreadshotError):
    pass


def cause(error: Exception) -> str:
    """The driver's first line. The others may quote a row."""
    return one_line(str(error.__cause__ or error).partition("\n")[0], 300).rstrip(".")


class Backend(ABC):
    engine: Engine
    name: str
    """For messages. It holds no password."""
    conninfo = ""

    @abstractmethod
    def begin(self, connection: Connection) -> None:
        """Start a transaction. Outside of one, each statement stands alone."""

    @abstractmethod
    def lock_schema(self, connection: Connection) -> None:
        """Start a transaction in which no other process creates or migrates the tables."""

    @abstractmethod
    def prepare(self, connection: Connection) -> None:
        """Called once the tables are up to date."""

    @abstractmethod
    def trouble(self, error: Exception) -> Trouble | None:
        """None if trying again cannot help."""

    @abstractmethod
    def dump(self, target: Path) -> None:
        """Write a consistent copy, even while the database is being written."""

    def committed(self, connection: Connection) -> bool:
        """Whether the last transaction took effect, although its commit seemed to fail."""
        return False

    def empty_log(self, connection: Connection) -> bool:
        """False if this has to be tried again later."""
        return True


class Storable(String):
    """Stands in for every text column and parameter, so that no character makes a query fail."""

    def bind_processor(self, dialect: Dialect) -> Callable[[Any], Any]:
        return lambda value: storable(value) if isinstance(value, str) else value
