"""Small pieces that several commands' replies share."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypeVar

from agents.errors import ThreadshotError
from agents.text import one_line, plural
from bot.commands.call import Call
from bot.markdown import code, fence
from bot.ui import Button, Control, File, Reply

T = TypeVar("T")

PAGE_SIZE = 20
SHOWN_CHARS = 3_000
LISTED_PROBLEMS = 10


def number(text: str) -> int:
    digits = text.lower().removeprefix("v")
    if not (digits.isdecimal() and len(digits) < 10):
        raise ThreadshotError(f"{code(text[:20])} is not a whole number.")
    return int(digits)


def page_number(page: str) -> int:
    return max(1, number(page or "1"))


def paged(items: Sequence[T], page: str, line: str) -> tuple[Sequence[T], tuple[Control, ...]]:
    """One page of items, and the button that runs `line` for the next."""
    last = -(-len(items) // PAGE_SIZE)
    end = min(page_number(page), last) * PAGE_SIZE  # The list may have shrunk.
    more = Button(f"{len(items) - end:,} more", f"{line} {page_number(page) + 1}")
    return items[end - PAGE_SIZE : end], (more,) if len(items) > end else ()


def shown_or_attached(text: str, file: str, language: str = "") -> Reply:
    if len(text) <= SHOWN_CHARS:
        return Reply(fence(text, language))
    lines = plural(text.count("\n") + 1, "line")
    return Reply(f"It is in the file: {lines}.", files=(File(file, text.encode()),))


def listed(problems: Sequence[object]) -> str:
    lines = [f"- {one_line(str(problem), 300)}" for problem in problems[:LISTED_PROBLEMS]]
    rest = len(problems) - LISTED_PROBLEMS
    return "\n".join([*lines, f"- and {rest:,} more"] if rest > 0 else lines)


async def names(call: Call, *ids: str) -> str:
    """Channels, groups or people, as plain text."""
    found = (call.platform.name_of(call.place.workspace, key) for key in ids)
    return ", ".join(await asyncio.gather(*found))


def when(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"
