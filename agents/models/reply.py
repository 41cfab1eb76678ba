"""A reply's text as it streams in, less its reasoning and whatever follows a stop sequence."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agents.models.base import OnText

OPEN, CLOSE = "<think>", "</think>"
TAG = re.compile(r"(?<!`)</?think>|</?think>(?=[^`])")  # In backticks, a tag is only quoted.


def clean(text: str) -> str:
    """Without NULs and lone surrogates, which databases refuse."""
    if not text.isascii():
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\0", "")


def clean_json(value: Any) -> Any:
    match value:
        case str():
            return clean(value)
        case list():
            return [clean_json(item) for item in value]
        case dict():
            return {clean(key): clean_json(item) for key, item in value.items()}
    return value


def clean_arguments(text: str) -> str:
    """In JSON the same characters can hide as escapes."""
    if re.search(r"\\u(0000|[dD][89a-fA-F])", text):
        with suppress(ValueError, RecursionError):
            return json.dumps(clean_json(json.loads(text)), ensure_ascii=False)
    return clean(text)


class Markers:
    """Finds the end of a text that may be the start of a marker, and so has to wait."""

    def __init__(self, markers: Sequence[str]) -> None:
        self._starts = tuple({marker[:n] for marker in markers for n in range(1, len(marker))})

    def split(self, text: str) -> tuple[str, str]:
        if not text.endswith(self._starts):
            return text, ""
        held = max(len(start) for start in self._starts if text.endswith(start))
        return text[:-held], text[-held:]


TAG_STARTS = Markers([OPEN, CLOSE, f"`{OPEN}`", f"`{CLOSE}`"])


class ReplyText:
    def __init__(self, on_text: OnText, stop: Sequence[str] = (), *, hold: bool = False) -> None:
        """`hold` is for a model whose prompt ends in `<think>`, so that it writes only the end."""
        self.stopped = False
        self.reasoned = False
        self.lone_close = False
        self._on_text = on_text
        self._stop = [sequence for sequence in stop if sequence]
        self._stop_starts = Markers(self._stop)
        self._shown: list[str] = []
        self._hidden: list[str] | None = [] if hold else None
        """What may be reasoning. None outside it."""
        self._opened = False
        self._trim = False
        self._half = self._maybe_tag = self._maybe_stop = ""

    def add(self, piece: str) -> None:
        piece, self._half = self._half + piece, ""
        if "\ud800" <= piece[-1:] <= "\udbff":  # An emoji may be cut between two chunks.
            piece, self._half = piece[:-1], piece[-1]
        text = self._maybe_tag + clean(piece)
        position = 0
        for tag in TAG.finditer(text):
            self._take(text[position : tag.start()])
            self._meet(tag[0])
            position = tag.end()
        text, self._maybe_tag = TAG_STARTS.split(text[position:])
        self._take(text)

    def reasoning_came_apart(self) -> None:
        """The server sends reasoning in a field of its own, so the text need not be held."""
        self.reasoned = True
        if not self._opened:
            self._release()

    def finish(self, truncated: bool) -> str:
        self._take(self._maybe_tag + clean(self._half))
        # Reasoning starts a reply. A tag that opens later and never closes was only a word.
        if not truncated and (not self._opened or "".join(self._shown).strip()):
            self._release()
        self._emit(self._maybe_stop)
        return "".join(self._shown)

    def _meet(self, tag: str) -> None:
        if self.stopped:
            return
        if tag == OPEN:
            self._hidden = self._hidden or []
            self._hidden.append(tag)
            self._opened = self.reasoned = True
            return
        if not self._opened:
            if self.reasoned:  # The reasoning is over, and the answer must not be lost.
                self._take(tag if self._shown else "")
                return
            self.lone_close = self.reasoned = True
            self._shown.clear()
            self._maybe_stop = ""
        self._hidden, self._opened = None, False
        if not "".join(self._shown).strip():
            self._shown.clear()
            self._trim = True

    def _release(self) -> None:
        hidden, self._hidden = self._hidden, None
        self._take("".join(hidden or ()))

    def _take(self, text: str) -> None:
        if self._hidden is not None:
            self._hidden.append(text)
            return
        if self._trim:
            text = text.lstrip()
            self._trim = not text
        if self.stopped:
            return
        text = self._maybe_stop + text
        if found := [at for sequence in self._stop if (at := text.find(sequence)) >= 0]:
            text, self._maybe_stop, self.stopped = text[: min(found)], "", True
        else:
            text, self._maybe_stop = self._stop_starts.split(text)
        self._emit(text)

    def _emit(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._on_text(text)
