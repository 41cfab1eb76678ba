"""A turn's steps in words: the folded line, and what it opens to."""

import json
from collections import Counter
from typing import Any

from agents.text import cut_middle, one_line, plural
from agents.transcript import ASK_AGENT, Step, Transcript
from bot.ui import Detail, Steps

SHOWN = 8
BRIEF_CHARS = 400
HIDDEN = "Only the person who asked can see this step."

_STATES = {
    "planned": "starting",
    "running": "running",
    "waiting": "waiting for approval",
    "failed": "failed",
    "declined": "declined",
    "stopped": "stopped",
    "unknown": "outcome unknown",
}


def folded(transcript: Transcript, command: str) -> Steps | None:
    steps = list(transcript.walk())
    if not steps:
        return None
    brief = tuple(_detail(depth, s, s.private, BRIEF_CHARS) for depth, s in steps[-SHOWN:])
    whole = len(steps) <= SHOWN and not any(
        step.private or max(map(len, (step.result or "", arguments(step)))) > BRIEF_CHARS
        for _, step in steps
    )
    return Steps(_summary(steps), brief, command, abridged=not whole or bool(transcript.thought))


def in_full(transcript: Transcript, *, for_asker: bool) -> list[Detail]:
    details = [
        _detail(depth, step, step.private and not for_asker, 100_000)
        for depth, step in transcript.walk()
    ]
    if transcript.thought:
        details.append(Detail("Then", f"Thought: {transcript.thought}"))
    return details


def arguments(step: Step) -> str:
    return step.text if step.args is None else _json(step.args)


def _summary(steps: list[tuple[int, Step]]) -> str:
    if len(steps) == 1:
        return _title(*steps[0], hidden=steps[0][1].private)
    names = Counter(_name(step) for _, step in steps)
    called = ", ".join(name if n == 1 else f"{name} ×{n}" for name, n in names.items())
    states = Counter(step.status for _, step in steps if step.status != "done" and not step.inner)
    notes = [f"{count} {_STATES[status]}" for status, count in states.items()]
    return " · ".join([plural(len(steps), "step"), one_line(called, 70), *notes])


def _detail(depth: int, step: Step, hidden: bool, chars: int) -> Detail:
    if hidden:
        return Detail(_title(depth, step, hidden), HIDDEN)
    parts = {
        "Thought": step.thought,
        "Arguments": arguments(step),
        "Approved by": step.decided_by if step.status != "declined" else "",
        "Result": step.result,
    }
    lines = (f"{label}: {cut_middle(text, chars)}" for label, text in parts.items() if text)
    return Detail(_title(depth, step, hidden), "\n".join(lines))


def _title(depth: int, step: Step, hidden: bool) -> str:
    args = step.args or {}
    shown = "…" if hidden else ", ".join(f"{name}={_json(value)}" for name, value in args.items())
    call = _name(step) if step.inner else f"{_name(step)}({one_line(shown, 60)})"
    return f"{'↳ ' * depth}{call} · {_STATES.get(step.status) or _duration(step.seconds)}"


def _name(step: Step) -> str:
    asked = step.inner.agent if step.func == ASK_AGENT and step.inner else ""
    return f"asked {asked}" if asked else one_line(step.func, 40)


def _duration(seconds: float) -> str:
    return f"{max(1, round(seconds * 1000))} ms" if seconds < 1 else f"{seconds:.1f} s"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
