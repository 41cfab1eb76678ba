"""Getting one usable reply: on another model, in another dialect or at another try if need be."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic_core import to_json

from agents.agent import Agent
from agents.asking import complete
from agents.context import Context
from agents.dialects import DIALECTS
from agents.dialects.auto import dialect_for, tools_were_ignored
from agents.dialects.base import Dialect, Reply, Unreadable
from agents.dialects.stray import draft_of, refuse_stray_calls
from agents.errors import LimitReached, ThreadshotError
from agents.examples import habits_of
from agents.models.base import (
    Completion,
    ContextOverflow,
    Model,
    ModelError,
    Request,
    ToolsUnsupported,
)
from agents.prompt import Prompt, fitted
from agents.text import cut_middle, did_you_mean, storable
from agents.transcript import Transcript

log = logging.getLogger(__name__)

TRIES = 4
_QUOTED_CHARS = 2_000


async def next_reply(
    agent: Agent, history: Sequence[Transcript], turn: Transcript, context: Context
) -> Reply:
    model = model_for(agent, context)
    prompt = await Prompt.of(agent, history, turn)
    while True:
        try:
            return await _from_model(model, prompt, context)
        except ModelError as error:
            if model.fallback is None:
                raise
            log.warning("%s takes over: %s %s", model.fallback.name, error, error.detail)
            model = model.fallback


def model_for(agent: Agent, context: Context) -> Model:
    if agent.model is None:
        return context.model
    if agent.model not in context.models:
        hint = did_you_mean(agent.model, context.models)
        raise ModelError(f"{agent.name} names the model `{agent.model}`, not configured.{hint}")
    return context.models[agent.model]


async def _from_model(model: Model, prompt: Prompt, context: Context) -> Reply:
    features = await model.features()
    if features.grammar:
        prompt = replace(prompt, habits=await habits_of(prompt.agent))
    room = features.context_tokens
    corrections: list[dict[str, str]] = []
    failure = ModelError("The model gave no usable reply.")
    for _ in range(TRIES):
        name, guessed = dialect_for(prompt.agent, model)
        dialect = DIALECTS[name]
        request = fitted(prompt, dialect.write, features, room)
        request.messages += corrections
        try:
            completion = await _stream(model, request, dialect, prompt.turn, context)
            if guessed and await tools_were_ignored(model, request, completion, context):
                raise ToolsUnsupported("The model's server ignores tools.")
            return _read(dialect, completion, prompt)
        except ToolsUnsupported as error:
            if not guessed:
                raise
            log.info("%s has no tool calls, so it gets the codeshot dialect.", model.name)
            model.learned_dialect, failure = "codeshot", error
        except ContextOverflow as error:
            if error.context_tokens:
                features.context_tokens = min(features.context_tokens, error.context_tokens)
            # Our count of tokens is an estimate, so go under whatever the server says.
            room = min(room, features.context_tokens, request.estimate_tokens()) * 3 // 4
            failure = error
        except Unreadable as error:
            corrections = [
                {"role": "assistant", "content": cut_middle(completion.text, _QUOTED_CHARS) or "…"},
                {"role": "user", "content": str(error)},
            ]
            failure = ModelError("The model gave no usable reply.", str(error))
    raise failure


async def _stream(
    model: Model, request: Request, dialect: Dialect, turn: Transcript, context: Context
) -> Completion:
    """Ask, while the journal watches the answer grow. What was written survives an interruption."""
    written: list[str] = []

    def so_far() -> str:
        return draft_of(context.redact(storable("".join(written))), dialect)

    def on_text(pieces: list[str]) -> None:
        nonlocal written
        written = pieces
        if len(context.stack) == 1:
            context.journal.writing(so_far)

    try:
        completion = await complete(model, request, context, on_text)
    except asyncio.CancelledError:
        turn.answer = so_far()
        raise
    finally:
        written = []
    return _cleaned(completion, context.redact)


def _cleaned(completion: Completion, redact: Callable[[str], str]) -> Completion:
    completion.text = redact(storable(completion.text))
    for call in completion.calls:
        call.name, call.arguments = redact(call.name), redact(storable(call.arguments))
    return completion


def _read(dialect: Dialect, completion: Completion, prompt: Prompt) -> Reply:
    if completion.truncated:
        # Half a call must not run, and half an answer must not pass for a whole one.
        prompt.turn.answer = draft_of(completion.text, dialect)
        raise LimitReached("The model reached its output limit, so this answer is cut off.")
    reply = dialect.read(completion, prompt.agent)
    if reply.steps:
        return reply
    if not reply.answer:
        raise Unreadable("Your reply was empty. Answer the question.")
    refuse_stray_calls(reply.answer, prompt.agent)
    if prompt.agent.answer_type is not None:
        from agents.typed import read_typed

        try:
            reply.answer = to_json(read_typed(reply.answer, prompt.agent.answer_type)).decode()
        except ThreadshotError as error:
            raise Unreadable(f"{error} Answer again.") from None
    return reply
