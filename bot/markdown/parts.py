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
        blocks += not (_flows(before) and _flows(line))
        if blocks > flavor.blocks:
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
        stop, resume = _cut(line, start, room, flavor)
        if stop == start and before:
            return part, _Place(index)
        stop, resume = max(stop, start + 1), max(resume, start + 1)
        after = _Place(index, resume) if resume < len(line.text) else _Place(index + 1)
        return part + lead + line.draw(flavor, start, stop), after
    return part, _Place(len(lines))


def _flows(line: Line | None) -> bool:
    return isinstance(line, Prose) and not line.marker.startswith("#")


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


def _cut(line: Prose | Code, start: int, room: int, flavor: Flavor) -> tuple[int, int]:
    """Where to stop in a line that is too long, and where to resume."""
    text = line.text
    stops = range(start + 1, min(start + room, len(text)) + 1)
    stop = start + bisect_right(stops, room, key=lambda end: size(line.draw(flavor, start, end)))
    earliest = start + (stop - start) // _LEAST + 1
    if (found := text.rfind("\n", earliest, stop + 1)) >= 0:
        return found, found + 1
    if (found := text.rfind(" ", earliest, stop)) >= 0:
        return found + 1, found + 1
    if stop > start and not text[stop - 1 : stop + 1].isascii():
        from wcwidth import iter_graphemes

        *_, cut_short = iter_graphemes(text[start : stop + 1])
        if len(cut_short) <= stop - start:  # Otherwise one grapheme is more than a part.
            stop -= len(cut_short) - 1
    return stop, stop
