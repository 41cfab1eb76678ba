"""The real service, set up in a folder and pointed at fakes."""

import sqlite3
from types import MappingProxyType

import tomlkit

from bot.config import STORAGE_VARIABLE, Config
from bot.connections import configured_platforms
from bot.service import Service
from storage.tables import TABLES
from tests.fakes.chat import until


class Bot:
    """Change `settings`, or add agents' files, before `start` or `restart`."""

    storage = MappingProxyType({})
    """The environment that names a PostgreSQL database, if it is not to use SQLite."""

    def __init__(self, folder, model, *chats):
        self.folder, self.model, self.chat = folder, model, chats[0] if chats else None
        self.settings = {
            "model": {"base_url": model.url, "name": "fake", "dialect": "tools"},
            "agents": {"default": "assistant", "paths": ["my-agents"]},
            "limits": {"user_turns_per_minute": 0},
            **{chat.name: chat.config for chat in chats},
        }
        self.env = {name: value for chat in chats for name, value in chat.env.items()}
        self.paced = False
        """Whether to keep to the platform's rates, which makes a test take real time."""
        self.apart = True
        self.service = self._db = None
        self.services = []
        (folder / "my-agents").mkdir(exist_ok=True)

    def add_file(self, name, source):
        (self.folder / "my-agents" / name).write_text(source)

    def write_config(self):
        file = self.folder / "config.toml"
        file.write_text(tomlkit.dumps(self.settings))
        return file

    async def start(self):
        """On PostgreSQL, `service` only receives, and a worker runs the turns."""
        self.service = await (self.add_serve() if self.apart else self._add())
        if self.storage and self.apart and self.service.durable:
            await self.add_worker()
        await until(lambda: self.chat is None or self.chat.sockets)

    async def add_serve(self):
        return await self._add(concurrency=0)

    async def add_worker(self, **options):
        return await self._add(receives=False, **options)

    async def _add(self, **role):
        config = Config.load(self.write_config(), self.storage | self.env)
        platforms = configured_platforms(config)
        for platform in platforms if not self.paced else ():
            platform.rate = lambda operation, place: None
        self.services.append(service := Service(config, platforms, **role))
        await service.start()
        return service

    @property
    def workers(self):
        return [service for service in self.services if not service.receives]

    @property
    def runner(self):
        """The service that runs the turns."""
        return (self.workers or self.services)[-1]

    async def stop_worker(self):
        await self.stop_one(self.workers[-1])

    async def stop_one(self, service, drain_seconds=0):
        self.services.remove(service)
        await service.close(drain_seconds)

    async def stop(self):
        """With no time to drain: what is running is cut off where it stands."""
        self.service = None
        if self._db:
            self._db = self._db.close()
        while self.services:
            await self.stop_one(self.services[-1])

    async def restart(self):
        await self.stop()
        await self.start()

    async def ask(self, text, where="general", person="alice", mention=True):
        """Say something, and return the last post of its finished answer."""
        message = await self.chat.say(person, text, where, mention=mention)
        return await self.answer_to(message)

    async def answer_to(self, message):
        await self.handled(message)
        direct = self.sql(
            "SELECT 1 FROM session WHERE audience = 'direct' AND channel = ?", message.spot.channel
        )
        return self.chat.posts(message.spot if direct else message.thread)[-1]

    async def handled(self, message):
        done = "SELECT 1 FROM turn WHERE message_id = ? AND NOT pending"
        await until(lambda: self.sql(done, message.id))

    async def idle(self):
        await until(lambda: not self.sql("SELECT 1 FROM turn WHERE pending"))

    def sql(self, query, *values):
        if not self.storage:
            self._db = self._db or sqlite3.connect(self.folder / "bot.db", isolation_level=None)
            return self._db.execute(query, values).fetchall()
        import psycopg

        if not self._db or self._db.closed:
            self._db = psycopg.connect(self.storage[STORAGE_VARIABLE], autocommit=True)
        # As text, each takes the type of its column.
        ran = self._db.execute(query.replace("%", "%%").replace("?", "%s"), [*map(str, values)])
        return ran.fetchall() if ran.description else []

    def stored(self):
        """All the bytes of SQLite's files, or of PostgreSQL's live rows."""
        if self.storage:
            return str([self.sql(f'SELECT * FROM "{table}"') for table in TABLES]).encode()
        return b"".join(file.read_bytes() for file in self.folder.glob("bot.db*"))

    def prompt(self, index=-1):
        """All the text of a request to the model."""
        return "\n".join(m.get("content") or "" for m in self.model.requests[index]["messages"])
