"""Making a thread show what `render` says it should, whatever fails on the way."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from agents.text import one_line
from bot import logs
from bot.features.monitoring.feature import Monitoring
from bot.platform import PlatformError, Rate, Throttled, Unavailable
from bot.posting import Busy, Erased, Poster, TakenOver
from bot.render import Progress, render
from bot.sessions import place_of
from bot.tasks import Tasks
from bot.ui import Post
from storage import files, turns
from storage.tables import Posted, Session, Turn

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

FIRST_SIGN = 0.5
"""How long to wait for first words, so that the first post can already hold them."""
TYPING_LASTS = 8
GIVE_UP = 3_600
QUICK_CHARS = 1_000
"""The worst Markdown of this length takes about 20 ms to draw. Longer text goes to a thread."""


class Courier:
    """Keeps one `Delivery` going for each turn that is not yet shown as it should be."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._deliveries: dict[str, Delivery] = {}
        self.tasks = Tasks()

    def show(self, session: Session, turn: Turn) -> Delivery:
        if delivery := self._deliveries.get(turn.id):
            delivery.update(turn)
        else:
            delivery = self._deliveries[turn.id] = Delivery(self._service, session, turn)
            self.tasks.start(self._deliver(turn.id))
        return delivery

    def hush(self, turn_id: str) -> None:
        """Send no more of an erased turn's text, even from a try that has begun."""
        if delivery := self._deliveries.get(turn_id):
            delivery.hush()

    async def _deliver(self, turn_id: str) -> None:
        logs.turn_id.set(turn_id)
        try:
            await self._deliveries[turn_id].run()
        finally:
            self._deliveries.pop(turn_id).done.set()


class Delivery:
    def __init__(self, service: Service, session: Session, turn: Turn) -> None:
        self._service = service
        self._platform = service.platforms[session.platform]
        self._place = place_of(session)
        self._poster = Poster(service, self._platform, self._place, turn)
        self._draft: Callable[[], str] = str
        self._place_in_line = 0
        self._changed = asyncio.Event()
        self._words = asyncio.Event()
        self._at_rest = asyncio.Event()
        self._statuses = self._platform.rate("typing", self._place)
        self._typing_until = 0.0
        self._abandoned = False
        self.done = asyncio.Event()
        self._turn = turn
        self.update(turn)

    def update(self, turn: Turn) -> None:
        """Take the turn as it was last stored. Only then may it be shown as finished."""
        if turn.epoch < self._turn.epoch or self._abandoned:
            return
        self._turn = turn
        self._changed.set()
        if turn.state == "running":
            self._at_rest.clear()
        else:
            self._at_rest.set()
            self._words.set()

    def progress(self, draft: Callable[[], str] | None = None, place: int | None = None) -> None:
        """Called for every piece of a stream, so it only leaves a note."""
        if draft:
            self._draft = draft
            self._words.set()
        if place is not None:
            self._place_in_line = place
        self._changed.set()

    def abandon(self) -> None:
        """End after the call that is under way. The turn's next owner shows it."""
        self._abandoned = True
        for event in (self._at_rest, self._words, self._changed):
            event.set()

    def hush(self) -> None:
        self._poster.erased = True

    @property
    def posted(self) -> list[Posted]:
        return list((self._poster.posted or {}).values())

    async def settled(self) -> None:
        await self.done.wait()

    async def run(self) -> None:
        pacer = self._service.pacer
        while True:
            with pacer.set_aside(self._statuses):  # For the call that clears a status.
                if not self._at_rest.is_set():
                    await self._show_progress()
                turn = self._turn
                error = await self._show_outcome(turn)
            if self._typing_until:
                await pacer.wait_for(self._statuses)
                await self._type(active=False)
            if self._abandoned:
                return
            await self._service.db.write(turns.mark_shown, turn, error)
            if self._turn is turn and self._at_rest.is_set():
                return

    async def _show_progress(self) -> None:
        """Keep a draft up to date, with calls that no answer needs."""
        pacer, edits = self._service.pacer, self._platform.rate("edit", self._place)
        beat = self._platform.draft_seconds
        await _wait(self._words, FIRST_SIGN)
        while not await _wait(self._at_rest, beat / 10):
            # When edits run short, first words get them before a bare "thinking" does.
            draft = self._draft()
            if pacer.share_left(edits) > (0 if draft else 0.6):
                with pacer.set_aside(edits):  # For the edit that turns the draft into the answer.
                    if await self._show_draft():
                        await self._edit_draft(edits)
                        return
            if monotonic() > self._typing_until and await pacer.take(self._statuses):
                await self._type(active=True)
            await _wait(self._at_rest if draft else self._words, beat)

    async def _edit_draft(self, edits: Rate | None) -> None:
        pacer, beat = self._service.pacer, self._platform.draft_seconds
        while not self._at_rest.is_set():
            # The fewer edits are left, the further apart they come. The last are for new drafts.
            even_pace = edits.seconds / edits.count if edits else 0
            await _wait(self._at_rest, max(beat, even_pace / max(pacer.share_left(edits), 0.2)))
            await self._changed.wait()
            if not self._at_rest.is_set() and pacer.share_left(edits) > 0.4:
                await self._show_draft()

    async def _show_draft(self) -> bool:
        self._changed.clear()
        try:
            progress = Progress(self._draft(), self._place_in_line)
            await self._poster.show(await self._render(self._turn, progress), wait=False)
        except Exception as error:  # The answer never depends on its drafts.
            if not isinstance(error, Busy | PlatformError):
                log.exception("Could not show a draft")
            self._changed.set()
            return False
        return True

    async def _show_outcome(self, turn: Turn) -> str:
        """Returns why the turn could not be shown, if it could not."""
        give_up_at, pause = monotonic() + GIVE_UP, 0.125
        # With another epoch, it has been erased or taken up again.
        while self._turn.epoch == turn.epoch and not self._abandoned:
            try:
                made = await self._service.db.read(files.made_in, turn.id) if turn.has_files else {}
                await self._poster.show(await self._render(turn, files=made), wait=True)
                return ""
            except Erased:
                break
            except TakenOver:
                self.abandon()
            except Exception as error:
                if not isinstance(error, Unavailable) or monotonic() > give_up_at:
                    ours = not isinstance(error, PlatformError)
                    log.error("Could not show the answer: %s", error, exc_info=ours)
                    self._service.feature(Monitoring).delivery_failed(turn.platform)
                    return self._service.redact(one_line(repr(error), 500))
                pause = error.retry_after if isinstance(error, Throttled) else min(pause * 2, 30)
            await asyncio.sleep(pause)
        return ""

    async def _render(
        self, turn: Turn, progress: Progress | None = None, files: Mapping[str, bytes] = {}
    ) -> dict[str, Post]:
        draw = partial(render, turn, self._platform.split, progress, files)
        text = progress.draft if progress else turn.transcript.answer
        return await asyncio.to_thread(draw) if len(text) > QUICK_CHARS else draw()

    async def _type(self, *, active: bool) -> None:
        self._typing_until = monotonic() + TYPING_LASTS if active else 0
        with suppress(PlatformError):
            await self._poster.open_thread()
            await self._platform.typing(self._place, active)


async def _wait(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
