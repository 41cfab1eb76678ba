"""Sending the difference between what a turn should show and what it shows, exactly once."""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from agents.text import one_line
from bot.events import Place
from bot.features.monitoring.feature import Monitoring
from bot.platform import MessageGone, Operation, Platform, PlatformError, Throttled, Unavailable
from bot.ui import Post
from storage import turns
from storage.tables import Posted, Turn

if TYPE_CHECKING:
    from bot.service import Service


class Busy(Exception):
    """No call is spare just now."""


class TakenOver(PlatformError):
    def __init__(self) -> None:
        super().__init__("Another worker has taken the turn over.")


class Erased(PlatformError):
    def __init__(self) -> None:
        super().__init__("The turn has been erased.")


class Poster:
    def __init__(self, service: Service, platform: Platform, place: Place, turn: Turn) -> None:
        self._service = service
        self._platform = platform
        self._place = place
        self._turn = turn
        self._since = turn.sent_at - 1
        self._title = one_line(turn.transcript.question, 80) or "Agent"
        self._thread_is_open = turn.message_id != place.thread
        self.posted: dict[str, Posted] | None = None
        self._shown: dict[str, Post] = {}
        """Only what is certain: after a restart or a failed call, a post is sent again."""
        self._wait = True
        self.erased = False
        """From then on, it only takes posts down."""

    async def show(self, wanted: dict[str, Post], *, wait: bool) -> None:
        """Safe to call again after any failure. Without `wait`, it raises `Busy` instead."""
        self._wait = wait
        if self.posted is None:
            self.posted = await self._service.db.read(turns.posts, self._turn.id)
        posted = self.posted
        for name, post in wanted.items():
            if self._shown.get(name) != post:
                self._shown.pop(name, None)
                await self._send(posted, name, post)
                self._shown[name] = post
        for name in [name for name in posted if name not in wanted]:
            self._shown.pop(name, None)
            await self._take_down(posted[name])
            del posted[name]
            await self._save(posted)

    async def open_thread(self) -> None:
        if not self._thread_is_open:
            await self._platform.open_thread(self._place, self._title)
            self._thread_is_open = True

    async def _send(self, posted: dict[str, Posted], name: str, post: Post) -> None:
        ours = posted.get(name)
        if ours and await self._find(ours):
            try:
                await self._edit(ours, post)
                return
            except MessageGone:
                posted[f"stale-{ours.key}"], ours = posted.pop(name), None
        repeated = ours is not None
        await self.open_thread()
        async with self._spending("post"):
            if ours is None:
                # Stored first: after a crash or a lost reply we look for it before we post again.
                ours = posted[name] = Posted(secrets.token_hex(10))
                await self._save(posted)
                await self._confirm("post")
            ours.id = await self._platform.post(self._place, post, ours.key)
        await self._save(posted)
        if repeated:  # Discord answers a repeated post with the first one, which may be a draft.
            await self._edit(ours, post)

    async def _edit(self, ours: Posted, post: Post) -> None:
        if ours.id and not post.file:
            async with self._spending("edit"):
                await self._platform.edit(self._place, ours.id, post, ours.key)

    async def _take_down(self, ours: Posted) -> None:
        if await self._find(ours) and ours.id:
            with suppress(MessageGone):
                async with self._spending("delete"):
                    await self._platform.delete(self._place, ours.id)

    async def _find(self, ours: Posted) -> bool:
        if ours.id is None:
            try:
                async with self._spending("read"):
                    ours.id = await self._platform.find(self._place, ours.key, self._since)
            except PlatformError as error:
                # Where we may not read at all, a second answer is better than none.
                if isinstance(error, Unavailable):
                    raise
            if ours.id and self.posted:
                await self._save(self.posted)
        return ours.id is not None

    async def _save(self, posted: dict[str, Posted]) -> None:
        turn = self._turn
        if not await self._service.db.write(turns.save_posts, turn.id, turn.owner, posted):
            raise TakenOver

    async def _confirm(self, operation: Operation) -> None:
        await self._service.dispatcher.confirm(self._turn)
        if self.erased and operation in ("post", "edit"):
            raise Erased

    @asynccontextmanager
    async def _spending(self, operation: Operation) -> AsyncIterator[None]:
        pacer, rate = self._service.pacer, self._platform.rate(operation, self._place)
        if self._wait:
            await pacer.wait_for(rate)
        elif not await pacer.take(rate):
            raise Busy
        await self._confirm(operation)
        try:
            yield
        except PlatformError as error:
            self._service.feature(Monitoring).call_failed(self._platform.name, operation, error)
            if isinstance(error, Throttled):
                pacer.hold(rate, error.retry_after)
            raise
