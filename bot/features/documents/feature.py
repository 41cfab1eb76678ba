"""Which documents an agent has, and the Func that searches them."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from agents.agent import Agent
from agents.errors import FuncError, Problem, ThreadshotError
from agents.funcs import Func
from agents.text import storable
from bot.context import ChatContext
from bot.events import LOCAL
from bot.features.base import Feature
from bot.features.documents.converting import Section
from bot.features.documents.entries import Entry
from bot.features.documents.index import Hit
from bot.features.documents.indexer import Indexer
from storage import documents, versions
from storage.documents import Source
from storage.versions import EVERYWHERE

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

ROUND_SECONDS = 15
PATIENCE_SECONDS = 3
"""How long a search in chat waits for a first index."""
PROGRESS_SECONDS = 5
UNLISTED_SECONDS = 7 * 24 * 3_600
"""How long the index of a source outlasts its listing, for drafts and rollbacks."""
MOST_ENTRIES = 100

CITE = (
    "Answer from these passages only, and cite the [source] of each that you use. "
    "If they do not answer the question, say that the documents do not tell."
)
NOTHING = "Nothing was found. Say that the documents do not tell."
UNFINISHED = "The documents are still being indexed ({}). Tell the user to ask again soon for more."
UNREAD = "Some documents could not be read. Say so if the answer is not here."


async def search_documents(context: ChatContext, query: str) -> str:
    """Search your documents. Use it before you answer anything that they may cover."""
    return await context.service.feature(Documents).search(context, storable(query))


SEARCH = Func.of(search_documents, repeatable=True)


class Documents(Feature):
    harmless = (SEARCH, replace(SEARCH, name="fixie_query_corpus"))

    def __init__(self, service: "Service") -> None:
        super().__init__(service)
        self.indexer = Indexer(service)
        self._with_uploads: set[tuple[str, str]] = set()
        self._uploads_seen_at = 0.0

    async def check(self, agent: Agent, workspace: str) -> Sequence[Problem]:
        # An agent that is stored is no file of the operator's, whatever its upload was called.
        return [Problem(each) for each in _entries(agent, "") if isinstance(each, str)]

    async def equip(self, agent: Agent, context: ChatContext) -> Sequence[Func]:
        workspace = context.place.workspace
        if not self.service.db.is_fresh(self._uploads_seen_at):
            asked_at = time.monotonic()
            self._with_uploads = await self.service.db.read(documents.with_uploads)
            self._uploads_seen_at = asked_at
        if not agent.documents and (workspace, agent.name) not in self._with_uploads:
            return ()
        if workspace == LOCAL:  # Here, since the run's clock has not started.
            await self._wait_at_the_terminal(agent)
        return () if any(func.call is SEARCH.call for func in agent.funcs.values()) else [SEARCH]

    async def work(self) -> None:
        """Only while serving: a command at the terminal indexes just what it is asked about."""
        while self.service.durable:
            try:
                await self._tend_all()
            except Exception:
                log.exception("Could not look for documents to index")
            await asyncio.sleep(ROUND_SECONDS)

    async def close(self) -> None:
        await self.indexer.close()

    async def sources(self, agent: Agent, workspace: str) -> tuple[list[Source], list[str]]:
        """All that an agent may search from a workspace, and why any entries were refused."""
        db, files = self.service.db, self.service.registry.files
        loaded = files.own.get(agent.name) or files.bundled.get(agent.name)
        file = agent.file if loaded and loaded.file == agent.file and not agent.version else ""
        shared = file or agent.name not in await self.service.registry.states(workspace)
        found, refused = [await db.read(documents.source, workspace, "", agent.name)], []
        for entry in _entries(agent, file):
            if isinstance(entry, str):
                refused.append(entry)
            elif not (entry.secret and workspace == EVERYWHERE):
                # What a secret opens belongs to the workspace that stored it.
                key = EVERYWHERE if shared and not entry.secret else workspace, str(entry), ""
                known = await db.read(documents.source, *key)
                found.append(known or await db.write(documents.add_source, *key))
        return list({source.id: source for source in found if source}.values()), refused

    async def upload(self, workspace: str, agent: str, name: str, text: Sequence[Section]) -> None:
        source = await self.service.db.write(documents.add_source, workspace, "", agent)
        await self.indexer.index.put(source.id, name, "uploaded", text)
        self._uploads_seen_at = 0
        source.embedded_with = ""
        self.indexer.tend(source, now=True)

    async def remove(self, upload: documents.Document) -> None:
        await self.indexer.index.drop(upload)
        self._uploads_seen_at = 0
        await self.indexer.index.scrub()

    async def search(self, context: ChatContext, query: str) -> str:
        agent, workspace = context.agent, context.place.workspace
        sources, refused = await self._tend(agent, workspace)
        if first := [self.indexer.jobs[s.id] for s in sources if self._is_new(s)]:
            await asyncio.gather(*(job.task.wait(PATIENCE_SECONDS) for job in first))
            sources, refused = await self.sources(agent, workspace)
        if not sources:
            raise FuncError(" ".join(refused) or "This agent has no documents.")
        notes = [
            UNFINISHED.format(self.indexer.jobs[s.id].progress) for s in sources if self._is_new(s)
        ][:1]
        hits = await self.indexer.index.search(
            sources, query, self.service.config.documents.passages
        )
        if hits:  # Even the operator's folder may hold what a supplier wrote.
            await context.took_in("private")
            await context.took_in("outside")
        if refused or any(source.problems for source in sources):
            notes.append(UNREAD)
        return "\n\n".join([*map(_quote, hits), *([CITE] if hits else []), *notes]) or NOTHING

    def _is_new(self, source: Source) -> bool:
        return bool(source.entry) and not source.read_at and source.id in self.indexer.jobs

    async def _tend(self, agent: Agent, workspace: str) -> tuple[list[Source], list[str]]:
        sources, refused = await self.sources(agent, workspace)
        for source in sources:
            self.indexer.tend(source)
        return sources, refused

    async def _wait_at_the_terminal(self, agent: Agent) -> None:
        sources, refused = await self._tend(agent, LOCAL)
        for source in sources:
            while job := self.indexer.jobs.get(source.id):
                await job.task.wait(PROGRESS_SECONDS)
                if source.id in self.indexer.jobs:
                    log.warning("Indexing the documents of %s: %s.", agent.name, job.progress)
        for refusal in refused:
            log.warning("%s", refusal)

    async def _tend_all(self) -> None:
        db = self.service.db
        stored, listed = await db.read(documents.all_sources), set(self.indexer.jobs)
        workspaces = {EVERYWHERE, *await db.read(versions.workspaces)}
        for workspace in workspaces | {source.workspace for source in stored}:
            for agent in (await self.service.registry.agents(workspace)).values():
                if agent.documents:
                    listed.update(source.id for source in (await self._tend(agent, workspace))[0])
        for source in stored:
            if not source.entry:
                self.indexer.tend(source)
            elif source.id not in listed and 0 < source.read_at < time.time() - UNLISTED_SECONDS:
                await self.indexer.index.drop_source(source.id)


def _entries(agent: Agent, file: str) -> Iterator[Entry | str]:
    """Each entry, or why it is refused."""
    if len(agent.documents) > MOST_ENTRIES:
        yield f"`documents` may list {MOST_ENTRIES} entries. List folders, or end addresses in `*`."
    for text in filter(str.strip, agent.documents[:MOST_ENTRIES]):
        try:
            yield Entry.parse(text).checked(file)
        except ThreadshotError as error:
            yield str(error)


def _quote(hit: Hit) -> str:
    return f"[{', '.join(filter(None, (hit.document, hit.page)))}]\n{hit.text}"
