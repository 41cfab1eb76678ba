"""A worker's proof of life, and the sweep for what dead workers have left."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from time import monotonic

from bot.cluster.dispatcher import AT_ONCE, IN_ORDER, queue_of
from bot.inbox import is_stop
from storage import jobs
from storage.database import Database

log = logging.getLogger(__name__)

BEAT_SECONDS = 1.0


class Lease:
    def __init__(self, db: Database, queue: jobs.Queue, platforms: Collection[str]) -> None:
        self._db = db
        self._queue = queue
        self._platforms = list(platforms)
        self.worker = 0
        """Our id. Once the others have given us up for dead, we get a new one."""
        self._until = 0.0
        self._calm_at = 0.0
        self._renewing = asyncio.Lock()

    async def current(self) -> int:
        """Our id, once it is sure that nobody can take its turns for a moment yet."""
        async with self._renewing:
            while monotonic() > self._until - BEAT_SECONDS:
                try:
                    await self._renew()
                except jobs.ConnectorException:
                    await asyncio.sleep(BEAT_SECONDS / 4)
        return self.worker

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            with suppress(jobs.ConnectorException):
                async with self._renewing:
                    await self._renew()

    async def sweep(self) -> None:
        while True:
            with suppress(jobs.ConnectorException):
                await self._sweep()
            await asyncio.sleep(BEAT_SECONDS)

    async def give_up(self) -> None:
        if self.worker:
            with suppress(jobs.ConnectorException):
                await self._queue.unregister_worker(self.worker)

    async def _renew(self) -> None:
        began = monotonic()
        while not (beaten := await self._queue.beat(self.worker)):
            if self.worker:
                log.warning("This worker was silent for too long, so its turns were handed on.")
            self.worker = await self._queue.register_worker()
        if self._until and monotonic() > self._until - jobs.LEASE_SECONDS / 2:
            # If the database was out of reach, the others are as late as we are, and not dead.
            self._calm_at = monotonic() + jobs.LEASE_SECONDS
        [self._beaten_at], self._until = beaten, began + jobs.LEASE_SECONDS

    async def _sweep(self) -> None:
        db, queue = self._db, self._queue
        await self.current()
        if monotonic() > self._calm_at:
            await queue.prune(self._beaten_at)
        if freed := await db.write(jobs.release_abandoned):
            log.warning("Taking over %d turns of a worker that is gone.", freed)
        for turn in filter(is_stop, await db.read(jobs.commands_without_job, self._platforms)):
            await queue.add(queue_of(AT_ONCE, turn.platform), AT_ONCE, turn.id)
        for session, platform in (
            await db.read(jobs.sessions_without_job, self._platforms)
        ).items():
            await queue.add(queue_of(IN_ORDER, platform), IN_ORDER, session)
