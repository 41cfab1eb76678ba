"""Passages in the database: storing, embedding and searching them."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from agents.embeddings import Embedder, EmbeddingError, Vectors
from bot.features.documents.converting import Section
from bot.features.documents.passages import in_context, split
from bot.features.documents.ranking import CANDIDATES, join, nearest
from storage import documents
from storage.database import Database, Transaction
from storage.documents import Document, Source

log = logging.getLogger(__name__)

T = TypeVar("T")

BATCH = 64
"""Passages to a write. Turns share the one writer, and must not wait for a whole manual."""
QUERY_SECONDS = 10


@dataclass(frozen=True)
class Hit:
    source: int
    document: str
    page: str
    text: str


class Index:
    def __init__(self, db: Database, embedder: Embedder) -> None:
        self._db = db
        self._embedder = embedder
        settings = embedder.settings
        self.model = f"{settings.name} {'endpoint' if settings.base_url else settings.pooling}"
        self._embedding = asyncio.Lock()
        self._loaded: dict[int, tuple[int, list[int], bytearray]] = {}
        """Each searched source's revision, passages and vectors."""

    async def put(
        self, source: int, name: str, stamp: str, sections: Sequence[Section], problem: str = ""
    ) -> None:
        """Add or replace a document. Passages that it had before keep their vectors."""
        if problem:
            log.warning("%s", problem)
        document = await self._db.write(documents.put_document, source, name)
        passages = await asyncio.to_thread(split, sections)
        new = dict.fromkeys((each.page, each.text) for each in passages)
        old = await self._db.read(documents.passages_of, document)
        kept = {passage: id_ for id_, passage in old.items() if passage in new}
        for added in _batches([passage for passage in new if passage not in kept]):
            await self._db.write(documents.add_passages, source, document, added)
        for gone in _batches([*old.keys() - kept.values()]):
            await self._db.write(documents.drop_passages, source, gone)
        await self._db.write(documents.put_document, source, name, stamp, problem)

    async def drop(self, document: Document) -> None:
        await self.put(document.source, document.name, "", [])
        await self._db.write(documents.drop_document, document.id)

    async def drop_source(self, source: int) -> None:
        for document in (await self._db.read(documents.documents_of, source)).values():
            await self.drop(document)
        await self._db.write(documents.drop_source, source)
        self._loaded.pop(source, None)
        await self.scrub()

    async def scrub(self) -> None:
        """Leave no word of what was dropped in the database's files."""
        first = True
        while await self._db.write(documents.merge_words, first):
            first = False
        await self._db.scrub()

    async def embed(self, source: int) -> AsyncIterator[tuple[int, int]]:
        """Embed what this model has not, and yield how many of how many are done."""
        waiting = await self._db.read(documents.unembedded, source, self.model)
        for number, ids in enumerate(_batches(waiting)):
            yield number * BATCH, len(waiting)
            rows, vectors = await self._db.read(documents.quoted, ids), dict[int, bytes]()
            for some in _batches([*rows], self._embedder.batch):
                texts = [in_context(Section(rows[id_][3], rows[id_][2])) for id_ in some]
                async with self._embedding:  # A question waits for one batch at most.
                    made = await self._embedder.embed(texts)
                vectors |= {id_: row.tobytes() for id_, row in zip(some, made, strict=True)}
            await self._db.write(documents.put_vectors, source, self.model, vectors)
        await self._db.write(documents.mark_embedded, source, self.model, max(waiting, default=0))

    async def search(self, sources: Sequence[Source], query: str, count: int) -> list[Hit]:
        halves = self.by_keywords(sources, query), self.by_meaning(sources, query)
        return await self.hits(join(*await asyncio.gather(*halves))[:count])

    async def hits(self, ids: Sequence[int]) -> list[Hit]:
        rows = await self._db.read(documents.quoted, ids)
        return [Hit(*rows[id_]) for id_ in ids if id_ in rows]

    async def by_keywords(self, sources: Sequence[Source], query: str) -> dict[int, float]:
        ids = [source.id for source in sources]
        return await self._db.read(documents.by_keywords, ids, query, CANDIDATES)

    async def by_meaning(self, sources: Sequence[Source], query: str) -> dict[int, float]:
        try:
            async with asyncio.timeout(QUERY_SECONDS):
                (vector,) = await self._embedder.embed([query])
        except (EmbeddingError, TimeoutError) as error:
            log.warning("Searching by keywords alone. %s", str(error) or "Embedding is slow.")
            return {}
        return await self._db.read(self._nearest, sources, vector)

    def _nearest(
        self, tx: Transaction, sources: Sequence[Source], query: Vectors
    ) -> dict[int, float]:
        import numpy as np

        scores: dict[int, float] = {}
        for source in sources:
            loaded = self._loaded.get(source.id)
            if not loaded or loaded[0] < source.revision:
                loaded = source.revision, *documents.vectors_of(tx, source.id, self.model)
                self._loaded[source.id] = loaded
            _, ids, joined = loaded
            # An endpoint may have come to serve a model of another size under the same name.
            if len(joined) == len(ids) * query.nbytes:
                vectors = np.frombuffer(joined, np.float32).reshape(-1, len(query))
                scores |= nearest(vectors, query, ids)
        return {id_: scores[id_] for id_ in join(scores)[:CANDIDATES]}


def _batches(items: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
