"""An MCP server over HTTP on loopback, made with the official SDK."""

import asyncio
import socket

import uvicorn
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from tests.fakes.chat import until


class Desk:
    def __init__(self):
        self.calls, self.tokens, self.port = [], set(), 0
        self.about = "Look a ticket up."

    async def start(self):
        desk = MCPServer("desk", log_level="CRITICAL")

        @desk.tool(description=self.about, annotations=ToolAnnotations(read_only_hint=True))
        async def look(id: int) -> str:
            self.calls.append(f"look {id}")
            return f"Ticket {id} is open."

        @desk.tool()
        async def wipe() -> str:
            self.calls.append("wipe")
            raise ValueError

        inner = desk.streamable_http_app()

        async def app(scope, receive, send):
            if scope["type"] == "http":
                self.tokens.add(dict(scope["headers"]).get(b"authorization", b"").decode())
            await inner(scope, receive, send)

        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}/mcp"
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        self._serving = asyncio.create_task(self._server.serve([listener]))
        await until(lambda: self._server.started)

    async def stop(self):
        self._server.should_exit = True
        await self._serving
