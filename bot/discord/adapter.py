"""Discord as a `Platform`."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import discord

from bot.config import DiscordConfig
from bot.discord import commands, drawing, reading
from bot.discord.client import (
    HAS_THREAD,
    UNKNOWN_CHANNEL,
    UNKNOWN_MESSAGE,
    WRONG_TOKEN,
    Client,
    ignoring,
    translated,
)
from bot.discord.inbox import Inbox
from bot.discord.interactions import Interactions
from bot.discord.servers import KEEP_SECONDS, NAME, Recent, Servers
from bot.events import Attachment, Message, Person, Place
from bot.platform import Listener, Operation, Platform, PlatformError, Rate, Unavailable
from bot.tasks import end_all
from bot.ui import Post

log = logging.getLogger(__name__)

_MESSAGE = "/channels/{channel_id}/messages/{message_id}"
_MAX_SCAN = 1000
"""How far back in a channel we look."""
_CLOCK_SKEW = 60


class Discord(Platform):
    name = NAME
    field_chars = drawing.FIELD_CHARS
    form_fields = 5

    def __init__(self, config: DiscordConfig, token: str) -> None:
        self.client = Client(config)
        self._token = token
        self._servers = Servers(self.client)
        self._opened: Recent[bool] = Recent(KEEP_SECONDS)
        self._tasks: list[asyncio.Task[object]] = []

    def attach(self, listener: Listener) -> None:
        """Pass the client's events to the listener, whoever logs the client in."""
        inbox = Inbox(self.client, self._servers, listener)
        self.client.on_connection = lambda: listener.reconnected(NAME)
        self.client.hear(inbox.on_message)
        self.client.hear(inbox.on_raw_message_edit)
        self.client.hear(inbox.on_raw_message_delete)
        self.client.hear(inbox.on_raw_bulk_message_delete)
        self.client.hear(inbox.on_raw_thread_delete)
        self.client.hear(Interactions(self.client, self._servers, inbox, listener).on_interaction)

    async def start(self, listener: Listener) -> None:
        async with self._signing_in():
            self.attach(listener)
            shards = await self.client.plan_shards()
            gateway = asyncio.create_task(self._listen())
            waiting = asyncio.create_task(self.client.connected.wait())
            self._tasks += [gateway, waiting]
            await asyncio.wait(
                [gateway, waiting], timeout=25 + 6 * shards, return_when=asyncio.FIRST_COMPLETED
            )
            if gateway.done():
                gateway.result()
            if not self.client.connected.is_set():
                raise Unavailable(f"Discord did not answer at {self.client.config.gateway_url}.")
        self._tasks.append(asyncio.create_task(self.sync_commands(listener)))

    async def start_sending(self, listener: Listener) -> None:
        async with self._signing_in():
            self.client.sending_only = True

    @asynccontextmanager
    async def _signing_in(self) -> AsyncIterator[None]:
        """A start that fails leaves nothing open, and can be tried again."""
        if self.client.is_closed():
            self.client = Client(self.client.config)
            self._servers = Servers(self.client)
        try:
            await self.client.sign_in(self._token)
            yield
        except BaseException:
            await self.close()
            raise

    async def _listen(self) -> None:
        try:
            await self.client.connect()
        except (discord.ConnectionClosed, discord.PrivilegedIntentsRequired) as error:
            code = getattr(error, "code", 4014)
            closed = f"Discord closed the connection with code {code}: run `threadshot doctor`."
            reason = WRONG_TOKEN if code == 4004 else closed
            if not self.client.connected.is_set():
                raise PlatformError(reason) from None
            log.error(reason)

    async def sync_commands(self, listener: Listener) -> None:
        for pause in (1, 5, 30, 120, 600):
            try:
                with translated():
                    return await commands.sync(self.client, listener.signatures())
            except PlatformError as error:
                log.warning("The slash commands were not updated. %s", error)
                if not isinstance(error, Unavailable):
                    break
                await asyncio.sleep(pause)
        return None

    async def close(self) -> None:
        await self.client.finish()
        await end_all(*self._tasks)
        self._tasks.clear()
        await self.client.close()

    @property
    def healthy(self) -> bool:
        return not self.client.is_closed() if self.client.sending_only else self.client.hearing

    def split(self, markdown: str) -> list[str]:
        return drawing.split(markdown)

    def rate(self, operation: Operation, place: Place) -> Rate:
        # One short of Discord's usual five: discord.py sits out the window after the last call.
        seconds = 1 if operation in ("read", "delete") else 5
        return Rate(f"{NAME}:{operation}:{_target(place)}", 4, seconds)

    async def post(self, place: Place, post: Post, key: str) -> str:
        body, files = drawing.draw_post(post, key)
        with translated():
            body |= {"nonce": key, "enforce_nonce": True}
            return await self.client.send(_target(place), body, files)

    async def edit(self, place: Place, message_id: str, post: Post, key: str) -> None:
        body, _ = drawing.draw_post(post, key)
        body["allowed_mentions"] = {"parse": []}
        with translated():
            await self.client.call(
                "PATCH", _MESSAGE, body, channel_id=_target(place), message_id=message_id
            )

    async def delete(self, place: Place, message_id: str) -> None:
        with translated(), ignoring(UNKNOWN_MESSAGE, UNKNOWN_CHANNEL):
            await self.client.call(
                "DELETE", _MESSAGE, channel_id=_target(place), message_id=message_id
            )

    async def typing(self, place: Place, active: bool) -> None:
        if active:
            with translated(), ignoring(UNKNOWN_CHANNEL):
                path = "/channels/{channel_id}/typing"
                await self.client.call("POST", path, channel_id=_target(place))

    async def open_thread(self, place: Place, title: str) -> None:
        if _target(place) == place.channel or await self._is_open(place):
            return
        body = {"name": drawing.clip(title, 100), "auto_archive_duration": 1440}
        with translated():
            try:
                with ignoring(HAS_THREAD):
                    ids = {"channel_id": place.channel, "message_id": place.thread}
                    await self.client.call("POST", f"{_MESSAGE}/threads", body, (), **ids)
            except discord.HTTPException as error:
                # An archived forum post, or a thread whose first message is gone, is there already.
                if error.status not in (400, 403, 404) or not await self._exists(place.thread):
                    raise
        if self.client.sending_only:  # No gateway will tell us of it.
            self._opened.put(place.thread, True)

    async def _is_open(self, place: Place) -> bool:
        guild = await self._servers.guild(place.workspace)
        return bool(guild.get_thread(int(place.thread)) or self._opened.get(place.thread))

    async def _exists(self, channel_id: str) -> bool:
        with suppress(discord.NotFound):
            return bool(await self.client.fetch_channel(int(channel_id)))
        return False

    async def find(self, place: Place, key: str, since: float) -> str | None:
        mark = drawing.mark(key)
        with translated():
            async for message in self._history(place, since - _CLOCK_SKEW):
                ours = message.author.id == self.client.me
                if ours and message.components and getattr(message.components[0], "id", 0) == mark:
                    return str(message.id)
        return None

    async def read(self, place: Place, since: float, limit: int) -> list[Message]:
        guild, me = await self._servers.guild(place.workspace), self.client.me
        found: list[discord.Message] = []
        with translated():
            async for message in self._history(place, since):
                if reading.is_talk(message, me) and str(message.id) != place.thread:
                    found.append(message)
                    if len(found) >= limit:
                        break
            first = await self._first_message(guild, place, since)
            if first and reading.is_talk(first, me):
                found = [*found[: limit - 1], first]
            return [
                reading.translate(
                    message,
                    replace(place, thread="")
                    if str(message.channel.id) == place.channel
                    else place,
                    await self._servers.person(guild, message.author),
                    me,
                )
                for message in reversed(found)
            ]

    async def _history(self, place: Place, since: float) -> AsyncIterator[discord.Message]:
        """Newest first. A thread that was never opened has none."""
        is_direct = place.audience == "direct"
        guild_id = None if is_direct else (await self._servers.guild(place.workspace)).id
        channel = self.client.get_partial_messageable(int(_target(place)), guild_id=guild_id)
        with ignoring(UNKNOWN_CHANNEL):
            async for message in channel.history(limit=_MAX_SCAN):
                if message.created_at.timestamp() <= since:
                    return
                yield message

    async def _first_message(
        self, guild: discord.Guild, place: Place, since: float
    ) -> discord.Message | None:
        """It has the thread's id, and is in the parent channel unless that is a forum."""
        if _target(place) == place.channel:
            return None
        if discord.utils.snowflake_time(int(place.thread)).timestamp() <= since:
            return None
        is_forum = isinstance(guild.get_channel(int(place.channel)), discord.ForumChannel)
        holder = int(place.thread if is_forum else place.channel)
        with suppress(discord.NotFound):
            channel = self.client.get_partial_messageable(holder, guild_id=guild.id)
            return await channel.fetch_message(int(place.thread))
        return None

    async def person(self, workspace: str, person_id: str) -> Person:
        guild = await self._servers.guild(workspace)
        with translated():
            return await self._servers.look_up(guild, int(person_id))

    async def name_of(self, workspace: str, key: str) -> str:
        with suppress(PlatformError):
            guild = await self._servers.guild(workspace)
            if channel := guild.get_channel(int(key)):
                return f"#{channel.name}"
            if role := guild.get_role(int(key)):
                return role.name
            if not (person := await self.person(workspace, key)).stranger:
                return person.name
        return key

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        if attachment.size <= limit:
            with translated():
                content = await self.client.http.get_from_cdn(attachment.url)
            if len(content) <= limit:
                return content
        raise PlatformError(f"{attachment.name} is larger than the limit of {limit:,} bytes.")


def _target(place: Place) -> str:
    """The channel that holds a place's messages. To Discord, a thread is one."""
    return place.thread if place.thread and place.audience != "direct" else place.channel
