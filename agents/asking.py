"""The one way to a model: through its queue, within the budget, with retries."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import count
from time import perf_counter

from agents.context import Attempt, Context
from agents.models.base import Completion, Model, ModelUnavailable, Request, estimate_tokens
from agents.transcript import Usage

TRIES = 4
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0


async def complete(
    model: Model,
    request: Request,
    context: Context,
    on_text: Callable[[list[str]], None] = lambda pieces: None,
) -> Completion:
    """`on_text` gets the pieces of the current attempt, each time that one is added."""
    for attempt in count(1):
        try:
            async with _slot(model, context):
                return await _attempt(model, request, context, on_text)
        except ModelUnavailable as error:
            backoff = FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(0.75, 1)
            pause = backoff if error.retry_after is None else error.retry_after
            if attempt == (2 if model.fallback else TRIES) or pause > LONGEST_PAUSE:
                raise
            await asyncio.sleep(pause)
    raise AssertionError("unreachable")


async def _attempt(
    model: Model, request: Request, context: Context, on_text: Callable[[list[str]], None]
) -> Completion:
    pieces: list[str] = []
    usage = Usage()
    estimate, started = request.estimate_tokens(), perf_counter()

    def heard(piece: str) -> None:
        pieces.append(piece)
        on_text(pieces)

    async with context.budget.spend(
        model, estimate, usage, context.agent.name if context.stack else ""
    ):
        with context.observed(attempt := Attempt(model, request, usage)):
            try:
                completion = attempt.completion = await model.complete(request, heard)
            except BaseException as error:
                if isinstance(error, Exception):
                    context.journal.asked(model, request, error, perf_counter() - started)
                if pieces:  # A stream that was stopped or broke off is billed all the same.
                    usage.add(Usage(estimate, estimate_tokens("".join(pieces))))
                raise
            else:
                context.journal.asked(model, request, completion, perf_counter() - started)
                written = completion.text + "".join(call.arguments for call in completion.calls)
                counted = completion.usage
                usage.add(counted if counted.total else Usage(estimate, estimate_tokens(written)))
                return completion
            finally:
                for _, transcript in context.stack:
                    transcript.usage.add(usage)


@asynccontextmanager
async def _slot(model: Model, context: Context) -> AsyncIterator[None]:
    must_wait = model.queue.full
    with context.deadline.paused():
        await model.queue.enter(context.asker.id, context.background, context.journal.queued)
    try:
        if must_wait:
            context.journal.queued(0)
        yield
    finally:
        model.queue.leave()


@asynccontextmanager
async def context_for(using: Model | Context | None) -> AsyncIterator[Context]:
    """What the library's entry points accept, as a context."""
    if using is not None:
        yield using if isinstance(using, Context) else Context(using)
        return
    from agents.models.settings import ModelSettings, connect

    model = connect(ModelSettings())
    try:
        yield Context(model)
    finally:
        await model.close()
