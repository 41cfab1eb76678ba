"""MCP servers, through the official SDK. This module is heavy, and loaded on first use."""

import asyncio
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import (
    CONNECTION_CLOSED,
    CallToolResult,
    EmbeddedResource,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

from agents.calls import UNKNOWN
from agents.errors import FuncError, ThreadshotError
from agents.models.base import Json
from agents.text import one_line
from bot.config import Config
from bot.features.browsing.guard import RequestError, Unanswered, request, web_address
from bot.features.browsing.settings import NetworkSettings
from bot.features.systems.secrets import Secret
from bot.features.systems.settings import McpSettings

log = logging.getLogger(__name__)

CONNECT_SECONDS = 20
MOST_TOOLS = 500


class McpServer(ABC):
    def __init__(self, name: str) -> None:
        self.name = name

    async def tools(self) -> list[Json]:
        found: list[Json] = []
        cursor = None
        with self._failures():
            async with asyncio.timeout(CONNECT_SECONDS), self._client() as client:
                while len(found) <= MOST_TOOLS:
                    page = await client.list_tools(cursor=cursor)
                    found += (
                        {
                            "name": tool.name,
                            "description": tool.description or "",
                            "schema": _plain(tool.input_schema),
                            "read_only": bool(tool.annotations and tool.annotations.read_only_hint),
                        }
                        for tool in page.tools
                    )
                    if not (cursor := page.next_cursor):
                        return found
        raise FuncError(f"The MCP server `{self.name}` has over {MOST_TOOLS} tools.")

    async def call(self, tool: str, args: Json) -> str:
        sent: list[str] = []
        with self._failures(sent):
            async with self._client() as client:
                sent.append(tool)
                result = await client.call_tool(tool, args)
        if result.is_error:
            raise FuncError(_text_of(result))
        return _text_of(result)

    @abstractmethod
    def _client(self) -> AbstractAsyncContextManager[Client]: ...

    @contextmanager
    def _failures(self, sent: list[str] | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            if isinstance(cause, ThreadshotError):
                said, lost = str(cause), isinstance(cause, Unanswered)
            else:
                said = one_line(str(cause), 300).removesuffix(".") or "It did not answer"
                said, lost = f"{said}.", not _refusal(cause)
            doubt = f" {UNKNOWN}" if sent and lost else ""
            raise FuncError(f"The MCP server `{self.name}` failed. {said}{doubt}") from None


class OverHttp(McpServer):
    """Each call has a session of its own, so none goes stale and people share none."""

    def __init__(
        self, name: str, url: str, network: NetworkSettings, secret: Secret | None
    ) -> None:
        super().__init__(name)
        self._url, self._transport = str(web_address(url)), _Guarded(network, secret)

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Client]:
        async with (
            httpx2.AsyncClient(transport=self._transport, trust_env=False) as http,
            Client(
                streamable_http_client(self._url, http_client=http), validate_tool_results=False
            ) as client,
        ):
            yield client


class _Guarded(httpx2.AsyncBaseTransport):
    def __init__(self, network: NetworkSettings, secret: Secret | None) -> None:
        self._network, self._secret = network, secret

    async def handle_async_request(self, asked: httpx2.Request) -> httpx2.Response:
        if asked.method == "GET":  # The endless stream of a server's own news, which we ignore.
            return httpx2.Response(405)
        reply = await request(
            self._network,
            asked.method,
            str(asked.url),
            headers=_without(dict(asked.headers), "host", "accept-encoding", "user-agent"),
            body=await asked.aread(),
            secret=self._secret,
        )
        if reply.status in (401, 403):
            raise RequestError(f"It refused us with status {reply.status}. Check its secret.")
        headers = _without(dict(reply.headers), "content-encoding", "content-length")
        return httpx2.Response(reply.status, headers=headers, content=reply.body)


class OverStdio(McpServer):
    """One process, started on first use and again after it has died."""

    def __init__(self, name: str, settings: McpSettings, config: Config) -> None:
        super().__init__(name)
        lent = {key: config.env[key] for key in settings.pass_env if key in config.env}
        self._command = StdioServerParameters(
            command=settings.command,
            args=settings.args,
            env=settings.env | lent,
            cwd=config.file.parent,
        )
        self._ready: asyncio.Future[Client] | None = None
        self._holders: dict[asyncio.Future[Client], asyncio.Task[None]] = {}

    async def close(self) -> None:
        for holder in (holders := [*self._holders.values()]):
            holder.cancel()
        await asyncio.gather(*holders, return_exceptions=True)

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Client]:
        if not (ready := self._ready):
            ready = self._ready = asyncio.get_running_loop().create_future()
            self._holders[ready] = asyncio.create_task(self._hold(ready))
        try:
            yield await asyncio.shield(ready)
        except Exception as error:
            if not _refusal(error) and ready is self._ready:
                self._ready = None
                self._holders[ready].cancel()
            raise

    async def _hold(self, ready: asyncio.Future[Client]) -> None:
        """The SDK must be entered and left by one task, which outlives any call."""
        try:
            async with (
                asyncio.timeout(CONNECT_SECONDS) as starting,
                Client(self._command, validate_tool_results=False) as client,
            ):
                starting.reschedule(None)
                ready.set_result(client)
                await asyncio.Future()
        except Exception as error:
            log.warning("The MCP server %s ended: %r", self.name, error)
            if not ready.done():
                ready.set_exception(error)
        finally:
            del self._holders[ready]
            if ready is self._ready:
                self._ready = None


def _refusal(error: BaseException) -> bool:
    """Whether the server itself said no, and so is alive."""
    return isinstance(error, MCPError) and error.code != CONNECTION_CLOSED


def _plain(schema: Json) -> Json:
    """JSON Schema lets `true` stand for a parameter of any type, and lets a tool list none."""
    given = schema.get("properties") or {}
    return schema | {"properties": {k: v if isinstance(v, dict) else {} for k, v in given.items()}}


def _without(headers: dict[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in names}


def _text_of(result: CallToolResult) -> str:
    parts = []
    for block in result.content:
        match block:
            case (
                TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text))
            ):
                parts.append(text)
            case ResourceLink():
                parts.append(f"{block.name} <{block.uri}>")
            case _:
                parts.append(f"({block.type}, which cannot be shown)")
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts) or "Done."
