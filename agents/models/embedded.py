"""A model that runs in this process, behind llama.cpp's server on loopback."""

from __future__ import annotations

import asyncio
import os
import secrets
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.models import weights
from agents.models.base import Completion, Json, ModelError, OnText, Request
from agents.models.chat import ChatModel
from agents.models.endpoint import Endpoint

if TYPE_CHECKING:
    from openai import AsyncOpenAI

    from agents.models.settings import ModelSettings

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# One slot, since a CPU gains little from more. Other agents' prompts wait in the prompt cache.
DEFAULTS = {"temperature": 0.0, "max_tokens": 1024, "parallel": 1}
CONTEXT_TOKENS = 4096
PROMPT_CACHE_MB = 1024
REPEATS = 5
REPEATED_CHARS = 40


class _Stuck(Exception):
    pass


class EmbeddedModel(ChatModel):
    def __init__(self, settings: ModelSettings) -> None:
        name = settings.name or (Path(settings.file).stem if settings.file else DEFAULT_MODEL)
        settings = settings.model_copy(update=DEFAULTS | settings.model_dump(exclude_none=True))
        super().__init__(name, settings, Endpoint.parse("http://127.0.0.1"))
        self._features.context_tokens = settings.context_tokens or CONTEXT_TOKENS
        self._llama: Any = None
        if not settings.file:
            self.learned_dialect = "tools"  # Our template shows them, so no probe is needed.

    def describe(self) -> str:
        where = f"{self.name}, running on this machine"
        if self.settings.file:
            return where
        return (
            f"{where}. It is small and makes mistakes. For a better model, set OPENAI_API_KEY, "
            "or `base_url` under [model] in config.toml."
        )

    async def complete(self, request: Request, on_text: OnText) -> Completion:
        # A small model may skip the call and make up its result, in the template's own tags.
        stop = [*request.stop, "<tool_response>"]
        written = ""

        def watch(piece: str) -> None:
            nonlocal written
            written += piece
            on_text(piece)
            if _stuck(written):
                raise _Stuck

        try:
            return await super().complete(replace(request, stop=stop), watch)
        except _Stuck:
            return Completion(written, truncated=True)

    async def close(self) -> None:
        await super().close()
        self._llama = None  # The server stops when it is released.

    def _message(self, message: Json) -> Json:
        # llama.cpp would read `<|im_end|>` in someone's text as the end of their turn.
        content = (message.get("content") or "").replace("<|", "<\u200b|")
        return super()._message({**message, "content": content})

    async def _open(self) -> AsyncOpenAI:
        if not self._llama:
            file = self.settings.file
            path = await (weights.from_file(file) if file else weights.from_repo(self.name))
            key = secrets.token_urlsafe()
            self._llama = await asyncio.to_thread(self._serve, path, key)
            url = Endpoint.parse(self._llama.listening_address).url
            self.endpoint = Endpoint(url, key, in_process=True)
        return await super()._open()

    def _params(self, path: Path) -> Any:
        import xllamacpp

        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.ui = params.endpoint_slots = params.warmup = False
        params.verbosity = -1
        params.n_parallel = self.queue.parallel
        params.n_ctx = (self.settings.context_tokens or CONTEXT_TOKENS) * self.queue.parallel
        params.cache_ram_mib = PROMPT_CACHE_MB
        params.n_batch = params.n_ubatch = 64  # A cancelled request is noticed between batches.
        # Writing makes threads wait for each other so often that a busy core slows them all.
        params.cpuparams.n_threads = min(max(_cores() // 2, 1), 8)
        params.cpuparams_batch.n_threads = min(_cores(), 8)
        # Mapped, the weights would be in memory twice, since llama.cpp rearranges them.
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
        if "smollm2" in f"{self.name} {path.name}".lower() or not self.settings.file:
            params.chat_template = Path(__file__).with_name("smollm2.jinja").read_text("utf-8")
        return params

    def _serve(self, path: Path, key: str) -> Any:
        try:
            import xllamacpp
        except ImportError as error:
            fix = "On Debian or Ubuntu, install `libgomp1`."
            raise ModelError(f"The embedded model cannot start: {error}. {fix}") from None

        params = self._params(path)
        params.api_keys = [key]
        try:
            return xllamacpp.Server(params)
        except RuntimeError as error:
            raise ModelError(
                f"{path} could not be loaded. Check that it is a whole GGUF file (delete a damaged "
                "download to fetch it again), and that there is memory for it.",
                str(error),
            ) from None


def _stuck(text: str) -> bool:
    """Whether it ends in the same passage again and again, as it then would for minutes."""
    before = text.rfind(text[-REPEATED_CHARS:], 0, -REPEATED_CHARS)
    return before >= 0 and text.endswith(text[before + REPEATED_CHARS :] * REPEATS)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
