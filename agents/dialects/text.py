"""What the dialects that write calls as lines of text share."""

import re
from collections.abc import Iterator

from agents.agent import Agent
from agents.arguments import write_arguments
from agents.authoring.markers import escape_markers
from agents.dialects.base import arguments_of
from agents.transcript import Step

_FENCED = re.compile(r"\A\s*```\w*\n(.*?)(?:\n```\s*)?\Z", re.DOTALL)


def func_list(agent: Agent) -> str:
    lines = []
    for func in agent.funcs.values():
        lines.append(f"- {func.signature} {func.description}".rstrip())
        lines += (
            f"    {name}: {schema['description']}"
            for name, schema in func.parameters.items()
            if "description" in schema
        )
    return "\n".join(lines)


def argument_text(step: Step, agent: Agent) -> str:
    args = arguments_of(step, agent)
    return inert(step.text if args is None else write_arguments(args, agent.funcs.get(step.func)))


def inert(text: str) -> str:
    """Text to put after a marker, none of whose own lines can be taken for one."""
    first, newline, rest = text.partition("\n")
    return first + newline + escape_markers(rest)


def thought_line(thought: str) -> str:
    return f"Thought: {inert(thought)}\n" if thought else ""


def sections(text: str, marker: re.Pattern[str]) -> Iterator[tuple[re.Match[str] | None, str]]:
    """Each marker with the text up to the next. Text before the first comes with None."""
    if (fenced := _FENCED.match(text)) and marker.match(fenced[1]):
        text = fenced[1]
    previous, start = None, 0
    for match in marker.finditer(text):
        yield previous, text[start : match.start()]
        previous, start = match, match.end()
    yield previous, text[start:]


def without_partial_marker(text: str, starts: tuple[str, ...]) -> str:
    """Hold back a last line that may yet turn out to be a marker."""
    before, _, last = text.rpartition("\n")
    last = last.strip().casefold()
    unsure = ":" not in last and any(s.startswith(last) or last.startswith(s) for s in starts)
    return before if unsure else text
