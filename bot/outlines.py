"""What lists and the router need of a stored agent, kept beside its source so that none is read
until it is used."""

import asyncio
import json
from dataclasses import dataclass
from typing import NoReturn

from agents.agent import Agent
from agents.funcs import Func
from agents.transcript import Transcript

_TEXTS = ("description", "instructions", "documents")


@dataclass(eq=False)
class Outline(Agent):
    """Of each example and test it has the question, and of each Func the name.

    `Registry.whole` gives the rest.
    """

    workspace: str = ""
    reading: asyncio.Task[Agent] | None = None
    broken: bool = False


def write_outline(agent: Agent) -> str:
    tests = [test[0].question for test in agent.tests]
    lists = {"examples": agent.questions, "tests": tests, "funcs": [*agent.funcs]}
    return json.dumps({name: getattr(agent, name) for name in _TEXTS} | lists)


def read_outline(text: str, workspace: str, name: str, version: int) -> Outline:
    stored = json.loads(text)
    return Outline(
        name,
        **{key: stored[key] for key in _TEXTS},
        examples=[[Transcript(question)] for question in stored["examples"]],
        tests=[[Transcript(question)] for question in stored["tests"]],
        funcs={func: Func(func, "", {}, _unread) for func in stored["funcs"]},
        version=version,
        workspace=workspace,
    )


def _unread(*_: object) -> NoReturn:
    raise TypeError("An outline cannot run. Take the agent from `Registry.whole`.")
