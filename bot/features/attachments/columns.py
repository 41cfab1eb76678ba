"""Reading cells as numbers and dates. A spelling is settled by the whole table, or not at all."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, TypeAlias

from agents.text import one_line

Cell: TypeAlias = str | float | bool | None
Reading: TypeAlias = dict[str, Cell]
"""The value of each different text in a column."""

MISSING = {"-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none"}

_CURRENCY = re.compile(
    r"(?:US|R|CA?|AU?|NZ|HK)?\$|[¢-¥₠-₿]|(?<![A-Za-z])"
    r"(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|kr\.?|zł|Kč)"
    r"(?![A-Za-z])"
)
_NUMBER = {
    mark: re.compile(
        # Thousands in threes, or as in India. A leading zero marks a code, not an amount.
        rf"(?=.*\d)(?P<whole>0|[1-9]\d*|"
        rf"[1-9]\d{{0,2}}(?P<gap>[{other} '’])(?:\d{{2,3}}(?P=gap))*\d{{3}})?"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<power>[eE][-+]\d\d?)?"
    )
    for mark, other in (".,", ",.")
}
_SIGNED = re.compile(r"\((?P<owed>.+)\)|-(?P<minus>.+)|(?P<trailing>.+)-|\+?(?P<plus>.+)")
_MOMENT = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.+?)"
    r"(?:(?:,? |t)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d)?)(?:\.\d+)? ?(?P<half>[ap]m)?"
    r"(?P<offset>z|[-+]\d\d:?\d\d)?)?"
)
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y")
_DATES = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y")}


class Row(NamedTuple):
    line: int
    cells: list[Cell]

    @property
    def filled(self) -> list[Cell]:
        return [cell for cell in self.cells if cell is not None]

    def __str__(self) -> str:
        return f"row {self.line} ({one_line(', '.join(map(str, self.filled)), 60)})"


def number(text: str, mark: str) -> float | None:
    """`mark` is the decimal mark."""
    bare = _CURRENCY.sub("", unicodedata.normalize("NFKC", text[:60])).replace("−", "-").strip()
    signed = _SIGNED.fullmatch(bare.removesuffix("%").strip())
    if not signed or not (found := _NUMBER[mark].fullmatch(signed[signed.lastindex or 0].strip())):
        return None
    whole = re.sub(r"\D", "", found["whole"] or "0")
    exact = not (found["fraction"] or found["power"])
    value = (
        int(whole) if exact else float(f"{whole}.{found['fraction'] or 0}{found['power'] or ''}")
    )
    value = value if signed["plus"] else -value
    return value / 100 if bare.endswith("%") else value


def amounts(cell: Cell) -> dict[str, float]:
    """What a cell may be worth, by decimal mark."""
    values = {mark: number(cell, mark) if isinstance(cell, str) else cell for mark in ".,"}
    return {mark: value for mark, value in values.items() if value is not None}


def date(text: str, first: str) -> str | None:
    """As ISO text, which sorts. `first` says whether the day or the month is written first."""
    if len(text) > 50 or not (found := _MOMENT.fullmatch(" ".join(text.lower().split()))):
        return None
    # "31st of January, 2024" becomes "31 jan 2024".
    words = re.findall(r"\d+|[^\W\d]{3,}", found["day"])
    if len(words) != 3 or re.search(r"[^\w ,./-]", found["day"]):
        return None
    plain = " ".join(word if word.isdigit() else word[:3] for word in words)
    for form in (*_PLAIN_DATES, *_DATES[first]):
        with suppress(ValueError):
            day = datetime.strptime(plain, form).date().isoformat()
            if not found["hour"]:
                return day
            hour = int(found["hour"])
            hour = hour % 12 + 12 * (found["half"] == "pm") if found["half"] else hour
            return f"{day} {hour:02}:{found['rest']}{(found['offset'] or '').upper()}"
    return None


def currencies(texts: Collection[str]) -> set[str]:
    return {sign for text in texts for sign in _CURRENCY.findall(text)}


def readings(
    texts: Collection[str], read: Callable[[str, str], Cell], ways: Collection[str]
) -> dict[str, Reading]:
    """The ways in which every one of the texts can be read, with what each makes of them."""
    found: dict[str, Reading] = {way: {} for way in ways}
    for way in ways:
        for text in texts:
            if (value := read(text, way)) is None:
                del found[way]
                break
            found[way][text] = value
    return found


def settled(columns: Collection[Mapping[str, Reading]]) -> str:
    """The way that all the columns which allow only one agree on, if they do."""
    ways = {way for column in columns if len(column) == 1 for way in column}
    return ways.pop() if len(ways) == 1 else ""
