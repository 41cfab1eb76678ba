"""Having a model write the first draft of an agent from one sentence."""

import re
from collections.abc import Collection
from itertools import count

from pydantic import BaseModel, Field

from agents.authoring.parts import Parts, join_source
from agents.authoring.stanzas import write_example
from agents.context import Context
from agents.tasks import TaskAgent
from agents.transcript import Transcript


class _Exchange(BaseModel):
    question: str = Field(min_length=1)
    answer: str = Field(min_length=1)


class _Test(BaseModel):
    question: str = Field(min_length=1)
    key_phrase: str = Field(min_length=1, description="One to three words that the answer holds")


class _Draft(BaseModel):
    name: str = Field(description="One or two words")
    description: str = Field(min_length=1, description="One line on what to ask it")
    instructions: str = Field(min_length=1)
    examples: list[_Exchange] = Field(min_length=1, max_length=5)
    tests: list[_Test] = Field(max_length=3)


class _Drafter(TaskAgent):
    system_prompt = (
        "Draft a chat agent. Write short instructions that address it as 'you', three varied "
        "example exchanges, and two tests with other questions. Invent no facts about the team: "
        "where an answer needs one, have the agent say that it does not know and whom to ask."
    )
    user_prompt = "An agent that {purpose}"
    result_type = _Draft


async def draft_agent(purpose: str, taken: Collection[str], context: Context) -> str:
    """The Markdown of an agent for this purpose, under a name that is not `taken`."""
    draft: _Draft = await _Drafter().handle_task(None, {"purpose": purpose}, context)
    stem = "-".join(re.findall("[a-z0-9]+", draft.name.lower()))[:30].strip("-") or "helper"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return join_source(
        Parts(
            name=next(name for name in names if name not in taken and name != "auto"),
            description=" ".join(draft.description.split()),
            instructions=draft.instructions,
            examples=_stanzas([(each.question, each.answer) for each in draft.examples]),
            tests=_stanzas([(each.question, each.key_phrase) for each in draft.tests]),
        )
    )


def _stanzas(pairs: list[tuple[str, str]]) -> str:
    return "\n\n".join(write_example([Transcript(q, answer=a)], {}) for q, a in pairs)
