"""Several machines' database: a PostgreSQL server, which many processes write at once."""

import os
import secrets
import shutil
import subprocess
from importlib import resources
from pathlib import Path

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, create_engine
from sqlalchemy.dialects import registry
from sqlalchemy.exc import DBAPIError

from storage.backend import Backend, StorageError, Trouble

registry.register("postgresql.threadshot", "storage.dialect", "LikeSQLite")

# Each side notices within about ten seconds that the other's machine has gone.
_NETWORK = {
    "application_name": "threadshot",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
_SESSION = (
    "-c tcp_keepalives_idle=5 -c tcp_keepalives_interval=2 -c tcp_keepalives_count=3"
    " -c idle_in_transaction_session_timeout=3s"  # A frozen process loses its row locks.
    " -c jit=off"  # Compiling takes longer than any of our queries.
)
_SCHEMA_LOCK = int.from_bytes(b"thrdshot")
_CLASHES = ("40001", "40P01", "55P03")  # Serialization failure, deadlock and lock timeout
_OUTAGES = ("08", "53", "57P", "58")  # Connection, resources, shutdown and I/O

# A connection can break during a commit. Each writer's receipt tells it how that commit ended.
_RECEIPTS = """CREATE TABLE receipt (
    writer BIGINT PRIMARY KEY, serial BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL DEFAULT now()
)"""
_LEASES = "CREATE TABLE lease (name TEXT PRIMARY KEY, holder TEXT NOT NULL, until TIMESTAMPTZ)"
_SIGN = "INSERT INTO receipt VALUES ({}, {}) ON CONFLICT (writer) DO UPDATE SET at = now()"


class Postgres(Backend):
    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:  # Its message may quote the password.
            raise StorageError(
                "`storage.url` cannot be read. Write it as postgresql://user:password@host/name, "
                "with any punctuation in the password percent-encoded."
            ) from None
        server = ":".join(str(given[key]) for key in ("host", "port") if key in given)
        self.name = f"postgresql://{server}/{given.get('dbname', '')}"
        options = f"{_SESSION} {given.get('options', '')}"
        self.conninfo = make_conninfo("", **_NETWORK | given | {"options": options})  # type: ignore[arg-type]
        impatient = make_conninfo(self.conninfo, options=f"-c lock_timeout=250ms {options}")
        self.engine = create_engine(
            "postgresql+threadshot://",
            creator=lambda: _connect(impatient),
            use_native_hstore=False,
            max_overflow=-1,
            hide_parameters=True,
        )
        self._writer, self._serial = secrets.randbits(63), 0

    def begin(self, connection: Connection) -> None:
        self._serial += 1
        sign = f"{_SIGN.format(self._writer, self._serial)}, serial = excluded.serial"
        connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL REPEATABLE READ; {sign}")

    def committed(self, connection: Connection) -> bool:
        """Reads by writing, which waits for that transaction if the server still has it open."""
        read = f"{_SIGN.format(self._writer, 0)} RETURNING serial"
        return bool(connection.exec_driver_sql(read).scalar() == self._serial)

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 0;"
            " SET LOCAL idle_in_transaction_session_timeout = '1min';"
            f" SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})"
        )

    def prepare(self, connection: Connection) -> None:
        if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
            raise StorageError(
                f"{self.name} is in {encoding}, which cannot hold every message. "
                "Make one with `createdb --encoding UTF8 --template template0`."
            )
        connection.exec_driver_sql(
            "DELETE FROM receipt WHERE writer IN (SELECT writer FROM receipt"
            " WHERE at < now() - interval '30 days' FOR UPDATE SKIP LOCKED)"
        )

    def trouble(self, error: Exception) -> Trouble | None:
        if not isinstance(error, DBAPIError):
            return None
        code = getattr(error.orig, "sqlstate", None) or ""
        if error.connection_invalidated or code.startswith(_OUTAGES):
            return "outage"
        return "clash" if code in _CLASHES else "duplicate" if code == "23505" else None

    def dump(self, target: Path) -> None:
        if not (program := shutil.which("pg_dump")):
            raise StorageError(
                "Backing up PostgreSQL takes `pg_dump`. Install PostgreSQL's client programs, "
                "or run `pg_dump --format=custom` on the server."
            )
        given = conninfo_to_dict(self.conninfo) | {"options": ""}
        # Anyone on the machine can read a program's arguments.
        secret = {"PGPASSWORD": str(given.pop("password"))} if "password" in given else {}
        where = make_conninfo("", **given)
        command = (program, "--format=custom", "--no-password", f"--file={target}", where)
        ran = subprocess.run(command, env=os.environ | secret, capture_output=True, text=True)
        if ran.returncode:
            raise StorageError(" ".join(ran.stderr.split()))


def _connect(conninfo: str) -> psycopg.Connection:
    try:
        connection = psycopg.connect(conninfo, autocommit=True, client_encoding="utf8")
    except psycopg.OperationalError as error:  # It has no code to be known by.
        raise psycopg.errors.ConnectionFailure(str(error)) from None
    connection.adapters.register_loader("numeric", _PlainNumber)
    return connection


class _PlainNumber(Loader):
    """A sum of integers would otherwise be a `Decimal`."""

    def load(self, data: Buffer) -> float:
        digits = bytes(data)
        return float(digits) if b"." in digits else int(digits)


def add_own_tables(connection: Connection) -> None:
    """Those that SQLite has no need of: the receipts, the leases and procrastinate's queue."""
    queue = resources.files("procrastinate.sql").joinpath("schema.sql").read_text("utf-8")
    connection.exec_driver_sql(
        f"{_RECEIPTS}; {_LEASES}; {queue}", execution_options={"no_parameters": True}
    )
