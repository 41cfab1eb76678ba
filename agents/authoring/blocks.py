"""Cutting examples into blocks: a marker each, with the lines that continue it."""

import re
from dataclasses import dataclass

from agents.authoring.markers import (
    DIVIDER,
    HEADING,
    Marker,
    fence_after,
    intended_marker,
    is_marker_like,
    is_question,
    read_fence,
    read_marker,
    split_lines,
    trim,
    unescape,
)
from agents.errors import Problem
from agents.text import one_line

AS_TEXT = "If it is plain text, put a backslash before it."
_LOOSE_QUESTION = re.compile(r"\s*+q\d*+[\s:.)]", re.IGNORECASE)
_LOOSE_ANSWER = re.compile(r"\s*+a\d*+[\s:.)]", re.IGNORECASE)


@dataclass(slots=True)
class Block:
    marker: Marker
    line: int
    indent: int
    stands_apart: bool
    """Whether a blank line, a fence or a divider comes before it."""
    lines: list[str]

    @property
    def text(self) -> str:
        first, *rest = self.lines
        return trim("\n".join((first.lstrip(), *rest)))


def is_special(line: str) -> bool:
    """Whether a line may mean more than its text, so that a backslash before it is an escape."""
    return bool(
        is_marker_like(line)
        or line.lstrip().startswith(("```", "~~~"))
        or HEADING.match(line)
        or DIVIDER.fullmatch(line)
        or _LOOSE_QUESTION.match(line)
    )


def read_blocks(
    text: str, first_line: int, problems: list[Problem], exact: bool = False
) -> list[Block]:
    """With `exact`, only Fixie's own spellings are markers, and a near miss is a warning."""
    lines = split_lines(text.replace("\xa0", " "))
    blocks: list[Block] = []
    block: Block | None = None
    wrapper = inner = ""  # The fences that are open: around examples, and inside a value.
    wrapper_line = 0
    apart = True

    for number, line, following in zip(
        range(first_line, first_line + len(lines)), lines, next_texts(lines), strict=True
    ):
        if not line.strip():
            apart = True
            if block:
                block.lines.append(_dedent(line, block.indent))
            continue
        ends_example = not following or is_question(following)
        run, language = read_fence(line) or ("", "")
        if not inner and not exact:
            if not wrapper and is_question(line.removeprefix("```")) and line.startswith("```"):
                wrapper, wrapper_line, line, apart = "```", number, line[3:], True  # As in Slack.
            elif not wrapper and run and is_question(following):
                wrapper, wrapper_line, block, apart = run, number, None, True
                continue
            elif wrapper and run.startswith(wrapper) and not language:
                wrapper, block, apart = "", None, True
                continue
            elif DIVIDER.fullmatch(line) and (ends_example or not block):
                block, apart = None, True
                continue
            if wrapper and ends_example and line.count(wrapper) == 1 and line.endswith(wrapper):
                wrapper, line = "", line.removesuffix(wrapper)

        if marker := read_marker(line, exact):
            block = Block(marker, number, len(line) - len(line.lstrip()), apart, [marker.text])
            blocks.append(block)
            inner = fence_after(marker.text, "")
        else:
            if fault := _fault(line, following, block, apart, exact):
                problems.append(Problem(fault, number, warning=exact and block is not None))
            if block:
                block.lines.append(unescape(_dedent(line, block.indent), is_special))
                inner = fence_after(line, inner)
        apart = False

    if wrapper:
        problems.append(Problem(f"This fence is never closed. Add {wrapper}.", wrapper_line))
    return blocks


def next_texts(lines: list[str]) -> list[str]:
    """For each line, the next one that is not blank."""
    found, following = [], ""
    for line in reversed(lines):
        found.append(following)
        following = line if line.strip() else following
    return found[::-1]


def _fault(line: str, following: str, block: Block | None, apart: bool, exact: bool) -> str:
    meant = intended_marker(line)
    if apart and _LOOSE_QUESTION.match(line) and _LOOSE_ANSWER.match(following):
        meant = "Q: …"
    shown = one_line(line, 40)
    if meant:
        return f"`{shown}` looks like a misspelt marker. Write `{meant}`. {AS_TEXT}"
    if exact and read_marker(line):
        return f"`{shown}` looks like a marker, but is read as text here. {AS_TEXT}"
    if not block:
        return f"`{shown}` is outside any example. Start an example with `Q:`, or move this text."
    return ""


def _dedent(line: str, indent: int) -> str:
    return line[:indent].lstrip() + line[indent:]
