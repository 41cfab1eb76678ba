"""What the benchmarks of calls share."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agents import Agent, Model
from agents.models.base import Json
from benchmarks.cache import Sample, cost
from benchmarks.common import share

HEADER = "| Case | Right | Input tokens | Output tokens | Seconds |\n" + "|---" * 5 + "|"


def row(title: str, right: int, count: int, samples: Sequence[Sample]) -> str:
    return f"| {title} | {share(right, count)} | {cost(samples)} |"


def read_rows(file: Path) -> list[Json]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


async def first_calls(agent: Agent, question: str, model: Model) -> list[tuple[str, Json]]:
    """The calls of the model's first reply. Each waits for approval, which ends the run there."""
    agent.funcs = {name: replace(func, approval="asker") for name, func in agent.funcs.items()}
    turn = await agent.ask(question, model)
    return [
        (step.func, {name: value for name, value in (step.args or {}).items() if value is not None})
        for step in turn.steps
        if step.group == 0
    ]
