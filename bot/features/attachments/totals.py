"""Telling a row of totals from the rows that it adds up."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

from bot.features.attachments.columns import Row, amounts

_WORD = re.compile(
    r"\b(?:grand |sub[ -]?)?(?:totals?|sum|summe|gesamt\w*|zwischensumme|totaal|totale|totalt|"
    r"suma|summa|razem|итого|合計|合计)\b:?",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"(?:average|avg|mean|median|count|min(?:imum)?|max(?:imum)?|durchschnitt|mittelwert|anzahl|"
    r"moyenne|promedio|media)[.:]?",
    re.IGNORECASE,
)


class _Sums(defaultdict[tuple[int, str], float]):
    """By column and decimal mark, since the mark is not settled yet."""

    def add(self, rows: Iterable[Row]) -> "_Sums":
        for row in rows:
            for column, cell in enumerate(row.cells):
                for mark, amount in amounts(cell).items():
                    self[column, mark] += amount
        return self

    def match(self, row: Row) -> bool:
        claims = _Sums(float).add([row]).items()
        return any(n and math.isclose(n, self[key], abs_tol=0.011) for key, n in claims)


def without_totals(body: list[Row], notes: list[str]) -> list[Row]:
    """A customer may be called Total, so the word alone is not enough."""
    kept: list[Row] = []
    group, start, added = _Sums(float), 0, 0  # The rows since the last total, summed as needed.
    for index, row in enumerate(body):
        named = any(isinstance(cell, str) and _WORD.search(cell) for cell in row.cells)
        last = row is body[-1]
        if _is_statistic(row):
            if kept and body[index - 1] is not kept[-1]:
                notes.append(f"Left out {row}, as a figure about the rows above it.")
                continue
            if last:
                notes.append(f"Kept {row}. If it is a figure about the others, the totals are off.")
        if len(body) == 1 or not (named or last):
            kept.append(row)
            continue
        words = [str(cell) for cell in row.filled if not amounts(cell)]
        sparse = len(row.filled) < len((kept or body)[-1].filled)
        plain = len(words) == 1 and _WORD.fullmatch(words[0])
        adds_up = False
        if (sparse or len(words) == 1) if named else (sparse and not words):
            group, added = group.add(kept[added:]), len(kept)
            adds_up = bool(plain or (named and sparse) or len(kept) - start > 1) and group.match(
                row
            )
            others = kept if last else body[1:] if index == 0 else []
            adds_up = adds_up or (len(others) > 1 and _Sums(float).add(others).match(row))
        if adds_up or (plain and (sparse or last)):
            doubt = "" if adds_up else " It is not the sum of the other rows: say so."
            notes.append(f"Left out {row}, as a total.{doubt}")
            group, start, added = _Sums(float), len(kept), len(kept)
            continue
        if plain or (named and last):
            notes.append(f"Kept {row}, which does not look like a total.")
        elif last and len(kept) > 1 and _sums_each_column(row, kept):
            notes.append(
                f"Kept {row}, which equals the sum of the others. "
                "If it is their total, the totals are doubled: say so."
            )
        kept.append(row)
    return kept


def _sums_each_column(row: Row, others: list[Row]) -> bool:
    """With no label or gap to go by, this may be chance: 1, 2, 3."""
    columns = [at for at, cell in enumerate(row.cells) if any(amounts(cell).values())]
    return bool(columns) and all(
        _Sums(float).add(Row(0, [each.cells[at]]) for each in others).match(Row(0, [row.cells[at]]))
        for at in columns
    )


def _is_statistic(row: Row) -> bool:
    """Below a total, that is. Elsewhere, Average may be a grade and Max a person."""
    label, *rest = row.filled
    return bool(_STATISTIC.fullmatch(str(label))) and all(map(amounts, rest))
