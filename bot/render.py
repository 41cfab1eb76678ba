"""A thread is a view of the database: this turns a turn into the posts that should be visible."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from agents.transcript import Step
from bot.markdown import code, escape, fence
from bot.steps import folded
from bot.ui import Button, Control, File, Post
from storage.tables import Turn

SLOW_SECONDS = 30
"""An edit notifies nobody, so an answer that took longer than this comes as a new message."""
MOST_PARTS = 5
MOST_CHARS = 30_000
"""An answer of more parts or characters than this is also given as a file."""

CONTROLS = TypeAdapter(tuple[Control, ...])
Split = Callable[[str], list[str]]


@dataclass(frozen=True, slots=True)
class Progress:
    """What is known of a running turn besides what is stored."""

    draft: str = ""
    place_in_line: int = 0


def render(
    turn: Turn, split: Split, progress: Progress | None = None, files: Mapping[str, bytes] = {}
) -> dict[str, Post]:
    """The posts in order, each under a name that stays the same for as long as it should."""
    if turn.kind in ("talk", "erased"):
        return {}
    transcript = turn.transcript
    steps = folded(transcript, f"agent details {turn.id}")
    if progress:
        stop = Button("Stop", f"agent stop {turn.id}")
        parts = [Post(text=part) for part in split(progress.draft[:MOST_CHARS])[:MOST_PARTS]] or [
            Post()
        ]
        parts[0] = replace(parts[0], steps=steps)
        parts[-1] = replace(parts[-1], footer=_status(turn, progress), controls=(stop,))
        return _named("part", parts)
    if transcript.outcome == "waiting":
        posts = {"part0": Post(steps=steps)}
        for key, step in transcript.approvals().items():
            posts |= _approval(turn, key, step, split)
        return posts

    parts = _answer(turn, split) + [Post(file=File(*each)) for each in files.items()]
    if turn.changed_at - turn.sent_at > SLOW_SECONDS and transcript.outcome != "stopped":
        return ({"part0": Post(steps=steps)} if steps else {}) | _named("late", parts)
    parts[0] = replace(parts[0], steps=steps)
    return _named("part", parts)


def _answer(turn: Turn, split: Split) -> list[Post]:
    transcript = turn.transcript
    notes = [transcript.note]
    if any(step.status == "unknown" for _, step in transcript.walk()):
        notes.append("A call was cut short and its outcome is unknown: check before repeating it.")
    texts, files = split(transcript.answer[:MOST_CHARS]), []
    if len(texts) > MOST_PARTS or len(transcript.answer) > MOST_CHARS:
        texts, files = (
            texts[:MOST_PARTS],
            [Post(file=File("answer.md", transcript.answer.encode()))],
        )
        notes.append("The whole answer is in the file below.")
    note = " ".join(filter(None, notes))
    if not texts:
        texts, note = split(escape(note)), ""
    parts = [Post(text=text) for text in texts] or [Post()]
    footer = " · ".join(filter(None, (turn.agent, note)))
    parts[-1] = replace(parts[-1], footer=footer, controls=_controls(turn), ping=turn.ping)
    return parts + files


def _controls(turn: Turn) -> tuple[Control, ...]:
    controls = CONTROLS.validate_python(turn.controls) if turn.controls else ()
    if turn.retryable:
        return (Button("Retry", f"agent retry {turn.id}", "primary"), *controls)
    return controls


def _status(turn: Turn, progress: Progress) -> str:
    doing = "writing…" if progress.draft else "thinking…"
    if progress.place_in_line:
        doing = f"waiting for the model, number {progress.place_in_line} in line…"
    return f"{turn.agent} is {doing}" if turn.agent else doing.capitalize()


def _approval(turn: Turn, key: str, step: Step, split: Split) -> dict[str, Post]:
    """A card with the exact arguments, or where they are too long, a file with them."""
    asks = f"**{escape(turn.agent)}** wants to run {code(step.func)}"
    exact = json.dumps(step.args, ensure_ascii=False, indent=2)
    posts = {}
    texts = split(step.card or f"{asks}:\n{fence(exact[:MOST_CHARS], 'json')}")
    if len(texts) > 1:
        posts[f"arguments{key}"] = Post(file=File("arguments.json", exact.encode()))
        texts = split(f"{asks} with the arguments in the file above.")
    asker = turn.transcript.speaker or "The asker"
    who = f"An {step.approver}" if step.approver in ("editor", "admin") else asker
    buttons = (
        Button("Approve", f"agent approve {turn.id} {key}", "primary"),
        Button("Decline", f"agent decline {turn.id} {key}", "danger"),
    )
    card = Post(text=texts[0], footer=f"{who} can decide.", controls=buttons)
    return posts | {f"approval{key}": card}


def _named(prefix: str, parts: list[Post]) -> dict[str, Post]:
    # A file cannot be edited into text, so it goes by its own name.
    return {f"file {p.file.name}" if p.file else f"{prefix}{n}": p for n, p in enumerate(parts)}
