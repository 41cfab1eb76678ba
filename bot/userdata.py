"""`UserStorage`, kept in the database."""

import asyncio
import base64
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from weakref import WeakValueDictionary

from agents.context import UserStorage, UserStore
from agents.errors import FuncError
from storage import people
from storage.database import Database
from storage.leases import exclusive

MOST_CHARS = 1_000_000

_locks: WeakValueDictionary[tuple[object, ...], asyncio.Lock] = WeakValueDictionary()


class StoredUserStore(UserStore):
    def __init__(self, db: Database, workspace: str) -> None:
        self._db = db
        self._workspace = workspace

    @asynccontextmanager
    async def open(self, agent: str, user: str) -> AsyncIterator[UserStorage]:
        """One call at a time has it, and a call that fails changes nothing."""
        key = {"workspace": self._workspace, "agent": agent, "person": user}
        here = _locks.setdefault((self._db, *key.values()), asyncio.Lock())
        async with here, exclusive(self._db, "user data", *key.values()):
            before = await self._db.read(people.data, **key)
            storage = UserStorage(json.loads(before, object_hook=_with_bytes))
            yield storage
            after = json.dumps(storage, default=_without_bytes)
            if len(after) > MOST_CHARS:
                raise FuncError(f"storage holds at most {MOST_CHARS:,} characters for a user.")
            # Another process can get in between: on SQLite, or while this one is frozen.
            if after != before and not await self._db.write(people.save_data, before, after, **key):
                raise FuncError("another call changed the storage, so this one's change is lost.")


def _without_bytes(value: object) -> dict[str, str]:
    if not isinstance(value, bytes):
        raise FuncError(f"storage holds JSON values and bytes, not {type(value).__name__}.")
    return {"type": "_bytes_ascii", "data": base64.b64encode(value).decode()}


def _with_bytes(value: dict[str, Any]) -> Any:
    return base64.b64decode(value["data"]) if value.get("type") == "_bytes_ascii" else value
