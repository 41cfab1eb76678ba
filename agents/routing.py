"""Which agent a question is for, judged by the agents' own samples and with no model call."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from agents.context import Directory
from agents.embeddings import Embedder, load

if TYPE_CHECKING:
    from agents.agent import Agent
    from agents.sample_vectors import SampleVectors

Taught: TypeAlias = Mapping[str, Sequence[str]]
"""Further questions for an agent, by its name."""


@dataclass(frozen=True, slots=True)
class Match:
    name: str
    score: float
    """From 0, for an unrelated question, to 1."""
    sample: str
    """The agent's sample that is nearest to the question."""
    fits: bool
    """Whether the score is high enough for the agent to be chosen."""


def samples(agent: Agent, taught: Sequence[str] = ()) -> list[str]:
    """The texts that stand for an agent. Never empty."""
    own = [text for text in (agent.description, *agent.questions) if text.strip()]
    texts = [*(own or [agent.instructions]), *taught]
    return [re.sub(r"[\W_]+", " ", agent.name), *filter(str.strip, texts)]


class Router:
    """Keeps nothing about agents but their texts' vectors, so each call may bring any agents."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: SampleVectors | None = None

    async def route(
        self, question: str, agents: Sequence[Agent], taught: Taught | None = None
    ) -> Match | None:
        """The best agent, or None when none fits."""
        matches = await self.rank(question, agents, taught)
        return matches[0] if matches and matches[0].fits else None

    async def rank(
        self, question: str, agents: Sequence[Agent], taught: Taught | None = None
    ) -> list[Match]:
        """Every agent, best first."""
        groups = {
            agent.name: samples(agent, (taught or {}).get(agent.name, ())) for agent in agents
        }
        if not groups:
            return []
        known = await self._known()
        from agents.scoring import least_fit, score

        texts = [text for group in groups.values() for text in group]
        await known.learn(texts)
        scores = score(question, await known.embed(question), list(groups.values()), known)
        names, least = list(groups), least_fit(len(texts))
        return await asyncio.to_thread(
            lambda: [Match(names[i], value, sample, value >= least) for i, value, sample in scores]
        )

    async def prepare(self, agents: Sequence[Agent], cache: Path | None = None) -> None:
        """Embed these agents' samples now, so that no question waits for it.

        The file `cache` keeps their vectors for the next start. A vector gives away much of its
        text, so only its owner may read the file, and taught questions never go in it.
        """
        known = await self._known()
        texts = [text for agent in agents for text in samples(agent)]
        await (known.learn_through(cache, texts) if cache else known.learn(texts))

    async def _known(self) -> SampleVectors:
        await load("numpy")
        from agents.sample_vectors import SampleVectors

        self._vectors = self._vectors or SampleVectors(self._embedder)
        return self._vectors


class RoutedDirectory(Directory):
    """A directory in which a run finds agents through a router."""

    def __init__(self, agents: Sequence[Agent], router: Router) -> None:
        super().__init__(agents)
        self._router = router

    async def search(self, question: str, count: int) -> list[Agent]:
        agents = await self.agents()
        matches = await self._router.rank(question, list(agents.values()))
        return [agents[match.name] for match in matches[:count]]
