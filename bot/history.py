"""What a model is told of a thread's past: a summary, and the turns since."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from agents.agent import Agent
from agents.context import Context, Deadline, Journal
from agents.errors import ThreadshotError
from agents.replies import model_for
from agents.summary import summarize, tokens_of
from agents.text import cut_middle
from agents.transcript import Transcript
from storage import sessions, turns
from storage.database import Transaction
from storage.tables import Session, Turn

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

MOST_TOKENS = 32_000
"""Every request pays for the whole history, so a large context is not filled just because."""
TALK_CHARS = 1_000


class History:
    def __init__(self, service: Service, session: Session, agent: Agent, context: Context) -> None:
        self._service = service
        self._session = session
        self._context = context
        self._model = model_for(agent, context)
        self._turns: list[Turn] = []
        self._room = 0

    async def before(self, turn: Turn) -> list[Transcript]:
        session = self._session
        self._room = min((await self._model.features()).context_tokens // 2, MOST_TOKENS)
        if turn.message_id == session.thread:
            return []
        horizon = max(session.reset_at, session.summary_until)
        past = await self._service.db.read(turns.history, session.id, horizon)
        self._turns = [earlier for earlier in past if earlier.sent_at <= turn.sent_at]
        if self._tokens() > self._room:
            await self._compact(self._context)
        summary = Transcript(f"Summary of the conversation so far: {session.summary}")
        transcripts = [_as_seen_by(earlier, turn.author) for earlier in self._turns]
        return [summary, *transcripts] if session.summary else transcripts

    def compact_soon(self, turn: Turn) -> None:
        """Summarize between turns, ahead of need, so that no answer has to wait for it."""
        self._turns.append(turn)
        if self._tokens() > self._room * 3 // 4 and len(self._turns) > 1:
            quiet = replace(self._context, journal=Journal(), deadline=Deadline(), background=True)
            self._service.background.start(self._compact(quiet), key=self._session.id)

    def _tokens(self) -> int:
        return sum(tokens_of(turn.transcript) for turn in self._turns)

    async def _compact(self, context: Context) -> None:
        session, kept, cut = self._session, 0, len(self._turns)
        while cut and (kept := kept + tokens_of(self._turns[cut - 1].transcript)) < self._room // 3:
            cut -= 1
        # The last exchange is what a follow-up is most likely about, so it stays if it can.
        if cut == len(self._turns) and kept < self._room:
            cut -= 1
        if not (old := self._turns[:cut]):
            return
        try:
            summary = await summarize(session.summary, _affordable(old), self._model, context)
        except ThreadshotError as error:
            log.warning("Could not summarize the thread: %s", error)
            return
        await self._service.db.write(_store, session, old, summary)
        session.summary, self._turns = summary, self._turns[cut:]
        session.summary_until = old[-1].sent_at


def _affordable(old: list[Turn]) -> list[Transcript]:
    """The asker pays for the summary, and anyone can flood a thread. So talk is read briefly, and
    only so far back."""
    kept, tokens = [], 0
    for turn in reversed(old):
        transcript = turn.transcript
        if turn.kind == "talk":
            transcript = replace(transcript, question=cut_middle(transcript.question, TALK_CHARS))
        kept.append(transcript)
        if (tokens := tokens + tokens_of(transcript)) > MOST_TOKENS:
            break
    return kept[::-1]


def _store(tx: Transaction, read: Session, covered: list[Turn], summary: str) -> None:
    """Keep a summary only if nothing that it was made from has been edited or erased since."""
    now = sessions.get(tx, read.id)
    if not now or (now.reset_at, now.summary_until) != (read.reset_at, read.summary_until):
        return
    current = turns.history(tx, read.id, max(read.reset_at, read.summary_until))
    if {(t.id, t.edited_at) for t in covered} <= {(t.id, t.edited_at) for t in current}:
        sessions.change(tx, read.id, summary=summary, summary_until=covered[-1].sent_at)


def _as_seen_by(turn: Turn, person: str) -> Transcript:
    transcript = turn.transcript
    if turn.author == person or not any(step.private for step in transcript.steps):
        return transcript
    return replace(transcript, steps=[step for step in transcript.steps if not step.private])
