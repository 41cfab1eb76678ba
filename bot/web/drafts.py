"""Where a running turn's words wait for the pages that follow it."""

from pydantic import TypeAdapter

from bot.ui import Post
from storage import drafts
from storage.database import Database

_POST = TypeAdapter(Post)


class Drafts:
    look_seconds = 1.0
    """How often a follower looks unasked, since a turn that is erased or queued posts nothing."""

    def __init__(self) -> None:
        self._posts: dict[str, Post] = {}
        self._turns: dict[str, str] = {}

    async def put(self, turn: str, message: str, post: Post) -> None:
        self._turns[message], self._posts[turn] = turn, post

    async def drop(self, message: str) -> None:
        self._posts.pop(self._turns.pop(message, ""), None)

    async def of(self, turn: str) -> Post | None:
        return self._posts.get(turn)


class StoredDrafts(Drafts):
    """For turns that run in another process."""

    look_seconds = 0.05

    def __init__(self, db: Database) -> None:
        self._db = db

    async def put(self, turn: str, message: str, post: Post) -> None:
        await self._db.write(drafts.put, turn, message, _POST.dump_json(post).decode())

    async def drop(self, message: str) -> None:
        await self._db.write(drafts.drop, message)

    async def of(self, turn: str) -> Post | None:
        stored = await self._db.read(drafts.of, turn)
        return _POST.validate_json(stored) if stored else None
