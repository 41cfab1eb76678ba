"""Fills parts with lines.

Where a part ends depends only on the text up to the first character that does not fit, so what
is appended later cannot move it.
"""

from bisect import bisect_right
from dataclasses import dataclass

from bot.markdown.flavors import Flavor, size
from bot.markdown.lines import Code, Line, Prose, Whole

_LEAST = 3
"""A better boundary wins only if it leaves at least a third of the room used."""


@dataclass(frozen=True, slots=True)
class _Place:
    line: int
    offset: int = 0


def pack(lines: list[Line], flavor: Flavor) -> list[str]:
    parts = []
    place = _Place(0)
    while place.line < len(lines):
        part, place = _fill(lines, place, flavor)
        if part.strip():
            parts.append(part)
    return parts


def _fill(lines: list[Line], place: _Place, flavor: Flavor) -> tuple[str, _Place]:
    """One part, and where the next starts."""
    part = ""
    used = blocks = margin = 0
    at_paragraph: tuple[str, _Place] | None = None
    before: Line | None = None
    for index in range(place.line, len(lines)):
        line = lines[index]
        start = 0 if before else place.offset
        lead, margin = _lead(before, line, start, margin)
        full_enough = used >= flavor.limit // _LEAST
        if full_enough and not line.joined:
            at_paragraph = part, _Place(index)
        if isinstance(line, Whole) and before and used + line.needs > flavor.limit:
            return at_paragraph or (part, _Place(index))
        if isinstance(line, Whole) and not line.text:
            continue
        blocks += not (_flows(before) and _flows(line))
        if blocks > flavor.blocks - _is_heading(line):  # A heading leaves room for its text.
            return part, _Place(index)

        room = flavor.limit - used - len(lead)
        if len(line.text) - start <= room:
            drawn = line.draw(flavor, start, len(line.text))
            if (needed := size(drawn)) <= room:
                part += lead + drawn
                used += len(lead) + needed
                before = line
                continue
        if full_enough or isinstance(line, Whole):
            return at_paragraph or (part, _Place(index))
        stop, resume = _cut(line, start, room, flavor, alone=before is None)
        if stop == start and before:
            return part, _Place(index)
        stop, resume = max(stop, start + 1), max(resume, start + 1)
        after = _Place(index, resume) if resume < len(line.text) else _Place(index + 1)
        return part + lead + line.draw(flavor, start, stop), after
    return part, _Place(len(lines))


def _is_heading(line: Line | None) -> bool:
    return isinstance(line, Prose) and line.marker.startswith("#")


def _flows(line: Line | None) -> bool:
    return isinstance(line, Prose) and not _is_heading(line)


def _lead(before: Line | None, line: Line, start: int, margin: int) -> tuple[str, int]:
    """What goes in front of a line, and the new margin.

    A list that resumes at a deep level moves left by the margin, or it would be read as code.
    """
    gap = "" if before is None else "\n" if line.joined else "\n\n"
    if not isinstance(line, Prose):
        return gap, 0
    indent = line.indent + (len(line.marker) if start else 0)
    if isinstance(before, Prose) and before.quoted == line.quoted:
        margin = min(margin, indent)
        if line.quoted and not line.joined:
            gap = "\n> \n"
    else:
        margin = indent
        if isinstance(before, Prose) and before.quoted:
            gap = "\n\n"
    return gap + "> " * line.quoted + " " * (indent - margin), margin


def _cut(line: Prose | Code, start: int, room: int, flavor: Flavor, alone: bool) -> tuple[int, int]:
    """Where to stop in a line that is too long, and where to resume."""
    text = line.text

    def excess(stop: int) -> int:
        return size(line.draw(flavor, start, stop)) - room

    most = min(start + max(room, 0), len(text))
    least = most - max(excess(most), 0)  # Nearly always fits, which saves most of the search.
    if least < start or excess(least) > 0:
        least = start
    stop = least + bisect_right(range(least + 1, most + 1), 0, key=excess)
    earliest = start + (stop - start) // _LEAST + 1
    if (found := text.rfind("\n", earliest, stop + 1)) >= 0:
        return found, found + 1
    # Less text can draw longer: a code span that ends in a space may need padding.
    if (found := text.rfind(" ", earliest, stop)) >= 0 and excess(found + 1) <= 0:
        return found + 1, found + 1
    if stop > start and not text[stop - 1 : stop + 1].isascii():
        from wcwidth import iter_graphemes

        *whole, last = iter_graphemes(text[start : stop + 1])
        if whole or not alone:  # Only a grapheme that is more than a part is cut.
            stop -= len(last) - 1
    return stop, stop
