"""The dispatcher of a process that takes jobs, and owns each turn while it runs and shows it."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from time import process_time
from typing import TYPE_CHECKING

from bot.cluster.dispatcher import AT_ONCE, IN_ORDER, Forwarder, queue_of
from bot.cluster.lease import BEAT_SECONDS, Lease
from bot.delivery import Delivery
from bot.dispatcher import Claim, Claimed
from bot.posting import TakenOver
from storage import jobs, turns
from storage.tables import Session, Turn

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

WATCH_SECONDS = 0.2
"""How soon a turn that is stopped, erased or taken over elsewhere ends here."""
FETCH_PAUSE = 0.005
"""So that a burst is dealt out among the workers, and not all taken by the first to hear of it."""
BUSY_SHARE = 0.7
HEAD_START = 0.03
"""What a worker that uses `BUSY_SHARE` of a core gives the others, when a job is announced."""


class Worker(Forwarder):
    """procrastinate's own worker stops, and aborts its jobs, when the database restarts."""

    runs_turns = True

    def __init__(self, service: Service, concurrency: int) -> None:
        super().__init__(service)
        self._concurrency = concurrency
        self._lease = Lease(service.db, self._queue, service.platforms)
        self._jobs: set[int] = set()
        self._look = asyncio.Event()
        self._busy = False
        self._unsure = False
        """Whether a call to the queue broke off, which may have left a job under our name."""
        self._owned: dict[str, tuple[Turn, Delivery]] = {}

    async def start(self) -> None:
        lease = self._lease
        await lease.current()  # Until then, a check would find no worker alive.
        for work in lease.keep, lease.sweep, self._listen, self._gauge, self._fetch, self._watch:
            self._service.background.keep_going(work)

    async def close(self) -> None:
        await self._lease.give_up()  # What is unfinished then moves at once.
        await super().close()

    async def confirm(self, turn: Turn) -> None:
        stored = await self._service.db.read(turns.holds, [turn.id])
        _, epoch, _ = stored.get(turn.id, (0, None, ""))
        if epoch != turn.epoch or turn.owner != await self._lease.current():
            raise TakenOver

    def _queues(self, *tasks: str) -> list[str]:
        return [queue_of(task, platform) for task in tasks for platform in self._service.platforms]

    async def _listen(self) -> None:
        while True:
            with suppress(jobs.ConnectorException):
                await self._queue.listen(self._queues(IN_ORDER, AT_ONCE), self._look.set)
            await asyncio.sleep(BEAT_SECONDS)

    async def _gauge(self) -> None:
        while True:
            used = process_time()
            await asyncio.sleep(WATCH_SECONDS)
            self._busy = process_time() - used > BUSY_SHARE * WATCH_SECONDS

    async def _fetch(self) -> None:
        while not self.draining:
            self._look.clear()
            worker = await self._lease.current()
            if self._unsure:
                self._unsure = False
                await self._service.db.write(jobs.drop_jobs, worker, list(self._jobs))
            # A stop or a refusal needs no free place.
            tasks = (AT_ONCE, IN_ORDER) if len(self._jobs) < self._concurrency else (AT_ONCE,)
            try:
                job = await self._queue.fetch_job(self._queues(*tasks), worker)
            except jobs.ConnectorException:
                job, self._unsure = None, True
            if job and job.id:
                self._jobs.add(job.id)
                self._tasks.start(self._do(job))
                await asyncio.sleep(FETCH_PAUSE)
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._look.wait(), BEAT_SECONDS)
                await asyncio.sleep(HEAD_START if self._busy else 0)

    async def _do(self, job: jobs.Job) -> None:
        assert job.id and job.lock
        try:
            if job.task_name == AT_ONCE:
                await self._handle_one(job.lock)
            while job.task_name == IN_ORDER and await self._handle_next(job.lock):
                if self._busy:
                    return self.wake(job.lock)
        finally:
            try:
                await self._queue.finish(job)
            except jobs.ConnectorException:
                self._unsure = True
            self._jobs.discard(job.id)
            self._look.set()  # Nothing announces the job that waited for this one.

    async def _claim(self, claim: Claim) -> Claimed:
        pause = 0.01
        while not self.draining:
            with suppress(turns.Owned):
                return await self._service.db.write(claim, await self._lease.current())
            await asyncio.sleep(pause := min(pause * 2, WATCH_SECONDS))
        return None, None

    async def _handle(self, session: Session, turn: Turn) -> None:
        db = self._service.db
        while turn.id in self._owned:  # Under an id that we have lost.
            await asyncio.sleep(WATCH_SECONDS)
        db.expire()
        delivery = self._service.courier.show(session, turn)
        self._owned[turn.id] = turn, delivery
        try:
            await super()._handle(session, turn)
        except Exception:
            log.exception("Could not finish the turn %s", turn.id)
        delivery.abandon()
        await delivery.settled()
        del self._owned[turn.id]
        if not await db.write(turns.release, turn):
            # We were frozen, and a call of ours may have landed after those of the new owner.
            while not await db.write(turns.show_again, turn.id, delivery.posted):
                await asyncio.sleep(WATCH_SECONDS)
            self.wake(session.id)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            owned = list(self._owned.values())
            stored = await self._service.db.read(turns.holds, list(self._owned)) if owned else {}
            for turn, delivery in owned:
                owner, epoch, note = stored.get(turn.id, (0, 0, ""))
                if lost := (owner, epoch) != (turn.owner, turn.epoch):
                    delivery.abandon()
                runner = self._runners.get(turn.id)
                if runner and runner.turn is turn and (lost or note) and not turn.stop_note:
                    runner.stop(note or "Taken over.")
