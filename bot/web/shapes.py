"""What the API takes and gives."""

from __future__ import annotations

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import HTTPException
from markdown_it import MarkdownIt
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from agents.text import storable
from agents.transcript import Outcome, Status, Transcript, Usage
from bot import ui

Text = Annotated[str, AfterValidator(storable)]
Name = Annotated[str, Field(max_length=100, pattern=r"^[\w.-]*$")]

_PIECE = 2**20
_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")


def html(markdown: str) -> str:
    """Only Markdown's own tags: any HTML in the text is escaped, and an image is a link."""
    tokens = _MARKDOWN.parse(markdown)
    for block in tokens:
        block.attrs.pop("style", None)  # A table's alignment, which the page's policy forbids.
        for token in block.children or ():
            if token.type == "link_open":
                token.attrs |= {"target": "_blank", "rel": "noreferrer"}
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


class Given(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Upload(Given):
    name: Text = Field(min_length=1, max_length=255)
    content: str = Field(description="Base64")
    media_type: Text = Field("", max_length=100)

    def decoded(self) -> Received:
        """For a thread. It goes piece by piece, since decoding holds the GIL."""
        text = self.content.replace("\n", "").replace("\r", "")
        pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
        try:
            content = b"".join(b64decode(piece, validate=True) for piece in pieces)
        except ValueError:
            raise HTTPException(422, f"The `content` of {self.name} is not Base64.") from None
        return Received(self.name, content, self.media_type)


class Received(NamedTuple):
    name: str
    content: bytes
    media_type: str


async def received(uploads: Sequence[Upload]) -> list[Received]:
    return [await asyncio.to_thread(each.decoded) for each in uploads]


Uploads = Annotated[tuple[Upload, ...], Field(max_length=10)]


class Fault(BaseModel):
    message: str
    code: int


class Failure(BaseModel):
    error: Fault


class Download(BaseModel):
    name: str
    content: str = Field(description="Base64")

    @classmethod
    def of(cls, file: ui.File) -> Download:
        return cls(name=file.name, content=b64encode(file.content).decode())


class Reply(BaseModel):
    """What a command says. Each control holds the line to run when it is used."""

    text: str
    html: str
    controls: tuple[ui.Control, ...]
    files: list[Download]
    form: ui.Form | None

    @classmethod
    def of(cls, reply: ui.Reply) -> Reply:
        return cls(
            text=reply.text,
            html=html(reply.text),
            controls=reply.controls,
            files=[Download.of(file) for file in reply.files],
            form=reply.form,
        )


class Post(BaseModel):
    """A part of the answer as chat would show it."""

    html: str
    steps: ui.Steps | None
    footer: str
    controls: tuple[ui.Control, ...]
    files: list[Download]

    @classmethod
    def of(cls, post: ui.Post) -> Post:
        return cls(
            html=html(post.text),
            steps=post.steps,
            footer=post.footer,
            controls=post.controls,
            files=[Download.of(post.file)] if post.file else [],
        )


class Step(BaseModel):
    func: str
    args: dict[str, Any]
    result: str | None
    thought: str
    status: Status
    seconds: float
    depth: int = Field(description="Above 0 for the steps of an agent that was asked")


class Run(BaseModel):
    agent: str
    outcome: Outcome | None
    answer: str
    note: str = Field(description="Why it ended as it did")
    steps: list[Step]
    usage: Usage

    @staticmethod
    def parts_of(transcript: Transcript) -> dict[str, Any]:
        plain = ("func", "result", "thought", "status", "seconds")
        steps = [
            Step(**{name: getattr(step, name) for name in plain}, args=step.args or {}, depth=depth)
            for depth, step in transcript.walk()
        ]
        shared = ("agent", "outcome", "answer", "note", "usage")
        return {name: getattr(transcript, name) for name in shared} | {"steps": steps}


class Approval(BaseModel):
    step: str
    func: str
    args: dict[str, Any]


class Turn(Run):
    """A message and all that came of it. While it runs, `answer` is the draft so far."""

    id: str
    state: Literal["queued", "running", "waiting", "done"]
    question: str
    sent_at: float
    version: int = Field(description="The agent's, or 0 for one from a file")
    approvals: list[Approval]
    posts: list[Post]


class Session(BaseModel):
    name: str
    agent: str = Field(description="`auto` where the router chooses")
    title: str = Field("", description="The start of its first question")
    draft: bool = Field(description="Whether the agent's draft answers")
    last_message_at: float


class Thread(Session):
    turns: list[Turn]
