"""Cutting a document into passages, each short enough to be about one thing."""

from collections.abc import Iterable, Iterator

from agents.text import shorten
from bot.features.documents.converting import Section

PASSAGE_CHARS = 1000
BREAKS = ("\n\n", "\n|", ". ", ".\n", "\n", "。", " ")
"""Where a passage may end, best first."""


def split(sections: Iterable[Section]) -> list[Section]:
    passages = []
    for section in sections:
        header = _header(section.text)
        for index, text in enumerate(_cut(section.text)):
            passages.append(Section(header + text if index else text, section.page))
    return passages


def _header(text: str) -> str:
    """A sheet's rows mean little without its header, which may stand below a title."""
    rows = text.split("\n", 5)[:5] if text.startswith("| ") else [""]
    fullest = max(rows, key=lambda row: sum(bool(cell.strip()) for cell in row.split("|")))
    return fullest and f"{shorten(fullest, PASSAGE_CHARS // 2)}\n"


def _cut(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + PASSAGE_CHARS
        if end < len(text):
            found = (text.rfind(mark, start + PASSAGE_CHARS // 2, end) for mark in BREAKS)
            end = next((at + 1 for at in found if at >= 0), end)
        if passage := text[start:end].strip():
            yield passage
        start = end


def in_context(passage: Section) -> str:
    """What is embedded: a passage often leaves its subject to its headings."""
    return f"{passage.page}\n{passage.text}"
