"""An agent whose Funcs run on its owner's server, in Fixie's protocol."""

from __future__ import annotations

import asyncio
import json
import re
from typing import TYPE_CHECKING

import yaml
from pydantic import BaseModel, Field, ValidationError

from agents.authoring.front_matter import entries, plain, write_front_matter
from agents.authoring.parts import Parts, join_source, split_source
from agents.errors import FuncError
from agents.models.base import Json
from agents.transcript import Approver
from bot.features.browsing.guard import Response, request, web_address
from bot.features.browsing.settings import NetworkSettings
from bot.features.systems.http import outcome_in_doubt
from bot.features.systems.secrets import Secret

if TYPE_CHECKING:
    from bot.context import ChatContext

HANDSHAKE_BYTES = 500_000


class RemoteFunc(BaseModel):
    name: str = Field(pattern=r"^[\w-]+$")
    description: str = ""
    approval: Approver | None = None
    repeatable: bool = False
    private: bool = False


class Handshake(BaseModel):
    base_prompt: str
    few_shots: list[str]
    description: str = ""
    funcs: list[RemoteFunc] | None = None
    """Ours. A Fixie agent's Funcs are known only from its examples."""

    def tools(self) -> list[Json]:
        called = re.findall(r"(?m)^[ \t]*Ask Func\[(?!fixie_)(\w+)\]", "\n".join(self.few_shots))
        guessed = [RemoteFunc(name=name) for name in dict.fromkeys(called)]
        return [func.model_dump() for func in (guessed if self.funcs is None else self.funcs)]

    def source(self, name: str, earlier: str = "") -> str:
        """As the Markdown of an agent that calls back to the server `name`.

        What editors added to the `earlier` version stays, such as `approval` and tests.
        """
        parts = split_source(earlier) if earlier else Parts(name)
        parts.description, parts.instructions = self.description, self.base_prompt
        parts.examples = "\n\n".join(self.few_shots)
        lines, servers = parts.settings.splitlines(), {}
        for key, node, span in entries(parts.settings, 1):
            if key == "remote":
                servers = plain(node)
                del lines[span.start : span.stop]
        servers[name] = [tool["name"] for tool in self.tools()]
        parts.settings = "\n".join([*lines, write_front_matter({"remote": servers})])
        return join_source(parts)


class Said(BaseModel):
    text: str


class Answer(BaseModel):
    message: Said
    error: Json | None = None


class Asked(BaseModel):
    id: str
    name: str = ""
    timezone: str = ""
    workspace: str


class Query(BaseModel):
    message: Said
    asker: Asked | None = None
    """Ours. Fixie names the user in its token."""


class RemoteAgent:
    def __init__(self, url: str, network: NetworkSettings, secret: Secret | None) -> None:
        self._url, self._network, self._secret = web_address(url), network, secret

    async def handshake(self) -> Handshake:
        reply = await request(
            self._network, "GET", self._url, limit=HANDSHAKE_BYTES, secret=self._secret
        )
        try:
            read = json.loads if reply.media_type.endswith("json") else _read_yaml
            return Handshake.model_validate(await asyncio.to_thread(read, reply.text))
        except (ValueError, yaml.YAMLError, RecursionError):
            raise self._no_agent(reply) from None

    async def call(self, func: str, text: str, context: ChatContext, repeatable: bool) -> str:
        asker = Asked(**vars(context.asker), workspace=context.place.workspace)
        with outcome_in_doubt(not repeatable):
            reply = await request(
                self._network,
                "POST",
                self._url / func,
                headers={"Content-Type": "application/json"},
                body=Query(message=Said(text=text), asker=asker).model_dump_json().encode(),
                secret=self._secret,
            )
        try:
            answer = Answer.model_validate_json(reply.body)
        except ValidationError:
            raise self._no_agent(reply) from None
        if answer.error or not reply.ok:  # The error's details may hold a traceback.
            raise FuncError(answer.message.text)
        return answer.message.text

    def _no_agent(self, reply: Response) -> FuncError:
        if reply.status in (401, 403):
            return FuncError(f"{self._url.host} refused the token. Check the secret.")
        return FuncError(f"{self._url.host} did not answer as an agent (status {reply.status}).")


def _read_yaml(text: str) -> object:
    """Without aliases, which can make a few lines into gigabytes."""
    if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
        raise ValueError
    return yaml.safe_load(text)
