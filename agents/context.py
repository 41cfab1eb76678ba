"""What a run is given. The defaults live in memory; the service passes stored ones."""

from __future__ import annotations

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from agents.errors import FuncError, LimitReached
from agents.transcript import Step, Transcript, Usage

if TYPE_CHECKING:
    from agents.agent import Agent
    from agents.models.base import Completion, Model, Request


@dataclass(frozen=True)
class Limits:
    """The bounds of one question, sub-queries included. 0 lifts a bound."""

    steps: int = 40
    seconds: float = 600
    func_seconds: float = 60
    result_chars: int = 16_000
    repeats: int = 5
    """How often in a row the same call may give the same result."""
    depth: int = 3
    """How deep agents may ask agents."""


@dataclass(frozen=True)
class Asker:
    id: str = "local"
    name: str = ""
    timezone: str = ""
    """An IANA name, where the platform tells it."""


class Journal:
    """Hears how a run is going. This one keeps nothing."""

    async def save(self) -> None:
        """The transcript changed, and nothing more happens until this returns."""

    def writing(self, draft: Callable[[], str]) -> None:
        """The answer grew. Calling `draft` gives all of it so far."""

    def asked(
        self, model: Model, request: Request, reply: Completion | Exception, seconds: float
    ) -> None:
        """A request was made, exactly so."""

    def queued(self, place: int) -> None:
        """The run's place in line for the model, or 0 once it is served."""


@dataclass(slots=True)
class Run:
    agent: Agent
    transcript: Transcript


@dataclass(slots=True)
class Attempt:
    """One request to a model. A retry is another."""

    model: Model
    request: Request
    usage: Usage
    completion: Completion | None = None


Part: TypeAlias = Run | Attempt | Step
Observer: TypeAlias = Callable[[Part, "Context"], AbstractContextManager[None]]
"""Entered around each part of a run, which holds its result by the time of the exit."""


class Budget:
    """Decides whether a model request may be made. This one allows all."""

    @asynccontextmanager
    async def spend(
        self, model: Model, estimate: int, usage: Usage, agent: str
    ) -> AsyncIterator[None]:
        """Hold `estimate` tokens or raise `LimitReached`; on the way out, charge `usage`."""
        yield


class UserStorage(dict[str, Any]):
    """A Func's own dictionary, kept between calls and private to one agent and one user."""


class UserStore:
    """Where `UserStorage` lives between calls."""

    def __init__(self) -> None:
        self._data: defaultdict[tuple[str, str], UserStorage] = defaultdict(UserStorage)

    @asynccontextmanager
    async def open(self, agent: str, user: str) -> AsyncIterator[UserStorage]:
        yield self._data[agent, user]


class Directory:
    """The other agents that a run may ask."""

    def __init__(self, agents: Sequence[Agent] = ()) -> None:
        self._agents = {agent.name: agent for agent in agents}

    async def agents(self) -> Mapping[str, Agent]:
        return self._agents

    async def search(self, question: str, count: int) -> list[Agent]:
        """The agents that fit a question, best first. Without a router, rare words decide."""
        asked = _words(question)
        shared = {
            agent: asked & _words(agent.name, agent.description, *agent.questions)
            for agent in (await self.agents()).values()
        }
        users = Counter(word for words in shared.values() for word in words)
        return sorted(shared, key=lambda a: -sum(1 / users[word] for word in shared[a]))[:count]


def _words(*texts: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", " ".join(texts).casefold()))


class Deadline:
    """A time limit whose clock stops while the run waits in a model's queue."""

    def __init__(self) -> None:
        self._timeout: asyncio.Timeout | None = None
        self._left = 0.0
        self._pauses = 0

    @asynccontextmanager
    async def after(self, seconds: float) -> AsyncIterator[None]:
        if self._timeout or not seconds:  # A sub-query runs on its caller's clock.
            yield
            return
        timeout = self._timeout = asyncio.timeout(seconds)
        try:
            async with timeout:
                yield
        except TimeoutError:
            if not timeout.expired():
                raise
            raise LimitReached(f"I ran out of time after {seconds:g} seconds.") from None
        finally:
            self._timeout = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        now = asyncio.get_running_loop().time
        self._pauses += 1
        if self._timeout and self._pauses == 1 and not self._timeout.expired():
            self._left = (self._timeout.when() or 0) - now()
            self._timeout.reschedule(None)
        try:
            yield
        finally:
            self._pauses -= 1
            if self._timeout and not self._pauses and not self._timeout.expired():
                self._timeout.reschedule(now() + self._left)


@dataclass
class Context:
    """A Func receives this when one of its parameters is annotated with it."""

    model: Model
    models: Mapping[str, Model] = field(default_factory=dict)
    """The further models that an agent may name."""
    asker: Asker = field(default_factory=Asker)
    limits: Limits = field(default_factory=Limits)
    journal: Journal = field(default_factory=Journal)
    observers: Sequence[Observer] = ()
    budget: Budget = field(default_factory=Budget)
    store: UserStore = field(default_factory=UserStore)
    directory: Directory = field(default_factory=Directory)
    redact: Callable[[str], str] = str
    """Takes secrets out of what models and Funcs wrote."""
    background: bool = False
    """Whether people go first in the model's queue."""
    stand_in: Callable[[Step], str] | None = None
    """Gives each call's result in place of its Func, so that a test acts on nothing."""

    # The loop fills these in.
    deadline: Deadline = field(default_factory=Deadline)
    stack: tuple[tuple[Agent, Transcript], ...] = ()
    """The running agent and its transcript, after those that asked it."""
    step: Step | None = None
    """The call that is running."""

    @property
    def agent(self) -> Agent:
        return self.stack[-1][0]

    @contextmanager
    def observed(self, part: Part) -> Iterator[None]:
        with ExitStack() as stack:
            for observer in self.observers:
                stack.enter_context(observer(part, self))
            yield

    async def equipped(self, agent: Agent) -> Agent:
        """The agent with any Funcs that only its surroundings can give it."""
        return agent

    async def send_file(self, name: str, content: bytes) -> None:
        raise FuncError("there is nowhere to post a file here.")
