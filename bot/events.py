"""What happens in chat, in the same terms on every platform."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import TypeAdapter

from bot.ui import Reply

LOCAL = "local"
"""The workspace of the terminal and the web."""


@dataclass(frozen=True, slots=True)
class Place:
    platform: str
    workspace: str
    """`slack:TEAM`, `discord:SERVER` or `local`."""
    channel: str
    """For a thread or a forum post, its parent."""
    thread: str = ""
    """The id of the thread's first message. Empty at a channel's top level."""
    audience: Literal["public", "private", "direct"] = "public"


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    admin: bool = False
    guest: bool = False
    bot: bool = False
    stranger: bool = False
    """From outside the workspace, as through Slack Connect. Never answered."""
    groups: frozenset[str] = frozenset()
    """The ids of their Discord roles or Slack user groups."""
    timezone: str = ""


PERSON = TypeAdapter(Person)


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    size: int
    url: str
    media_type: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    place: Place
    id: str
    author: Person
    text: str
    """Markdown as the author meant it: no platform escapes, names in place of mention tokens,
    our own mention left out, and the text of blocks, embeds and forwards added."""
    sent_at: float
    mentioned: bool = False
    """Whether it mentions us or replies to us."""
    addresses_other: bool = False
    """Whether it opens with a mention of someone else, or replies to someone else."""
    edited_at: float = 0.0
    attachments: tuple[Attachment, ...] = ()
    threadless: bool = False
    """Whether no thread can start here, so that the answer belongs in the channel."""


@dataclass(frozen=True, slots=True)
class Request:
    """A slash command, a click, a choice in a menu or a submitted form: each runs a command."""

    place: Place
    person: Person
    line: str
    """Such as `agent use dice` or `agent-admin register`. A menu appends the chosen value."""
    respond: Callable[[Reply], Awaitable[None]]
    """Answers privately. Called at least once; each further reply replaces the one before."""
    values: Mapping[str, str] = field(default_factory=dict)
    """A form's fields, or a command's options, by name. Several ids are joined by commas."""
    files: Sequence[Attachment] = ()
    submitted: bool = False
    """Whether this is a form coming back."""
    sent_at: float | None = None
    """For a command that came as a message, which later messages may have overtaken."""
