"""Making the calls that a model asked for, at most once each."""

import asyncio
import logging
from dataclasses import replace
from time import perf_counter
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from agents.arguments import step_arguments
from agents.context import Context
from agents.errors import FuncError, ThreadshotError
from agents.funcs import File, Func, Message
from agents.text import cut_middle, did_you_mean, storable
from agents.transcript import Approver, Step, Transcript

log = logging.getLogger(__name__)

UNKNOWN = "Its outcome is unknown: it may or may not have taken effect. Say so, and do not retry."


class Waiting(Exception):
    """Raised by a Func that needs a decision. It is called again once `step.decided_by` is set."""

    def __init__(self, approver: Approver | None = None, card: str = "") -> None:
        self.approver = approver
        self.card = card


async def make_calls(turn: Transcript, context: Context) -> bool:
    """Finish the open steps, side by side. False if any has to wait for a person."""
    steps = [step for step in turn.steps if step.result is None]
    if steps:
        ready = [(step, func) for step in steps if (func := _start(step, context))]
        for step in steps:
            if step.result is not None:
                with context.observed(step):
                    pass  # It was settled without a call.
        try:
            # Journaled as running first: after a crash we then know what may have happened.
            await context.journal.save()
        except BaseException:
            for step, _ in ready:
                step.status = "planned"
            raise
        try:
            async with asyncio.TaskGroup() as calls:
                for step, func in ready:
                    calls.create_task(_call(step, func, replace(context, step=step)))
        except ExceptionGroup as group:  # Only the journal raises here.
            raise group.exceptions[0] from None
    return all(step.result is not None for step in steps)


def abandon_calls(turn: Transcript) -> None:
    """Give every open step a result, since models refuse a history with an unanswered call."""
    for _, step in turn.walk():
        if step.result is None and step.status == "running" and not step.inner:
            step.finish("unknown", f"This call was cut short. {UNKNOWN}")
        elif step.result is None:
            step.finish("stopped", "Not finished: the run ended first.")


def _start(step: Step, context: Context) -> Func | None:
    """Mark a step as running and return its Func, or else settle it or leave it waiting."""
    funcs = context.agent.funcs
    func = funcs.get(step.func)
    if step.status == "running" and not (func and func.repeatable):
        step.finish("unknown", f"The service restarted during this call. {UNKNOWN}")
        return None
    if func is None:
        known = f"The Funcs are: {', '.join(funcs)}." if funcs else "Answer without one."
        hint = did_you_mean(step.func, funcs)
        fault = f"Error: there is no Func `{step.func}`.{hint} {known}"
        step.finish("failed", _bounded(fault, context))
        return None
    step.private = func.private
    try:
        step.args = _plain(func.check(step_arguments(step, funcs)))
    except FuncError as error:
        cause, advice = str(error).removesuffix("."), f"Call it again as {func.signature}."
        step.finish("failed", _bounded(f"Error: bad arguments. {cause}. {advice}", context))
        return None
    if func.approval and not step.decided_by and not context.stand_in:
        step.status, step.approver = "waiting", func.approval
        return None
    step.status = "running"
    return func


async def _call(step: Step, func: Func, context: Context) -> None:
    with context.observed(step):
        await _settle(step, func, context)
    await context.journal.save()


async def _settle(step: Step, func: Func, context: Context) -> None:
    # A sub-query is bounded by the run's own deadline.
    seconds = None if func.long_running else context.limits.func_seconds or None
    timeout = asyncio.timeout(seconds)
    started = perf_counter()
    try:
        async with timeout:
            if context.stand_in:
                value = context.stand_in(step)
            else:
                value = await func.call(func.check(step.args or {}), context)
        if isinstance(value, File):
            await context.send_file(value.name, value.content)
            value = f"{value.name} is posted with your answer."
        step.finish("done", _bounded(_as_text(value), context))
    except Waiting as waiting:
        step.status, step.approver, step.card = "waiting", waiting.approver, waiting.card
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        # A Func may raise CancelledError though nobody stopped the run.
        if (task := asyncio.current_task()) and task.cancelling():
            if func.cancellable:
                step.finish("stopped", "Stopped before it finished.")
            raise asyncio.CancelledError from error
        if timeout.expired():
            late = f"Error: no result within {seconds:g} seconds."
            if func.repeatable:
                step.finish("failed", late)
            else:
                step.finish("unknown", f"{late} {UNKNOWN}")
        elif isinstance(error, ThreadshotError):
            step.finish("failed", _bounded(f"Error: {error}", context))
        else:
            log.warning("Func %s raised an exception", func.name, exc_info=True)
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")
            step.finish("failed", _bounded(f"Error: {cause}", context))
    finally:
        step.seconds += perf_counter() - started


def _plain(args: dict[str, Any]) -> dict[str, Any]:
    return to_jsonable_python(args, fallback=str)  # type: ignore[no-any-return]


def _as_text(value: Any) -> str:
    match value:
        case None:
            return "Done."
        case str(text) | Message(text):
            return text
    return to_json(value, fallback=str, bytes_mode="base64").decode()


def _bounded(text: str, context: Context) -> str:
    text = context.redact(storable(text))
    return cut_middle(text, context.limits.result_chars or len(text))
