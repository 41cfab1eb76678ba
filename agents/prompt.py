"""What a model is shown, before any dialect writes it down, and how it is made to fit."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from agents.agent import Agent
from agents.examples import choose_examples
from agents.habits import Habit
from agents.models.base import Features, ModelError, Request
from agents.text import cut_middle
from agents.transcript import Example, Transcript

EARLIER_RESULT_CHARS = 2_000
"""Earlier turns are paid for again with every request, and their answers hold what mattered."""


@dataclass(frozen=True)
class Prompt:
    agent: Agent
    examples: Sequence[Example]
    history: Sequence[Transcript]
    turn: Transcript
    habits: Mapping[str, Habit] = field(default_factory=dict)
    """Only for a model that takes a grammar."""

    @classmethod
    async def of(cls, agent: Agent, history: Sequence[Transcript], turn: Transcript) -> Prompt:
        earlier = [trimmed(past, EARLIER_RESULT_CHARS) for past in history]
        examples = await choose_examples(agent, turn.question)
        return cls(agent, examples, earlier, turn)

    @property
    def instructions(self) -> str:
        """The same for every question, so that servers can cache it."""
        parts = [self.agent.instructions]
        if self.agent.answer_type is not None:
            schema = json.dumps(TypeAdapter(self.agent.answer_type).json_schema())
            parts.append(f"Your final answer is only JSON that fits this schema: {schema}")
        if self.examples:
            parts.append("The exchanges before [Conversation] are only examples.")
        return "\n\n".join(part for part in parts if part)

    def rounds(self) -> Iterator[tuple[str, Transcript]]:
        """Each transcript in order, with its question as the model should read it."""
        for example in self.examples:
            for transcript in example:
                yield transcript.question, transcript
        conversation = [*self.history, self.turn]
        speakers = {transcript.speaker for transcript in conversation} - {""}
        for index, transcript in enumerate(conversation):
            text = transcript.question
            if len(speakers) > 1 and transcript.speaker:
                text = f"[{transcript.speaker}] {_without_labels(text, speakers)}"
            if index == 0 and (self.examples or len(speakers) == 1):
                partner = f" with {min(speakers)}" if len(speakers) == 1 else ""
                text = f"[Conversation{partner}]\n{text}"
            yield text, transcript


def fitted(
    prompt: Prompt, write: Callable[[Prompt, Features], Request], features: Features, room: int
) -> Request:
    """The fullest request that leaves the model space for its reply."""
    room -= min(prompt.agent.max_tokens or 4_000, room // 4)
    for smaller in _ever_smaller(prompt, room):
        request = write(smaller, features)
        if request.estimate_tokens() <= room:
            request.temperature = prompt.agent.temperature
            request.max_tokens = prompt.agent.max_tokens
            return request
    raise ModelError("This is more text than the model can take. Shorten it, or send it in parts.")


def trimmed(transcript: Transcript, chars: int) -> Transcript:
    """A copy whose results are no longer than `chars`."""
    if all(len(step.result or "") <= chars for step in transcript.steps):
        return transcript
    steps = [replace(s, result=s.result and cut_middle(s.result, chars)) for s in transcript.steps]
    return replace(transcript, steps=steps)


def _ever_smaller(prompt: Prompt, room: int) -> Iterator[Prompt]:
    """Give up what matters least first: long results, old turns, examples, then any result."""
    yield prompt
    prompt = replace(prompt, turn=trimmed(prompt.turn, room))
    yield prompt
    while len(prompt.history) > 1:
        # The first entry is the summary, or the post that the thread is about.
        first, *rest = prompt.history
        prompt = replace(prompt, history=[first, *rest[len(rest) // 4 + 1 :]])
        yield prompt
    prompt = replace(prompt, history=[])
    yield prompt
    while prompt.examples:
        prompt = replace(prompt, examples=prompt.examples[len(prompt.examples) // 2 + 1 :])
        yield prompt
    while (room := room // 2) > 50:
        yield replace(prompt, turn=trimmed(prompt.turn, room))


def _without_labels(text: str, speakers: set[str]) -> str:
    """Keep one person from passing a line off as another's."""
    if "\n[" not in text:
        return text
    return re.sub(rf"\n(?=\[(?:{'|'.join(map(re.escape, speakers))})\])", r"\n\\", text)
