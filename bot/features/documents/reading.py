"""One pass over a source, which brings its part of the index up to date."""

import asyncio
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agents.errors import ThreadshotError
from bot.features.documents.converting import MAX_BYTES, NO_TEXT, Converter, Unreadable, kind_of
from bot.features.documents.entries import Entry
from bot.features.documents.index import Index
from storage.documents import Document, Source

NOT_PROSE = (".json", ".yaml", ".yml", ".log")
"""Left out of folders, where they are more often settings, keys and logs than documents."""


@dataclass
class Reading:
    index: Index
    source: Source
    known: dict[str, Document]
    converter: Converter = field(default_factory=Converter)
    seen: set[str] = field(default_factory=set)
    """The documents that are still there, or may be."""
    problems: list[str] = field(default_factory=list)

    def unchanged(self, name: str, stamp: str) -> bool:
        self.seen.add(name)
        return name in self.known and self.known[name].stamp == stamp

    async def drop_unseen(self) -> None:
        for name in self.known.keys() - self.seen:
            await self.index.drop(self.known[name])


async def read_files(reading: Reading, entry: Entry) -> None:
    root = Path(entry.target)
    try:
        files = await asyncio.to_thread(lambda: [*_files(root, entry)])
    except OSError as error:
        raise ThreadshotError(f"Cannot read {root.name}: {error.strerror}.") from None
    if not files:
        reading.problems.append(f"Found no documents at {root.name}. Check the path.")
    for name, path, stamp in files:
        if reading.unchanged(name, stamp):
            continue
        try:
            content = await asyncio.to_thread(_start_of, path)
            if not (sections := (await reading.converter.convert(name, content)).sections):
                raise Unreadable(name, NO_TEXT)
            await reading.index.put(reading.source.id, name, stamp, sections)
        except Unreadable as error:
            await reading.index.put(reading.source.id, name, stamp, [], str(error))
        except OSError as error:
            reading.problems.append(f"Cannot read {name}: {error.strerror}.")


def _files(root: Path, entry: Entry) -> Iterator[tuple[str, Path, str]]:
    """Names, paths and stamps. A name tells nothing of the folders above the listed one."""
    real = root.resolve()
    for path in _below(root) if root.is_dir() else [root]:
        name = path.relative_to(root.parent).as_posix()
        if path.is_file() and path.resolve().is_relative_to(real) and not entry.leaves_out(name):
            status = path.stat()
            yield name, path, f"{status.st_mtime_ns} {status.st_size}"


def _below(folder: Path) -> Iterator[Path]:
    for child in sorted(os.scandir(folder), key=lambda child: child.name):
        if child.name.startswith((".", "~$")):  # Hidden, or the lock on an open Office file.
            continue
        if child.is_dir(follow_symlinks=False):
            yield from _below(Path(child))
        elif kind_of(child.name) and not child.name.lower().endswith(NOT_PROSE):
            yield Path(child)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)
