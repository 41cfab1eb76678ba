"""Tables, in pages that each fit a part and repeat the header.

Each page has column widths of its own, so a row that comes later changes no earlier page.
"""

from collections.abc import Iterator

from bot.markdown.flavors import Flavor, size
from bot.markdown.inline import BOLD, PLAIN, Text
from bot.markdown.lines import Code, Line, Prose, Whole

Row = list[Text]

_MOST_ROWS, _MOST_COLUMNS = 100, 20  # Slack's limits. The header is a row.
_WIDEST = 72  # Discord wraps longer lines of code in a window of ordinary size.
_LONGEST_LABEL = 60
_RULES = {"": "---", "left": ":--", "center": ":-:", "right": "--:"}


def draw_table(rows: list[Row], aligns: list[str], flavor: Flavor) -> Iterator[Line]:
    header, *body = rows
    grid = _Piped(header, aligns, flavor) if flavor.standard else _Aligned(header, aligns, flavor)
    first = 0
    for index, row in enumerate(body):
        if grid.add(row):
            continue
        if index > first and grid.full:
            yield Whole(grid.turn_page(), needs=flavor.limit if first else 0)
            first = index
            if grid.add(row):
                continue
        # While it streamed in as a grid, the table may have moved on to a new part. It stays there.
        yield Whole("", needs=flavor.limit if first or grid.full else (index + 4) * _WIDEST)
        yield from _records(header, body[first:])
        return
    page = grid.turn_page()
    if body or (size(page) <= flavor.limit and len(header) <= _MOST_COLUMNS):
        yield Whole(page, needs=flavor.limit if first else 0)
    else:
        yield from _records(header, [[Text([])] * len(header)])


class _Piped:
    """A table that the platform draws."""

    full = True
    """Whether the last row was refused only for want of room on this page."""

    def __init__(self, header: Row, aligns: list[str], flavor: Flavor) -> None:
        self._flavor = flavor
        self._head = f"{self._draw(header)}\n| {' | '.join(_RULES[align] for align in aligns)} |"
        self._page, self._rows = self._head, 1

    def add(self, row: Row) -> bool:
        page = f"{self._page}\n{self._draw(row)}"
        if size(page) > self._flavor.limit or self._rows == _MOST_ROWS or len(row) > _MOST_COLUMNS:
            return False
        self._page, self._rows = page, self._rows + 1
        return True

    def turn_page(self) -> str:
        page, self._page, self._rows = self._page, self._head, 1
        return page

    def _draw(self, row: Row) -> str:
        cells = (cell.draw(self._flavor).replace("|", r"\|") for cell in row)
        return f"| {' | '.join(cells)} |"


class _Aligned:
    """A table as a code block."""

    full = False

    def __init__(self, header: Row, aligns: list[str], flavor: Flavor) -> None:
        self._aligns, self._flavor = aligns, flavor
        self._header, self._linked = _measure(header), _has_link(header)
        self._rows: list[list[tuple[str, int]]]
        self._widths: list[int]
        self._lines: list[str]
        self._start()

    def add(self, row: Row) -> bool:
        cells = _measure(row)
        widths = [max(old, new) for old, (_, new) in zip(self._widths, cells, strict=True)]
        linked = self._linked or _has_link(row)
        self.full = not linked and sum(widths) + 2 * (len(widths) - 1) <= _WIDEST
        if not self.full:  # A link in code could not be clicked.
            return False
        if widths == self._widths:
            lines = [*self._lines, self._draw(cells, widths)]
        else:
            lines = self._draw_all([*self._rows, cells], widths)
        if size(self._fenced(lines)) > self._flavor.limit:
            return False
        self._rows.append(cells)
        self._widths, self._lines = widths, lines
        return True

    def turn_page(self) -> str:
        page = self._fenced(self._lines)
        self._start()
        return page

    def _start(self) -> None:
        self._rows = []
        self._widths = [max(width, 1) for _, width in self._header]
        self._lines = self._draw_all([], self._widths)

    def _draw_all(self, rows: list[list[tuple[str, int]]], widths: list[int]) -> list[str]:
        rule = [("-" * width, width) for width in widths]
        return [self._draw(row, widths) for row in (self._header, rule, *rows)]

    def _draw(self, row: list[tuple[str, int]], widths: list[int]) -> str:
        cells = []
        for (text, used), width, align in zip(row, widths, self._aligns, strict=True):
            spare = width - used
            left = {"right": spare, "center": spare // 2}.get(align, 0)
            cells.append(" " * left + text + " " * (spare - left))
        return "  ".join(cells).rstrip()

    def _fenced(self, lines: list[str]) -> str:
        text = "\n".join(lines)
        return Code(text).draw(self._flavor, 0, len(text))


def _has_link(row: Row) -> bool:
    return any(style.link for cell in row for _, style in cell.runs)


def _measure(row: Row) -> list[tuple[str, int]]:
    """Each cell's text, and how many columns it takes."""
    return [(text, _width(text)) for text in (cell.plain.replace("\t", " ") for cell in row)]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return width if (width := wcswidth(text)) >= 0 else len(text)


def _records(header: Row, rows: list[Row]) -> Iterator[Prose]:
    """What is too wide for a grid reads best as a paragraph a row, with a line a cell."""
    for number, row in enumerate(rows):
        joined = False
        for name, cell in zip(header, row, strict=True):
            if number and not cell.plain:
                continue
            if not number:
                label = [(text, style.within("strong")) for text, style in name.runs]
            elif len(name.plain) > _LONGEST_LABEL:
                label = [(name.plain[:_LONGEST_LABEL] + "…", BOLD)]
            else:
                label = [(name.plain, BOLD)] if name.plain else []
            colon = [(": ", PLAIN)] if label and cell.plain else []
            if label or cell.plain:
                yield Prose(Text([*label, *colon, *cell.runs]), joined)
                joined = True
