"""One turn, from its claim to its outcome. It is the journal that the run loop writes to."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from agents.agent import Agent
from agents.context import Journal, Run
from agents.errors import ThreadshotError
from agents.loop import finished, run
from agents.models.base import Completion, Model, Request
from agents.replies import model_for
from bot import logs
from bot.choosing import choose_agent
from bot.commands import answer_typed_command
from bot.context import ChatContext
from bot.endings import end
from bot.events import PERSON, Person
from bot.features.monitoring.feature import Monitoring
from bot.history import History
from bot.markdown import escape
from bot.notices import alert
from bot.platform import PlatformError
from bot.policy import Policy
from bot.render import CONTROLS
from bot.sessions import place_of
from bot.ui import Button
from storage import turns
from storage.tables import Session, Turn

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

STALE_SECONDS = 3_600
RIGHTS_SECONDS = 60


class Runner(Journal):
    SUSPECT_TRIES = 3
    MOST_TRIES = 6

    def __init__(self, service: Service, session: Session, turn: Turn) -> None:
        self.turn = turn
        self.ended = asyncio.Event()
        self._service = service
        self._session = session
        self._delivery = service.courier.show(session, turn)
        self._task = asyncio.create_task(self._attempt())
        self._results = self._count_results()

    async def run(self) -> bool:
        """Bring the turn to rest and store it. False if it is no longer ours to show."""
        turn, started = self.turn, time.time()
        waited = max(0, started - turn.changed_at)
        if not await finished(self._task):
            end(turn, "stopped", turn.stop_note)
        turn.state = "waiting" if turn.transcript.outcome == "waiting" else "done"
        turn.changed_at, turn.tries = time.time(), 0
        ours = await self._service.db.write(turns.save, turn)
        if ours and turn.kind == "question":
            self._service.feature(Monitoring).turn_ended(turn, waited, turn.changed_at - started)
        return ours

    def stop(self, note: str) -> bool:
        if self.turn.kind == "command":
            return False
        self.turn.stop_note = note
        return self._task.cancel()

    async def save(self) -> None:
        if (results := self._count_results()) > self._results:
            self._results, self.turn.tries = results, 1
        self._delivery.progress()
        # The write may wait, and a shutdown meanwhile marks the open steps as abandoned.
        as_now = self.turn.model_copy(update={"transcript": self.turn.transcript.snapshot()})
        if not await self._service.db.write(turns.save, as_now):
            self._task.cancel()  # It was erased or taken over, so no further call may run.
            raise asyncio.CancelledError

    def writing(self, draft: Callable[[], str]) -> None:
        self._delivery.progress(draft=draft)

    def queued(self, place: int) -> None:
        self._delivery.progress(place=place)

    def asked(
        self, model: Model, request: Request, reply: Completion | Exception, seconds: float
    ) -> None:
        self._service.platforms[self.turn.platform].trace(
            self.turn.id, model, request, reply, seconds
        )

    async def _attempt(self) -> None:
        turn = self.turn
        logs.turn_id.set(turn.id)
        try:
            if turn.stop_note:  # Its last process died before it could stop.
                end(turn, "stopped", turn.stop_note)
            elif time.time() - max(turn.sent_at, turn.asked_again_at) > STALE_SECONDS:
                late = "I was away when this was asked. Retry if you still want an answer."
                end(turn, "failed", late, retryable=True)
            elif turn.tries < self.SUSPECT_TRIES:
                await self._answer()
            else:
                await self._answer_alone()
        except ThreadshotError as error:
            log.error("%s", error)
            end(turn, "failed", self._service.redact(str(error)), retryable=True)
        except Exception:
            log.exception("The turn failed")
            end(turn, "failed", f"Something went wrong on our side ({turn.id}).", retryable=True)

    async def _answer_alone(self) -> None:
        """The process keeps dying. Running one suspect at a time shows which is to blame."""
        async with self._service.dispatcher.quarantine:
            if self.turn.tries >= self.MOST_TRIES:
                raise ThreadshotError("I gave up on this: the service went down each time I tried.")
            self.turn.tries += 1
            await self.save()
            await self._answer()

    async def _answer(self) -> None:
        service, session, turn = self._service, self._session, self.turn
        place, person = place_of(session), await self._asker()
        if turn.kind == "command":
            await answer_typed_command(service, place, person, turn)
            return
        policy = await service.policies.of(place.workspace)
        if person.stranger or policy.blocks(person):
            end(turn, "stopped", "You may no longer use me here.")
            return
        if refusal := policy.refusal(place):
            end(turn, "stopped", refusal, retryable=policy.paused)
            return
        agent = await choose_agent(service, session, turn, person)
        context = replace(
            ChatContext.of(service, place, person, agent.name), journal=self, turn=turn
        )
        history = History(service, session, agent, context)
        with context.observed(Run(agent, turn.transcript)):
            before = [*await context.recalled(agent), *await history.before(turn)]
            await run(agent, turn.transcript, context, before)
        history.compact_soon(turn)
        # A limit that struck before anything was done is a budget, which time refills.
        nothing_yet = not (turn.transcript.steps or turn.transcript.answer)
        outcome = turn.transcript.outcome
        turn.retryable = outcome == "failed" or (outcome == "limit" and nothing_yet)
        turn.controls = list(CONTROLS.dump_python(_offers(turn, policy, context), mode="json"))
        await _report_trouble(turn, agent, context)

    async def _asker(self) -> Person:
        """As the message described them, unless that is old, or what a failed look-up gives."""
        turn = self.turn
        described = PERSON.validate_python(turn.asker)
        if described.guest or time.time() - turn.sent_at > RIGHTS_SECONDS:
            with suppress(PlatformError):
                return await self._service.platforms[turn.platform].person(
                    turn.workspace, turn.author
                )
        return described

    def _count_results(self) -> int:
        return sum(step.result is not None for _, step in self.turn.transcript.walk())


def _offers(turn: Turn, policy: Policy, context: ChatContext) -> tuple[Button, ...]:
    """The buttons under an answer."""
    buttons = []
    if turn.transcript.outcome == "answered":
        buttons += [Button("👍", f"agent good {turn.id}"), Button("👎", f"agent bad {turn.id}")]
        # Everyone sees the same post, so other editors find this behind the thumbs.
        if policy.lets_edit(context.person, turn.agent):
            buttons.append(Button("Teach", f"agent-admin teach {turn.id}"))
    if turn.routed:
        buttons.append(Button("Switch agent", "agent use"))
    if policy.channel(context.place).helpers:
        buttons.append(Button("Get a person", f"agent person {turn.id}"))
    return tuple(buttons)


async def _report_trouble(turn: Turn, agent: Agent, context: ChatContext) -> None:
    model = model_for(agent, context)
    if turn.transcript.outcome == "failed":
        text = f"The model {model.name} is failing: {turn.transcript.note}"
        await alert(context.service, turn.workspace, f"failing {model.name}", escape(text))
    elif model.fallback and model.fallback in context.budget.models_used:
        text = f"The model {model.name} failed, and {model.fallback.name} took over."
        await alert(context.service, turn.workspace, f"fallback {model.name}", escape(text))
