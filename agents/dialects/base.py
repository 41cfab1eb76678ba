"""What all dialects share: a prompt is always laid out as chat turns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from agents.agent import Agent
from agents.arguments import step_arguments
from agents.errors import FuncError
from agents.models.base import Completion, Features, Json, Request
from agents.prompt import Prompt
from agents.transcript import Step


@dataclass(slots=True)
class Reply:
    """Calls to make, or else the answer."""

    steps: list[Step] = field(default_factory=list)
    answer: str = ""
    thought: str = ""


class Unreadable(Exception):
    """The reply was neither calls nor an answer. The model is told this message."""


class Dialect(ABC):
    @abstractmethod
    def write(self, prompt: Prompt, features: Features) -> Request: ...

    @abstractmethod
    def read(self, completion: Completion, agent: Agent) -> Reply: ...

    @abstractmethod
    def draft(self, text: str) -> str:
        """The part of a half-written reply that is surely answer."""

    @abstractmethod
    def question(self, text: str) -> str: ...

    @abstractmethod
    def calls(self, steps: list[Step], agent: Agent) -> Iterator[Json]:
        """The messages for one group of calls and their results."""

    @abstractmethod
    def answer(self, text: str, thought: str) -> str: ...

    def messages(self, system: str, prompt: Prompt) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": system}] if system else []
        for message in self._conversation(prompt):
            # Some chat templates insist that user and assistant take turns.
            if messages and message["role"] == messages[-1]["role"] == "user":
                messages[-1]["content"] += f"\n\n{message['content']}"
            else:
                messages.append(message)
        return messages

    def _conversation(self, prompt: Prompt) -> Iterator[Json]:
        for question, transcript in prompt.rounds():
            yield user(self.question(question))
            finished = (step for step in transcript.steps if step.result is not None)
            for _, group in groupby(finished, lambda step: step.group):
                yield from self.calls(list(group), prompt.agent)
            if transcript is prompt.turn:
                return
            if transcript.outcome not in (None, "answered"):
                yield assistant(self.answer(f"{transcript.answer} [not finished]".strip(), ""))
            elif transcript.answer or transcript.steps:
                yield assistant(self.answer(transcript.answer or "Done.", transcript.thought))


def user(content: str) -> Json:
    return {"role": "user", "content": content}


def assistant(content: str) -> Json:
    return {"role": "assistant", "content": content}


def arguments_of(step: Step, agent: Agent) -> Json | None:
    """None for a call that went wrong, or that another agent made earlier in the thread."""
    if step.args is not None or step.func not in agent.funcs:
        return step.args
    try:
        return step_arguments(step, agent.funcs)
    except FuncError:
        return None
