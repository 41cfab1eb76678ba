"""Replays the ReAct authors' recorded FEVER runs: `python -m benchmarks.react DATA_DIR`."""

import argparse
import asyncio
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from agents import Action, Context, Limits, ReActAgent, ScriptedModel, Unfinished

STEPS = 7
"""The recorded runs' own limit."""
_ROUND = re.compile(r"(Thought \d+:.*?)\nObservation \d+: ?(.*?)(?=\n+Thought \d+:|\Z)", re.DOTALL)
_ACTION = re.compile(r"\nAction \d+:\s*(\w+)\[(.*)\]")


async def replay(run: dict[str, Any]) -> str:
    """How the replay compares with the record."""
    rounds = _ROUND.findall(run["transcript"])
    recorded, observations, finish = [], [], None
    for reply, observation in rounds:
        action = _ACTION.search(reply)
        if action and action[1] == "Finish":
            finish = action[2]
            break
        if action:
            recorded.append((action[1], action[2].strip()))
            observations.append(observation)

    made: list[tuple[str, str]] = []

    def recording(name: str) -> Action:
        async def callback(text: str) -> str:
            made.append((name, text))
            return str(observations[len(made) - 1])

        return Action(name, f"{name} in Wikipedia.", callback)

    # A run that never finished wants one more action, which the limit must refuse.
    replies = [reply for reply, _ in (*rounds, rounds[-1])]
    context = Context(ScriptedModel(*replies, dialect="react"), limits=Limits(STEPS, repeats=0))
    agent = ReActAgent([recording("Search"), recording("Lookup")], context)
    try:
        ending = "answered", await agent.start(run["claim"])
    except Unfinished as error:
        ending = str(error.transcript.outcome), ""
    if made == recorded:
        if run["answer"] and ending == ("answered", run["answer"]):
            return "Same actions and answer"
        if not run["answer"] and ending == ("answered", finish):
            return "Same actions, and the answer in a Finish that the original could not read"
        if finish is None and ending == ("limit", ""):
            return "Same actions, and `limit` where the original ran out of steps"
    return "Different"


async def measure(data: Path) -> list[str]:
    lines = (data / "react_fever_traces.jsonl").read_text(encoding="utf-8").splitlines()
    counts = Counter([await replay(json.loads(line)) for line in lines])
    counts["Different"] += 0
    rows = (f"| {label} | {count} |" for label, count in counts.most_common())
    return [f"| Replay of {len(lines)} recorded ReAct runs | Runs |", "|---|---|", *rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds react_fever_traces.jsonl")
    print("\n".join(asyncio.run(measure(parser.parse_args().data))))
