"""Does teaching an agent its mistakes help? `python -m benchmarks.teaching DATA_DIR`.

An agent is registered with 2 SNIPS examples of one Func, which the seed picks. It is asked further
requests, and each wrong call is corrected through `teach`, `learn` and `publish`. It is scored on
that Func's last 50 requests, which it is never taught. Replies are cached, so a run resumes.
"""

import argparse
import asyncio
import json
import random
import sys
from collections.abc import Iterator, Sequence
from math import comb
from pathlib import Path
from tempfile import TemporaryDirectory

from agents import ThreadshotError
from agents.models.base import Completion, Json, OnText, Request
from agents.transcript import Step
from benchmarks.cache import FILE, Cached, OutOfTime
from benchmarks.calls import read_rows
from benchmarks.common import share
from benchmarks.snips import agent_for
from bot.config import Config
from bot.service import Service
from bot.terminal.choices import attachment
from bot.terminal.conversation import Conversation, local_service
from bot.ui import Reply
from storage.tables import Turn

FIRST, UNSEEN, MEASURED_AT = 2, 50, (0, 10, 20)
CONFIG = """
[agents]
default = "assistant"
[limits]
user_tokens_per_day = 0
user_turns_per_minute = 0
turn_seconds = 0
"""


class CallsOnly(Cached):
    """Only the call is scored, so the model is spared writing an answer after it."""

    async def complete(self, request: Request, on_text: OnText) -> Completion:
        last = request.messages[-1]
        if last["role"] == "tool" or last["content"].startswith(("Func[", "Observation:")):
            return Completion("Done.")
        try:
            return await super().complete(request, on_text)
        except OutOfTime as error:  # The service would log it as a crash.
            raise ThreadshotError(str(error)) from None


async def ask(service: Service, item: Json) -> tuple[Turn, bool]:
    """The turn, in a thread of its own, and whether the whole of its first call was right."""

    async def approve(_: Step) -> bool:
        return False

    turn = await Conversation(service).ask(item["question"], "voice", approve)
    # A reply that cannot be read is the model's mistake. Any other failure is the run's.
    if turn.transcript.outcome == "failed" and "no usable reply" not in turn.transcript.note:
        raise ThreadshotError(turn.transcript.note)
    calls = [
        (step.func, {name: value for name, value in (step.args or {}).items() if value is not None})
        for step in turn.transcript.steps
    ]
    right = calls == [(item["func"], item["args"])]
    print(right, item["question"], calls, "" if right else item["args"], file=sys.stderr)
    return turn, right


def expect(reply: Reply, text: str) -> None:
    if text not in reply.text:
        raise ThreadshotError(f"A command went wrong: {reply.text}")


async def correct_one(service: Service, training: Iterator[Json]) -> int:
    """Ask until it is wrong, and teach it that. Returns how many requests this took."""
    for count, item in enumerate(training, 1):
        turn, right = await ask(service, item)
        if right:
            continue
        editor, func = Conversation(service), item["func"]
        form = (await editor.run(f"agent-admin teach {turn.id}")).form
        assert form
        stanza = (
            f"Q: {item['question']}\nAsk Func[{func}]: {json.dumps(item['args'])}\n"
            f"Func[{func}] says: ok\nA: Done."
        )
        expect(await editor.run(form.command, {"stanza": stanza, "kind": "example"}), "Added")
        expect(await editor.run("agent-admin publish voice"), "is live")
        return count
    raise ThreadshotError("The training requests ran out before the mistakes did.")


def sign_test(before: Sequence[bool], after: Sequence[bool]) -> str:
    """Both are of the same requests, so only those that changed count."""
    changed = [now for then, now in zip(before, after, strict=True) if then != now]
    fixed, n = sum(changed), len(changed)
    p = min(1.0, 2 * sum(comb(n, k) for k in range(min(fixed, n - fixed) + 1)) / 2**n)
    return f"{fixed} | {n - fixed} | {p:.2g}"


async def measure(service: Service, rows: list[Json], folder: Path) -> None:
    known, unseen = rows[:-UNSEEN], rows[-UNSEEN:]
    (file := folder / "voice.md").write_text(agent_for(known, known[:FIRST]).source, "utf-8")
    upload = [attachment(str(file))]
    expect(await Conversation(service).run("agent-admin register", files=upload), "is live")

    print(
        "| Corrections | Requests asked | Wrong calls | Fixed | Broken | p |\n" + "|---" * 6 + "|"
    )
    training, asked, scores = iter(known[FIRST:]), 0, []
    for taught in range(max(MEASURED_AT) + 1):
        asked += await correct_one(service, training) if taught else 0
        if taught in MEASURED_AT:
            scores.append([(await ask(service, item))[1] for item in unseen])
            wrong = share(scores[-1].count(False), UNSEEN)
            print(f"| {taught} | {asked} | {wrong} | {sign_test(scores[0], scores[-1])} |")
            sys.stdout.flush()


async def main(options: argparse.Namespace) -> None:
    rows = read_rows(options.data / "snips_examples.jsonl")
    func = random.Random(options.seed).choice(sorted({row["func"] for row in rows}))
    distinct = {row["question"].casefold(): row for row in rows if row["func"] == func}
    with TemporaryDirectory() as name:
        (file := Path(name, "config.toml")).write_text(CONFIG)
        async with local_service(Config.load(file)) as service:
            service.model = CallsOnly(service.model, options.cache, options.minutes)
            print(f"`{func}` (seed {options.seed}) on {service.model.name}\n")
            await measure(service, list(distinct.values()), Path(name))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds snips_examples.jsonl")
    parser.add_argument("--seed", type=int, default=0, help="picks the Func")
    parser.add_argument("--cache", type=Path, default=FILE)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="of model time")
    try:
        asyncio.run(main(parser.parse_args()))
    except ThreadshotError as error:
        sys.exit(str(error))
