"""Which agent a question is for, judged by the agents' own samples and with no model call."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, TypeAlias

from agents.context import Directory
from agents.embeddings import MAX_CHARS, Embedder, Vectors

if TYPE_CHECKING:
    from agents.agent import Agent

Taught: TypeAlias = Mapping[str, Sequence[str]]
"""Further questions for an agent, by its name."""

NEIGHBOURS = 128
WORDING = 0.2
"""How much of two texts' likeness is shared words; the rest is meaning."""
RIDGE = 0.05
FITS = 0.18
"""The least score at which an agent is chosen."""
CENTRE = 1.0
EACH = 16
ALLBG = True
POWER = 2

# Everyday talk that is for no agent in particular. It shows what "unrelated" looks like to the
# embedding model in use, so that one threshold serves any model and any number of agents.
BACKGROUND = (
    "Hello there",
    "Thanks, that helps",
    "Can you help me with something?",
    "I have a quick question",
    "What do you think about this?",
    "Please do that for me",
    "Tell me more",
    "Give me an example",
    "Why did the Roman Empire fall?",
    "Who painted the ceiling of that chapel?",
    "How do vaccines work?",
    "What is the longest river in Asia?",
    "Explain inflation in simple terms",
    "Write a short poem about autumn",
    "Draft a polite note to my landlord",
    "Summarize this article in three points",
    "What is the difference between a frog and a toad?",
    "How do I get a stain out of a carpet?",
    "My laptop will not turn on",
    "Why does my loop never end?",
    "I need some ideas for a team event",
    "Is it safe to run every day?",
    "When was the telescope invented?",
    "How many moons does Jupiter have?",
    "Which team won the final last year?",
    "Should I learn the piano or the guitar?",
    "Find me something good to read",
    "Where do penguins live?",
    "Show me how to tie a knot",
    "I am tired and it has been a long week",
    "Make a list of pros and cons",
    "Are tomato plants hard to grow?",
)


@dataclass(frozen=True, slots=True)
class Match:
    name: str
    score: float
    """Near 1 for one of the agent's own samples, and near 0 for an unrelated question."""
    sample: str
    """The agent's sample that is nearest to the question."""


def samples(agent: Agent, taught: Sequence[str] = ()) -> list[str]:
    """The texts that stand for an agent. Never empty."""
    own = [text for text in (agent.description, *agent.questions) if text.strip()]
    texts = [*(own or [agent.instructions]), *taught]
    return [re.sub(r"[\W_]+", " ", agent.name), *filter(str.strip, texts)]


