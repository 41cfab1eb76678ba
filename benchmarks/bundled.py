"""Do the bundled agents make the right call, and report its result? Phrasings are model-written."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

import agents
from agents import Context, Directory, Model, Transcript
from benchmarks.cache import Cached
from benchmarks.calls import HEADER, row

Case = tuple[str, tuple[int, int, int] | str]
"""A question, and what it should get: count, sides and modifier for dice, or the sum's value."""

FIRST: list[Case] = [
    ("Roll 3d8", (3, 8, 0)),
    ("roll two dice for luck", (2, 6, 0)),
    ("what is 1234 * 5678?", "7006652"),
]
MORE: list[Case] = [
    ("d20", (1, 20, 0)),
    ("roll a die", (1, 6, 0)),
    ("Could you roll 5d6 please?", (5, 6, 0)),
    ("2d4+2 healing potion", (2, 4, 2)),
    ("throw four ten-sided dice", (4, 10, 0)),
    ("I attack the goblin, 1d12-1", (1, 12, -1)),
    ("give me a d100", (1, 100, 0)),
    ("toss a pair of dice", (2, 6, 0)),
    ("roll 6 dice with 8 sides", (6, 8, 0)),
    ("ROLL 8D6 FIREBALL", (8, 6, 0)),
    ("987 + 6543", "7530"),
    ("How much is 15% of 2480?", "372"),
    ("divide 9126 by 39", "234"),
    ("what's 17 squared", "289"),
    ("multiply 365 by 24", "8760"),
    ("2 to the power of 20?", "1048576"),
    ("Subtract 4821 from 10000", "5179"),
    ("square root of 7921", "89"),
    ("12 boxes hold 48 pens each. How many pens is that?", "576"),
    ("calc (45+55)*19", "1900"),
]
PLAIN = {
    "What is the capital of Peru?": ("assistant", "lima"),
    "Who wrote Hamlet?": ("assistant", "shakespeare"),
    "translate 'good morning' into French": ("assistant", "bonjour"),
    "thanks, that's all": ("dice", ""),
}
"""Questions that need no call, each with its agent and a word of the answer."""
AGENTS = {
    file.stem: agents.load(file)
    for file in sorted(Path(agents.__file__).with_name("bundled").glob("[a-z]*.*"))
}


async def ask(case: Case, model: Model, history: Sequence[Transcript] = ()) -> Transcript:
    agent = AGENTS["assistant" if isinstance(case[1], str) else "dice"]
    context = Context(model, directory=Directory(list(AGENTS.values())))
    return await agents.run(agent, Transcript(case[0], speaker="user"), context, history)


def is_right(case: Case, turn: Transcript) -> bool:
    match case[1], [step for _, step in turn.walk() if step.func in ("roll", "calculate")]:
        case str(value), [step]:
            called, result = step.result == value, value
        case (count, sides, modifier), [step] if step.status == "done":
            args = {"count": 1, "sides": 6, "modifier": 0} | (step.args or {})
            called = args == {"count": count, "sides": sides, "modifier": modifier}
            result = str(step.result).rpartition(" ")[2]
        case _:
            return False
    return called and result in re.findall(r"\d+", re.sub(r"(?<=\d),(?=\d)", "", turn.answer))


async def measure(model: Cached) -> list[str]:
    lines = [HEADER]
    for title, cases, threaded in (
        ("The first three", FIRST, False),
        ("The same, in one conversation", FIRST, True),
        ("More phrasings", MORE, False),
    ):
        samples, turns = model.rewind(), []
        for case in cases:
            turns.append(turn := await ask(case, model, turns if threaded else ()))
            calls = [(step.func, step.args, step.result) for step in turn.steps]
            print(is_right(case, turn), case[0], calls, repr(turn.answer), file=sys.stderr)
        lines.append(row(title, sum(map(is_right, cases, turns)), len(cases), samples))
    samples, right = model.rewind(), 0
    for question, (name, word) in PLAIN.items():
        turn = await AGENTS[name].ask(question, model)
        right += not turn.steps and word in turn.answer.casefold()
        print(question, [step.func for step in turn.steps], repr(turn.answer), file=sys.stderr)
    return [*lines, row("Questions that need no call", right, len(PLAIN), samples)]
