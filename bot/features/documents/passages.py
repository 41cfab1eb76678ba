"""Cutting a document into passages, each short enough to be about one thing."""

from collections.abc import Iterable, Iterator

from bot.features.documents.converting import Section

PASSAGE_CHARS = 1000
BREAKS = ("\n\n", "\n|", ". ", ".\n", "\n", "。", " ")
"""Where a passage may end, best first."""


def split(sections: Iterable[Section]) -> list[Section]:
    return [Section(text, section.page) for section in sections for text in _cut(section.text)]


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
