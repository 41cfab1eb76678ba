"""Running an agent's tests on a model, with recorded results standing in for its Funcs."""

import asyncio
import json
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from time import perf_counter

from agents.agent import Agent
from agents.arguments import step_arguments, write_arguments
from agents.context import Context, Deadline
from agents.errors import FuncError
from agents.loop import run
from agents.text import one_line
from agents.transcript import Example, Step, Transcript

AT_ONCE = 8


@dataclass(frozen=True)
class Verdict:
    test: Example
    expected: str = ""
    """What should have happened, at the point where something else did."""
    actual: str = ""
    inconclusive: bool = False
    """The model or the budget gave out, which says nothing of the agent."""
    seconds: float = 0

    @property
    def question(self) -> str:
        return self.test[0].question

    @property
    def passed(self) -> bool:
        return not self.expected


async def run_tests(
    agent: Agent,
    context: Context,
    tests: Sequence[Example] | None = None,
    on_verdict: Callable[[Verdict], object] = lambda verdict: None,
) -> list[Verdict]:
    """`tests` are the agent's own unless given."""
    slots = asyncio.Semaphore(AT_ONCE)

    async def one(test: Example) -> Verdict:
        async with slots:
            started = perf_counter()
            verdict = await _run_test(agent, test, context)
        on_verdict(verdict := replace(verdict, seconds=perf_counter() - started))
        return verdict

    return await asyncio.gather(*map(one, agent.tests if tests is None else tests))


def recorded(agent: Agent, steps: Sequence[Step]) -> Callable[[Step], str]:
    """A stand-in that gives each recorded result once, to the call that it was recorded for."""
    unused = list(steps)

    def stand_in(step: Step) -> str:
        for index, known in enumerate(unused):
            if _key(known, agent) == _key(step, agent):
                return unused.pop(index).result or ""
        raise FuncError("no result was recorded for this call.")

    return stand_in


def squeezed(text: str) -> str:
    return "".join(text.split()).casefold()


async def _run_test(agent: Agent, test: Example, context: Context) -> Verdict:
    agent = _without_examples_of(test, agent)
    for index, expected in enumerate(test):
        own = replace(context, stand_in=recorded(agent, expected.steps), deadline=Deadline())
        actual = await run(agent, Transcript(expected.question), own, test[:index])
        if actual.outcome != "answered" and not actual.steps:
            return Verdict(test, "an answer", actual.note, inconclusive=True)
        wanted, made = (sorted(_key(s, agent) for s in each.steps) for each in (expected, actual))
        if wanted != made:
            return Verdict(test, _calls(expected), _calls(actual))
        if actual.outcome != "answered":
            return Verdict(test, "an answer", actual.note, inconclusive=True)
        if squeezed(expected.answer) not in squeezed(actual.answer):
            return Verdict(
                test, f'an answer with "{expected.answer}"', one_line(actual.answer, 300)
            )
    return Verdict(test)


def _without_examples_of(test: Example, agent: Agent) -> Agent:
    """A test proves nothing if the model is shown its answer."""
    asked = {squeezed(round_.question) for round_ in test}
    kept = [e for e in agent.examples if not asked & {squeezed(r.question) for r in e}]
    if len(kept) < len(agent.examples):
        agent = copy(agent)
        agent.examples = kept
    return agent


def _key(step: Step, agent: Agent) -> str:
    """The same for calls that differ only in case, spacing or spelling out a default."""
    try:
        args = step_arguments(step, agent.funcs)
        func = agent.funcs[step.func]
        given = {
            name: value
            for name, value in func.check(args).items()
            if value != func.parameters.get(name, {}).get("default")
        }
    except (FuncError, KeyError):
        return squeezed(f"{step.func} {step.text}")
    return squeezed(f"{step.func} {json.dumps(given, sort_keys=True, default=str)}")


def _calls(transcript: Transcript) -> str:
    def arguments(step: Step) -> str:
        return step.text if step.args is None else write_arguments(step.args, None)

    return ", ".join(f"{step.func}({arguments(step)})" for step in transcript.steps) or "no call"
