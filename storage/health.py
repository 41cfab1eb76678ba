"""Whether a database is whole, and can be written."""

import sqlite3
from contextlib import closing
from pathlib import Path


def damage(path: Path) -> str:
    """The first fault that SQLite finds, or nothing."""
    try:
        with closing(sqlite3.connect(path)) as db:
            [(verdict,)] = db.execute("PRAGMA integrity_check(1)")
    except sqlite3.Error as error:
        return str(error)
    return "" if verdict == "ok" else " ".join(verdict.split())


def why_unwritable(path: Path) -> str:
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute("BEGIN IMMEDIATE")
            db.execute("CREATE TABLE never_committed (x)")
    except sqlite3.Error as error:
        return str(error)
    return ""
