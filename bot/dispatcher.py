"""Runs turns in order within a session, and sessions side by side."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Container, Mapping
from functools import partial
from typing import TYPE_CHECKING

from bot.catchup import catch_up
from bot.endings import end
from bot.runner import Runner
from bot.tasks import Tasks
from storage import sessions, turns
from storage.database import Transaction
from storage.tables import Session, Turn

if TYPE_CHECKING:
    from bot.service import Service

CONCURRENCY = 200
"""How many sessions one worker takes on at once."""
DRAIN_SECONDS = 25
"""Just under the time that most process managers allow after SIGTERM."""

Claimed = tuple[Session | None, Turn | None]
Claim = Callable[[Transaction, int], Claimed]
"""Starts a turn for an owner. It gives only a session if that has to be read first."""


class Dispatcher:
    """All in this process. `bot.cluster` has the two that share the work."""

    runs_turns = True

    def __init__(self, service: Service) -> None:
        self._service = service
        self._tasks = Tasks()
        self._woken: dict[str, bool] = {}
        """The sessions being worked on, and whether to look again for more."""
        self._runners: dict[str, Runner] = {}
        self.draining = False
        self.quarantine = asyncio.Lock()
        self._left: list[str] = []

    async def open(self) -> None:
        """Before any message is taken in."""
        self._left = await self._service.db.write(turns.recover, self._service.durable)

    async def start(self) -> None:
        """Once the platforms are connected, take up the work that the last process left."""
        for session_id in self._left:
            self.wake(session_id)

    async def close(self) -> None:
        """Once nothing is running or being shown."""

    async def workers(self) -> int:
        return 1

    async def confirm(self, turn: Turn) -> None:
        """Raises `TakenOver` if another process has erased or taken a turn that we claimed."""

    def wake(self, session_id: str) -> None:
        """The session has a pending turn."""
        if session_id not in self._woken and not self.draining:
            self._tasks.start(self._work(session_id))
        self._woken[session_id] = True

    def handle_now(self, turn_id: str) -> None:
        """Deal with a pending turn ahead of its session's queue."""
        self._tasks.start(self._handle_one(turn_id))

    async def stop(
        self, workspace: str, channel: str, which: Callable[[Turn], bool], by: str
    ) -> int:
        """Stop the unfinished turns in a channel that `which` picks. Returns how many."""
        note = f"Stopped by {by}."
        stopped = self._cancel(workspace, channel, which, note)  # Without waiting for the disk.
        found = await self._service.db.write(_stop, workspace, channel, which, note)
        self._cancel(workspace, channel, which, note)  # Any that were claimed meanwhile.
        for turn in found:
            if turn.state == "done":
                self.handle_now(turn.id)
        return len(stopped | {turn.id for turn in found})

    async def drop(self, erased: Mapping[str, bool]) -> None:
        """Let go of turns that have been erased, and take down the drafts of the pending ones."""
        for turn_id in filter(erased.get, erased):
            if runner := self._runners.get(turn_id):
                runner.stop("")
            self._service.courier.hush(turn_id)
            self.handle_now(turn_id)
        await self._service.db.scrub()

    async def idle(self) -> None:
        await self._tasks.wait()

    async def drain(self, seconds: float = DRAIN_SECONDS) -> None:
        """Let running turns finish. Whatever is left is resumed by the next start."""
        self.draining = True
        await self._tasks.finish(seconds)

    async def _work(self, session_id: str) -> None:
        try:
            while self._woken[session_id]:
                self._woken[session_id] = False
                if await self._handle_next(session_id):
                    self._woken[session_id] = True
        finally:
            del self._woken[session_id]

    async def _handle_next(self, session_id: str) -> bool:
        """False if there was nothing to do."""
        if self.draining:
            return False
        session, turn = await self._claim(partial(_next, session_id, if_read=True))
        if session and not turn:
            await catch_up(self._service, session)
            session, turn = await self._claim(partial(_next, session_id))
        if session and turn:
            await self._handle(session, turn)
        return turn is not None

    async def _handle_one(self, turn_id: str) -> None:
        session, turn = await self._claim(partial(_this, turn_id, self._service.platforms))
        if session and turn:
            await self._handle(session, turn)

    async def _claim(self, claim: Claim) -> Claimed:
        return await self._service.db.write(claim, 0)

    async def _handle(self, session: Session, turn: Turn) -> None:
        if turn.state == "running":
            if elsewhere := self._runners.get(turn.id):
                await elsewhere.ended.wait()
                return
            runner = self._runners[turn.id] = Runner(self._service, session, turn)
            try:
                if not await runner.run():
                    return
            finally:
                del self._runners[turn.id]
                runner.ended.set()
        # Waiting here keeps the next answer from overtaking this one.
        await self._service.courier.show(session, turn).settled()

    def _cancel(
        self, workspace: str, channel: str, which: Callable[[Turn], bool], note: str
    ) -> set[str]:
        return {
            turn.id
            for runner in self._runners.values()
            if ((turn := runner.turn).workspace, turn.channel) == (workspace, channel)
            and which(turn)
            and runner.stop(note)
        }


def _next(session_id: str, tx: Transaction, owner: int, if_read: bool = False) -> Claimed:
    turn = turns.next_pending(tx, session_id)
    session = sessions.get(tx, session_id) if turn else None
    if not turn or not session or (if_read and session.unread_since is not None):
        return session, None
    return session, _started(tx, turn, owner)


def _this(turn_id: str, platforms: Container[str], tx: Transaction, owner: int) -> Claimed:
    turn = turns.get(tx, turn_id)
    if not turn or not turn.pending or turn.platform not in platforms:
        return None, None
    return sessions.get(tx, turn.session), _started(tx, turn, owner)


def _started(tx: Transaction, turn: Turn, owner: int) -> Turn:
    if owner and turn.owner:
        raise turns.Owned
    turn.owner = owner
    if turn.state == "queued":
        turn.state = "running"
        turn.epoch += 1
        turn.tries += turn.tries < Runner.SUSPECT_TRIES  # Later ones count in quarantine.
    turns.change(tx, turn.id, state=turn.state, epoch=turn.epoch, tries=turn.tries, owner=owner)
    return turn


def _stop(
    tx: Transaction, workspace: str, channel: str, which: Callable[[Turn], bool], note: str
) -> list[Turn]:
    found = list(filter(which, turns.unfinished(tx, workspace, channel)))
    for turn in found:
        if turn.state == "running":
            turns.change(tx, turn.id, stop_note=note)
        else:
            end(turn, "stopped", note)
            turns.take_over(tx, turn)
    return found
