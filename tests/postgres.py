"""A real PostgreSQL server in a temporary folder, for tests and benchmarks."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

from storage.database import open_backend
from tests.fakes.ports import free_port

PASSWORD = "not-for-the-logs"


def programs():
    """The folder with `pg_ctl`, which Debian keeps off the PATH."""
    found = shutil.which("pg_ctl") or max(
        Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=""
    )
    assert found, "Install PostgreSQL, and put its pg_ctl on the PATH."
    return Path(found).resolve().parent


class Postgres:
    """Use it in a `with`. Only a `durable` one waits for the disk, as a real one does."""

    def __init__(self, durable=False):
        self._durable = durable
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._numbers = count()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="threadshot-postgres-"))
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        self.port = free_port()
        who = ("--username=threadshot", "--auth=password", "--pwfile=password")
        self._run("initdb", "data", *who, "--encoding=UTF8", "--no-locale", "--no-sync")
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            print(f"port = {self.port}\nlisten_addresses = '127.0.0.1'", file=settings)
            print(f"unix_socket_directories = ''\nfsync = {self._durable}", file=settings)
        self.start()
        self._administer("CREATE DATABASE with_tables")
        open_backend(self._url("with_tables")).engine.dispose()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--pgdata=data", "--log=log")

    def stop(self, mode="fast"):
        """With `immediate` it ends as in a crash, and has to recover when it starts."""
        self._run("pg_ctl", "stop", "--pgdata=data", f"--mode={mode}")

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def new_database(self, empty=False):
        """Its URL. Unless it is to be `empty`, it has our tables already."""
        name = f"test_{next(self._numbers)}"
        self._administer(
            f"CREATE DATABASE {name} TEMPLATE {'template0' if empty else 'with_tables'}"
        )
        return self._url(name)

    def drop_database(self, url):
        self._administer(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _url(self, name):
        return f"postgresql://threadshot:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def _administer(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [programs() / program, *arguments]
        subprocess.run(
            command, cwd=self.folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )
