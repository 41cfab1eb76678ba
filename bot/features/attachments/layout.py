"""Finding the table in a sheet: below its title and above its footnotes."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import islice, pairwise

from agents.errors import FuncError
from agents.text import one_line
from bot.features.attachments.columns import Cell, Row, amounts, date
from bot.features.attachments.totals import without_totals

MOST_CELLS = 300_000
MOST_LINES = 1_100_000
"""Empty ones too. Excel has 1,048,576."""
SAMPLE = 200


class NoTable(FuncError):
    pass


def csv_rows(content: bytes) -> list[Row]:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise FuncError("this is not a text file. Save it again as CSV or .xlsx.")
    text = re.sub(r"\A\"?sep=.\"?(?=\s)", "", text)  # Excel's hint.

    def split(separator: str, strict: bool = False) -> Iterator[list[str]]:
        lines = StringIO(text, newline="")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    def fit(separator: str) -> int:
        """How many rows it cuts alike. A comma that cuts no header is part of a number."""
        rows = list(islice(split(separator), SAMPLE))
        cut = [row for row in rows if len(row) > 1]
        if not cut or (separator == "," and all(amounts(cell) for cell in cut[0])):
            return 0
        return max(Counter(map(len, cut)).values())

    try:
        return rows_of(split(max("\t;|,", key=fit), strict=True))
    except csv.Error as error:
        raise FuncError(f"a quotation mark is out of place ({error}). Save it again.") from None


def rows_of(grid: Iterable[Sequence[Cell]]) -> list[Row]:
    """The rows that are not empty."""
    rows, room = [], MOST_CELLS
    for line, cells in enumerate(grid, 1):
        if line > MOST_LINES:
            raise FuncError(f"the file has over {MOST_LINES:,} lines. Attach a part of it.")
        row = Row(line, [_tidy(cell) if isinstance(cell, str) else cell for cell in cells])
        if row.filled:
            rows.append(row)
            if (room := room - len(cells)) < 0:
                raise FuncError(f"the table has over {MOST_CELLS:,} cells. Attach a part of it.")
    return rows


def _tidy(text: str) -> str | None:
    return text.replace("\xa0", " ").strip() or None


def arrange(rows: list[Row], notes: list[str]) -> dict[str, dict[int, Cell]]:
    """Each column's cells by line. Whatever is left out is added to `notes`."""
    if len(rows) < 2:
        raise NoTable("there is no table here: it needs a header and at least one row.")
    width = max(len(row.cells) for row in rows)
    if width * len(rows) > 2 * MOST_CELLS:
        raise FuncError("some rows are far wider than the rest. Check the file's separators.")
    # People leave the first columns empty as a margin.
    margin = min(next(at for at, cell in enumerate(r.cells) if cell is not None) for r in rows)
    for row in rows:
        row.cells[:] = row.cells[margin:] + [None] * (width - len(row.cells))
    at = _header(rows[:SAMPLE])
    header, body = rows[at], [row for row in rows[at + 1 :] if row.cells != rows[at].cells]
    while len(header.filled) > 1 and len(body) > 1 and _is_footnote(body[-1], body[-2]):
        notes.append(f"Left out {body.pop()}, as a footnote.")
    notes += (f"Left out {row}, above the header." for row in rows[:at])
    last = max(index for index, cell in enumerate(header.cells) if cell is not None)
    if wide := next((r for r in body if any(c is not None for c in r.cells[last + 1 :])), None):
        raise NoTable(f"{wide} has more cells than the header, {header}. Name or quote them.")
    body = without_totals(body, notes)

    columns: dict[str, dict[int, Cell]] = {}
    for index, cell in enumerate(header.cells[: last + 1]):
        cells = {row.line: row.cells[index] for row in body}
        if cell is not None or any(value is not None for value in cells.values()):
            name = (
                f"{cell:.15g}" if isinstance(cell, float) else one_line(str(cell or "column"), 80)
            )
            columns[f"{name} {index + 1}" if name in columns else name] = cells
    return columns


def _header(rows: list[Row]) -> int:
    """The first row that is about as full as the table's, and is no "Printed: today"."""
    sizes = Counter(len(row.filled) for row in rows)
    usual = max(sizes, key=lambda size: (sizes[size] * size, size))
    for index, row in enumerate(rows[:-1]):
        first, size = row.filled[0], len(row.filled) + (row.cells[0] is None)
        titled = len(row.filled) == 1 and len(rows[index + 1].filled) > 1 and row.cells[0]
        if size * 4 < usual * 3 or titled or str(first).endswith(":"):
            continue
        below = rows[index + 1]
        if usual == 1 and below.line > row.line + 1 and not _is_value(below.filled[0]):
            continue
        if _is_value(row.cells[0]) or _has_amounts(row):
            raise NoTable(f"{row} holds values where I expect the columns' names. Add a header.")
        return index
    raise NoTable("I find no header row. Put the columns' names above the table.")


def _has_amounts(row: Row) -> bool:
    """Years, or the numbers of weeks or months, may head columns."""
    numbers = [max(found.values()) for cell in row.filled if (found := amounts(cell))]
    counts_up = len(numbers) > 2 and all(b - a == 1 for a, b in pairwise(numbers))
    return not counts_up and any(each not in range(1900, 2100) for each in numbers)


def _is_value(cell: Cell) -> bool:
    return bool(amounts(cell) or (isinstance(cell, str) and date(cell, "day")))


def _is_footnote(row: Row, above: Row) -> bool:
    alone = row.filled == row.cells[:1] and not _is_value(row.cells[0])
    sentence = len(str(row.cells[0]).split()) > 2 or ":" in str(row.cells[0])
    return alone and (sentence or row.line > above.line + 1)
