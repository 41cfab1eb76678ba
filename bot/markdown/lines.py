"""The three kinds of thing that a part is filled with. None is nested in another."""

import re
from dataclasses import dataclass
from typing import TypeAlias

from bot.markdown.flavors import BREAK, Flavor, defuse
from bot.markdown.inline import Text

# The place for a backslash in prose that would otherwise start a list, heading, quote or table.
_BLOCK_START = re.compile(r"\d{1,9}(?=[.)](?:\s|$))|(?=>|(?:#+|[-+]|-#)(?:\s|$)|[-=|:\s]+$)")


@dataclass(slots=True)
class Prose:
    """One line."""

    content: Text
    joined: bool = False
    """Whether it follows the line before with no blank line."""
    marker: str = ""
    """A bullet, a number or a heading's hashes, with its space."""
    indent: int = 0
    quoted: bool = False

    @property
    def text(self) -> str:
        return self.content.plain

    def draw(self, flavor: Flavor, start: int, stop: int) -> str:
        text = self.content.draw(flavor, start, stop)
        if found := _BLOCK_START.match(text):
            text = f"{found[0]}\\{text[found.end() :]}"
        return text if start else (self.marker + text).rstrip()


@dataclass(slots=True)
class Code:
    text: str
    language: str = ""
    joined: bool = False
    fence: str = "```"

    def draw(self, flavor: Flavor, start: int, stop: int) -> str:
        text = defuse(self.text[start:stop], flavor.live_in_code)
        if self.fence in text:
            text = re.sub(f"{self.fence[0]}{{3,}}", lambda run: BREAK.join(run[0]), text)
        return f"{self.fence}{self.language}\n{text}\n{self.fence}"


@dataclass(slots=True)
class Whole:
    """A rule, or a page of a table: already drawn, small enough for a part, and never cut.

    One with no text only asks for room.
    """

    text: str
    needs: int = 0
    """With less room than this left, it starts a new part even if it would fit."""
    joined: bool = False

    def draw(self, flavor: Flavor, start: int, stop: int) -> str:
        return self.text


Line: TypeAlias = Prose | Code | Whole
