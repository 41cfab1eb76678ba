"""Running a model's Python over an attached table, in the sandbox."""

import ast
import json
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, Literal

from agents.errors import FuncError
from agents.sandbox import SandboxError, run_python
from agents.sandbox.source import parse
from agents.text import plural, shorten
from bot.context import ChatContext
from bot.features.attachments.columns import Row
from bot.features.attachments.fetching import find, opened
from bot.features.attachments.layout import csv_rows, rows_of
from bot.features.attachments.tables import Table, read_table
from bot.features.documents.converting import CELLS, convert, kind_of
from bot.features.heavy import in_thread
from storage.files import StoredFile

SHOWN_ROWS = 10
SHOWN_NOTES = 12
PART_CELLS = 10_000

# On one line, so that the code's own lines are all off by just one.
# Rows that are built inside share their keys, and so fit the sandbox's memory.
_PRELUDE = (
    "rows = [dict(zip(_names, row)) for part in _parts for row in _json.loads(part)]; "
    "_printed = []; print = lambda *a, **k: _printed.append(' '.join(map(str, a)))\n"
)


def is_table(file: StoredFile) -> bool:
    separated = PurePosixPath(file.name).suffix.lower() in (".csv", ".tsv")
    return separated or kind_of(file.name) == "sheets"


async def query_table(
    file: str,
    context: ChatContext,
    code: str = "",
    sheet: str = "",
    decimal: Literal[".", ","] | None = None,
    first: Literal["day", "month"] | None = None,
) -> str:
    """Run Python (no pandas) over an attached table's `rows`, a list of dicts; gives the last \
expression. Without code: its columns and totals."""
    found = await find(file, context)
    rows, remarks = await _sheet(found, await opened(found, context), sheet)
    table = await in_thread(lambda: read_table(rows, decimal or "", first or ""))
    remarks += table.notes[:SHOWN_NOTES]
    if len(table.notes) > SHOWN_NOTES:
        remarks.append(f"And {plural(len(table.notes) - SHOWN_NOTES, 'further note')}.")
    try:
        result = (
            await _run(code, table) if code.strip() else await in_thread(lambda: describe(table))
        )
    except SandboxError as error:
        line = f" (line {error.line - 1})" if error.line > 1 else ""
        raise FuncError("\n".join([error.reason + line, _columns(table), *remarks])) from None
    return "\n".join([result, *remarks])


def describe(table: Table) -> str:
    count = len(next(iter(table.columns.values()), ()))
    shown = [shorten(_json(list(row.values())), 300) for row in table.rows(SHOWN_ROWS)]
    more = ["…"] if count > SHOWN_ROWS else []
    heading = f"{plural(count, 'row')}. {_columns(table)}"
    return "\n".join([heading, *shown, *more, f"Totals: {_json(table.totals())}"])


async def _sheet(file: StoredFile, content: bytes, name: str) -> tuple[list[Row], list[str]]:
    if kind_of(file.name) != "sheets":
        return await in_thread(lambda: csv_rows(content)), []
    book = {s.page: s.text for s in await convert(file.name, content, CELLS)}
    names = [each for each, cells in book.items() if cells != "[]"] or list(book)
    chosen = next((each for each in names if name.casefold() in ("", each.casefold())), None)
    if chosen is None:
        raise FuncError(f"there is no sheet `{name}`. There are: {', '.join(names)}.")
    rows = await in_thread(lambda: rows_of(json.loads(book[chosen])))
    return rows, [f"This is the sheet `{chosen}`, of: {', '.join(names)}."] if names[1:] else []


async def _run(code: str, table: Table) -> str:
    last, value = parse(code).body[-1:], "None"
    match last:
        case [ast.Expr() as node]:
            lines = code.encode().splitlines(keepends=True)
            at = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
            code, value = (code.encode()[:at] + b"_ = " + code.encode()[at:]).decode(), "_"
        case [ast.Assign(targets=[ast.Name(name)])]:
            value = name
    given = {"_names": [*table.columns], "_parts": await in_thread(lambda: _parts(table))}
    printed, result = await run_python(_PRELUDE + code, f"[_printed, {value}]", given)
    return "\n".join(printed if printed and result is None else [*printed, _json(result)])


def _parts(table: Table) -> list[str]:
    """The rows as JSON, a few at a time. Handing over the cells themselves would hold the loop."""
    rows, parts = zip(*table.columns.values(), strict=True), []
    while some := [*islice(rows, PART_CELLS // (len(table.columns) or 1) + 1)]:
        parts.append(json.dumps(some, ensure_ascii=False, separators=(",", ":")))
    return parts


def _columns(table: Table) -> str:
    kinds = {"date": "date as ISO text"}
    listed = (f"`{name}` ({kinds.get(kind, kind)})" for name, kind in table.kinds.items())
    return f"Columns, with None for an empty cell: {', '.join(listed)}."


def _json(value: Any) -> str:
    """To 15 digits, as in a spreadsheet, so that 0.1 + 0.2 is 0.3."""
    rounded = json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.15g}"))
    return json.dumps(rounded, ensure_ascii=False)
