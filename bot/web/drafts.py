"""Where a running turn's words wait for the pages that follow it."""

import asyncio
from weakref import WeakValueDictionary

from pydantic import TypeAdapter

from bot.ui import Post
from storage import drafts
from storage.database import Database

_POST = TypeAdapter(Post)


class Drafts:
    def __init__(self) -> None:
        self._posts: dict[str, Post] = {}
        self._turns: dict[str, str] = {}
        self._changes: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    async def put(self, session: str, turn: str, message: str, post: Post) -> None:
        self._turns[message], self._posts[turn] = turn, post
        self._announce(session)

    async def drop(self, session: str, message: str) -> None:
        self._posts.pop(self._turns.pop(message, ""), None)
        self._announce(session)

    async def of(self, turn: str) -> Post | None:
        return self._posts.get(turn)

    def next_change(self, session: str) -> asyncio.Event:
        return self._changes.setdefault(session, asyncio.Event())

    async def listen(self) -> None:
        """Hear of what other processes change."""

    def _announce(self, session: str) -> None:
        if changed := self._changes.pop(session, None):
            changed.set()


class StoredDrafts(Drafts):
    """For turns that run in another process."""

    def __init__(self, db: Database) -> None:
        super().__init__()
        self._db = db

    async def put(self, session: str, turn: str, message: str, post: Post) -> None:
        await self._db.write(drafts.put, session, turn, message, _POST.dump_json(post).decode())

    async def drop(self, session: str, message: str) -> None:
        await self._db.write(drafts.drop, session, message)

    async def of(self, turn: str) -> Post | None:
        stored = await self._db.read(drafts.of, turn)
        return _POST.validate_json(stored) if stored else None

    async def listen(self) -> None:
        async for session in drafts.changed_sessions(self._db.conninfo):
            self._announce(session)
