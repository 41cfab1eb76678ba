"""Which of an agent's examples a model is shown."""

import re

from agents.agent import Agent
from agents.transcript import Example

FEW = 12


async def choose_examples(agent: Agent, question: str) -> list[Example]:
    """All of a few examples. Of many, those that share most words with the question, best last."""
    if len(agent.examples) <= FEW:
        return agent.examples
    asked = _words(question)
    return sorted(agent.examples, key=lambda e: len(asked & _words(e[0].question)))[-FEW:]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
