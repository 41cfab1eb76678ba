"""Background work on sources: reading those that are due, and embedding what they hold."""

from __future__ import annotations

import asyncio
import logging
import time
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from agents.embeddings import EmbeddingError
from agents.errors import ThreadshotError
from agents.text import plural
from bot.features.documents.converting import MAX_BYTES
from bot.features.documents.entries import Entry
from bot.features.documents.index import Index
from bot.features.documents.reading import Reading, read_files
from bot.features.systems.feature import Systems
from bot.tasks import Tasks
from storage import documents
from storage.documents import Source
from storage.leases import exclusive

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

RETRY_SECONDS = 3_600
"""For an address that had problems."""
EMBEDDING_RETRY_SECONDS = 60


@dataclass
class Job:
    task: Tasks = field(default_factory=Tasks)
    reading: Reading | None = None
    embedded: tuple[int, int] | None = None
    again: bool = False
    """Whether a reading was asked for that has not begun."""

    @property
    def progress(self) -> str:
        if self.embedded:
            return "{:,} of {:,} passages embedded".format(*self.embedded)
        return f"{plural(len(self.reading.seen), 'document')} read" if self.reading else "waiting"


class Indexer:
    def __init__(self, service: Service) -> None:
        self._service, self._db = service, service.db
        self._settings = service.config.documents
        self._started_at = time.time()
        self._readers = asyncio.Semaphore(2)
        self._embedding_failed_at = 0.0
        self.embedding_problem = ""
        self.index = Index(service.db, service.embedder)
        self.jobs: dict[int, Job] = {}

    def tend(self, source: Source, *, now: bool = False) -> None:
        """Start whatever is due. With `now`, a reading is."""
        job = self.jobs.get(source.id)
        read = bool(source.entry) and (now or (not job and self._is_due(source)))
        rested = now or time.time() - self._embedding_failed_at > EMBEDDING_RETRY_SECONDS
        if job:
            job.again |= now
        elif read or (rested and source.embedded_with != self.index.model):
            job = self.jobs[source.id] = Job(again=True)
            job.task.start(self._work(source, job, read=read, asked=now))

    async def close(self) -> None:
        await asyncio.gather(*(job.task.cancel() for job in self.jobs.values()))

    def _is_due(self, source: Source) -> bool:
        if Entry.parse(source.entry).on_web:
            pause, since = self._settings.web_hours * 3_600, 0.0
            pause = min(pause, RETRY_SECONDS) if source.problems else pause
        else:
            pause, since = self._settings.files_minutes * 60, self._started_at
        return source.read_at <= since or 0 < pause < time.time() - source.read_at

    async def _work(self, source: Source, job: Job, *, read: bool, asked: bool) -> None:
        try:
            while job.again:
                job.again, job.reading, job.embedded = False, None, None
                async with exclusive(self._db, "source", source.id):
                    # Another process may have read it while we waited.
                    key = source.workspace, source.entry, source.agent
                    current = await self._db.read(documents.source, *key)
                    if current and read and source.entry and (asked or self._is_due(current)):
                        async with self._readers:
                            await self._read(current, job)
                    await self._embed(source, job)
                read = asked = True
        except TimeoutError:
            log.warning("Another process has taken over indexing %s.", source.entry or "uploads")
        finally:
            del self.jobs[source.id]

    async def _read(self, source: Source, job: Job) -> None:
        entry, known = (
            Entry.parse(source.entry),
            await self._db.read(documents.documents_of, source.id),
        )
        reading = job.reading = Reading(self.index, source, known)
        try:
            async with aclosing(reading.converter):
                await (self._crawl if entry.on_web else read_files)(reading, entry)
            await reading.drop_unseen()
        except ThreadshotError as error:
            reading.problems.append(str(error))
        except Exception:
            log.exception("Indexing failed")
            reading.problems.append("Something went wrong on our side. The log says what.")
        problems = [self._service.redact(problem) for problem in reading.problems[:100]]
        for problem in [problem for problem in problems if problem not in source.problems][:5]:
            log.warning("%s", problem)
        await self._db.write(
            documents.change_source, source.id, read_at=time.time(), problems=problems
        )

    async def _crawl(self, reading: Reading, entry: Entry) -> None:
        from bot.features.browsing.guard import request
        from bot.features.documents.crawling import Crawl

        vault, workspace = self._service.feature(Systems).vault, reading.source.workspace
        secret = await vault.get(workspace, entry.secret) if entry.secret else None
        get = partial(request, self._service.config.network, "GET", limit=MAX_BYTES, secret=secret)
        await Crawl(reading, entry, get, self._settings.max_pages).run()

    async def _embed(self, source: Source, job: Job) -> None:
        try:
            async for job.embedded in self.index.embed(source.id):
                pass
            self.embedding_problem = "" if job.embedded else self.embedding_problem
        except EmbeddingError as error:
            if self.embedding_problem != str(error):
                log.warning("Documents are searched by keywords alone. %s", error)
            self.embedding_problem, self._embedding_failed_at = str(error), time.time()
