"""What we show, defined once and drawn by each platform.

Only `Post.text` and `Reply.text` are formatted. Every other string is plain text, which a platform
must keep from being read as markup or a mention, and may shorten to fit.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from agents.funcs import File as File


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    command: str
    """The line that a click runs. At most 90 characters."""
    style: Literal["plain", "primary", "danger"] = "plain"


@dataclass(frozen=True, slots=True)
class Option:
    value: str
    label: str
    description: str = ""


@dataclass(frozen=True, slots=True)
class Menu:
    label: str
    command: str
    options: tuple[Option, ...]
    """At most 25."""


Control: TypeAlias = Button | Menu


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    label: str
    kind: Literal["line", "text", "choice", "file", "people", "groups", "channels"] = "line"
    value: str = ""
    """Never longer than the platform's `field_chars`."""
    hint: str = ""
    required: bool = False
    options: tuple[Option, ...] = ()
    error: str = ""


@dataclass(frozen=True, slots=True)
class Form:
    title: str
    command: str
    """The line that submitting runs."""
    fields: tuple[Field, ...]
    """No more than the platform's `form_fields`, which is at least 5."""
    submit: str = "Save"


@dataclass(frozen=True, slots=True)
class Reply:
    """The private answer to a command."""

    text: str
    """Markdown of any length, still to be split for the platform."""
    controls: tuple[Control, ...] = ()
    files: tuple[File, ...] = ()
    form: Form | None = None
    """Shown instead of the rest where a form can open now. The controls then open it later."""


@dataclass(frozen=True, slots=True)
class Detail:
    title: str
    """The call, its state and how long it took."""
    body: str
    """The thought, the arguments and the result, on lines of their own."""


@dataclass(frozen=True, slots=True)
class Steps:
    summary: str
    """The one line that shows while folded."""
    details: tuple[Detail, ...]
    command: str
    """The line that shows every step in full, for a Details button."""
    abridged: bool = False
    """Whether `command` shows more than `details` hold."""


@dataclass(frozen=True, slots=True)
class Post:
    """One message of ours, from top to bottom. Any part may be empty, but not all."""

    steps: Steps | None = None
    text: str = ""
    """One part from the platform's `split`: already in its markup, and inert."""
    file: File | None = None
    """A post with a file is never edited."""
    footer: str = ""
    """Small print."""
    controls: tuple[Control, ...] = ()
    ping: str = ""
    """The id of a group to notify. Nothing else that we send may notify anyone."""


@dataclass(frozen=True, slots=True)
class Param:
    name: str
    help: str
    kind: Literal["word", "agent", "text", "file"] = "word"
    """`agent` is completed as it is typed; `text` takes the rest of the line."""
    required: bool = True


@dataclass(frozen=True, slots=True)
class Signature:
    """A command as a platform lists it."""

    group: Literal["agent", "agent-admin"]
    name: str
    help: str
    params: tuple[Param, ...] = ()


@dataclass(frozen=True, slots=True)
class Shortcut:
    """An entry in a message's menu. It runs in that message's thread, or the one it would start."""

    label: str
    command: str
    help: str


SHORTCUTS = (
    Shortcut("Choose agent", "agent use", "Pick the agent for this thread"),
    Shortcut("Summarize thread", "agent summarize", "Get a summary that only you see"),
)
