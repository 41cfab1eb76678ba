"""Sampling a task many times, and voting on what the answers produce."""

import asyncio
import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agents.asking import context_for
from agents.context import Context
from agents.errors import LimitReached, ThreadshotError
from agents.models.base import Model, ModelError
from agents.tasks import Arguments, TaskAgent
from agents.text import one_line, plural
from agents.typed import BadReply

TEMPERATURE = 0.8


@dataclass
class Choice:
    """An output, and the candidates that produced it."""

    output: Any
    candidates: list[Any] = field(default_factory=list)

    @property
    def votes(self) -> int:
        return len(self.candidates)

    @property
    def candidate(self) -> Any:
        """The commonest of them."""
        return max(self.candidates, key=self.candidates.count)


@dataclass
class Vote:
    choices: list[Choice] = field(default_factory=list)
    """Most votes first."""
    dropped: Counter[str] = field(default_factory=Counter)
    """How many candidates dropped out for each reason."""
    declined: str = ""
    """Why there is no winner, if there is none."""

    @property
    def winner(self) -> Choice | None:
        return None if self.declined else self.choices[0]

    @property
    def samples(self) -> int:
        return sum(choice.votes for choice in self.choices) + self.dropped.total()

    @property
    def agreement(self) -> float:
        """The leader's share of all samples, invalid ones included."""
        return self.choices[0].votes / self.samples if self.choices else 0.0

    @property
    def lead(self) -> int:
        first, second, *_ = (*(choice.votes for choice in self.choices), 0, 0)
        return first - second

    def __str__(self) -> str:
        return self.declined or f"{self.choices[0].votes} of {self.samples} samples agree."

    def add(self, candidate: Any, output: Any) -> None:
        choice = next((choice for choice in self.choices if choice.output == output), None)
        if choice is None:
            self.choices.append(choice := Choice(output))
        choice.candidates.append(candidate)
        self.choices.sort(key=lambda choice: -choice.votes)


async def vote(
    task: TaskAgent,
    system_prompt_args: Arguments = None,
    user_prompt_args: Arguments = None,
    using: Model | Context | None = None,
    *,
    produce: Callable[[Any], Any] = lambda candidate: candidate,
    samples: int = 24,
    lead: int = 3,
    min_agreement: float = 0.2,
    temperature: float = TEMPERATURE,
) -> Vote:
    """Sample `task` until one output is `lead` votes ahead, or `samples` are spent.

    `produce`, sync or async, gives a candidate's output. If it raises, the candidate drops out.
    """
    if samples < 1 or lead < 1:
        raise ThreadshotError("A vote needs `samples` and `lead` of at least 1.")
    result = Vote()

    async def sample(context: Context) -> None:
        try:
            candidate = await task.handle_task(
                system_prompt_args, user_prompt_args, context, temperature=temperature, tries=1
            )
        except BadReply as error:
            result.dropped[one_line(str(error), 200)] += 1
            return
        try:
            output = produce(candidate)
            result.add(candidate, await output if inspect.isawaitable(output) else output)
        except (LimitReached, ModelError):
            raise
        except Exception as error:
            result.dropped[one_line(str(error), 200) or type(error).__name__] += 1

    async with context_for(using) as context:
        # Each wave is the fewest samples that could settle it. None is paid for and then thrown
        # away, and short answers gain nothing by arriving first.
        while (wave := min(lead - result.lead, samples - result.samples)) > 0:
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(wave):
                        group.create_task(sample(context))
                        await asyncio.sleep(0)  # A large wave must not start in one go.
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
    if result.lead < lead:
        result.declined = _doubt(result, min_agreement)
    return result


def _doubt(result: Vote, min_agreement: float) -> str:
    """Why a vote that ran out of samples has no winner, or nothing if it has one."""
    samples = plural(result.samples, "sample")
    if not result.choices:
        [(reason, _)] = result.dropped.most_common(1)
        return f"None of {samples} was valid. Most often: {reason}"
    if not result.lead or result.agreement < min_agreement:
        return f"No clear winner: at most {result.choices[0].votes} of {samples} agree."
    return ""
