"""A model whose replies are kept on disk, so that a run resumes and a repeat is free."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import TypeAdapter

from agents.models.base import Completion, Features, Model, OnText, Request

FILE = user_cache_path("threadshot") / "replies.jsonl"


class OutOfTime(Exception):
    def __str__(self) -> str:
        return "Out of time. Run it again to carry on."


@dataclass
class Sample:
    key: str
    completion: Completion
    seconds: float
    """What it took when it was made. Requests made side by side share their time."""


_SAMPLE = TypeAdapter(Sample)


class Cached(Model):
    """A request that asks for a temperature gets its samples in order, until `rewind`."""

    def __init__(self, model: Model, file: Path = FILE, minutes: float = float("inf")) -> None:
        super().__init__(model.name, dialect=model.dialect, parallel=model.queue.parallel)
        self.learned_dialect = model.learned_dialect
        self.model, self.file, self.end = model, file, time.monotonic() + minutes * 60
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        samples = map(_SAMPLE.validate_json, file.read_bytes().splitlines())
        self._kept = {sample.key: sample for sample in samples}
        self._last_reply = 0.0
        self.rewind()

    def rewind(self) -> list[Sample]:
        """Start again from the first sample. The list fills with the replies given from now on."""
        self._asked: Counter[str] = Counter()
        self._given: list[Sample] = []
        return self._given

    async def features(self) -> Features:
        return await self.model.features()

    async def close(self) -> None:
        await self.model.close()

    async def complete(self, request: Request, on_text: OnText) -> Completion:
        digest = hashlib.sha256(json.dumps([self.name, str(request)]).encode()).hexdigest()
        key = f"{digest}-{self._asked[digest]:04}"
        self._asked[digest] += bool(request.temperature)
        if key not in self._kept:
            await self._ask(key, request)
        self._given.append(self._kept[key])
        return self._kept[key].completion

    async def _ask(self, key: str, request: Request) -> None:
        if (started := time.monotonic()) > self.end:
            raise OutOfTime
        completion = await self.model.complete(request, lambda _: None)
        started, self._last_reply = max(started, self._last_reply), time.monotonic()
        self._kept[key] = Sample(key, completion, self._last_reply - started)
        with self.file.open("ab") as file:
            file.write(_SAMPLE.dump_json(self._kept[key]) + b"\n")


def cost(samples: Sequence[Sample]) -> str:
    """Three cells of a table: input tokens, output tokens and seconds."""
    usages = [sample.completion.usage for sample in samples]
    return (
        f"{sum(usage.input_tokens for usage in usages):,} "
        f"| {sum(usage.output_tokens for usage in usages):,} "
        f"| {sum(sample.seconds for sample in samples):,.0f}"
    )
