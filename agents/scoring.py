"""The router's arithmetic: kernel ridge regression over a question's nearest samples."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from agents.embeddings import MAX_CHARS, Vectors
from agents.sample_vectors import BACKGROUND, SampleVectors, unit

NEIGHBOURS = 96
EACH = 8
"""The most neighbours from one agent, so that a large agent cannot crowd out the others."""
WORDING = 0.25
"""How much of two texts' likeness is shared words; the rest is meaning."""
RIDGE = 0.1
LUCK = 0.035
"""Among more samples, some are near by chance. This is the price of each e-fold beyond `FEW`."""
FEW = 12


def least_fit(samples: int) -> float:
    """The score that an agent needs. It too rises with the chances of a lucky match."""
    return float(0.06 + 0.017 * np.log(samples))


def score(
    question: str, vector: Vectors, groups: Sequence[Sequence[str]], known: SampleVectors
) -> Iterator[tuple[int, float, str]]:
    """Each group's number, score and nearest text, best first."""
    everyone = [*groups, BACKGROUND]
    texts = [text for group in everyone for text in group]
    sizes = np.array([len(group) for group in everyone])
    starts = sizes.cumsum() - sizes
    owners = np.repeat(np.arange(len(sizes)), sizes)
    rows = known.rows(texts)
    distance = -_cosines(known.matrix[: rows.max() + 1], vector[None])[rows, 0]

    order = np.lexsort((distance, owners))  # Group by group, each with its nearest first.
    leading = order[np.arange(len(order)) - starts[owners] < EACH]
    near = leading[np.argsort(distance[leading])[:NEIGHBOURS]]
    weights = _weights(
        [question, *(texts[i] for i in near)], np.vstack([vector, known.matrix[rows[near]]])
    )
    luck = LUCK * np.log(sizes / FEW).clip(0)
    scores = ((np.bincount(owners[near], weights, len(sizes)) - luck) / (1 - luck)).clip(0, 1)

    nearest = order[starts]
    for group in np.lexsort((distance[nearest], -scores)).tolist():
        if group < len(groups):
            yield group, float(scores[group]), texts[nearest[group]]


def _weights(texts: Sequence[str], vectors: Vectors) -> Vectors:
    """How much each later text counts towards the first. Texts that are alike share a weight."""
    words = _wording(texts)
    likeness = (1 - WORDING) * _cosines(vectors, vectors) + WORDING * _cosines(words, words)
    kernel = likeness.clip(0) ** 2
    ridge = RIDGE * np.eye(len(texts) - 1)
    return np.linalg.solve(kernel[1:, 1:] + ridge, kernel[0, 1:]).astype(np.float32)


def _cosines(these: Vectors, those: Vectors) -> Vectors:
    """Not `@`, which spreads over threads, and on a busy machine takes ten times as long."""
    cosines: Vectors = np.vecdot(these[:, None], those)
    return cosines


def _wording(texts: Sequence[str]) -> Vectors:
    """Unit vectors of the words and word pairs that open each text, with endings cut off."""
    columns: dict[object, int] = {}
    found = []
    for text in texts:
        stems = [word[:5] for word in re.findall(r"\w+", text[:MAX_CHARS].casefold())[:40]]
        terms = (*stems, *pairwise(stems))
        found.append([columns.setdefault(term, len(columns)) for term in terms])
    present = np.zeros((len(texts), len(columns)), np.float32)
    for row, places in zip(present, found, strict=True):
        row[places] = 1
    return unit(present)
