"""Does voting on outputs beat one sample, and a vote on spelling?

    python -m benchmarks.sed [--tasks FILE] [--pool 50] [--cache FILE] [--minutes N]

Every method reads the same pool of samples, in the same order, and its commands get the same
mending. The tasks are model-written, and only the scorer sees their expected output. The model is
the one that the environment picks. Samples are cached, so a run resumes.
"""

import argparse
import asyncio
import json
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents.errors import FuncError, ThreadshotError
from agents.models.base import Completion, Model, OnText, Request
from agents.models.embedded import EmbeddedModel
from agents.models.settings import ModelSettings, connect
from agents.sed import WriteSed, apply, edit, prompt_arguments
from agents.transcript import Usage
from agents.typed import BadReply
from agents.voting import TEMPERATURE
from benchmarks.cache import FILE, Cached, OutOfTime, Sample, cost
from benchmarks.common import share

TASKS = Path(__file__).with_name("sed_tasks.json")
ORIGINAL = {
    "request": "replace zeroes with unicode empty circle",
    "text": "1 20 300 4000 5000",
    "expected": "1 2○ 3○○ 4○○○ 5○○○",
}
BATCH = 25


class Batched(EmbeddedModel):
    """Draws a request's samples many at once, which takes a CPU a third of the time."""

    def __init__(self) -> None:
        super().__init__(ModelSettings())
        self._spare: defaultdict[str, list[Completion]] = defaultdict(list)

    def _params(self, path: Path) -> Any:
        params = super()._params(path)
        params.n_parallel, params.kv_unified = BATCH, True  # The samples share one prompt.
        params.cache_ram_mib, params.cache_idle_slots = 0, False
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads
        return params

    async def complete(self, request: Request, on_text: OnText) -> Completion:
        if not (spare := self._spare[str(request)]):
            body = {key: value for key, value in self.body(request).items() if value is not None}
            body |= {"n": BATCH, "stream": False, "id_slot": 0}
            client = await self._ready()
            tokenize = f"{self._llama.listening_address}/tokenize"
            reply = await client.post(self.path, body=body, cast_to=object)
            for choice in reply["choices"]:
                text, cut = choice["message"]["content"], choice["finish_reason"] == "length"
                # The server counts the tokens of only one choice.
                tokens = await client.post(tokenize, body={"content": text}, cast_to=object)
                usage = Usage(reply["usage"]["prompt_tokens"], len(tokens["tokens"]))
                spare.append(Completion(text, truncated=cut, usage=usage))
        return spare.pop(0)


@dataclass
class Result:
    said: str
    right: bool
    samples: list[Sample]


async def compare(task: dict[str, str], pool: Cached, size: int) -> tuple[dict[str, Result], int]:
    """Each method's result, and how many of the pool's samples are right."""
    request, text, expected = task["request"], task["text"], task["expected"]
    samples = pool.rewind()
    right: Counter[str] = Counter()
    for _ in range(size):
        try:
            command = await WriteSed().handle_task(
                None, prompt_arguments(request, text), pool, temperature=TEMPERATURE, tries=1
            )
            right[samples[-1].completion.text] += (await apply(command, text)).output == expected
        except (BadReply, FuncError):
            continue
    first = samples[0].completion.text
    spellings = Counter(sample.completion.text for sample in samples)
    commonest = max(spellings, key=lambda spelling: (spellings[spelling], spelling))

    used = pool.rewind()
    voted = await edit(request, text, using=pool)
    won = voted.winner and voted.winner.output
    said = f"{won.command}  {won.output!r}  {voted}" if won else str(voted)
    return {
        "One sample": Result(first, bool(right[first]), samples[:1]),
        f"Vote on spelling, {size} samples": Result(commonest, bool(right[commonest]), samples),
        "Vote on outputs": Result(said, bool(won and won.output == expected), used),
    }, right.total()


async def measure(pool: Cached, file: Path = TASKS, size: int = 50) -> list[str]:
    tasks = json.loads(file.read_text("utf-8-sig"))
    methods: defaultdict[str, list[Result]] = defaultdict(list)
    right_samples = 0
    for task in tasks:
        results, right = await compare(task, pool, size)
        print(*_details(task, results, right, size), sep="\n", file=sys.stderr)
        right_samples += right
        for name, result in results.items():
            methods[name].append(result)
    lines = [
        "| Method | Right | Samples | Input tokens | Output tokens | Seconds |",
        "|---" * 6 + "|",
    ]
    for name, rows in methods.items():
        used = [sample for row in rows for sample in row.samples]
        score = share(sum(row.right for row in rows), len(rows))
        lines.append(f"| {name} | {score} | {len(used):,} | {cost(used)} |")
    return [
        *lines,
        f"\nOf all samples, {right_samples / len(tasks) / size:.1%} are right.\n",
        *_details(ORIGINAL, *await compare(ORIGINAL, pool, size), size),
    ]


def _details(task: dict[str, str], results: dict[str, Result], right: int, size: int) -> list[str]:
    return [
        f"{task['request']} ({right} of {size} samples right)",
        *(f"  {'right' if r.right else 'wrong'}  {name}: {r.said}" for name, r in results.items()),
    ]


def sampler() -> Model:
    """The model that the environment picks."""
    model = connect(ModelSettings())
    return Batched() if isinstance(model, EmbeddedModel) else model


async def main(options: argparse.Namespace) -> None:
    pool = Cached(sampler(), options.cache, options.minutes)
    try:
        print(*await measure(pool, options.tasks, options.pool), sep="\n")
    finally:
        await pool.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=Path, default=TASKS)
    parser.add_argument("--pool", type=int, default=50, help="samples a task")
    parser.add_argument("--cache", type=Path, default=FILE)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="then stop sampling")
    try:
        asyncio.run(main(parser.parse_args()))
    except (ThreadshotError, OutOfTime) as error:
        sys.exit(str(error))
