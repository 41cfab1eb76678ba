"""The listening socket, and uvicorn as one task among the service's."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from bot.listening import listen_at
from bot.web.settings import WebSettings


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the service's, which lets its turns finish first."""
        yield


class Server:
    def __init__(self, settings: WebSettings) -> None:
        self.settings = settings
        self.url = settings.url
        self._running: tuple[_Uvicorn, asyncio.Task[None]] | None = None

    async def start(self, app: ASGIApp, drain_seconds: int) -> None:
        host, port = self.settings.address
        listening = listen_at(host, port, "`[web] listen`")
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = self.url or f"http://{host}:{listening.getsockname()[1]}"
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=drain_seconds,
        )
        server = _Uvicorn(config)
        self._running = server, asyncio.create_task(server.serve([listening]))

    async def close(self) -> None:
        if self._running:
            server, task = self._running
            server.should_exit = True
            await task
