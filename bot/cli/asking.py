"""`threadshot ask` and `threadshot route`, for scripts."""

from __future__ import annotations

import json
import sys
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from bot.cli.base import importing, main, say, tell, with_config

if TYPE_CHECKING:
    from agents.transcript import Step
    from bot.config import Config
    from storage.tables import Turn


@main.command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--agent", "name", default="", metavar="NAME", help="The agent that answers.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each question.")
@with_config
async def ask(config: Config, words: tuple[str, ...], name: str, as_json: bool) -> int:
    """Ask one question, or one per line of standard input."""
    with importing():
        from bot.cli.catalog import named
        from bot.events import LOCAL
        from bot.terminal.conversation import Conversation, local_service

    unanswered = False
    async with local_service(config) as service:
        name = name and named(await service.registry.agents(LOCAL), name).name
        await (service.model.start() if name else service.warm_up())
        tell(f"Answering with {service.model.describe()}")
        async for question in _questions(words):
            turn = await Conversation(service).ask(question, name, _approve)
            transcript = turn.transcript
            if as_json:
                say(json.dumps(_summary(turn)))
            else:
                say(transcript.answer)
            if transcript.outcome != "answered":
                unanswered = True
                tell(f"Not answered: {transcript.note}")
    return int(unanswered)


@main.command()
@with_config
async def route(config: Config) -> None:
    """Name the agent for each line of standard input, or - for none."""
    with importing():
        from agents.embeddings import embedder
        from agents.routing import Router
        from bot.cli.catalog import all_agents
        from bot.terminal.stdin import lines

    agents = list((await all_agents(config)).values())
    vectors = embedder(config.embeddings, config.env)
    router = Router(vectors)
    try:
        async for line in lines():
            match = await router.route(line, agents) if line else None
            say(match.name if match else "-")
    finally:
        await vectors.close()


async def _questions(words: tuple[str, ...]) -> AsyncIterator[str]:
    from agents.errors import ThreadshotError
    from bot.terminal.stdin import lines

    if not words:
        async for line in lines():
            if line:
                yield line
    elif question := " ".join(words).strip():
        yield question
    else:
        raise ThreadshotError("The question is empty. Give one, or pipe some in, one a line.")


async def _approve(step: Step) -> bool:
    from bot.steps import arguments
    from bot.terminal.stdin import is_yes, prompt

    if not sys.stdin.isatty():
        tell(f"Declined {step.func}: there is no terminal to approve it on.")
        return False
    return is_yes(await prompt(f"Run {step.func} with {arguments(step)}? [y/N] "))


def _summary(turn: Turn) -> dict[str, Any]:
    transcript = turn.transcript
    return {
        "agent": turn.agent,
        "outcome": transcript.outcome,
        "answer": transcript.answer,
        "steps": [
            {"func": step.func, "args": step.args or {}, "result": step.result}
            for step in transcript.steps
        ],
        "usage": asdict(transcript.usage),
    }
