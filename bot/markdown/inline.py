"""Styled text. Any stretch of it can be drawn by itself, so a cut never breaks its markup."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, groupby
from typing import NamedTuple

from bot.markdown.flavors import BREAK, Flavor, defuse
from bot.markdown.literal import code
from bot.markdown.parser import URL_TAIL


class Style(NamedTuple):
    """From the outermost markup to the innermost."""

    link: str = ""
    strike: bool = False
    bold: bool = False
    italic: bool = False
    code: bool = False

    def within(self, tag: str) -> "Style":
        """The style inside an HTML tag."""
        return Style(
            self.link,
            self.strike or tag == "s",
            self.bold or tag == "strong",
            self.italic or tag == "em",
            self.code or tag == "code",
        )


Run = tuple[str, Style]
PLAIN = Style()
BOLD = Style(bold=True)

_MARKS = {1: "~~", 2: "**", 3: "*"}
# Only what could be read as markup is escaped, since notifications show the backslashes.
_MARKUP = (
    rf"(?P<url>https?{URL_TAIL})|[\\`]|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])"
    r"|~(?![^~])|(?<![^~])~|\](?=\()"
)
_QUICKLY = r"(?=[h\\`*_~\]&<|])"  # Spares most characters a try at every alternative.
_STANDARD = re.compile(
    rf"{_QUICKLY}(?:{_MARKUP}|\](?=:)|&(?=#?\w{{1,32}};)|<(?=[A-Za-z/!?][^<>]*+[<>]))"
)
_DISCORD = re.compile(rf"{_QUICKLY}(?:{_MARKUP}|\|(?=\|)|(?<=\|)\|)")
_BRACKET = re.compile(r"(\\.)|[\[\]]")


class Text:
    def __init__(self, runs: Iterable[Run]) -> None:
        filled = (run for run in runs if run[0])
        self.runs = [
            ("".join(text for text, _ in group), style)
            for style, group in groupby(filled, key=lambda run: run[1])
        ]
        self.plain = "".join(text for text, _ in self.runs)
        self._starts = list(accumulate((len(text) for text, _ in self.runs), initial=0))

    def draw(self, flavor: Flavor, start: int = 0, stop: int | None = None) -> str:
        stop = len(self.plain) if stop is None else stop
        runs = []
        for index in range(bisect_right(self._starts, start) - 1, len(self.runs)):
            offset = self._starts[index]
            if offset >= stop:
                break
            text, style = self.runs[index]
            runs.append((text[max(start - offset, 0) : stop - offset], style))
        return _draw(runs, flavor).strip()


def _draw(runs: list[Run], flavor: Flavor, level: int = 0) -> str:
    if len(runs) == 1 and not any(runs[0][1][level:-1]):
        return _draw_run(*runs[0], flavor)
    if level > len(_MARKS):
        return "".join(_draw_run(text, style, flavor) for text, style in runs)
    groups = [
        (value, _draw(list(group), flavor, level + 1))
        for value, group in groupby(runs, key=lambda run: run[1][level])
    ]
    drawn: list[str] = []
    for index, (value, text) in enumerate(groups):
        if value and (inner := text.strip()):
            lead, _, trail = text.partition(inner)
            before = lead or (drawn[-1][-1:] if drawn else "")
            after = trail or (groups[index + 1][1][:1] if index + 1 < len(groups) else "")
            if level:
                inner = _emphasize(inner, _MARKS[level], before[-1:], after[:1])
            else:
                inner = BREAK * (before == "!") + f"[{inner}]({value})"  # Never an image.
            text = lead + inner + trail
        drawn.append(text)
    return "".join(drawn)


def _emphasize(text: str, mark: str, before: str, after: str) -> str:
    """A mark is not read as one if it touches another, or has a letter out and punctuation in."""

    def pad(outside: str, inside: str) -> str:
        touches = outside.isalnum() or outside == mark[0]
        return BREAK * (touches and not inside.isalnum())

    opening = BREAK * (before == mark[0]) + mark + pad(before, text[0])
    return opening + text + pad(after, text[-1]) + mark + BREAK * (after == mark[0])


def _draw_run(text: str, style: Style, flavor: Flavor) -> str:
    if style.code:
        if not flavor.standard:  # Discord knows no span with three backticks.
            text = re.sub("`(?=`)", "`" + BREAK, text)
        return code(defuse(text, flavor.live_in_code))
    text = (_STANDARD if flavor.standard else _DISCORD).sub(_escape, defuse(text, flavor.live))
    return _BRACKET.sub(lambda found: found[1] or "\\" + found[0], text) if style.link else text


def _escape(found: re.Match[str]) -> str:
    return found["url"] or {"<": "&lt;", "&": "&amp;"}.get(found[0], "\\" + found[0])
