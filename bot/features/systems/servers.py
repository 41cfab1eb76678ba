"""The MCP servers and remote agents of a workspace: the operator's, and those that admins added."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING

from agents.authoring.links import Tool
from agents.errors import ThreadshotError
from agents.models.base import Json
from agents.text import did_you_mean
from bot.features.browsing.settings import NetworkSettings, host_of
from bot.features.systems.secrets import Secret, Vault
from storage import systems
from storage.systems import Server

if TYPE_CHECKING:
    from bot.features.systems.mcp import McpServer, OverStdio
    from bot.features.systems.remote import RemoteAgent
    from bot.service import Service

RETRY_SECONDS = 30
"""How long turns do without an operator's server that would not list its tools."""


@dataclass(frozen=True)
class Offer:
    server: Server
    tool: Json

    @property
    def waived(self) -> bool:
        """A waiver is for the tool as the admin saw it."""
        return self.tool["name"] in self.server.waived and self.tool in self.server.tools


class Servers:
    def __init__(self, service: Service, vault: Vault) -> None:
        self._service, self._vault = service, vault
        self._configured = {name.lower(): each for name, each in service.config.mcp.items()}
        self._processes: dict[str, OverStdio] = {}
        self._listed: dict[str, list[Json]] = {}
        self._stored: dict[tuple[str, str], list[Json]] = {}
        self._failed: dict[str, tuple[float, str]] = {}

    async def of(self, workspace: str) -> dict[str, Server]:
        stored = await self._service.db.read(systems.servers, workspace)
        found = {name: server for name, server in stored.items() if server.url}
        for name in self._configured:
            kept = stored.get(name)
            blank = Server(workspace=workspace, name=name, kind="mcp")
            found[name] = kept if kept and not kept.url else blank
        return found

    async def offers(
        self, workspace: str, links: Sequence[Tool], *, operators: bool
    ) -> dict[Tool, Offer | str]:
        """What stands behind each, or why nothing does. `operators` is whose agent asks."""
        servers = await self.of(workspace) if links else {}
        return {link: await self._offer(link, servers, operators) for link in links}

    async def _offer(self, link: Tool, servers: dict[str, Server], operators: bool) -> Offer | str:
        server = servers.get(link.server)
        if not server or server.kind != link.kind:
            what = "MCP server" if link.kind == "mcp" else "remote agent"
            fix = " An admin can add it with `/agent-admin connect`."
            return f"There is no {what} `{link.server}`.{did_you_mean(link.server, servers) or fix}"
        tools = server.tools
        if not server.url:
            if not operators and not self._configured[server.name].shared:
                return f"`{server.name}` is the operator's, who has not set `shared = true` on it."
            if self._stored.setdefault(key := (server.workspace, server.name), tools) != tools:
                self._stored[key] = tools  # An admin has listed them afresh, maybe elsewhere.
                self._listed.pop(server.name, None)
                self._failed.pop(server.name, None)
            retry_at, fault = self._failed.get(server.name, (0, ""))
            if monotonic() < retry_at:
                return fault
            try:
                tools = self._listed.get(server.name) or await self.list_tools(server)
            except ThreadshotError as error:
                self._failed[server.name] = monotonic() + RETRY_SECONDS, str(error)
                return str(error)
        named = {tool["name"]: tool for tool in tools}
        if link.name not in named:
            return f"`{server.name}` has no `{link.name}`.{did_you_mean(link.name, named)}"
        return Offer(server, named[link.name])

    async def list_tools(self, server: Server) -> list[Json]:
        """As the MCP server describes them now."""
        tools = await (await self.mcp(server)).tools()
        if not server.url:
            self._listed[server.name] = tools
            self._failed.pop(server.name, None)
        return tools

    async def mcp(self, server: Server) -> McpServer:
        await asyncio.to_thread(import_module, "bot.features.systems.mcp")
        from bot.features.systems.mcp import OverHttp, OverStdio

        name, config = server.name, self._service.config
        if server.url or name not in self._configured:
            return OverHttp(name, server.url, self._network, await self._secret(server))
        settings = self._configured[name]
        if settings.command:
            return self._processes.setdefault(name, OverStdio(name, settings, config))
        secret = None
        if variable := settings.token_env:
            if variable not in config.env:
                raise ThreadshotError(f"`{name}` needs {variable}, which the operator must set.")
            secret = Secret(variable, host_of(settings.url), config.env[variable])
        return OverHttp(name, settings.url, self._network.allowing(settings.url), secret)

    async def remote(self, server: Server) -> RemoteAgent:
        from bot.features.systems.remote import RemoteAgent

        return RemoteAgent(server.url, self._network, await self._secret(server))

    async def close(self) -> None:
        await asyncio.gather(*(process.close() for process in self._processes.values()))

    async def _secret(self, server: Server) -> Secret | None:
        return await self._vault.get(server.workspace, server.secret) if server.secret else None

    @property
    def _network(self) -> NetworkSettings:
        """A tool may take as long as any Func."""
        config = self._service.config
        seconds = max(config.network.seconds, config.limits.func_seconds or 3_600)
        return config.network.model_copy(update={"seconds": seconds})
