"""Does voting on outputs beat one sample, and a vote on spelling?

    python -m benchmarks.sed [--tasks FILE] [--pool 50] [--cache FILE] [--minutes N]

Every method reads the same pool of samples, in the same order, and its commands get the same
mending. The tasks are model-written, and only the scorer sees their expected output. The model is
the one that the environment picks. Samples are cached, so a run resumes.
"""

import argparse
import asyncio
import hashlib
import json
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from agents.asking import complete, context_for
from agents.context import Context
from agents.errors import FuncError, ThreadshotError
from agents.models.base import Completion, Features, Model, OnText, Request
from agents.sed import WriteSed, apply, edit, prompt_arguments
from agents.tasks import BadReply
from agents.voting import TEMPERATURE
from benchmarks.common import share

ORIGINAL = {
    "request": "replace zeroes with unicode empty circle",
    "text": "1 20 300 4000 5000",
    "expected": "1 2○ 3○○ 4○○○ 5○○○",
}


@dataclass
class Sample:
    text: str
    truncated: bool
    input_tokens: int
    output_tokens: int
    seconds: float


class Pool(Model):
    """Gives a request's cached samples in order, and asks the real model when they run out."""

    def __init__(self, context: Context, path: Path, minutes: float) -> None:
        super().__init__(context.model.name, parallel=1)
        self.context, self.path, self.end = context, path, time.monotonic() + minutes * 60
        self.given: list[Sample] = []
        self.cache: defaultdict[str, list[Sample]] = defaultdict(list)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        for key, *sample in map(json.loads, path.read_text("utf-8").splitlines()):
            self.cache[key].append(Sample(*sample))

    async def features(self) -> Features:
        return await self.context.model.features()

    async def complete(self, request: Request, on_text: OnText) -> Completion:
        key = hashlib.sha256(f"{self.name}{request}".encode()).hexdigest()
        if len(self.given) == len(self.cache[key]):
            started = time.monotonic()
            if started > self.end:
                raise ThreadshotError("Out of time. Run it again to carry on.")
            reply = await complete(self.context.model, request, self.context)
            tokens = reply.usage.input_tokens, reply.usage.output_tokens
            row = (reply.text, reply.truncated, *tokens, time.monotonic() - started)
            self.cache[key].append(Sample(*row))
            with self.path.open("a", encoding="utf-8") as file:
                print(json.dumps([key, *row]), file=file)
        self.given.append(self.cache[key][len(self.given)])
        return Completion(self.given[-1].text, truncated=self.given[-1].truncated)


@dataclass
class Result:
    said: str
    right: bool
    samples: list[Sample]


async def measure(task: dict[str, str], pool: Pool, size: int) -> tuple[dict[str, Result], int]:
    """Each method's result, and how many of the pool's samples are right."""
    request, text, expected = task["request"], task["text"], task["expected"]
    pool.given = samples = []
    right: Counter[str] = Counter()
    for _ in range(size):
        try:
            command = await WriteSed().handle_task(
                None, prompt_arguments(request, text), pool, temperature=TEMPERATURE, tries=1
            )
            right[samples[-1].text] += (await apply(command, text)).output == expected
        except (BadReply, FuncError):
            continue
    first = samples[0].text
    spellings = Counter(sample.text for sample in samples)
    commonest = max(spellings, key=lambda spelling: (spellings[spelling], spelling))

    pool.given = []
    voted = await edit(request, text, using=pool)
    won = voted.winner and voted.winner.output
    said = f"{won.command}  {won.output!r}  {voted}" if won else str(voted)
    return {
        "One sample": Result(first, bool(right[first]), samples[:1]),
        f"Vote on spelling, {size} samples": Result(commonest, bool(right[commonest]), samples),
        "Vote on outputs": Result(said, bool(won and won.output == expected), pool.given),
    }, right.total()


async def main(options: argparse.Namespace) -> None:
    tasks = json.loads(options.tasks.read_text("utf-8-sig"))
    methods: defaultdict[str, list[Result]] = defaultdict(list)
    right_samples = 0
    async with context_for(None) as context:
        pool = Pool(context, options.cache, options.minutes)
        await context.model.start()
        print(context.model.describe())
        for task in (*tasks, ORIGINAL):
            results, right = await measure(task, pool, options.pool)
            print(f"\n{task['request']} ({right} of {options.pool} samples right)")
            for name, result in results.items():
                print(
                    f"  {'right' if result.right else 'wrong'}  {name}: {result.said}", flush=True
                )
                methods[name] += [] if task is ORIGINAL else [result]
            right_samples += 0 if task is ORIGINAL else right

    print("\n| Method | Right (95% interval) | Samples | Input tokens | Output tokens | Seconds |")
    print("|---" * 6 + "|")
    for name, rows in methods.items():
        used = [sample for row in rows for sample in row.samples]
        print(
            f"| {name} | {share(sum(row.right for row in rows), len(rows))} | {len(used):,} "
            f"| {sum(s.input_tokens for s in used):,} | {sum(s.output_tokens for s in used):,} "
            f"| {sum(s.seconds for s in used):.0f} |"
        )
    print(f"\nOf all samples, {right_samples / len(tasks) / options.pool:.1%} are right.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=Path, default=Path(__file__).with_name("sed_tasks.json"))
    parser.add_argument("--pool", type=int, default=50, help="samples a task")
    parser.add_argument("--cache", type=Path, default=user_cache_path("threadshot") / "sed.jsonl")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="then stop sampling")
    try:
        asyncio.run(main(parser.parse_args()))
    except ThreadshotError as error:
        sys.exit(str(error))
