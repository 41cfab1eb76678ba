"""What `chat` shows: drawn on a terminal, and plain in a pipe."""

import asyncio
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PurePath

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from bot.terminal.choices import WORDS, Choice
from bot.terminal.drawing import THEME, draw, indented, keyed, line
from bot.terminal.text import inert
from bot.ui import File, Post

WIDEST = 100
FRAME_SECONDS = 0.08


class PlainScreen:
    """The text goes to standard output as it was written, and all else to standard error."""

    def show(self, posts: Sequence[Post], choices: Sequence[Choice] = ()) -> None:
        for post in posts:
            if post.steps:
                self.note(f"▸ {post.steps.summary}")
            if post.text:
                print(inert(post.text), flush=True)
            if post.file:
                self.note(_save(post.file))
        if small_print := _small_print(posts, choices):
            self.note(small_print.plain)

    def note(self, text: str) -> None:
        print(inert(text), file=sys.stderr, flush=True)

    @contextmanager
    def streaming(self, posts: Callable[[], list[Post]]) -> Iterator[None]:
        yield


class Screen(PlainScreen):
    def __init__(self) -> None:
        self._console = Console(theme=THEME, markup=False, emoji=False, highlight=False)
        # Through the console, a log line lands above a draft instead of inside it.
        for handler in logging.root.handlers if sys.stderr.isatty() else ():
            if isinstance(handler, logging.StreamHandler):
                handler.setStream(self)

    def write(self, logged: str) -> None:
        self._console.print(indented(line(logged.rstrip(), "dim")), width=WIDEST)

    def print(self, part: RenderableType) -> None:
        self._console.print(part, "", width=WIDEST)

    def show(self, posts: Sequence[Post], choices: Sequence[Choice] = ()) -> None:
        parts = [
            indented(line(_save(post.file), "dim")) if post.file else draw(post) for post in posts
        ]
        if small_print := _small_print(posts, choices):
            parts.append(indented(small_print))
        if parts:
            self.print(Group(*parts))

    def note(self, text: str) -> None:
        self.print(indented(line(text, "dim")))

    @contextmanager
    def streaming(self, posts: Callable[[], list[Post]]) -> Iterator[None]:
        """Show drafts for as long as this lasts, then take them away."""
        with Live(console=self._console, auto_refresh=False, transient=True) as live:
            frames = asyncio.create_task(self._animate(live, posts))
            try:
                yield
            finally:
                frames.cancel()

    async def _animate(self, live: Live, current: Callable[[], list[Post]]) -> None:
        console, spinner = self._console, Spinner("dots", style="key")
        shown, body = None, SegmentLines([])
        while True:
            await asyncio.sleep(FRAME_SECONDS)
            if (posts := current()) != shown:
                options = console.options.update_width(min(console.width, WIDEST))
                lines = console.render_lines(Group(*map(draw, posts)), options, pad=False)
                # What has scrolled off the top cannot be drawn again, so only the end is shown.
                shown, body = posts, SegmentLines(lines[2 - console.height :], new_lines=True)
                spinner.update(text=line(posts[-1].footer if posts else "", "dim"))
            live.update(Group(body, spinner), refresh=True)


def _small_print(posts: Sequence[Post], choices: Sequence[Choice]) -> Text:
    parts = [line(post.footer, "dim") for post in posts if post.footer]
    menu = ""
    for number, choice in enumerate(choices, 1):
        if choice.menu not in ("", menu):
            parts.append(line(f"{choice.menu}:", "dim"))
        menu = choice.menu
        parts.append(keyed(f"/{number}", choice.label))
    joined = Text("  ").join(parts)
    if any(choice.label in WORDS.values() for choice in choices):
        joined.stylize("dim")
    return joined


def _save(file: File) -> str:
    """Into the current folder, under a name that is free. Returns what to tell the person."""
    wanted = PurePath(PurePath(inert(file.name)).name.lstrip(".") or "file")
    for number in count(1):
        path = Path(wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted)
        try:
            with path.open("xb") as opened:
                opened.write(file.content)
        except FileExistsError:
            continue
        except OSError as error:
            text = file.content.decode(errors="replace")
            return f"Cannot save {path} here: {error.strerror}. It holds:\n{text}"
        break
    return f"Saved {path}"
