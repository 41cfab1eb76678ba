"""Runs turns in order within a session, and sessions side by side."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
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

DRAIN_SECONDS = 25
"""Just under the time that most process managers allow after SIGTERM."""


class Dispatcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._tasks = Tasks()
        self._woken: dict[str, bool] = {}
        """The sessions being worked on, and whether to look again for more."""
        self._runners: dict[str, Runner] = {}
        self._draining = False
        self.quarantine = asyncio.Lock()

    def wake(self, session_id: str) -> None:
        """The session has a pending turn."""
        if session_id not in self._woken and not self._draining:
            self._tasks.start(self._work(session_id))
        self._woken[session_id] = True

    def handle_now(self, turn_id: str) -> None:
        """Deal with a pending turn ahead of its session's queue."""
        self._tasks.start(self._handle_now(turn_id))

    async def stop(
        self, workspace: str, channel: str, which: Callable[[Turn], bool], by: str
    ) -> int:
        """Stop the unfinished turns in a channel that `which` picks. Returns how many."""
        note = f"Stopped by {by}."
        stopped = self._cancel(workspace, channel, which, note)  # Without waiting for the disk.
        ended = await self._service.db.write(_end_idle, workspace, channel, which, note)
        for turn_id in ended:
            self.handle_now(turn_id)
        return len(stopped | self._cancel(workspace, channel, which, note) | set(ended))

    async def drop(self, erased: Mapping[str, bool]) -> None:
        """Let go of turns that have been erased, and take down the drafts of the pending ones."""
        for turn_id in filter(erased.get, erased):
            if runner := self._runners.get(turn_id):
                runner.stop("")
            self.handle_now(turn_id)
        await self._service.db.scrub()

    async def idle(self) -> None:
        await self._tasks.wait()

    async def drain(self, seconds: float = DRAIN_SECONDS) -> None:
        """Let running turns finish. Whatever is left is resumed by the next start."""
        self._draining = True
        await self._tasks.wait(seconds)
        await self._tasks.cancel()

    async def _work(self, session_id: str) -> None:
        db = self._service.db
        try:
            while self._woken[session_id] and not self._draining:
                self._woken[session_id] = False
                session, turn = await db.write(_claim_next, session_id, unless_unread=True)
                if session and session.unread_since is not None:
                    await catch_up(self._service, session)
                    session, turn = await db.write(_claim_next, session_id)
                if session and turn:
                    await self._handle(session, turn)
                    self._woken[session_id] = True
        finally:
            del self._woken[session_id]

    async def _handle_now(self, turn_id: str) -> None:
        session, turn = await self._service.db.write(_claim, turn_id)
        if session and turn:
            await self._handle(session, turn)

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


def _claim_next(
    tx: Transaction, session_id: str, unless_unread: bool = False
) -> tuple[Session | None, Turn | None]:
    turn = turns.next_pending(tx, session_id)
    session = sessions.get(tx, session_id) if turn else None
    if not turn or not session or (unless_unread and session.unread_since is not None):
        return session, None
    return session, _started(tx, turn)


def _claim(tx: Transaction, turn_id: str) -> tuple[Session | None, Turn | None]:
    turn = turns.get(tx, turn_id)
    if not turn or not turn.pending:
        return None, None
    return sessions.get(tx, turn.session), _started(tx, turn)


def _started(tx: Transaction, turn: Turn) -> Turn:
    if turn.state == "queued":
        turn.state = "running"
        turn.epoch += 1
        turn.tries += turn.tries < Runner.SUSPECT_TRIES  # Later ones count in quarantine.
        turns.change(tx, turn.id, state=turn.state, epoch=turn.epoch, tries=turn.tries)
    return turn


def _end_idle(
    tx: Transaction, workspace: str, channel: str, which: Callable[[Turn], bool], note: str
) -> list[str]:
    idle = [
        t for t in turns.unfinished(tx, workspace, channel) if t.state != "running" and which(t)
    ]
    for turn in idle:
        end(turn, "stopped", note)
        turns.take_over(tx, turn)
    return [turn.id for turn in idle]
