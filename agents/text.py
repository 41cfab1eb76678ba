"""Small helpers for wording."""

from collections.abc import Iterable
from difflib import get_close_matches


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def one_line(text: str, limit: int) -> str:
    return shorten(" ".join(text[: limit * 4].split()), limit)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nearest(word: str, known: Iterable[str]) -> str | None:
    names = {name.casefold(): name for name in known}
    matches = get_close_matches(word[:100].casefold(), names, n=1)
    return names[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing when no name is close."""
    match = nearest(word, known)
    return f" Did you mean `{match}`?" if match else ""


def cut_middle(text: str, limit: int) -> str:
    """Keep the start and the end, where headers and totals are, and say how much went."""
    if len(text) <= limit:
        return text
    tail = limit // 4
    gap = f"\n[… {len(text) - limit:,} characters cut …]\n"
    return text[: limit - tail] + gap + text[len(text) - tail :]


def storable(text: str) -> str:
    """Without lone surrogates and NULs, which JSON lets in and databases refuse."""
    return text.encode(errors="replace").decode().replace("\0", "")
