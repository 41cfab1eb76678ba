"""Real `serve`s and workers, each in a process of its own, on a real PostgreSQL."""

import asyncio
import signal
from contextlib import asynccontextmanager, suppress

import psycopg

from benchmarks.process import Program, served
from tests.fakes.chat import until
from tests.postgres import Postgres


class Member(Program):
    def __init__(self, service, *role):
        self.folder, self.env, self.chats = service.folder, service.env, ()
        self._command = [*service.command, *role, "--config", service.write_config()]
        self.name = f"{role[0]}-{id(self):x}"

    def command_line(self):
        return self._command

    @property
    def log(self):
        return self.folder / f"{self.name}.log"

    async def start(self):
        def starts():
            return self.log.read_text().count("Answering with")

        self.log.touch()
        before = starts()
        while starts() == before:  # It does not start while the database is down.
            await self.spawn()
            await until(lambda: starts() > before or not self.running, 120, every=0.05)

    @asynccontextmanager
    async def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                self.process.send_signal(signal.SIGCONT)


class Cluster:
    def __init__(self, service, postgres):
        self.service, self.postgres = service, postgres
        self.folder, self.model, self.chats = service.folder, service.model, service.chats
        self.url = service.env["THREADSHOT_STORAGE_URL"] = postgres.new_database()
        self.serves, self.workers = [], []

    async def add(self, serves=0, workers=0, options=()):
        new_serves = [Member(self.service, "serve") for _ in range(serves)]
        new_workers = [Member(self.service, "worker", *options) for _ in range(workers)]
        self.serves += new_serves
        self.workers += new_workers
        await asyncio.gather(*(member.start() for member in new_serves + new_workers))

    async def stop(self, *, kill=False):
        await asyncio.gather(*(each.stop(kill=kill) for each in self.serves + self.workers))

    def sql(self, query):
        with psycopg.connect(self.url, autocommit=True) as connection:
            return connection.execute(query).fetchall()


@asynccontextmanager
async def clustered(platforms, command, **options):
    """It has no members yet. The options are those of `served`."""
    with Postgres(durable=True) as postgres:
        async with served(platforms, command, **options) as service:
            cluster = Cluster(service, postgres)
            try:
                yield cluster
            finally:
                await cluster.stop(kill=True)
