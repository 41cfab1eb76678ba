"""A sheet as typed rows, with notes on all that a reader of its totals should know."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from agents.text import one_line, plural
from bot.features.attachments.columns import (
    MISSING,
    Cell,
    Reading,
    Row,
    currencies,
    date,
    number,
    readings,
    settled,
)
from bot.features.attachments.layout import arrange

_OPTIONS = {"number": 'decimal="." or ","', "date": 'first="day" or "month"'}


@dataclass
class Table:
    columns: dict[str, list[Cell]] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Those about columns come first."""

    def rows(self, count: int | None = None) -> list[dict[str, Cell]]:
        cells = zip(*(column[:count] for column in self.columns.values()), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in cells]

    def totals(self) -> dict[str, float]:
        return {
            name: math.fsum(cell for cell in cells if isinstance(cell, int | float))
            for name, cells in self.columns.items()
            if self.kinds[name] == "number"
        }


def read_table(rows: list[Row], decimal: str = "", first: str = "") -> Table:
    """A column that can be read in two ways is withheld, unless `decimal` or `first` settles it."""
    table, left_out = Table(), list[str]()
    columns = arrange(rows, left_out)
    texts = {name: _texts(cells) for name, cells in columns.items()}
    numbers = {name: readings(texts[name], number, ".,") for name in columns}
    dates = {n: readings(texts[n], date, ("day", "month")) for n in columns if not numbers[n]}
    ways = {
        "number": decimal or settled(numbers.values()),
        "date": first or settled(dates.values()),
    }

    for name, cells in columns.items():
        kind, possible = ("number", numbers[name]) if numbers[name] else ("date", dates[name])
        reading = possible.get(ways[kind])
        if reading is None and possible:
            reading, *others = possible.values()
            if others and (text := _differing(reading, others[0])):
                table.notes.append(
                    f"Column `{name}` is withheld: {_cited(text, texts[name])} may be "
                    f"{reading[text]} or {others[0][text]}. Ask the user which, "
                    f"then call query_table with {_OPTIONS[kind]}."
                )
                continue
        if reading and kind == "number" and len(signs := currencies(reading)) > 1:
            table.notes.append(f"Column `{name}` is text: it mixes {' and '.join(sorted(signs))}.")
            reading = None
        elif reading is None and (odd := _odd_one_out(texts[name], cells)):
            table.notes.append(f"Column `{name}` is text: {odd}.")
        if reading is None:
            table.kinds[name], table.columns[name] = "text", list(cells.values())
        else:
            table.kinds[name] = kind
            table.columns[name] = [
                reading.get(cell) if isinstance(cell, str) else _plain(cell)
                for cell in cells.values()
            ]
    table.notes += [*_doubts(table), *left_out]
    return table


def _doubts(table: Table) -> Iterator[str]:
    for name in (name for name, kind in table.kinds.items() if kind == "number"):
        cells = table.columns[name]
        if empty := cells.count(None):
            yield f"Column `{name}` has no value in {plural(empty, 'row')}."
        if "date" in name.lower() and all(20_000 < float(c) < 70_000 for c in cells if c):
            yield f"Column `{name}` may hold Excel's day numbers, in which 0 is 1899-12-30."


def _texts(cells: dict[int, Cell]) -> dict[str, int]:
    """Each different text, with the line where it first stands."""
    texts: dict[str, int] = {}
    for line, cell in cells.items():
        if isinstance(cell, str) and cell.lower() not in MISSING:
            texts.setdefault(cell, line)
    return texts


def _plain(cell: Cell) -> Cell:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _differing(one: Reading, other: Reading) -> str:
    return next((text for text in one if one[text] != other[text]), "")


def _odd_one_out(texts: dict[str, int], cells: dict[int, Cell]) -> str:
    """What keeps a column that is largely numbers or dates from being read as such."""
    sample = list(texts)[:2_000]
    typed = sum(isinstance(cell, float) for cell in cells.values())
    for kind, read, ways in ("number", number, ".,"), ("date", date, ("day", "month")):
        way = max(ways, key=lambda way: sum(read(text, way) is not None for text in sample))
        good = sum(read(text, way) is not None for text in sample)
        if 2 * (good + typed) >= len(sample) + typed:
            odd = next(text for text in texts if read(text, way) is None)
            return f"{_cited(odd, texts)} is not a {kind} like the others"
    return ""


def _cited(text: str, lines: dict[str, int]) -> str:
    return f'"{one_line(text, 40)}" in row {lines[text]}'
