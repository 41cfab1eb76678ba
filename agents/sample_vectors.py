"""The vectors of the texts that a router has seen, each embedded once."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from agents.embeddings import Embedder, Vectors

log = logging.getLogger(__name__)

# Everyday talk that is for no agent in particular. It shows what "unrelated" looks like to the
# embedding model in use, so that one threshold serves any model.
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


def unit(vectors: Vectors) -> Vectors:
    units: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
    return units


class SampleVectors:
    """Vectors are measured from the middle of `BACKGROUND`, so unrelated ones have a cosine of 0.

    Rows are only ever appended, so a thread may read while more are learned.
    """

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._rows: dict[str, int] = {}
        self._learning = asyncio.Lock()
        self._origin: Vectors
        self.matrix: Vectors

    def rows(self, texts: Sequence[str]) -> NDArray[np.intp]:
        return np.array([self._rows[text] for text in texts], np.intp)

    async def embed(self, text: str) -> Vectors:
        """A vector to compare with the learned ones. It is not kept."""
        [vector] = await self._embedder.embed([text])
        return unit(vector - self._origin)

    async def learn(self, texts: Sequence[str]) -> None:
        if not self._rows:
            async with self._learning:
                if not self._rows:
                    vectors = await self._embedder.embed(BACKGROUND)
                    self._origin, self.matrix = vectors.mean(axis=0), vectors[:0]
                    self._append(BACKGROUND, unit(vectors - self._origin))
        unseen = self._unseen(texts)
        for start in range(0, len(unseen), self._embedder.batch):
            # Held for a batch at a time: no text is embedded twice, and no caller waits long.
            async with self._learning:
                if new := self._unseen(unseen[start : start + self._embedder.batch]):
                    self._append(new, unit(await self._embedder.embed(new) - self._origin))

    async def learn_through(self, file: Path, texts: Sequence[str]) -> None:
        """Take what the file has, learn the rest, and leave just these texts' vectors in it."""
        await self.learn(())
        keys = {text: sha256(text.encode(errors="replace")).hexdigest()[:32] for text in texts}
        saved = await asyncio.to_thread(self._read, file)
        async with self._learning:  # A question may be having some of them embedded just now.
            if found := [text for text in self._unseen(texts) if keys[text] in saved]:
                self._append(found, np.stack([saved[keys[text]] for text in found]))
        await self.learn(texts)
        if saved.keys() != set(keys.values()):
            await asyncio.to_thread(self._write, file, keys)

    def _unseen(self, texts: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(text for text in texts if text not in self._rows))

    def _append(self, texts: Sequence[str], vectors: Vectors) -> None:
        start, end = len(self._rows), len(self._rows) + len(texts)
        if end > len(self.matrix):
            grown = np.empty((2 * end, vectors.shape[1]), np.float32)
            grown[:start] = self.matrix[:start]
            self.matrix = grown
        self.matrix[start:end] = vectors
        self._rows.update(zip(texts, range(start, end), strict=True))

    def _read(self, file: Path) -> dict[str, Vectors]:
        """Nothing if the file is missing, broken or another model's, which its origin shows."""
        try:
            with file.open("rb") as stream, np.load(stream) as saved:
                if np.allclose(saved["origin"], self._origin, atol=1e-3):
                    return dict(zip(saved["keys"].astype(str), saved["vectors"], strict=True))
        except (OSError, EOFError, KeyError, ValueError, BadZipFile):
            pass
        return {}

    def _write(self, file: Path, keys: dict[str, str]) -> None:
        rows = self.rows(list(keys))
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=file.parent) as folder:
                draft = Path(folder, "draft.npz")
                names = np.array(list(keys.values()), "S")
                np.savez(draft, origin=self._origin, keys=names, vectors=self.matrix[rows])
                draft.chmod(0o600)
                draft.replace(file)
        except OSError as error:
            log.warning("The next start will embed the agents' examples again: %s", error)
