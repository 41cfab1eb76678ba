"""Connects the HTTP Funcs, MCP tools and remote Funcs that an agent's file lists."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

from yarl import URL

from agents.agent import Agent
from agents.authoring.links import HttpFunc, Link, Tool, strictest
from agents.context import Context
from agents.errors import FuncError, Problem, ThreadshotError
from agents.funcs import Func
from agents.models.base import Json
from bot.features.base import Feature
from bot.features.browsing.leaks import reading
from bot.features.systems.secrets import Vault
from bot.features.systems.servers import Offer, Servers
from storage.versions import EVERYWHERE

if TYPE_CHECKING:
    from bot.context import ChatContext
    from bot.service import Service

SECRETS_SECONDS = 3
"""How soon a secret that another process stored is redacted here, if it is not used before."""


class Systems(Feature):
    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self.vault = Vault(service)
        self.servers = Servers(service, self.vault)
        self._made: WeakKeyDictionary[Agent, dict[str, tuple[object, list[Func]]]]
        self._made = WeakKeyDictionary()

    async def start(self) -> None:
        await self.vault.redact_all()

    async def work(self) -> None:
        while True:
            await asyncio.sleep(SECRETS_SECONDS)
            await self.vault.redact_all()

    async def close(self) -> None:
        await self.servers.close()

    async def check(self, agent: Agent, workspace: str) -> Sequence[Problem]:
        # The operator's agents run on each workspace's servers and secrets, which may come later.
        operators = workspace == EVERYWHERE
        offers = await self.servers.offers(workspace, _tools(agent), operators=operators)
        problems = [Problem(o, warning=operators) for o in offers.values() if isinstance(o, str)]
        for func in agent.funcs.values():
            if isinstance(func.call, HttpFunc) and func.call.secret and not operators:
                try:
                    secret = await self.vault.get(workspace, func.call.secret)
                    secret.check(self.service.config.network, URL(func.call.url))
                except (ThreadshotError, ValueError) as error:
                    problems.append(Problem(f"`{func.name}` cannot run yet. {error}", warning=True))
        return list(dict.fromkeys(problems))

    async def equip(self, agent: Agent, context: ChatContext) -> Sequence[Func]:
        linked = [func for func in agent.funcs.values() if isinstance(func.call, Link)]
        if not linked:
            return ()
        workspace = context.place.workspace
        operators = agent.name not in await self.service.registry.states(workspace)
        offers = await self.servers.offers(workspace, _tools(agent), operators=operators)
        made = self._made.setdefault(agent, {})
        if workspace not in made or made[workspace][0] != (offers, operators):
            funcs = [
                self._tool(func, func.call, offers[func.call])
                if isinstance(func.call, Tool)
                else replace(func, call=partial(self._request, func.call, operators))
                for func in linked
            ]
            made[workspace] = (offers, operators), funcs
        return made[workspace][1]

    async def _request(self, declared: Any, operators: bool, args: Json, context: Context) -> Any:
        from bot.features.systems.http import call_http

        chat, name = cast("ChatContext", context), declared.secret
        secret = await self.vault.get(chat.place.workspace, name) if name else None
        return await call_http(declared, args, chat, secret, operators)

    def _tool(self, func: Func, link: Tool, offer: Offer | str) -> Func:
        async def call(args: Json, context: Context) -> str:
            if isinstance(offer, str):
                raise FuncError(offer)
            chat = cast("ChatContext", context)
            # A team's own system knows private things, and holds what anyone wrote to it.
            async with reading(chat, private=True):
                if link.kind == "mcp":
                    return await (await self.servers.mcp(offer.server)).call(link.name, args)
                remote = await self.servers.remote(offer.server)
                text = args.get("input", "")
                return await remote.call(link.name, text, chat, offer.tool["repeatable"])

        if isinstance(offer, str):
            return replace(func, call=call, description="Out of order for now.")
        tool = offer.tool
        func = replace(func, call=call, description=tool["description"])
        if link.kind == "agent":
            func.approval = strictest(func.approval, tool["approval"])
            func.repeatable |= tool["repeatable"]
            func.private |= tool["private"]
        else:
            func.approval = strictest(func.approval, None if offer.waived else "asker")
            func.repeatable |= offer.waived and tool["read_only"]
            func.schema, func.check = tool["schema"], dict
        return func


def _tools(agent: Agent) -> list[Tool]:
    return [func.call for func in agent.funcs.values() if isinstance(func.call, Tool)]
