"""The discord.py client: where it connects, how it stays connected, and what its errors mean.

Every use of discord.py's private names is in this file.
"""

import asyncio
import io
import json
import logging
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeAlias

import aiohttp
import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route
from discord.webhook.async_ import async_context

from bot.config import DiscordConfig
from bot.platform import MessageGone, PlatformError, Throttled, Unavailable
from bot.tasks import Tasks
from bot.ui import File

log = logging.getLogger(__name__)

Json: TypeAlias = dict[str, Any]

UNKNOWN_CHANNEL, UNKNOWN_MESSAGE, ARCHIVED, HAS_THREAD = 10003, 10008, 50083, 160004
UNKNOWN_GUILD, NO_ACCESS, NO_PERMISSION = 10004, 50001, 50013
WRONG_TOKEN = "Discord refused DISCORD_TOKEN: run `threadshot setup discord` with a new bot token."


class Client(discord.AutoShardedClient):
    def __init__(self, config: DiscordConfig) -> None:
        self.config = config
        self.wanted = discord.Intents(
            guilds=True, guild_messages=True, dm_messages=True, message_content=True
        )
        self.connected = asyncio.Event()
        """Set once the servers of every shard have first been heard of."""
        self.sending_only = False
        """Whether it does without the gateway, and so has to fetch what that would tell it."""
        self.on_connection: Callable[[], None] = lambda: None
        self._ready_shards: set[int] = set()
        self._handling = Tasks()
        self._leaving = False
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        super().__init__(
            intents=self.wanted,
            allowed_mentions=discord.AllowedMentions.none(),
            member_cache_flags=discord.MemberCacheFlags.none(),
            max_messages=None,
            chunk_guilds_at_startup=False,
            guild_ready_timeout=0.01,
            max_ratelimit_timeout=30,
        )

    async def sign_in(self, token: str) -> None:
        """Log in over HTTP, and ask for message content only if the application may have it."""
        Route.BASE = self.config.api_url.rstrip("/")
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(self.config.gateway_url)
        if not (token.isascii() and token.strip().isprintable()):
            raise PlatformError(WRONG_TOKEN)
        with translated():
            await self.login(token)
        flags = self.application_flags
        self.wanted.message_content = (
            flags.gateway_message_content or flags.gateway_message_content_limited
        )

    def hear(self, handler: Callable[[Any], Coroutine[Any, Any, None]]) -> None:
        """Handle the event that `handler` is named after, until we `finish`."""

        @wraps(handler)
        async def on_event(event: Any) -> None:
            if not self._leaving:
                self._handling.start(handler(event))

        self.event(on_event)

    async def finish(self) -> None:
        """See the events in hand through, and leave new ones to another `serve`."""
        self._leaving = True
        await self._handling.finish()

    async def close(self) -> None:
        # discord.py cannot close a client that never tried to log in.
        if isinstance(self.loop, asyncio.AbstractEventLoop):
            await super().close()

    async def plan_shards(self) -> int:
        """Take Discord's count of shards, and slow down if the day's connections are running out.

        Discord resets the token of a bot that uses them all, as one in a crash loop would.
        """
        with translated():
            gateway = await self.call("GET", "/gateway/bot")
        shards: int = gateway["shards"]
        limit = gateway["session_start_limit"]
        if limit["remaining"] < limit["total"] / 5:
            pause = limit["reset_after"] / 1000 / max(1, limit["remaining"] // shards - 5)
            log.warning(
                "Discord allows only %d more connections today. Waiting %.0f s before this one.",
                limit["remaining"],
                pause,
            )
            await asyncio.sleep(pause)
        self.shard_count = shards
        return shards

    @property
    def me(self) -> int:
        return self.user.id if self.user else 0

    async def on_shard_ready(self, shard: int) -> None:
        self._watch(shard)
        # discord.py would wait a fixed time after the last server. We wait only for missing ones.
        for _ in range(100):
            if not any(guild.unavailable for guild in self.guilds):
                break
            await asyncio.sleep(0.02)
        self._ready_shards.add(shard)
        if len(self._ready_shards) == self.shard_count:
            self.connected.set()
            self.on_connection()

    async def on_shard_resumed(self, shard: int) -> None:
        self._watch(shard)
        if self.connected.is_set():
            self.on_connection()

    def _watch(self, shard: int) -> None:
        """Give up on a socket soon after it misses a heartbeat."""
        socket = self._get_websocket(shard_id=shard)
        if (pulse := getattr(socket, "_keep_alive", None)) is not None:
            socket._max_heartbeat_timeout = pulse.interval * 1.5 + 1

    @property
    def hearing(self) -> bool:
        """Whether every shard's socket is open, and answered its last heartbeat."""
        sockets = [self._get_websocket(shard_id=shard) for shard in self.shards]
        return (
            self.connected.is_set()
            and not (self._leaving or self.is_closed())
            and all(
                socket.open
                and (pulse := socket._keep_alive) is not None
                and time.perf_counter() - pulse._last_recv < (pulse.interval or 0) * 1.25 + 0.25
                for socket in sockets
            )
        )

    async def call(
        self, method: str, path: str, body: Any = None, files: Sequence[File] = (), **ids: Any
    ) -> Any:
        """A request with a plain body, which costs far less than discord.py's views."""
        options: Json = {} if body is None else {"json": body}
        if files:
            options = dict(zip(("files", "form"), _upload(body, files), strict=True))
        try:
            async with asyncio.timeout(60):
                return await self.http.request(Route(method, path, **ids), **options)
        except (TimeoutError, asyncio.CancelledError):
            # Cancelled while waiting out the global limit, discord.py would never send again.
            if isinstance(self.http._global_over, asyncio.Event):
                self.http._global_over.set()
            raise

    async def load_guild(self, guild_id: int) -> discord.Guild | None:
        """Fetch what the gateway would have said of a server, unless we are not in it."""
        parts = ("", "/channels", "/threads/active", f"/members/{self.me}")
        with ignoring(UNKNOWN_GUILD, NO_ACCESS):
            guild, channels, active, me = await asyncio.gather(
                *(self.call("GET", f"/guilds/{{guild_id}}{p}", guild_id=guild_id) for p in parts)
            )
            guild |= {"channels": channels, "threads": active["threads"], "members": [me]}
            return self._connection._add_guild_from_data(guild)
        return None

    async def send(self, channel: int | str, body: Json, files: Sequence[File] = ()) -> str:
        path = "/channels/{channel_id}/messages"
        return str((await self.call("POST", path, body, files, channel_id=channel))["id"])


async def call_back(
    interaction: discord.Interaction,
    method: str,
    path: str,
    body: Json | None = None,
    files: Sequence[File] = (),
) -> Any:
    """A request on an interaction's token. These are outside the bot's rate limits."""
    route = Route(method, path, webhook_id=interaction.id, webhook_token=interaction.token)
    uploads, form = _upload(body, files) if files else (None, None)
    return await async_context.get().request(
        route, interaction._session, payload=None if files else body, multipart=form, files=uploads
    )


def _upload(body: Any, files: Sequence[File]) -> tuple[list[discord.File], list[Json]]:
    uploads = [discord.File(io.BytesIO(file.content), file.name) for file in files]
    return uploads, [
        {"name": "payload_json", "value": json.dumps(body)},
        *(
            {
                "name": f"files[{index}]",
                "value": upload.fp,
                "filename": upload.filename,
                "content_type": "application/octet-stream",
            }
            for index, upload in enumerate(uploads)
        ),
    ]


@contextmanager
def translated() -> Iterator[None]:
    """Raise the `PlatformError` that says whether another try can help."""
    try:
        yield
    except discord.LoginFailure:
        raise PlatformError(WRONG_TOKEN) from None
    except discord.RateLimited as error:
        raise Throttled(error.retry_after) from error
    except discord.HTTPException as error:
        if error.status == 429:
            raise Throttled(float(error.response.headers.get("Retry-After", 5))) from error
        if error.status >= 500:
            raise Unavailable(f"Discord is having trouble (HTTP {error.status}).") from error
        if error.status == 401:
            raise PlatformError(WRONG_TOKEN) from None
        kind = MessageGone if error.code in (UNKNOWN_MESSAGE, ARCHIVED) else PlatformError
        raise kind(f"Discord refused: {error.text} (code {error.code}).") from error
    except (aiohttp.ClientError, OSError) as error:
        cause = str(error) or type(error).__name__
        raise Unavailable(f"Discord cannot be reached: {cause}.") from error


@contextmanager
def ignoring(*codes: int) -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        if error.code not in codes:
            raise
