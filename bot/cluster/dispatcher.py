"""The dispatcher of a process that only receives: it leaves a job for the workers."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from bot.dispatcher import Dispatcher
from storage import jobs, sessions, turns

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)
# It logs each failed attempt to connect, and `Database` reports an outage once.
logging.getLogger("psycopg.pool").setLevel(logging.ERROR)

IN_ORDER, AT_ONCE = "session", "turn"
"""The two tasks. Each has a queue for each platform, since a worker may lack some tokens."""


def queue_of(task: str, platform: str) -> str:
    return f"{platform}-{task}"


class Forwarder(Dispatcher):
    runs_turns = False

    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self._queue = jobs.Queue(service.db.conninfo)

    async def open(self) -> None:
        await self._queue.open()

    async def start(self) -> None:
        self._service.background.keep_going(self._miss_workers)

    async def close(self) -> None:
        await self._tasks.finish(1)
        await self._queue.close()

    async def workers(self) -> int:
        try:
            return len(await self._queue.live_workers())
        except jobs.ConnectorException:
            return 0

    def wake(self, session_id: str) -> None:
        self._tasks.start(self._forward(IN_ORDER, session_id))

    def handle_now(self, turn_id: str) -> None:
        self._tasks.start(self._forward(AT_ONCE, turn_id))

    async def _forward(self, task: str, subject: str) -> None:
        read = self._service.db.read
        found = await (
            read(sessions.get, subject) if task == IN_ORDER else read(turns.get, subject)
        )
        if found:
            with suppress(jobs.ConnectorException):  # The workers' sweep makes up for it.
                await self._queue.add(queue_of(task, found.platform), task, subject)

    async def _miss_workers(self) -> None:
        missed = 0
        while True:
            await asyncio.sleep(jobs.LEASE_SECONDS)
            with suppress(jobs.ConnectorException):
                missed = 0 if await self._queue.live_workers() else missed + 1
                if missed % 60 == 2:
                    log.warning("Questions wait, as no worker is running. Run `threadshot worker`.")
