"""Cutting an agent's Markdown into front matter, instructions, examples, Funcs and tests."""

import re
import textwrap
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache

from agents.authoring.blocks import AS_TEXT, next_texts
from agents.authoring.markers import (
    HEADING,
    fence_after,
    is_question,
    read_fence,
    read_marker,
    split_lines,
    trim,
    unescape,
)
from agents.errors import AgentError, Problem
from agents.text import one_line

MAX_BYTES = 2_000_000
MAX_LINES = 100_000
TOO_BIG = (
    f"An agent's file may be at most {MAX_BYTES / 1e6:g} MB and {MAX_LINES:,} lines. Split it."
)

_SECTION = re.compile(r"\s*+##\s*+\**+(?a:(example|func|test))s?[\s:*#]*", re.IGNORECASE)
_TITLES = {"examples": "Examples", "funcs": "Funcs", "functions": "Funcs", "tests": "Tests"}
_RULE = re.compile(r"(?:-{3,}|[—–]-?)\s*")  # Phones and word processors turn `---` into a dash.
_KEY = re.compile(r"\s*+(?:name|description|funcs)\s*+:", re.IGNORECASE)
_PYTHON = ("", "py", "python", "python3")


class Section(dict[int, str]):
    """Lines by their number in the file. A heading that is repeated leaves gaps."""

    @property
    def first_line(self) -> int:
        return next(iter(self), 1)

    @property
    def text(self) -> str:
        return trim("\n".join(self.values()))

    @property
    def in_place(self) -> str:
        """The text from `first_line` on, with blank lines for the gaps."""
        numbers = range(self.first_line, max(self, default=0) + 1)
        return "\n".join(self.get(number, "") for number in numbers)


@dataclass
class Sections:
    front_matter: Section = field(default_factory=Section)
    instructions: Section = field(default_factory=Section)
    examples: Section = field(default_factory=Section)
    funcs: Section = field(default_factory=Section)
    """Python only: fences are blanked, and the prose around them is made into comments."""
    tests: Section = field(default_factory=Section)
    problems: list[Problem] = field(default_factory=list)


def source_lines(source: str) -> list[str]:
    """A file's lines, without any indentation that they all share."""
    text = "\n".join(split_lines(source))
    is_flush = re.search(r"^\S", text, re.MULTILINE)  # If so, `dedent` would only empty lines.
    return (text if is_flush else textwrap.dedent(text)).split("\n")


def split_sections(source: str) -> Sections:
    if len(source) > MAX_BYTES or len(source.encode(errors="replace")) > MAX_BYTES:
        raise AgentError([Problem(TOO_BIG)])
    if len(lines := source_lines(source)) > MAX_LINES:
        raise AgentError([Problem(TOO_BIG)])
    sections = Sections()
    start = _take_front_matter(lines, sections.front_matter)
    current, fence, fence_line = sections.instructions, "", 0
    after_examples = False

    for number, (line, following) in enumerate(zip(lines, next_texts(lines), strict=True), 1):
        if number <= start:
            continue
        in_code = bool(fence) and current is sections.funcs
        if not in_code and (heading := _SECTION.fullmatch(line)):
            current, fence = getattr(sections, f"{heading[1].lower()}s"), ""
            current[number] = ""
            continue
        if not fence and _misspelt_heading(line, following):
            message = f"`{one_line(line, 40)}` looks like `## {section_title(line)}`. Write that."
            sections.problems.append(Problem(f"{message} {AS_TEXT}", number))
        if not fence and is_heading(line) and current is not sections.instructions:
            after_examples = current is not sections.funcs
            current = sections.instructions
            current[number - 1] = ""
        if current is sections.instructions:
            if problem := _misplaced(line, following, number, bool(start), after_examples):
                sections.problems.append(problem)
            current[number] = unescape(line, section_title)
        else:
            current[number] = line
        fence_line = fence_line if fence else number
        fence = (fence_after if current is sections.funcs else next_fence)(line, fence)

    if fence and current is sections.funcs:
        sections.problems.append(Problem(f"This fence is never closed. Add {fence}.", fence_line))
    _keep_code(sections.funcs, sections.problems)
    return sections


def next_fence(line: str, fence: str) -> str:
    """Like `fence_after`, among examples, where a fence may open on a marker's line."""
    marker = None if fence else read_marker(line)
    return fence_after(marker.text if marker else line, fence)


def is_heading(line: str) -> bool:
    """Whether a line outside a fence ends the section that it is in."""
    return line.startswith("##") and line[2:3].isspace()


def section_title(line: str) -> str:
    """The section that a heading names or nearly names, if any."""
    heading = HEADING.fullmatch(line)
    return _title_near(heading[2].strip("*:# \t").strip().lower()[:20]) if heading else ""


@lru_cache(maxsize=256)
def _title_near(word: str) -> str:
    return _TITLES.get("".join(get_close_matches(word, _TITLES, n=1, cutoff=0.75)), "")


def _misspelt_heading(line: str, following: str) -> bool:
    title, fence = section_title(line), read_fence(following)
    if title == "Funcs":
        return bool(fence) or following.startswith("def ")
    return bool(title) and (is_question(following) or bool(fence))


def _take_front_matter(lines: list[str], section: Section) -> int:
    """Returns how many lines it takes up."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if not _RULE.fullmatch(lines[first].lstrip()):
        return 0
    for number, line in enumerate(lines[first + 1 :], first + 2):
        if _RULE.fullmatch(line):
            return number
        section[number] = line
    raise AgentError([Problem("The front matter is never closed. End it with `---`.", first + 1)])


def _misplaced(
    line: str, following: str, number: int, has_front_matter: bool, after_examples: bool
) -> Problem | None:
    """A line of the instructions that was probably meant for somewhere else."""
    if not has_front_matter and _KEY.match(following) and _RULE.fullmatch(line):
        return Problem("The front matter must come first. Move what is above it below it.", number)
    if not has_front_matter and _KEY.match(line) and _RULE.fullmatch(following):
        return Problem("The front matter must start the file, with a `---` line.", number)
    if is_question(line) and read_marker(following):
        fix = (
            "A `##` heading above ended the examples. If it is part of an answer, put a backslash"
            " before it."
            if after_examples
            else "To teach with it, put it under `## Examples`."
        )
        return Problem(f"This example is read as instructions. {fix}", number, warning=True)
    return None


def _keep_code(section: Section, problems: list[Problem]) -> None:
    if not any(map(read_fence, section.values())):
        return
    fence, indent, is_python = "", 0, False
    for number, line in section.items():
        before, fence = fence, fence_after(line, fence)
        if fence and not before:
            indent = len(line) - len(line.lstrip())
            is_python = line.strip().lstrip("`~ ").lower() in _PYTHON
        if is_python and (fence or before):
            section[number] = line[:indent].lstrip() + line[indent:] if fence and before else ""
        elif line.strip():
            section[number] = f"# {line}"
            if line.startswith(("def ", "async def ")):
                problems.append(Problem("Put this code inside a ```python fence.", number))
