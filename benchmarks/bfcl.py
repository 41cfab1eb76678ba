"""The Berkeley Function Calling Leaderboard: Funcs with schemas, and no examples."""

import re
import sys
from itertools import permutations
from pathlib import Path
from typing import Any

from agents import Agent, Context, Func
from agents.models.base import DialectName, Json
from benchmarks.cache import Cached
from benchmarks.calls import HEADER, first_calls, read_rows, row

CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")
TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


def json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {
        key: TYPES.get(part, part) if key == "type" and isinstance(part, str) else json_schema(part)
        for key, part in schema.items()
    }


def agent_for(item: Json, dialect: DialectName) -> Agent:
    async def call(args: Json, context: Context) -> str:
        return "ok"

    funcs = {
        one["name"]: Func(one["name"], one["description"], json_schema(one["parameters"]), call)
        for one in item["function"]
    }
    return Agent("bfcl", funcs=funcs, dialect=dialect)


def fits(value: Any, wanted: Any) -> bool:
    """As the leaderboard compares. An object lists each key's good values, with "" if optional."""
    match value, wanted:
        case dict(), dict():
            return value.keys() <= wanted.keys() and all(
                any(fits(value.get(key, ""), good) for good in goods)
                for key, goods in wanted.items()
            )
        case list(), list():
            return len(value) == len(wanted) and all(map(fits, value, wanted))
        case str(), str():
            return _plain(value) == _plain(wanted)
    return bool(value == wanted)


def _plain(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')


def is_right(calls: list[tuple[str, Json]], truth: list[Json]) -> bool:
    return len(calls) == len(truth) and any(
        all(
            name in one and fits(args, one[name])
            for (name, args), one in zip(calls, order, strict=True)
        )
        for order in permutations(truth)
    )


async def measure(data: Path, model: Cached, each: int = 18) -> list[str]:
    groups = [read_rows(data / f"bfcl_{category}.jsonl") for category in CATEGORIES]
    # Evenly spaced, and the categories in turn, so that a shorter run is a fair part.
    spaced = [group[:: len(group) // 18][:each] for group in groups]
    items = [item for turn in zip(*spaced, strict=True) for item in turn]
    lines = [HEADER]
    dialects: dict[str, DialectName] = {"`auto`": "auto", "Bare model": "tools"}
    for title, dialect in dialects.items():
        samples, results = model.rewind(), []
        for item in items:
            question = item["question"][0][-1]["content"]
            calls = await first_calls(agent_for(item, dialect), question, model)
            results.append(is_right(calls, item["ground_truth"]))
            print(results[-1], item["id"], calls, file=sys.stderr)
        parts = (f"{name} {sum(results[at::4])}" for at, name in enumerate(CATEGORIES))
        lines.append(row(f"{title} ({', '.join(parts)})", sum(results), len(items), samples))
    return lines
