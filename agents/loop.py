"""The run loop: ask the model, make its calls, and go on until it answers."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from agents.agent import Agent
from agents.calls import abandon_calls, make_calls
from agents.context import Context, Deadline
from agents.errors import LimitReached
from agents.models.base import ModelError
from agents.replies import next_reply
from agents.text import plural
from agents.transcript import Step, Transcript

log = logging.getLogger(__name__)


async def run(
    agent: Agent, turn: Transcript, context: Context, history: Sequence[Transcript] = ()
) -> Transcript:
    """Carry `turn` to an outcome, in place.

    A turn that already has steps goes on from them. That is all there is to resuming after a crash
    or an approval.
    """
    agent = await context.equipped(agent)
    # Runs may share a context, but only a sub-query shares its caller's clock.
    deadline = context.deadline if context.stack else Deadline()
    context = replace(context, stack=(*context.stack, (agent, turn)), step=None, deadline=deadline)
    turn.agent, turn.outcome, turn.answer, turn.note = agent.name, None, "", ""
    try:
        async with context.deadline.after(context.limits.seconds):
            while await make_calls(turn, context):
                reply = await next_reply(agent, history, turn, context)
                if not reply.steps:
                    turn.thought, turn.answer = reply.thought, reply.answer
                    turn.outcome = "answered"
                    return turn
                _check_bounds(turn, reply.steps, context)
                for step in reply.steps:
                    step.group = len(turn.steps)
                turn.steps += reply.steps
        turn.outcome = "waiting"
    except LimitReached as limit:
        turn.outcome, turn.note = "limit", str(limit)
    except ModelError as error:
        log.error("The model failed: %s %s", error, error.detail)
        turn.outcome, turn.note = "failed", context.redact(str(error))
    except asyncio.CancelledError:
        turn.outcome = "stopped"
        raise
    finally:
        if turn.outcome != "waiting":
            abandon_calls(turn)
    return turn


async def finished(task: asyncio.Task[Any]) -> bool:
    """Wait for a run. False if it was stopped, as opposed to its waiter being cancelled."""
    try:
        await task
    except asyncio.CancelledError:
        if (waiter := asyncio.current_task()) and waiter.cancelling():
            raise
        return False
    return True


def _check_bounds(turn: Transcript, planned: list[Step], context: Context) -> None:
    limits = context.limits
    _, root = context.stack[0]
    if limits.steps and sum(1 for _ in root.walk()) + len(planned) > limits.steps:
        most = plural(limits.steps, "step")
        raise LimitReached(f"I reached the limit of {most} before I had an answer.")

    groups = [list(group) for _, group in groupby(turn.steps, lambda step: step.group)]
    recent = groups[-limits.repeats :]
    if len(recent) == limits.repeats > 0:
        same_calls = {tuple((s.func, s.text) for s in group) for group in (*recent, planned)}
        same_results = {tuple(step.result for step in group) for group in recent}
        if len(same_calls) == len(same_results) == 1:
            raise LimitReached(f"I kept calling {planned[0].func} with the same result, so I quit.")
