"""What the two OpenAI-style APIs share: the connection, one attempt, and what is learned."""

from __future__ import annotations

import asyncio
import json
import re
from abc import abstractmethod
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar

from agents.models.base import (
    Completion,
    ContextOverflow,
    Features,
    Json,
    Model,
    ModelError,
    ModelUnavailable,
    OnText,
    Request,
)
from agents.models.endpoint import Endpoint
from agents.models.failures import Refusal
from agents.models.probe import Server, listed, probe
from agents.models.reply import ReplyText, clean, clean_arguments, clean_json
from agents.text import one_line

if TYPE_CHECKING:
    from openai import AsyncOpenAI, AsyncStream

    from agents.models.settings import ModelSettings

THINKS_FIRST = re.compile(r"\br1\b|qwq|thinking|qwen3\.[5-9]|minimax-m|glm-(4\.7|5)", re.IGNORECASE)
HOLDS = 3
"""After this many replies in a row with no `</think>`, text is no longer held back for one."""
REASONING_TOKENS = 4096
"""Added to a caller's cap, which is meant for the reply but counts the reasoning too."""
WORD = re.compile(r"[A-Za-z]+|[0-9]+|[^\x00-\x7f]{1,6}")
SMALLEST_OLLAMA_CONTEXT = 2048


async def _in_turns(events: AsyncIterable[Any]) -> AsyncIterator[Any]:
    """Events that have already arrived are read without waiting, so a burst would hold the loop."""
    count = 0
    async for event in events:
        yield event
        if (count := count + 1) % 200 == 0:
            await asyncio.sleep(0)


