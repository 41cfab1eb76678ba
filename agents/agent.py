"""An agent: instructions, worked examples and Funcs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.context import Context
from agents.errors import Problem
from agents.funcs import Func
from agents.models.base import DialectName, Model
from agents.transcript import Example, Transcript


@dataclass(eq=False)
class Agent:
    name: str
    instructions: str = ""
    description: str = ""
    examples: list[Example] = field(default_factory=list)
    funcs: dict[str, Func] = field(default_factory=dict)
    tests: list[Example] = field(default_factory=list)
    model: str | None = None
    """One of the context's named models."""
    dialect: DialectName = "auto"
    temperature: float | None = None
    max_tokens: int | None = None
    drills: list[Example] = field(default_factory=list)
    """Those of its examples that a model with native tools does without."""
    answer_type: Any = None
    """A type that pydantic can check. The answer is then JSON of that type."""
    documents: list[str] = field(default_factory=list)
    """Files, folders and URLs, which the service lets it search."""
    source: str = ""
    """The Markdown that it was read from, if it was."""
    file: str = ""
    version: int = 0
    """Counted from 1 for a registered agent."""
    warnings: list[Problem] = field(default_factory=list)

    @property
    def questions(self) -> list[str]:
        """The opening question of each example."""
        return [example[0].question for example in self.examples]

    async def ask(
        self,
        question: str,
        using: Model | Context | None = None,
        history: Sequence[Transcript] = (),
    ) -> Transcript:
        """Answer one question. With no model, the environment picks one, as for the service."""
        from agents.asking import context_for
        from agents.loop import run

        async with context_for(using) as context:
            return await run(self, Transcript(question), context, history)
