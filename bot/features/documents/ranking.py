"""Finding passages by their words and by their meaning, and joining the two."""

import asyncio
import logging
from collections.abc import Mapping, Sequence

from agents.embeddings import Embedder, EmbeddingError, Vectors
from bot.features.documents.converting import Section
from bot.features.documents.passages import in_context
from storage import keywords

log = logging.getLogger(__name__)

CANDIDATES = 100
"""How many passages each half puts forward."""


def join(*halves: Mapping[int, float]) -> list[int]:
    """Passages, best first. Each half's scores are scaled from 0 to 1, and count equally."""
    joined: dict[int, float] = {}
    for scores in filter(None, halves):
        best = max(scores.values())
        floor = min(scores.values()) if len(scores) >= CANDIDATES else min(0, *scores.values())
        for passage, score in scores.items():
            joined[passage] = joined.get(passage, 0) + (score - floor) / (best - floor or 1)
    return sorted(joined, key=joined.__getitem__, reverse=True)


def nearest(vectors: Vectors, query: Vectors, ids: Sequence[int]) -> dict[int, float]:
    import numpy as np

    scores = np.vecdot(vectors, query)  # `@` spreads over threads, which a busy machine slows.
    many = len(scores) > CANDIDATES
    best = (-scores).argpartition(CANDIDATES)[:CANDIDATES] if many else range(len(scores))
    return {int(ids[row]): float(scores[row]) for row in best}


async def best_passages(
    query: str, passages: Sequence[Section], embedder: Embedder, count: int = 5
) -> list[Section]:
    """Search passages that have no index. Of many, only those that keywords favour are embedded."""
    rows = [(passage.page, passage.text) for passage in passages]
    by_words = await asyncio.to_thread(keywords.rank, rows, query, CANDIDATES)
    likely = [*dict.fromkeys([*by_words, *range(len(passages))])][:CANDIDATES]
    by_meaning = {}
    try:
        vectors = await embedder.embed([query, *(in_context(passages[i]) for i in likely)])
        by_meaning = nearest(vectors[1:], vectors[0], likely)
    except EmbeddingError as error:
        log.warning("Searching by keywords alone. %s", error)
    return [passages[index] for index in join(by_words, by_meaning)[:count]]
