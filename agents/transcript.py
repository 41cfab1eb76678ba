"""One question, the calls made for it, and the answer.

An example, a test, a stored turn and the trace shown in chat are all a `Transcript`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

Outcome: TypeAlias = Literal["answered", "waiting", "stopped", "limit", "failed"]
Status: TypeAlias = Literal[
    "planned", "waiting", "running", "done", "failed", "declined", "stopped", "unknown"
]
Approver: TypeAlias = Literal["asker", "editor", "admin"]

ASK_AGENT = "ask_agent"
"""The Func behind `Ask Agent[name]: text`. Its arguments are `agent` and `question`."""


@dataclass(slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def add(self, other: Usage) -> None:
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens


@dataclass(slots=True)
class Step:
    """One call of a Func."""

    func: str
    args: dict[str, Any] | None = None
    """None until `text` has been read against the Func's parameters."""
    result: str | None = None
    """None until the step is over. A failure is a result too, in words for the model."""
    thought: str = ""
    text: str = ""
    """The arguments as an author or a model wrote them."""
    status: Status = "planned"
    group: int = 0
    """Neighbouring steps with the same number came from one reply, and run side by side."""
    seconds: float = 0.0
    approver: Approver | None = None
    card: str = ""
    """Markdown that its Func wrote for the approver, shown in place of the arguments."""
    decided_by: str = ""
    private: bool = False
    """Whether only the asker may see the arguments and the result."""
    inner: Transcript | None = None
    """The run of the agent that this step asked."""
    id: str = ""
    extra: dict[str, Any] = field(default_factory=dict)
    """The provider's own fields, which some servers demand back."""
    line: int = 0
    """Where an example's call stands in its file."""

    def finish(self, status: Status, result: str) -> None:
        self.result = result
        self.status = status

    def decide(self, approved: bool, by: str = "the user") -> None:
        """Settle a waiting step. Running the transcript again then carries on."""
        self.decided_by = by
        if approved:
            self.status = "planned"
        else:
            self.finish("declined", f"Not run: declined by {by}. Do not try it again.")


@dataclass(slots=True)
class Transcript:
    question: str
    steps: list[Step] = field(default_factory=list)
    answer: str = ""
    thought: str = ""
    """The thought just before the answer."""
    speaker: str = ""
    agent: str = ""
    outcome: Outcome | None = None
    """None while it runs, and for talk that asked for no answer."""
    note: str = ""
    """Why it ended as it did, in words for the asker."""
    usage: Usage = field(default_factory=Usage)
    line: int = 0
    """Where an example's question stands in its file."""

    def __str__(self) -> str:
        return self.answer

    def walk(self, depth: int = 0) -> Iterator[tuple[int, Step]]:
        """Every step with its depth, sub-queries included, in reading order."""
        for step in self.steps:
            yield depth, step
            if step.inner:
                yield from step.inner.walk(depth + 1)

    def snapshot(self) -> Transcript:
        """A copy whose steps and outcome stay as they are while the run goes on."""
        steps = [
            replace(step, inner=step.inner and step.inner.snapshot())
            if step.result is None
            else step
            for step in self.steps
        ]
        return replace(self, steps=steps)

    def approvals(self) -> dict[str, Step]:
        """The steps that wait for a person's decision, by a path such as `2` or `0.1`."""
        waiting: dict[str, Step] = {}
        for index, step in enumerate(self.steps):
            if step.status == "waiting" and step.inner:
                waiting |= {f"{index}.{path}": s for path, s in step.inner.approvals().items()}
            elif step.status == "waiting":
                waiting[str(index)] = step
        return waiting

    def caller(self, step: Step) -> str:
        """The agent that made a call, which in a sub-query is not the one that was asked."""
        runs = (self, *(each.inner for _, each in self.walk() if each.inner))
        return next(run.agent for run in runs if any(each is step for each in run.steps))


Example: TypeAlias = list[Transcript]
"""One stanza: a single question, or the rounds of a conversation."""
