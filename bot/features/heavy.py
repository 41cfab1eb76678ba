"""Reading a file can take gigabytes, and a model can ask for forty at once."""

import asyncio
from collections.abc import Callable
from functools import cache
from typing import TypeVar

T = TypeVar("T")

AT_ONCE = 4


def slot() -> asyncio.Semaphore:
    """Hold one while reading a file or a page for a turn."""
    return _slots(asyncio.get_running_loop())


async def in_thread(work: Callable[[], T]) -> T:
    async with slot():
        return await asyncio.to_thread(work)


@cache
def _slots(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(AT_ONCE)