class Router:
    """Keeps nothing about agents but their texts' vectors, so each call may bring any agents."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._rows: dict[str, int] = {}
        self._vectors: Vectors
        self._origin: Vectors
        self._learning = asyncio.Lock()

    async def route(
        self,
        question: str,
        agents: Sequence[Agent],
        taught: Taught = {},
        among: Collection[str] | None = None,
    ) -> Match | None:
        """The best agent, or None when none fits."""
        matches = await self.rank(question, agents, taught, among)
        return matches[0] if matches and matches[0].score >= FITS else None

    async def rank(
        self,
        question: str,
        agents: Sequence[Agent],
        taught: Taught = {},
        among: Collection[str] | None = None,
    ) -> list[Match]:
        """Every agent, or those that `among` names, best first."""
        allowed = None if among is None else set(among)
        groups = {
            agent.name: samples(agent, taught.get(agent.name, ()))
            for agent in agents
            if allowed is None or agent.name in allowed
        }
        if not groups:
            return []
        await self._learn([text for group in groups.values() for text in group])
        [vector] = await self._embedder.embed([question])
        return await asyncio.to_thread(self._rank, question, self._centred(vector), groups)

    async def _learn(self, texts: Sequence[str]) -> None:
        unseen = [text for text in (*BACKGROUND, *texts) if text not in self._rows]
        step = len(BACKGROUND)
        for start in range(0, len(unseen), step):
            # Held for a step at a time: no text is embedded twice, and no caller waits long.
            async with self._learning:
                part = dict.fromkeys(unseen[start : start + step])
                if new := [text for text in part if text not in self._rows]:
                    self._add(new, await self._embedder.embed(new))

    def _add(self, texts: Sequence[str], vectors: Vectors) -> None:
        """Rows are only ever appended, so a ranking under way in a thread is not disturbed."""
        import numpy as np

        start, end = len(self._rows), len(self._rows) + len(texts)
        if not start:
            self._vectors, self._origin = vectors[:0], CENTRE * vectors.mean(axis=0)
        if end > len(self._vectors):
            grown = np.empty((2 * end, vectors.shape[1]), np.float32)
            grown[:start] = self._vectors[:start]
            self._vectors = grown
        self._vectors[start:end] = self._centred(vectors)
        self._rows.update(zip(texts, range(start, end), strict=True))

    def _centred(self, vectors: Vectors) -> Vectors:
        return _unit(vectors - self._origin)

    def _rank(self, question: str, vector: Vectors, groups: Mapping[str, list[str]]) -> list[Match]:
        import numpy as np

        lists = [*groups.values(), BACKGROUND]
        texts = [text for group in lists for text in group]
        owners = np.repeat(np.arange(len(lists)), [len(group) for group in lists])
        rows = np.array([self._rows[text] for text in texts])
        closeness = (self._vectors[: rows.max() + 1] @ vector)[rows]
        order = np.argsort(-closeness)
        grouped = np.lexsort((-closeness, owners))
        nth = np.empty_like(grouped)
        nth[grouped] = np.arange(len(owners)) - np.searchsorted(owners, owners)
        near = order[nth[order] < EACH][:NEIGHBOURS]
        weights = _weights(
            [question, *(texts[i] for i in near)], np.vstack([vector, self._vectors[rows[near]]])
        )
        scores = np.bincount(owners[near], weights, len(lists)).clip(0, 1).tolist()
        # Where each agent first comes in the order. That also settles ties, such as those at 0.
        places = np.unique(owners[order], return_index=True)[1].tolist()
        ranked = sorted(zip(groups, scores, places, strict=False), key=lambda r: (-r[1], r[2]))
        return [Match(name, score, texts[order[place]]) for name, score, place in ranked]


def _weights(texts: Sequence[str], vectors: Vectors) -> Vectors:
    """How much each later text counts towards the first, by kernel ridge regression.

    Samples that say the same thing share their weight, so many examples do not outvote a few.
    """
    import numpy as np

    likeness = (1 - WORDING) * (vectors @ vectors.T) + WORDING * _shared_wording(texts)
    kernel = likeness.clip(0) ** POWER
    ridge = RIDGE * np.eye(len(texts) - 1, dtype=np.float32)
    return np.linalg.solve(kernel[1:, 1:] + ridge, kernel[0, 1:]).astype(np.float32)


def _shared_wording(texts: Sequence[str]) -> Vectors:
    """The cosine of each two texts' words and word pairs."""
    import numpy as np

    columns: dict[object, int] = {}
    found = [[columns.setdefault(term, len(columns)) for term in _terms(text)] for text in texts]
    counts = np.zeros((len(texts), len(columns)), np.float32)
    for row, terms in zip(counts, found, strict=True):
        row[terms] = 1
    weighted = _unit(counts)
    return weighted @ weighted.T


def _terms(text: str) -> list[object]:
    stems = [word[:5] for word in re.findall(r"\w+", text[:MAX_CHARS].casefold())[:40]]
    return [*stems, *pairwise(stems)]


def _unit(vectors: Vectors) -> Vectors:
    import numpy as np

    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


class RoutedDirectory(Directory):
    """A directory in which a run finds agents through a router."""

    def __init__(self, agents: Sequence[Agent], router: Router) -> None:
        super().__init__(agents)
        self._router = router

    async def search(self, question: str, count: int) -> list[Agent]:
        agents = await self.agents()
        matches = await self._router.rank(question, list(agents.values()))
        return [agents[match.name] for match in matches[:count]]
