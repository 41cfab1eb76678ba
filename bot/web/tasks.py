"""Trying a typed task: its prompts and pattern, what each reply matched, and the vote."""

import re
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field, create_model

from agents.errors import ThreadshotError
from agents.tasks import TaskAgent, placeholders
from agents.typed import BadReply, RegexExtractModel, read_typed
from agents.voting import TEMPERATURE, vote
from bot.web import studio
from bot.web.shapes import Given, Text
from bot.web.visit import Admin

router = APIRouter(prefix="/playground", tags=studio.router.tags)

MATCH_SECONDS = 0.25
PROMPT_CHARS = 100_000
TYPES = {"str": str, "int": int, "float": float, "bool": bool, "list": list[str]}


class Task(Given):
    system_prompt: Text = Field("", max_length=PROMPT_CHARS)
    user_prompt: Text = Field(min_length=1, max_length=PROMPT_CHARS)
    pattern: Text = Field("", max_length=5_000, description="With named groups. Empty for text.")
    types: dict[Text, Literal["str", "int", "float", "bool", "list"]] = Field(default_factory=dict)
    values: dict[Text, Text] = Field({}, max_length=100, description="For the placeholders")
    samples: int = Field(1, ge=1, le=24, description="At most. A clear lead ends the vote early.")


class Sample(BaseModel):
    reply: str
    groups: dict[str, str] = {}
    value: Any = None
    error: str = ""


class Choice(BaseModel):
    value: Any
    votes: int


class Tried(BaseModel):
    samples: list[Sample]
    choices: list[Choice]
    verdict: str
    decided: bool


class Watched(TaskAgent):
    """Keeps each reply, with its groups as they were before they became values."""

    def __init__(self, task: Task) -> None:
        self.system_prompt, self.user_prompt = task.system_prompt, task.user_prompt
        self.samples: list[Sample] = []
        self._reply_format = ""
        self._groups: type[RegexExtractModel] | None = None
        if task.pattern:
            with _briefly():  # Compiling can be slow too, and the prompt is matched against it.
                compiled = _compiled(task.pattern)
                self._groups = _extractor(compiled, None)
                self.result_type = _extractor(compiled, task.types)
                self._reply_format = super()._format()

    def _format(self) -> str:
        return self._reply_format

    def read(self, text: str) -> Any:
        self.samples.append(sample := Sample(reply=text))
        try:
            with _briefly():
                if self._groups:
                    sample.groups = dict(read_typed(text, self._groups, self._templates))
                sample.value = super().read(text)
        except BadReply as error:
            sample.error = str(error)
            raise
        return sample.value


@router.post("/tasks")
async def try_a_typed_task(visit: Admin, task: Task) -> Tried:
    watched, context = Watched(task), await visit.context("")
    system, user = (_arguments(task, each) for each in (task.system_prompt, task.user_prompt))
    temperature = TEMPERATURE if task.samples > 1 else 0.1
    result = await vote(
        watched, system, user, context, samples=task.samples, temperature=temperature
    )
    return Tried(
        samples=watched.samples,
        choices=[Choice(value=each.output, votes=each.votes) for each in result.choices],
        verdict=str(result),
        decided=result.winner is not None,
    )


def _arguments(task: Task, prompt: str) -> dict[str, str]:
    names = [name for name in placeholders(prompt) if name in task.values]
    if len(prompt) + sum(len(task.values[name]) for name in names) > PROMPT_CHARS:
        raise ThreadshotError(f"Filled in, a prompt may have {PROMPT_CHARS:,} characters at most.")
    return {name: task.values[name] for name in names}


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern, re.DOTALL)
    except (re.error, RecursionError, OverflowError) as error:
        raise ThreadshotError(f"The pattern is invalid: {error}.") from None
    if not compiled.groupindex:
        raise ThreadshotError("The pattern needs a named group, as in `(?P<city>.+)`.")
    for group in compiled.groupindex:
        if group.startswith(("_", "model_")) or hasattr(RegexExtractModel, group):
            raise ThreadshotError(f"Rename the group `{group}`: pydantic keeps that name.")
    return compiled


def _extractor(
    compiled: re.Pattern[str], types: Mapping[str, str] | None
) -> type[RegexExtractModel]:
    """A model with a field for each group. Without `types`, each is text and may be empty."""
    fields: dict[str, Any] = {
        group: (str, "") if types is None else (TYPES[types.get(group, "str")], ...)
        for group in compiled.groupindex
    }
    model: type[RegexExtractModel] = create_model("Result", __base__=RegexExtractModel, **fields)
    model._regex = compiled  # type: ignore[attr-defined]
    return model


@contextmanager
def _briefly() -> Iterator[None]:
    """A pattern that backtracks would hold up every turn, and only a signal interrupts `re`."""

    def give_up(*_: object) -> None:
        raise ThreadshotError("The pattern takes too long. Take out repeats within repeats.")

    if not hasattr(signal, "setitimer"):  # Windows
        yield
        return
    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MATCH_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
