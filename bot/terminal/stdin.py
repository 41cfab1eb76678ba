"""Standard input, read without holding up the event loop."""

import asyncio
import io
import sys
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future

from agents.errors import ThreadshotError


def is_terminal() -> bool:
    return sys.stdin.isatty()


async def lines() -> AsyncIterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict", newline=None)
    while line := await read_line():
        yield line.strip()


async def read_line() -> str:
    """Empty at the end. An executor's thread would keep us from exiting until a line came."""
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line.set_result(sys.stdin.readline())
        except UnicodeDecodeError:
            line.set_exception(ThreadshotError("The input is not UTF-8 text. Save it as UTF-8."))
        except OSError as error:
            line.set_exception(ThreadshotError(f"Cannot read the input: {error.strerror}."))

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(line)
