"""Ask a compatible server about itself. Each kind answers at an address of its own."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agents.models.base import Json

if TYPE_CHECKING:
    from openai import AsyncOpenAI

SECONDS = 2.0
SIZE_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")
OPENS_THINK = re.compile(r"add_generation_prompt(?!.*</think>).*<think>", re.DOTALL)


@dataclass
class Server:
    reached: bool = True
    context_tokens: int | None = None
    llama_cpp: bool = False
    ollama: bool = False
    opens_think: bool = False
    """Whether the chat template ends the prompt with `<think>`."""


async def probe(client: AsyncOpenAI, base: str, name: str) -> Server:
    root = base.removesuffix("/v1")
    replies = await asyncio.gather(
        *(_get(client, url) for url in (f"{base}/models", f"{root}/props", f"{root}/api/ps"))
    )
    models, props, running = (reply or {} for reply in replies)
    entries = [
        *(entry for entry in listed(models, "data") if entry.get("id") == name),
        *(entry for entry in listed(running, "models") if _same(entry.get("name"), name)),
    ]
    sizes = [entry.get(field) for entry in entries for field in SIZE_FIELDS]
    if isinstance(defaults := props.get("default_generation_settings"), dict):
        sizes.insert(0, defaults.get("n_ctx"))
    return Server(
        reached=any(reply is not None for reply in replies),
        context_tokens=next((size for size in sizes if isinstance(size, int) and size > 0), None),
        llama_cpp=defaults is not None,
        ollama="models" in running,
        opens_think=bool(OPENS_THINK.search(str(props.get("chat_template"))[-500:])),
    )


def listed(reply: Any, key: str) -> list[Json]:
    entries = reply.get(key) if isinstance(reply, dict) else reply
    return [one for one in entries if isinstance(one, dict)] if isinstance(entries, list) else []


def _same(loaded: object, name: str) -> bool:
    return loaded in (name, f"{name}:latest")


async def _get(client: AsyncOpenAI, url: str) -> Json | None:
    """Empty if the server has nothing to say there. None if it is down, or still loading."""
    import openai

    with suppress(TimeoutError, ValueError):
        try:
            async with asyncio.timeout(SECONDS):
                reply = await client.get(url, cast_to=object)
        except openai.APIStatusError as error:
            return None if error.status_code == 503 else {}
        except openai.OpenAIError:
            return None
        if isinstance(reply, dict):
            return reply
    return {}
