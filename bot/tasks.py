"""Background tasks that are not forgotten: their faults are logged, and they end with us."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

log = logging.getLogger(__name__)

FINISH_SECONDS = 5


async def end_all(*tasks: asyncio.Task[Any]) -> None:
    """Cancel until it works: the chat SDKs swallow a cancellation while they reconnect."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=0.5)
    await asyncio.gather(*tasks, return_exceptions=True)


class Tasks:
    def __init__(self) -> None:
        self._running: dict[object, asyncio.Task[Any]] = {}

    def start(self, work: Coroutine[Any, Any, Any], key: str | None = None) -> None:
        """With a `key`, do nothing while a task with that key is running."""
        if key in self._running:
            work.close()
            return
        task = self._running[key or work] = asyncio.create_task(work)
        task.add_done_callback(partial(self._ended, key or work))

    def keep_going(self, work: Callable[[], Awaitable[None]]) -> None:
        """Start work that must outlive its own faults."""

        async def again_and_again() -> None:
            while True:
                try:
                    return await work()
                except Exception:
                    log.exception("A background task failed, and starts again in a minute")
                    await asyncio.sleep(60)

        self.start(again_and_again())

    async def wait(self, seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._running:
                    await asyncio.wait(self._running.values())

    async def cancel(self) -> None:
        for task in self._running.values():
            task.cancel()
        await self.wait(5)

    async def finish(self, seconds: float = FINISH_SECONDS) -> None:
        """Let the tasks end by themselves, and cancel those that take longer."""
        await self.wait(seconds)
        await self.cancel()

    def _ended(self, key: object, task: asyncio.Task[Any]) -> None:
        del self._running[key]
        if not task.cancelled() and (error := task.exception()):
            log.error("A background task failed", exc_info=error)
