"""What every model client takes and gives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from agents.errors import ThreadshotError
from agents.models.queue import FairQueue
from agents.transcript import Usage

Json: TypeAlias = dict[str, Any]
DialectName: TypeAlias = Literal["auto", "tools", "codeshot", "react"]
OnText: TypeAlias = Callable[[str], None]


@dataclass(slots=True)
class Request:
    messages: list[Json]
    """In the shape of Chat Completions. An assistant message, or one of its tool calls, may hold
    under "extra" what the provider sent with it; the client that made it puts it back."""
    tools: list[Json] = field(default_factory=list)
    stop: Sequence[str] = ()
    """Clients apply these themselves too, since some servers will not."""
    temperature: float | None = None
    max_tokens: int | None = None
    schema: Json | None = None
    """A JSON Schema for the reply, for endpoints with structured output."""
    grammar: str | None = None
    """A GBNF grammar for the reply. Only sent where `Features.grammar` is set."""

    def estimate_tokens(self) -> int:
        return estimate_tokens(f"{self.messages}{self.tools}")


@dataclass(slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    extra: Json = field(default_factory=dict)


@dataclass(slots=True)
class Completion:
    text: str = ""
    """Never holds reasoning."""
    calls: list[ToolCall] = field(default_factory=list)
    truncated: bool = False
    """Whether the model ran out of output tokens."""
    usage: Usage = field(default_factory=Usage)
    """As the server counted it. Zero where it did not say."""
    extra: Json = field(default_factory=dict)


@dataclass(slots=True)
class Features:
    context_tokens: int = 128_000
    grammar: bool = False
    """Whether the server constrains output with GBNF."""


class ModelError(ThreadshotError):
    """A request failed. The message suits a user; `detail` is the server's, for the log."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class ModelUnavailable(ModelError):
    """Worth another try: busy, unreachable, or a stream that broke off or never finished."""

    def __init__(self, message: str, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(message, detail)
        self.retry_after = retry_after


class ContextOverflow(ModelError):
    """The server refused the prompt as too long, or silently cut it."""

    def __init__(self, message: str, detail: str = "", context_tokens: int | None = None) -> None:
        super().__init__(message, detail)
        self.context_tokens = context_tokens


class ToolsUnsupported(ModelError):
    """The server rejected `tools`."""


class Model(ABC):
    def __init__(
        self,
        name: str,
        *,
        dialect: DialectName = "auto",
        parallel: int = 64,
        fallback: Model | None = None,
    ) -> None:
        self.name = name
        self.dialect = dialect
        self.learned_dialect: DialectName | None = None
        """What `auto` found to work here."""
        self.queue = FairQueue(parallel)
        self.fallback = fallback

    @abstractmethod
    async def complete(self, request: Request, on_text: OnText) -> Completion:
        """Make one attempt, passing each new piece of text to `on_text`.

        Callers go through `agents.asking.complete`, which adds the queue, retries and budget.
        """

    async def features(self) -> Features:
        """What the server can do. Asked for every request, so clients keep the answer."""
        return Features()

    async def start(self) -> None:  # noqa: B027 - optional
        """Do slow set-up now instead of on the first request."""

    async def close(self) -> None:  # noqa: B027 - optional
        """Release connections and memory."""

    def describe(self) -> str:
        """Which model this is and where it runs, for start-up and `doctor`."""
        return self.name


def estimate_tokens(text: str) -> int:
    """A slight overestimate for prose. Counting bytes keeps it fair to other scripts."""
    return len(text.encode(errors="replace")) * 2 // 7 + 1
