"""Standard input, read without holding up the event loop."""

import asyncio
import io
import sys
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future

from agents.errors import ThreadshotError
from bot.terminal.text import inert


async def lines() -> AsyncIterator[str]:
    while line := await _read_line():
        yield line.strip()


async def prompt(question: str, *, hidden: bool = False) -> str:
    """One line, typed or piped. The question goes to standard error."""
    if hidden and sys.stdin.isatty():
        from prompt_toolkit import PromptSession

        try:
            return (await PromptSession[str]().prompt_async(question, is_password=True)).strip()
        except EOFError:
            return ""
    end = "" if sys.stdin.isatty() else "\n"
    print(inert(question), end=end, file=sys.stderr, flush=True)
    return (await _read_line()).strip()


def is_yes(answer: str) -> bool:
    return answer.strip().casefold() in ("y", "yes")


async def _read_line() -> str:
    """Empty at the end. An executor's thread would keep us from exiting until a line came."""
    if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.encoding != "utf-8-sig":
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict", newline=None)
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line.set_result(sys.stdin.readline())
        except UnicodeDecodeError:
            line.set_exception(ThreadshotError("The input is not UTF-8 text. Save it as UTF-8."))
        except OSError as error:
            line.set_exception(error)

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(line)
