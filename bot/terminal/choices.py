"""What a typed line means. Buttons and menus become numbered choices."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agents.errors import ThreadshotError
from bot.events import Attachment
from bot.ui import Button, Form, Post, Signature

GROUPS = ("agent", "agent-admin")
COMMAND = re.compile(r"/([\w-]+)(?:\s+(.*))?", re.DOTALL)
"""So that a question can start with a path, as in `/etc/hosts is what?`."""
WORDS = {"👍": "Good", "👎": "Bad"}
"""An emoji cannot be dimmed or easily typed, and these are under every answer."""


@dataclass(frozen=True, slots=True)
class Choice:
    label: str
    line: str
    """What choosing it types."""
    menu: str = ""


def choices_in(posts: Iterable[Post]) -> list[Choice]:
    choices = []
    for post in posts:
        if post.steps:
            choices.append(Choice("Details", f"/{post.steps.command}"))
        for control in post.controls:
            if isinstance(control, Button):
                choices.append(
                    Choice(WORDS.get(control.label, control.label), f"/{control.command}")
                )
            else:
                choices += (
                    Choice(option.label, f"/{control.command} {option.value}", control.label)
                    for option in control.options
                )
    return choices


def chosen(typed: str, choices: Sequence[Choice]) -> str:
    """`/2` and `/retry` stand for a choice's line. Anything else stands for itself."""
    for number, choice in enumerate(choices, 1):
        named = not choice.menu and typed.casefold() == f"/{choice.label.casefold()}"
        if named or typed == f"/{number}":
            return choice.line
    if re.fullmatch(r"/\d+", typed):
        raise ThreadshotError(f"There is no choice {typed} just now.")
    return typed


def in_full(typed: str, signatures: Sequence[Signature]) -> list[str]:
    """The group, name and rest of a command, which may be typed without its group."""
    first, *rest = typed.removeprefix("/").split(maxsplit=1)
    if first.casefold() in GROUPS:
        return [first.casefold(), *"".join(rest).split(maxsplit=1)]
    groups = sorted(each.group for each in signatures if each.name == first.casefold())
    return [next(iter(groups), "agent"), first, *rest]


def signature_of(words: Sequence[str], signatures: Sequence[Signature]) -> Signature | None:
    named = tuple(word.casefold() for word in words[:2])
    return next((each for each in signatures if (each.group, each.name) == named), None)


def command_in(typed: str, signatures: Sequence[Signature]) -> tuple[str, list[Attachment]]:
    """The line to run, and the file whose path ends it, if the command takes one."""
    words = in_full(typed, signatures)
    signature = signature_of(words, signatures)
    params = signature.params if signature else ()
    if {"file", "text"} & {param.kind for param in params} != {"file"}:
        return " ".join(words), []
    words, rest = words[:2], "".join(words[2:])
    for param in params:
        word = re.fullmatch(r"(\S+)\s*(.*)", rest, re.DOTALL)
        is_path = re.match(r"\S*[./\\]|[\"'“‘]", rest) or os.path.isfile(rest)
        if word and param.kind != "file" and (param.required or not is_path):
            words.append(word[1])
            rest = word[2]
    return " ".join(words), [attachment(rest)] if rest else []


def piped_values(typed: str, form: Form) -> dict[str, str]:
    """A form's fields as it holds them, with those of a line of JSON in their place."""
    values = {field.name: field.value for field in form.fields if field.kind != "file"}
    try:
        given = TypeAdapter(dict[str, str]).validate_json(typed)
    except ValidationError:
        raise ThreadshotError('Write the fields as JSON strings: {"name": "text"}.') from None
    if unknown := given.keys() - values.keys():
        raise ThreadshotError(f"The form has no `{min(unknown)}`, only {', '.join(values)}.")
    values |= given
    for field in form.fields:
        allowed = [option.value for option in field.options]
        if allowed and field.name in given and given[field.name] not in allowed:
            raise ThreadshotError(f"`{field.name}` must be one of: {', '.join(allowed)}.")
    return values


def attachment(typed: str) -> Attachment:
    """A path as it is typed, or as a terminal writes it when a file is dropped there."""
    path = Path(typed.strip().strip("\"'“”‘’").replace("\\ ", " "))
    try:
        if (path := path.expanduser()).is_file():
            return Attachment(path.name, path.stat().st_size, str(path))
    except (OSError, RuntimeError):
        pass
    raise ThreadshotError(f"There is no file at {path}.")
