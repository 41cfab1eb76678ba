"""GSM8K's word problems, with the calculator. The last number of the answer is what counts."""

import re
import sys
from pathlib import Path

from agents import Agent
from benchmarks.bundled import AGENTS
from benchmarks.cache import Cached
from benchmarks.calls import HEADER, read_rows, row


async def measure(data: Path, model: Cached, count: int = 30) -> list[str]:
    items = read_rows(data / "gsm8k_test_300.jsonl")[::10][:count]
    assistant = AGENTS["assistant"]
    bare = Agent("bare", funcs={"calculate": assistant.funcs["calculate"]}, dialect="tools")
    lines = [HEADER]
    for title, agent in ("`assistant`, `auto`", assistant), ("Bare model", bare):
        samples, right = model.rewind(), 0
        for item in items:
            turn = await agent.ask(item["question"], model)
            numbers = re.findall(r"-?\d+(?:\.\d+)?", turn.answer.replace(",", ""))
            right += (
                same := bool(numbers)
                and float(numbers[-1]) == float(item["answer"].replace(",", ""))
            )
            calls = [(step.thought, step.text, step.result) for step in turn.steps]
            print(same, item["answer"], calls, repr(turn.answer), file=sys.stderr)
        lines.append(row(title, right, len(items), samples))
    return lines
