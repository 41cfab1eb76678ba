"""A file's text. It is read in a child process, since a file can be made to exhaust its reader."""

import asyncio
import json
import os
import sys
from contextlib import aclosing, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from agents.errors import ThreadshotError
from agents.text import one_line, storable
from bot.features.heavy import slot

MAX_BYTES = 50_000_000
MAX_CHARS = 20_000_000
MAX_MEMORY = 1_500_000_000
MAX_SECONDS = 180
NO_TEXT = "it holds no text. If it is a scan, run it through OCR first."

CELLS = "application/x-cells"
"""Given as a spreadsheet's media type, this asks for its cells in place of its text."""
WHOLE_PAGE = "application/x-page"
"""Likewise, this asks for a web page in one section under its title, with its links."""
KINDS = {
    "page": WHOLE_PAGE,
    "cells": CELLS,
    "pdf": "pdf application/pdf",
    "word": "docx application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "slides": "pptx application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "sheets": "xlsx xlsm xlsb xls ods "
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "html": "html htm xhtml text/html application/xhtml+xml",
    "markdown": "md markdown mdx text/markdown",
    "text": "txt text rst adoc csv tsv log json yaml yml application/json",
}
"""The endings and media types of each kind of file."""
_KIND_OF = {sign: kind for kind, signs in KINDS.items() for sign in signs.split()}


@dataclass(frozen=True)
class Section:
    text: str
    page: str = ""
    """Where a reader finds it: `page 3`, `slide 2`, `sheet Prices` or the headings above it."""


@dataclass(frozen=True)
class Converted:
    sections: list[Section]
    links: list[str]
    asks_password: bool


class Unreadable(ThreadshotError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"Cannot read {one_line(name, 200)}: {cause}")


def kind_of(name: str, media_type: str = "") -> str:
    """One of `KINDS`, or nothing for a file that we cannot read."""
    media_type = media_type.partition(";")[0].strip().lower()
    ending = PurePosixPath(name.partition("?")[0] if "://" in name else name).suffix[1:].lower()
    fallback = "text" if media_type.startswith("text/") else ""
    return _KIND_OF.get(media_type) or _KIND_OF.get(ending) or fallback


async def convert(name: str, content: bytes, media_type: str = "") -> list[Section]:
    """The sections that hold text. Raises `Unreadable` if there are none."""
    if sections := await sections_of(name, content, media_type):
        return sections
    raise Unreadable(name, NO_TEXT)


async def sections_of(
    name: str, content: bytes, media_type: str, charset: str | None = None
) -> list[Section]:
    """Read in a child of its own, which ends when its caller does."""
    async with slot(), aclosing(Converter()) as converter:
        return (await converter.convert(name, content, media_type, charset)).sections


class Converter:
    """Reads one file after another in the same child, which takes longer to start than most do."""

    def __init__(self) -> None:
        self._child: asyncio.subprocess.Process | None = None

    async def convert(
        self, name: str, content: bytes, media_type: str = "", charset: str | None = None
    ) -> Converted:
        """A web page's `name` is its address."""
        if not (kind := kind_of(name, media_type)):
            known = "PDF, .docx, .pptx, .xlsx, HTML, Markdown or text"
            raise Unreadable(name, f"that kind of file is not supported. Save it as {known}.")
        if len(content) > MAX_BYTES:
            raise Unreadable(name, f"it is larger than {MAX_BYTES / 1e6:g} MB. Split it.")
        try:
            async with asyncio.timeout(MAX_SECONDS):
                reply = await self._ask([kind, len(content), name, charset], content)
        except (TimeoutError, ConnectionError, ValueError):
            await self.aclose()
            raise Unreadable(name, "it takes too much time or memory. Split it.") from None
        if isinstance(reply, str):
            raise Unreadable(name, reply)
        cleaned = (Section(storable(text), storable(page)) for text, page in reply["sections"])
        sections = await asyncio.to_thread(list, cleaned)
        return Converted(sections, reply.get("links", []), reply.get("asks_password", False))

    async def _ask(self, header: list[object], content: bytes) -> Any:
        child = self._child = self._child or await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.formats"),
            *map(str, (MAX_MEMORY, MAX_CHARS)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            # None of our secrets, and no threads whose stacks would count as memory.
            env={
                "PYTHONPATH": os.pathsep.join(sys.path),
                "SYSTEMROOT": os.environ.get("SYSTEMROOT", ""),
                "OPENBLAS_NUM_THREADS": "1",
            },
            limit=MAX_CHARS * 8,
        )
        assert child.stdin and child.stdout
        child.stdin.writelines([json.dumps(header).encode(), b"\n", content])
        await child.stdin.drain()
        return await asyncio.to_thread(json.loads, await child.stdout.readline())

    async def aclose(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()
