"""What can go wrong, in words for whoever can put it right."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError


class ThreadshotError(Exception):
    """The message names the cause and the fix, and is shown without a traceback."""


@dataclass(frozen=True)
class Problem:
    """A fault in an agent's definition."""

    message: str
    line: int = 0
    file: str = ""
    warning: bool = False

    def __str__(self) -> str:
        line = f"{self.file}:{self.line}" if self.file else f"line {self.line}"
        parts = (line if self.line else self.file, "warning" if self.warning else "", self.message)
        return ": ".join(part for part in parts if part)


class AgentError(ThreadshotError):
    """An agent cannot be used as it is written."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = list(problems)


class FuncError(ThreadshotError):
    """A call went wrong. The model reads the message, so say what it can do about it."""


class LimitReached(ThreadshotError):
    """A run hit a bound on steps, time, repeats or spend."""


def explain(error: ValidationError) -> str:
    """A validation error on one line, without pydantic's links and type codes."""
    faults = (
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()
    )
    return "; ".join(f"{where}: {what}" if where else what for where, what in faults)
