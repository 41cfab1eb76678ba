"""The platform. Pages are drawn from the database, so a post only tells them to look again."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING, cast
from weakref import WeakValueDictionary

from agents.models import base as models
from bot.dispatcher import DRAIN_SECONDS
from bot.events import Attachment, Person, Place
from bot.platform import Listener, Platform, PlatformError
from bot.sessions import session_id
from bot.ui import Post
from bot.web.drafts import Drafts, StoredDrafts
from bot.web.server import Server
from bot.web.settings import WEB, WebSettings
from bot.web.tracing import keep_trace
from storage import settings, turns, web
from storage.tables import Turn
from storage.versions import EVERYWHERE

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

RIGHTS_SECONDS = 10
"""How long we take a chat platform's word that someone is an admin."""
LOOK_SECONDS = 1
"""How often a follower looks unasked, since a turn that is erased or queued posts nothing."""
STOP = "agent stop "
"""How the line of a draft's button begins, which is all that names a post's turn."""


class Web(Platform):
    name = WEB
    field_chars = 1_000_000
    draft_seconds = 0.05
    service: Service

    def __init__(self, settings: WebSettings) -> None:
        self.server = Server(settings)
        self._drafts = Drafts()
        self.sending: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        """By idempotency key, so that of two requests with one key the second sees the first."""
        self._vouched: dict[tuple[str, str], tuple[float, Person]] = {}

    async def start(self, listener: Listener) -> None:
        from bot.web.app import application

        await self.start_sending(listener)
        self.service.background.keep_going(self._drafts.listen)
        # Turns that run in this process have ended before the server is closed. Others go on.
        await self.server.start(application(self), DRAIN_SECONDS if self.service.db.shared else 1)
        # For a `playground` that finds us here.
        await self.service.db.write(settings.put, EVERYWHERE, WEB, self.server.url)
        log.info("The playground and the API are at %s", self.server.url)

    async def start_sending(self, listener: Listener) -> None:
        self.service = cast("Service", listener)
        if self.service.db.shared:
            self._drafts, self.draft_seconds = StoredDrafts(self.service.db), 0.2

    async def close(self) -> None:
        await self.server.close()

    def split(self, markdown: str) -> list[str]:
        return [markdown.rstrip()] if markdown.strip() else []

    async def post(self, place: Place, post: Post, key: str) -> str:
        await self.edit(place, key, post, key)
        return key

    async def edit(self, place: Place, message_id: str, post: Post, key: str) -> None:
        if post.controls and (line := post.controls[0].command).startswith(STOP):
            await self._drafts.put(session_id(place), line.removeprefix(STOP), message_id, post)
        else:
            await self.delete(place, message_id)

    async def delete(self, place: Place, message_id: str) -> None:
        await self._drafts.drop(session_id(place), message_id)

    async def draft_of(self, turn: Turn) -> Post | None:
        return await self._drafts.of(turn.id) if turn.state == "running" else None

    async def follow(self, turn: Turn) -> AsyncIterator[Turn]:
        """The turn as stored, each time that it may have changed, until it is done or waiting."""
        while True:
            changed = self._drafts.next_change(turn.session)
            if (stored := await self.service.db.read(turns.get, turn.id)) is None:
                return
            yield stored
            if stored.state in ("done", "waiting"):
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), LOOK_SECONDS)

    async def person(self, workspace: str, person_id: str) -> Person:
        held = await self.service.db.read(web.valid_tokens, workspace=workspace, person=person_id)
        if token := next((each for each in held if each.kind != "link"), None):
            return await self.holder(token)
        return Person(person_id, "someone", stranger=True)  # Expired or revoked.

    async def holder(self, token: web.Token) -> Person:
        if not token.vouched_by:
            return Person(token.person, token.name, admin=token.role == "admin")
        key = token.workspace, token.person
        if key not in self._vouched or time.monotonic() - self._vouched[key][0] > RIGHTS_SECONDS:
            if (platform := self.service.platforms.get(token.vouched_by)) is None:
                raise PlatformError(f"{token.vouched_by.title()} is not connected here.")
            self._vouched[key] = time.monotonic(), await platform.person(*key)
        return self._vouched[key][1]

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        if attachment.size > limit:
            raise PlatformError(f"{attachment.name} is over {limit:,} bytes. Make it smaller.")
        if (content := await self.service.db.read(web.upload, attachment.url)) is None:
            raise PlatformError(f"{attachment.name} is no longer stored. Attach it again.")
        return content

    def trace(
        self,
        turn: str,
        model: models.Model,
        request: models.Request,
        reply: models.Completion | Exception,
        seconds: float,
    ) -> None:
        keep_trace(self.service, turn, model.name, request, reply, seconds)
