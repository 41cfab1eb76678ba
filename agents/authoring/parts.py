"""An agent's Markdown as the fields of a form, and back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from agents.agent import Agent
from agents.authoring.front_matter import entries, plain, write_front_matter
from agents.authoring.markers import escape, read_fence, split_lines, trim
from agents.authoring.sections import (
    is_heading,
    next_fence,
    section_title,
    source_lines,
    split_sections,
)
from agents.authoring.stanzas import write_example


@dataclass
class Parts:
    name: str = ""
    description: str = ""
    instructions: str = ""
    examples: str = ""
    funcs: str = ""
    """Python, without a fence."""
    tests: str = ""
    settings: str = ""
    """The rest of the front matter, as it was written."""


def split_source(source: str) -> Parts:
    """Raises `AgentError` if the source is too big, or its front matter cannot be read."""
    sections = split_sections(source)
    parts = Parts(
        instructions=sections.instructions.text,
        examples=sections.examples.text,
        funcs=sections.funcs.text,
        tests=sections.tests.text,
    )
    front = sections.front_matter
    lines = dict(enumerate(front.values()))
    found = entries(front.in_place, front.first_line)
    others = {}
    for key, node, span in found:
        if key in ("name", "description") and isinstance(node.value, str):
            setattr(parts, key, node.value.strip())
            for index in span:
                lines.pop(index, None)
        else:
            others[key] = plain(node)
    # In `{name: x, funcs: y}` or an indented block, the other lines cannot stand alone.
    as_written = not front.text.startswith(("{", " "))
    parts.settings = trim("\n".join(lines.values())) if as_written else write_front_matter(others)
    return parts


def join_source(parts: Parts) -> str:
    """The Markdown for a form's fields. What was typed in a field stays in that field."""
    return "".join(f"{line}\n" for _, _, line in _lines(parts))


def locate(parts: Parts, line: int) -> tuple[str, int]:
    """The field, and the line in it, that a line of `join_source(parts)` came from.

    A problem with no line is put down to the instructions.
    """
    places = [(field, number) for field, number, _ in _lines(parts)]
    return places[min(line, len(places)) - 1] if line > 0 else ("instructions", 1)


def add_example(
    source: str, stanza: str, section: Literal["Examples", "Tests"] = "Examples"
) -> str:
    """Add a stanza at the end of a section, and leave every other line as it is."""
    existing = getattr(split_sections(source), section.lower())
    lines = source_lines(source.rstrip())
    added = ["", *_stanza_lines(stanza.strip())]
    if existing:
        end = max((n for n, line in existing.items() if line.strip()), default=existing.first_line)
    else:
        end, added = len(lines), ["", f"## {section}", *added]
    if end < len(lines) and lines[end].strip():
        added.append("")
    lines[end:end] = added
    return ("\r\n" if "\r\n" in source else "\n").join((*lines, ""))


def to_markdown(agent: Agent) -> str:
    """An agent that has no Markdown of its own, such as a Python one, without its code."""
    funcs = agent.funcs.values()
    settings = {
        "funcs": list(agent.funcs),
        "model": agent.model,
        "dialect": None if agent.dialect == "auto" else agent.dialect,
        "temperature": agent.temperature,
        "max_tokens": agent.max_tokens,
        "approval": {func.name: func.approval for func in funcs if func.approval},
    }
    examples, tests = (
        "\n\n".join(write_example(example, agent.funcs) for example in examples)
        for examples in (agent.examples, agent.tests)
    )
    parts = Parts(agent.name, agent.description, agent.instructions, examples, tests=tests)
    parts.settings = write_front_matter(settings)
    return join_source(parts)


def _lines(parts: Parts) -> Iterator[tuple[str, int, str]]:
    """Each line of the source, after the field and the line in it that it belongs to."""

    def block(
        field: str, lines: list[str], before: tuple[str, ...] = (), after: tuple[str, ...] = ()
    ) -> Iterator[tuple[str, int, str]]:
        yield from ((field, 1, line) for line in before)
        yield from ((field, number, line) for number, line in enumerate(lines, 1))
        yield from ((field, len(lines) or 1, line) for line in after)

    name = write_front_matter({"name": parts.name.strip()})
    description = write_front_matter({"description": parts.description.strip()})
    yield from block("name", _typed(name), before=("---",))
    yield from block("description", _typed(description))
    yield from block("settings", _typed(parts.settings), after=("---",))
    yield from block("instructions", [escape(x, section_title) for x in _typed(parts.instructions)])
    if lines := _stanza_lines(parts.examples):
        yield from block("examples", lines, before=("", "## Examples", ""))
    if lines := _code_lines(parts.funcs):
        fence = max(["``", *re.findall("`+", "\n".join(lines))], key=len) + "`"
        yield from block("funcs", lines, ("", "## Funcs", "", f"{fence}python"), (fence,))
    if lines := _stanza_lines(parts.tests):
        yield from block("tests", lines, before=("", "## Tests", ""))


def _typed(text: str) -> list[str]:
    return split_lines(text.rstrip()) if text.strip() else []


def _stanza_lines(text: str) -> list[str]:
    """Stanzas, with a backslash before each heading that would end their section."""
    lines, fence = [], ""
    for line in _typed(text):
        ends = section_title(line) or (is_heading(line) and not fence)
        lines.append(line.replace("#", "\\#", 1) if ends else line)
        fence = next_fence(line, fence)
    return lines


def _code_lines(text: str) -> list[str]:
    """Code, without the fence that people paste along with it."""
    lines = _typed(text)
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines and read_fence(lines[first]) and read_fence(lines[-1]):
        lines[first] = ""
        lines.pop()
    return lines
