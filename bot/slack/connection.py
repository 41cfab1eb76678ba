"""One Socket Mode connection, replaced whenever it closes or falls silent."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from slack_bolt import BoltResponse
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.middleware.async_middleware import AsyncMiddleware

from bot.platform import PlatformError, Throttled, Unavailable
from bot.slack.api import Api, Json, persist
from bot.tasks import end_all

PING_SECONDS = 5.0
ACK_LIMIT_SECONDS = 3

log = logging.getLogger(__name__)
# The SDK logs whole payloads, and a traceback for each dropped socket. We log for ourselves.
sdk_log = logging.getLogger(f"{__name__}.sdk")
sdk_log.setLevel(logging.CRITICAL)


class Dispatch(AsyncMiddleware):
    """Acknowledges a payload with what `handle` returns, and not at all if it raises."""

    def __init__(self, handle: Callable[[Json], Awaitable[Json | None]]) -> None:
        self._handle = handle
        self._unacknowledged: set[asyncio.Task[Any]] = set()

    async def settle(self) -> None:
        """Wait for a moment when nothing awaits its acknowledgement."""
        with suppress(TimeoutError):
            async with asyncio.timeout(ACK_LIMIT_SECONDS):
                while self._unacknowledged:
                    await asyncio.wait(self._unacknowledged)

    async def give_up(self) -> None:
        """Once the socket is closed. Slack sends the events among these again."""
        await end_all(*self._unacknowledged)

    async def async_process(self, *, req: AsyncBoltRequest, **_: Any) -> BoltResponse:
        if task := asyncio.current_task():  # The SDK's, which ends by sending the acknowledgement.
            self._unacknowledged.add(task)
            task.add_done_callback(self._unacknowledged.discard)
        try:
            return BoltResponse(status=200, body=await self._handle(req.body) or "")
        except Exception:
            log.exception("Could not take an event from Slack, which will send it again.")
            return BoltResponse(status=500)


class Connection:
    def __init__(
        self,
        api: Api,
        handle: Callable[[Json], Awaitable[Json | None]],
        connected: Callable[[], None],
    ) -> None:
        self._api, self._connected = api, connected
        self._dispatch = Dispatch(handle)
        # Bolt's authorization step acknowledges, and so loses, an event when its own call fails.
        self._app = AsyncApp(
            name="threadshot",
            client=api.client,
            logger=sdk_log,
            before_authorize=self._dispatch,
            request_verification_enabled=False,
        )
        self._handler: AsyncSocketModeHandler | None = None
        self._keeper: asyncio.Task[None] | None = None
        self.healthy = False

    async def open(self) -> None:
        await persist(self._connect)
        self._keeper = asyncio.create_task(self._keep())

    async def close(self) -> None:
        if self._keeper:
            await end_all(self._keeper)
        # Slack sends a command or a click only once, so we take them while the socket is open.
        await self._dispatch.settle()
        await self._disconnect()
        await self._dispatch.give_up()

    async def _keep(self) -> None:
        pause = 0.25
        while True:
            while self.healthy and self._handler and await self._handler.client.is_connected():
                await asyncio.sleep(0.2)
            try:
                await self._connect()
                pause = 0.25
            except PlatformError as error:
                log.warning("Not connected to Slack. %s", error)
                await asyncio.sleep(error.retry_after if isinstance(error, Throttled) else pause)
                pause = min(pause * 2, 30 if isinstance(error, Unavailable) else 600)

    async def _connect(self) -> None:
        await self._disconnect()
        url = await self._api.socket_url()
        # The handler needs no token of its own, since it is given its URL.
        self._handler = AsyncSocketModeHandler(self._app, "xapp-", ping_interval=PING_SECONDS)
        client, greeted = self._handler.client, asyncio.Event()

        async def on_message(_client: Any, message: Json, _raw: str | None) -> None:
            if message.get("type") == "hello":
                greeted.set()

        async def give_up(force: bool = False) -> None:
            client.stale = True

        client.wss_uri = url
        client.message_listeners.append(on_message)
        # Left to reconnect by itself, the SDK can retry a spent URL for ever.
        client.connect_to_new_endpoint = give_up  # type: ignore[method-assign]
        try:
            async with asyncio.timeout(10):
                await client.connect()  # type: ignore[no-untyped-call]
                await greeted.wait()
        except TimeoutError:
            raise Unavailable("Could not open a socket to Slack.") from None
        self.healthy = True
        self._connected()

    async def _disconnect(self) -> None:
        self.healthy = False
        if self._handler:
            client = self._handler.client
            with suppress(TimeoutError):  # A silent peer never answers our goodbye.
                await asyncio.wait_for(client.disconnect(), 1)  # type: ignore[no-untyped-call]
            await client.close()  # type: ignore[no-untyped-call]
            self._handler = None