class RemoteModel(Model):
    path: ClassVar[str]
    optional: ClassVar[dict[str, str | None]]
    """Parameters that a server may reject, each with the name to try next, if it has one."""
    reasons = False
    """Whether the model is known to reason before it replies."""

    def __init__(self, name: str, settings: ModelSettings, endpoint: Endpoint) -> None:
        super().__init__(name, dialect=settings.dialect, parallel=settings.parallel or 64)
        self.settings = settings
        self.endpoint = endpoint
        self._client: AsyncOpenAI | None = None
        self._starting = asyncio.Lock()
        self._server = Server(reached=endpoint.is_openai or endpoint.is_azure)
        self._features = Features(settings.context_tokens or Features().context_tokens)
        self._rejected: set[str] = set()
        self._holds = 0

    @abstractmethod
    def body(self, request: Request) -> Json:
        """The request as this API takes it. Parameters that are None are left out."""

    @abstractmethod
    async def read(self, events: AsyncIterable[Any], text: ReplyText) -> Completion | None:
        """Everything but the text, which goes to `text`. None if the stream never finished."""

    @property
    def origin(self) -> str:
        """The key of our part of an `extra`. Any other model would refuse what is under it."""
        return f"{self.name}@{self.endpoint.url.hostname}{self.path}"

    @property
    def reached(self) -> bool:
        """Whether its server has answered yet."""
        return self._server.reached

    def own(self, holder: Json) -> Json:
        fields: Json = (holder.get("extra") or {}).get(self.origin, {})
        return fields

    def describe(self) -> str:
        return f"{self.name or 'the model'} at {self.endpoint}"

    async def start(self) -> None:
        await self._ready()

    async def close(self) -> None:
        if client := self._client:
            self._client = None
            await client.close()

    async def features(self) -> Features:
        if not self._server.reached:
            with suppress(ModelError):  # The request that follows reports it.
                await self._ready()
        return self._features

    async def complete(self, request: Request, on_text: OnText) -> Completion:
        client = await self._ready()
        text = ReplyText(on_text, request.stop, hold=self._holds > 0 and not request.grammar)
        with self._explained(bool(request.tools)):
            async with await self._post(client, request) as events:
                completion = await self.read(_in_turns(events), text)
        if completion is None:
            raise ModelUnavailable("The model's reply broke off. Try again.", "No finish reason.")
        completion.text = text.finish(completion.truncated)
        completion.extra = self._signed(completion.extra)
        for call in completion.calls:
            call.id, call.name = clean(call.id), clean(call.name)
            call.arguments = clean_arguments(call.arguments)
            call.extra = self._signed(call.extra)
        self.reasons |= text.reasoned
        self._holds = HOLDS if text.lone_close else self._holds - 1
        if self._server.ollama:
            await self._notice_a_cut(client, request, completion.usage.input_tokens)
        return completion

    def temperature(self, request: Request) -> float | None:
        return self.settings.temperature if request.temperature is None else request.temperature

    def max_tokens(self, request: Request) -> int | None:
        asked = request.max_tokens and request.max_tokens + REASONING_TOKENS * self.reasons
        return min(filter(None, (asked, self.settings.max_tokens)), default=None)

    def _signed(self, extra: Json) -> Json:
        return {self.origin: clean_json(extra)} if extra else {}

    async def _open(self) -> AsyncOpenAI:
        return await asyncio.to_thread(self.endpoint.open)

    async def _ready(self) -> AsyncOpenAI:
        if self._client and self.name and self._server.reached:
            return self._client
        async with self._starting:
            client = self._client = self._client or await self._open()
            self.name = self.name or await self._only_model(client)
        # Outside the lock, so that requests do not queue to find a server down.
        if not self._server.reached:
            await self._probe(client)
            if self._server.opens_think or THINKS_FIRST.search(self.name):
                self.reasons, self._holds = True, HOLDS
        return client

    async def _probe(self, client: AsyncOpenAI) -> None:
        self._server = await probe(client, self.endpoint.base, self.name)
        self._features.grammar = self._server.llama_cpp
        sizes = filter(None, (self.settings.context_tokens, self._server.context_tokens))
        self._features.context_tokens = next(sizes, self._features.context_tokens)

    async def _only_model(self, client: AsyncOpenAI) -> str:
        with self._explained():
            reply = await client.get("/models", cast_to=object, options={"timeout": 10})
        names = [clean(str(entry.get("id"))) for entry in listed(reply, "data")]
        if len(names) != 1:
            offer = one_line(", ".join(sorted(names)), 400) or "none"
            raise ModelError(f"Set `name` in the model's settings. {self.endpoint} lists: {offer}")
        return names[0]

    async def _post(self, client: AsyncOpenAI, request: Request) -> AsyncStream[object]:
        import openai

        body = {key: value for key, value in self.body(request).items() if value is not None}
        rejected = set(self._rejected)
        # llama.cpp hangs up after a stream without saying so, which would fail the next request.
        headers = {"Connection": "close"} if self._server.llama_cpp else {}
        while True:
            for key, successor in self.optional.items():
                if key in rejected and key in body:
                    value = body.pop(key)
                    if successor:
                        body[successor] = value
            try:
                events = await client.post(
                    self.path,
                    content=json.dumps(body, ensure_ascii=False).encode(errors="replace"),
                    cast_to=object,  # Typed events would cost several times the CPU.
                    options={"headers": headers},
                    stream=True,
                    stream_cls=openai.AsyncStream[object],
                )
            except openai.APIStatusError as error:
                refusal = Refusal(error.body, error.status_code)
                if not (blamed := refusal.blames(body.keys() & self.optional.keys())):
                    raise
                rejected.add(blamed)
            else:
                self._rejected |= rejected  # Only now is it sure that they were the cause.
                return events

    @contextmanager
    def _explained(self, sent_tools: bool = False) -> Iterator[None]:
        import aiohttp
        import openai

        try:
            yield
        except (openai.APIConnectionError, aiohttp.ClientError) as error:
            raise ModelUnavailable(
                f"The model server at {self.endpoint} cannot be reached, or hung up. "
                "Check that it is running, and `base_url`.",
                self.endpoint.redact(repr(error.__cause__ or error)),
            ) from None
        except openai.APIStatusError as error:
            refusal = Refusal(error.body, error.status_code, error.response.headers)
        except openai.APIError as error:
            refusal = Refusal(error.body)
        except Refusal as error:
            refusal = error
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            message = f"The reply from {self.endpoint} could not be read. Check `base_url`."
            raise ModelUnavailable(message, self.endpoint.redact(str(error))) from error
        else:
            return
        raise refusal.explain(self.endpoint, self.name, sent_tools) from None

    async def _notice_a_cut(self, client: AsyncOpenAI, request: Request, counted: int) -> None:
        """Ollama drops what does not fit, and answers as if it had read it all."""
        if not self._server.context_tokens and self._features.context_tokens > counted:
            await self._probe(client)  # It tells the size only once the model is loaded.
        # A word is at least a token. Tools are left out, since some templates ignore them.
        words = sum(len(WORD.findall(str(one.get("content")))) for one in request.messages)
        size = self._server.context_tokens or max(counted, SMALLEST_OLLAMA_CONTEXT)
        # A low count alone proves nothing: some versions leave out what they had cached.
        if 0 < counted < words * 0.9 and request.estimate_tokens() > size:
            self._server.context_tokens = self._features.context_tokens = size
            raise ContextOverflow(
                f"Ollama cut the prompt to fit {size:,} tokens. Raise OLLAMA_CONTEXT_LENGTH.",
                f"It counted {counted} tokens in {words} words.",
                size,
            )
