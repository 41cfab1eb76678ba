"""Routing on CLINC150 and SNIPS: `python -m benchmarks.routing DATA_DIR`."""

import argparse
import asyncio
import json
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from agents.agent import Agent
from agents.embeddings import Embedder, EmbeddingSettings, Vectors, embedder
from agents.routing import Router
from agents.transcript import Transcript
from benchmarks.common import share

Labelled = Sequence[Sequence[str]]
"""Pairs of a question and its agent's name."""


class Remembering(Embedder):
    """Embeds each text once for all the accuracy runs."""

    def __init__(self, model: Embedder) -> None:
        super().__init__(model.settings)
        self._model = model
        self._seen: dict[str, Vectors] = {}

    async def _embed(self, texts: list[str]) -> Vectors:
        if new := [text for text in texts if text not in self._seen]:
            self._seen.update(zip(new, await self._model.embed(new), strict=True))
        return np.stack([self._seen[text] for text in texts])

    async def close(self) -> None:
        await self._model.close()


def agents_from(rows: Labelled, examples: int | None = None) -> list[Agent]:
    groups = defaultdict(list)
    for question, name in rows:
        groups[name].append([Transcript(question)])
    return [Agent(name, examples=group[:examples]) for name, group in groups.items()]


async def accuracy(
    title: str, model: Embedder, draws: Iterable[list[Agent]], rows: Labelled, others: list[str]
) -> str:
    """Each draw of agents gets the questions that are for them, and all the out-of-scope ones."""
    router = Router(model)
    asked = right = chosen = baseline = strays = refused = 0
    for agents in draws:
        owners = [agent.name for agent in agents for _ in agent.questions]
        examples = await model.embed([text for agent in agents for text in agent.questions])
        for question, name in rows:
            if name in owners:
                best = (await router.rank(question, agents))[0]
                [vector] = await model.embed([question])
                asked += 1
                right += best.name == name
                chosen += best.name == name and best.fits
                baseline += owners[int((examples @ vector).argmax())] == name
        strays += len(others)
        refused += sum([await router.route(question, agents) is None for question in others])
    shares = (baseline, asked), (right, asked), (chosen, asked), (refused, strays)
    return f"| {title} | {' | '.join(share(*counts) for counts in shares)} |"


def read_snips(file: Path) -> Labelled:
    rows = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    return [(row["question"], row["func"]) for row in rows]


async def measure(data: Path) -> list[str]:
    clinc = json.loads((data / "clinc150.json").read_text(encoding="utf-8"))
    train, val = clinc["train_10shot"], clinc["val"]
    others = [question for question, _ in clinc["oos_val"]]
    snips, dev = read_snips(data / "snips_examples.jsonl"), read_snips(data / "snips_dev.jsonl")
    ten, three = agents_from(train), agents_from(train, 3)
    pick = random.Random(1).sample
    numbers = {agent.name: str(number) for number, agent in enumerate(ten)}
    nameless = [[(text, numbers[name]) for text, name in rows] for rows in (train, val)]
    large = agents_from([(question, "large") for question, _ in snips])
    beside = [pick(three, 10) + large]
    runs: list[tuple[str, list[list[Agent]], Labelled]] = [
        ("CLINC150, 150 agents × 10 examples", [ten], val),
        ("The same, with numbers for names", [agents_from(nameless[0])], nameless[1]),
        ("150 × 5", [agents_from(clinc["train_5shot"])], val),
        ("20 × 10, 3 draws", [pick(ten, 20) for _ in range(3)], val),
        ("5 × 3, 10 draws", [pick(three, 5) for _ in range(10)], val),
        ("2 × 3, 10 draws", [pick(three, 2) for _ in range(10)], val),
        ("10 × 3, beside one with 1,400", beside, val),
        ("That one, beside the 10", beside, [(question, "large") for question, _ in dev]),
        ("SNIPS, 7 × 3", [agents_from(snips, 3)], dev),
        ("SNIPS, 7 × 10", [agents_from(snips, 10)], dev),
        ("SNIPS, 7 × 200", [agents_from(snips)], dev),
    ]
    model = embedder(EmbeddingSettings())
    remembering = Remembering(model)
    try:
        return [
            "| Agents | Nearest example | Right | Right, refusal on | Out of scope refused |",
            "|---|---|---|---|---|",
            *[await accuracy(t, remembering, draws, rows, others) for t, draws, rows in runs],
        ]
    finally:
        await model.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds clinc150.json and snips_*.jsonl")
    print("\n".join(asyncio.run(measure(parser.parse_args().data))))
