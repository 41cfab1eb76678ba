"""An agent made of actions, each with a worked example, that can be started and stopped."""

import asyncio
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agents.agent import Agent
from agents.asking import context_for
from agents.authoring.stanzas import parse_examples
from agents.context import Context, Journal
from agents.dialects.text import inert
from agents.errors import AgentError, Problem, ThreadshotError
from agents.funcs import Func, Message
from agents.loop import finished, run
from agents.models.base import Model
from agents.transcript import Approver, Transcript

Progress = Callable[[str, str], object]


@dataclass
class Action:
    name: str
    description: str
    callback: Callable[[str], Any]
    """Sync or async. It gets the text between the brackets."""
    example: str | Mapping[str, Any] = ""
    """A ReAct stanza, or a `question` and a `process` of `thought`, `action` and `observation`."""
    approval: Approver | bool | None = None
    repeatable: bool = False

    def func(self) -> Func:
        if not re.fullmatch(r"[\w./-]+", self.name) or self.name.casefold() == "finish":
            fault = f"`{self.name}` cannot be an action's name. Use one word, other than Finish."
            raise AgentError([Problem(fault)])

        def call(text: Message) -> Any:
            return self.callback(text.text)

        async def call_async(text: Message) -> Any:
            return await call(text)

        return Func.of(
            call_async if inspect.iscoroutinefunction(self.callback) else call,
            name=self.name,
            description=self.description,
            approval=self.approval,
            repeatable=self.repeatable,
        )

    def stanza(self) -> str:
        if isinstance(self.example, str):
            return self.example
        lines = [f"Question: {inert(self.example['question'])}"]
        for step in self.example["process"]:
            lines += (
                f"{label.title()}: {inert(step[label])}"
                for label in ("thought", "action", "observation")
                if step.get(label)
            )
        return "\n".join(lines)


class Unfinished(ThreadshotError):
    """A run ended with no answer. `transcript.outcome` says how."""

    def __init__(self, transcript: Transcript) -> None:
        super().__init__(transcript.note or f"The run ended as {transcript.outcome}.")
        self.transcript = transcript


class ReActAgent(Agent):
    def __init__(
        self,
        actions: Sequence[Action],
        using: Model | Context | None = None,
        *,
        name: str = "",
        instructions: str = "",
        description: str = "",
    ) -> None:
        funcs = {action.name: action.func() for action in actions}
        if len(funcs) < len(actions):
            raise AgentError([Problem("Two actions have the same name. Rename one.")])
        super().__init__(name, instructions, description, funcs=funcs, dialect="react")
        self._using = using
        self._runs: set[asyncio.Task[Transcript]] = set()
        for action in actions:
            examples, problems = parse_examples(action.stanza())
            if errors := [problem for problem in problems if not problem.warning]:
                raise AgentError([replace(e, file=f"{action.name}'s example") for e in errors])
            self.examples += examples

    async def ask(
        self,
        question: str,
        using: Model | Context | None = None,
        history: Sequence[Transcript] = (),
    ) -> Transcript:
        return await super().ask(question, using or self._using, history)

    async def start(self, question: str, progress: Progress | None = None) -> str:
        """Return what `Finish[…]` says, or raise `Unfinished`.

        `progress`, sync or async, hears each "Thought", "Action" and "Observation", then "Finish".
        """
        turn = Transcript(question)
        reporter = _Reporter(turn, progress or (lambda label, text: None))
        async with context_for(self._using) as context:
            task = asyncio.create_task(run(self, turn, replace(context, journal=reporter)))
            self._runs.add(task)
            task.add_done_callback(self._runs.discard)
            if not await finished(task):
                turn.outcome = "stopped"
        if turn.outcome != "answered":
            raise Unfinished(turn)
        if turn.thought:
            await reporter.tell("Thought", turn.thought)
        await reporter.tell("Finish", turn.answer)
        return turn.answer

    def stop(self) -> None:
        """Cancel the model's stream and the running action of every run under way."""
        for task in list(self._runs):
            task.get_loop().call_soon_threadsafe(task.cancel)


class _Reporter(Journal):
    def __init__(self, turn: Transcript, progress: Progress) -> None:
        self.turn, self.progress = turn, progress
        self._told: set[tuple[int, str]] = set()

    async def save(self) -> None:
        for index, step in enumerate(self.turn.steps):
            action = f"{step.func}[{step.text}]"
            events = {"Thought": step.thought or None, "Action": action, "Observation": step.result}
            for label, text in events.items():
                if text is not None and (index, label) not in self._told:
                    self._told.add((index, label))
                    await self.tell(label, text)

    async def tell(self, label: str, text: str) -> None:
        if inspect.isawaitable(told := self.progress(label, text)):
            await told
