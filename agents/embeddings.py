"""Texts as unit vectors, from a small model in this process or from an endpoint."""

from __future__ import annotations

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from importlib import import_module
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from agents.errors import ThreadshotError
from agents.heap import return_freed_memory
from agents.text import one_line

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from openai import AsyncOpenAI

Vectors: TypeAlias = "NDArray[np.float32]"

MAX_CHARS = 2000
PIECE_CHARS, PIECE_TOKENS = 400, 128
ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")

_loaded: dict[str, Any] = {}


class EmbeddingSettings(BaseModel):
    """The `[embeddings]` section of config.toml."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field(default="Xenova/all-MiniLM-L6-v2", min_length=1)
    """A hub repo or a folder with an ONNX file; with `base_url`, the endpoint's model."""
    pooling: Literal["mean", "cls"] = "mean"
    """How an ONNX model's tokens become one vector. Its model card says which."""
    base_url: str = Field(default="", pattern=r"^(https?://.+)?$")
    api_key_env: str = ""
    """The variable that holds the endpoint's key. Without it, no key is sent."""

    @model_validator(mode="after")
    def _endpoint_is_complete(self) -> Self:
        if self.base_url and "name" not in self.model_fields_set:
            raise ValueError("with `base_url`, set `name` to one of the endpoint's models")
        if self.api_key_env and not self.base_url:
            raise ValueError("`api_key_env` is for an endpoint, so set `base_url` too")
        return self


class EmbeddingError(ThreadshotError):
    """The embedding model could not be loaded or reached."""


class Embedder(ABC):
    batch = 8
    """Texts at a time. Other callers get their turn between batches."""

    def __init__(self, settings: EmbeddingSettings) -> None:
        self.settings = settings

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text, of which only the first `MAX_CHARS` are read."""
        await load("numpy")
        import numpy as np

        vectors = np.empty((0, 0), np.float32)
        for start in range(0, len(texts), self.batch):
            part = [_readable(text) for text in texts[start : start + self.batch]]
            rows = await self._embed(part)
            if not start:
                vectors = np.empty((len(texts), rows.shape[1]), np.float32)
            lengths = np.linalg.norm(rows, axis=1, keepdims=True)
            vectors[start : start + self.batch] = rows / lengths.clip(1e-12)
        return vectors

    @abstractmethod
    async def _embed(self, texts: list[str]) -> Vectors: ...

    @abstractmethod
    async def close(self) -> None: ...


def embedder(
    settings: EmbeddingSettings | None = None, env: Mapping[str, str] = os.environ
) -> Embedder:
    """Nothing is imported, downloaded or contacted before the first `embed`."""
    settings = settings or EmbeddingSettings()
    if not settings.base_url:
        return LocalEmbedder(settings)
    key = env.get(settings.api_key_env, "").strip()
    if settings.api_key_env and not key:
        raise EmbeddingError(
            f"`api_key_env` under [embeddings] names {settings.api_key_env}, which is not set. "
            "Put it in the environment or in .env."
        )
    return EndpointEmbedder(settings, key)


class LocalEmbedder(Embedder):
    batch = 1
    """A quantized model's output depends on what else is in its batch."""

    def __init__(self, settings: EmbeddingSettings) -> None:
        super().__init__(settings)
        self._thread = ThreadPoolExecutor(1, "embeddings")
        self._model: OnnxModel | None = None

    async def _embed(self, texts: list[str]) -> Vectors:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, texts)

    def _run(self, texts: list[str]) -> Vectors:
        import numpy as np

        try:
            if not self._model:
                self._model = OnnxModel(self.settings)
                return_freed_memory()
            return np.stack([self._model.vector(text) for text in texts])
        except Exception as error:  # Both runtimes raise errors that share no narrower base.
            raise EmbeddingError(
                f"The embedding model `{self.settings.name}` cannot be used: "
                f"{one_line(str(error), 200).rstrip('.')}. Set `name` under [embeddings] to a "
                "folder or a reachable hub repo with tokenizer.json and an ONNX file."
            ) from error

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._model = None


class OnnxModel:
    def __init__(self, settings: EmbeddingSettings) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It reports home unless told not to.
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer, Truncation

        self._pooling = settings.pooling
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.add_session_config_entry("session.disable_prepacking", "1")
        self._session = onnxruntime.InferenceSession(
            _find(settings.name, ONNX_FILES), options, ["CPUExecutionProvider"]
        )
        self._inputs = [node.name for node in self._session.get_inputs()]
        # Second, to reuse the memory that loading the model has just freed.
        tokenizer = Tokenizer.from_file(_find(settings.name, ["tokenizer.json"]))
        tokenizer.padding, tokenizer.truncation = None, Truncation(PIECE_TOKENS)
        self._tokenizer = tokenizer.compile()

    def vector(self, text: str) -> Any:
        """A long text is read in pieces, since memory grows with the square of the length."""
        return sum(len(piece) * self._pooled(piece) for piece in wrap(text, PIECE_CHARS))

    def _pooled(self, text: str) -> Any:
        tokens = self._tokenizer.encode(text)
        inputs = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        output = self._session.run(None, {name: [inputs[name]] for name in self._inputs})[0][0]
        if output.ndim == 1:  # The model pools by itself.
            return output
        return output[0] if self._pooling == "cls" else output.mean(axis=0)


def _find(name: str, files: Sequence[str]) -> str:
    """The first of `files` that a folder or repo has. The network is the last resort."""
    if (folder := Path(name).expanduser()).is_dir():
        for file in files:
            if (folder / file).is_file():
                return str(folder / file)
    else:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import EntryNotFoundError

        for file in files:
            if isinstance(path := try_to_load_from_cache(name, file), str):
                return path
        for file in files:
            try:
                return str(hf_hub_download(name, file))
            except EntryNotFoundError:
                continue
    raise FileNotFoundError(f"found no {' or '.join(files)}")


class EndpointEmbedder(Embedder):
    batch = 32

    def __init__(self, settings: EmbeddingSettings, key: str) -> None:
        super().__init__(settings)
        self._key = key

    @cached_property
    def _client(self) -> AsyncOpenAI:
        from openai import AsyncOpenAI, DefaultAioHttpClient

        return AsyncOpenAI(
            base_url=self.settings.base_url,
            api_key=self._key or "none",  # Left empty, the SDK would send OPENAI_API_KEY.
            timeout=30,
            http_client=DefaultAioHttpClient(),
        )

    async def _embed(self, texts: list[str]) -> Vectors:
        import numpy as np

        openai = await load("openai")
        body = {"model": self.settings.name, "input": texts}
        try:
            reply: Any = await self._client.post("/embeddings", body=body, cast_to=object)
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
            if vectors.ndim == 2 and len(vectors) == len(texts) and np.isfinite(vectors).all():
                return vectors
            fault = "did not send one vector for each text"
        except openai.APIStatusError as error:
            fault = f"answered with status {error.status_code}"
        except openai.APIConnectionError:
            fault = "cannot be reached"
        except (AttributeError, KeyError, TypeError, ValueError):
            fault = "sent something other than embeddings"
        raise EmbeddingError(
            f"The embedding endpoint {fault}. "
            "Check `base_url`, `name` and `api_key_env` under [embeddings]."
        )

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.close()


async def load(module: str) -> Any:
    """Import a module that would hold up the event loop."""
    if module not in _loaded:
        _loaded[module] = await asyncio.to_thread(import_module, module)
    return _loaded[module]


def _readable(text: str) -> str:
    """Endpoints refuse an empty text, and tokenizers half a surrogate pair."""
    return text.strip()[:MAX_CHARS].encode(errors="replace").decode() or "."
