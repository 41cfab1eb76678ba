"""Is the whole call right on SNIPS, for an agent in a Markdown file?"""

import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import agents
from agents import Agent
from agents.examples import choose_examples, habits_of
from agents.models.base import Json
from benchmarks.cache import Cached
from benchmarks.calls import HEADER, first_calls, read_rows, row


def agent_for(known: Sequence[Json], examples: Sequence[Json]) -> Agent:
    """An agent with the Funcs and parameters of `known`."""
    parameters: defaultdict[str, set[str]] = defaultdict(set)
    for item in known:
        parameters[item["func"]].update(item["args"])
    stanzas = (
        f"Q: {item['question']}\nAsk Func[{item['func']}]: {json.dumps(item['args'])}\n"
        f"Func[{item['func']}] says: ok\nA: Done.\n"
        for item in examples
    )
    funcs = (
        f"def {func}({', '.join(f'{name}: str | None = None' for name in sorted(names))}) -> str:\n"
        "    return 'ok'\n"
        for func, names in parameters.items()
    )
    parts = ["I carry out spoken requests.", "## Examples" if examples else "", *stanzas]
    with TemporaryDirectory() as folder:
        file = Path(folder, "voice.md")
        file.write_text("\n".join([*parts, "## Funcs", "```python", *funcs, "```"]), "utf-8")
        return agents.load(file)


def spread(items: Sequence[Json], count: int) -> list[Json]:
    """The last `count`, taking the Funcs in turn."""
    groups = defaultdict(list)
    for item in items:
        groups[item["func"]].append(item)
    return [item for turn in zip(*groups.values(), strict=False) for item in turn][-count:]


async def score(title: str, agent: Agent, items: Sequence[Json], model: Cached) -> str:
    samples, right = model.rewind(), 0
    for item in items:
        calls = await first_calls(agent, item["question"], model)
        right += (same := calls == [(item["func"], item["args"])])
        print(same, item["question"], calls, "" if same else item["args"], file=sys.stderr)
    return row(title, right, len(items), samples)


async def without_model(agent: Agent, items: Sequence[Json]) -> str:
    """How much the examples settle by themselves."""
    right = 0
    for item in items:
        func = (await choose_examples(agent, item["question"]))[-1][0].steps[0].func
        likely = (await habits_of(agent))[func].shortlist(item["question"], agent.funcs[func])
        right += func == item["func"] and likely[:1] == [item["args"]]
    return row(
        "No model: the best example's Func, the tagger's first reading", right, len(items), []
    )


async def measure(data: Path, model: Cached, count: int = 70) -> list[str]:
    examples = read_rows(data / "snips_examples.jsonl")
    items = spread(read_rows(data / "snips_dev.jsonl"), count)
    agent = agent_for(examples, examples)
    return [
        HEADER,
        await score(f"{len(examples):,} examples", agent, items, model),
        await without_model(agent, items),
        await score("Schemas only", agent_for(examples, []), items, model),
    ]
