"""Which of an agent's examples a model is shown, and what all of them teach."""

import asyncio
import threading
from collections import defaultdict
from functools import lru_cache
from heapq import nlargest
from itertools import pairwise
from math import log, sqrt
from weakref import WeakKeyDictionary

from agents.agent import Agent
from agents.habits import Habit, learn_habits
from agents.tagging import WORD
from agents.transcript import Example

FEW = 12
SHORT_CHARS = 6_000
"""Examples that are no longer than this together are all shown too: a server caches them."""
CHOSEN = 8
NEAREST = 24
"""The choice is made among this many."""
AGAIN = 0.4
"""What a term is still worth, each time that a chosen example covers it."""
QUESTION_CHARS = 2_000


class _Index:
    def __init__(self, agent: Agent) -> None:
        self.examples = list(agent.examples)
        self.habits: dict[str, Habit] | None = None
        """Learnt when first wanted, since only a model that takes a grammar has a use for them."""
        self.short = sum(map(_size, self.examples)) <= SHORT_CHARS
        self.choose = lru_cache(64)(self._choose)  # Each step of a turn asks again.
        self._holders: dict[str, list[int]] = defaultdict(list)
        self._funcs = [tuple(step.func for step in one[0].steps) for one in self.examples]
        self._lengths: list[float] = []
        for number, example in enumerate(self.examples):
            terms = _terms(" ".join(turn.question for turn in example))
            self._lengths.append(sqrt(len(terms) + 1))
            for term in terms:
                self._holders[term].append(number)

    def _choose(self, question: str) -> list[Example]:
        worth = {
            term: log(1 + len(self.examples) / len(self._holders[term]))
            for term in _terms(question)
            if term in self._holders
        }
        shared = defaultdict(list)
        for term in worth:
            for number in self._holders[term]:
                shared[number].append(term)

        def overlap(number: int) -> float:
            return sum(worth[term] for term in shared[number]) / self._lengths[number]

        # The nearest vote on the Funcs, so that one shared word seldom brings in a stray example.
        nearest = nlargest(NEAREST, shared, overlap)
        votes: defaultdict[tuple[str, ...], float] = defaultdict(float)
        for number in nearest:
            votes[self._funcs[number]] += overlap(number) ** 2

        def gain(number: int) -> float:
            return overlap(number) * sqrt(votes[self._funcs[number]])

        # Where too few share a word, some from all over the file show what the agent can do.
        spread = range(0, len(self.examples), len(self.examples) // CHOSEN)
        candidates = list(dict.fromkeys([*nearest, *spread]))
        chosen = []
        for _ in range(CHOSEN):
            candidates.remove(best := max(candidates, key=gain))
            chosen.append(self.examples[best])
            for term in shared[best]:
                worth[term] *= AGAIN
        return chosen[::-1]


_indexes: WeakKeyDictionary[Agent, _Index] = WeakKeyDictionary()
_indexing, _learning = threading.Lock(), threading.Lock()


async def choose_examples(agent: Agent, question: str) -> list[Example]:
    """All of a few examples. Of many, some that cover the question between them, the best last."""
    if len(agent.examples) <= FEW or (index := await _index_of(agent)).short:
        return agent.examples
    return await asyncio.to_thread(index.choose, question[:QUESTION_CHARS])


async def habits_of(agent: Agent) -> dict[str, Habit]:
    """By Func. A few examples prove no habit."""
    if len(agent.examples) <= FEW:
        return {}
    index = await _index_of(agent)

    def learn() -> dict[str, Habit]:
        with _learning:
            if index.habits is None:
                index.habits = learn_habits(agent)
            return index.habits

    return await asyncio.to_thread(learn) if index.habits is None else index.habits


async def _index_of(agent: Agent) -> _Index:
    def current() -> _Index | None:
        index = _indexes.get(agent)
        return index if index and index.examples == agent.examples else None

    def build() -> _Index:
        with _indexing:
            index = _indexes[agent] = current() or _Index(agent)
            return index

    return current() or await asyncio.to_thread(build)


def _terms(text: str) -> list[str]:
    """Words and pairs of words, in an order that is the same in every process."""
    words = [word for word in WORD.findall(text.casefold()) if word.isalnum()]
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))


def _size(example: Example) -> int:
    """Roughly its characters in a prompt, with what marks each part."""
    return sum(
        len(turn.question + turn.answer) + 20
        + sum(len(f"{step.func}{step.text}{step.result}") + 20 for step in turn.steps)
        for turn in example
    )  # fmt: skip
