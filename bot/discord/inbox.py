"""Messages, edits and deletions, on their way to the listener in the order they came."""

import asyncio
import logging
import zlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

import discord

from bot.discord import drawing, reading
from bot.discord.client import (
    NO_ACCESS,
    NO_PERMISSION,
    UNKNOWN_CHANNEL,
    Client,
    ignoring,
    translated,
)
from bot.discord.servers import (
    NAME,
    Recent,
    Servers,
    User,
    how_to_add,
    place_of,
    require_available,
    serves,
    workspace_of,
)
from bot.events import Place
from bot.platform import Listener, PlatformError, Unavailable
from bot.ui import Menu, Option

log = logging.getLogger(__name__)

CHOOSE_SERVER = "server"
"""The command of the menu of servers, which the adapter answers itself."""
WHICH_SERVER = "We share several servers. Whose agents should answer your direct messages?"
NO_SERVER = "I answer only the members of servers that I am set up for."
UNREADABLE = "Discord hides that message from me. Mention me by name, or reply with the ping on."
_RETRY_SECONDS = (0.5, 2, 5, 15)
_QUIET_SECONDS = 600


def server_menu(homes: Mapping[str, discord.Guild], waiting: int) -> Menu:
    """It names the first message that waits for the choice, so a restart loses nothing."""
    options = tuple(Option(workspace, guild.name) for workspace, guild in homes.items())
    return Menu("Choose a server", f"{CHOOSE_SERVER} {waiting}", options[:25])


class Inbox:
    def __init__(self, client: Client, servers: Servers, listener: Listener) -> None:
        self._client, self._servers, self._listener = client, servers, listener
        self._lanes: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._telling: Recent[int] = Recent(_QUIET_SECONDS)
        """For each notice that is given, the message that it answers. 0 if not ours to send."""

    async def on_message(self, message: discord.Message) -> None:
        if reading.is_talk(message, self._client.me):
            await self._in_order(message.channel.id, message.guild, partial(self._take, message))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        # Pins, link previews and new threads also come as updates.
        if event.message.edited_at:
            await self.on_message(event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._delete(event.guild_id, event.channel_id, {event.message_id})

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        """Discord does not report the messages that go with a thread."""
        if guild := self._client.get_guild(event.guild_id):
            place = Place(NAME, workspace_of(guild), str(event.parent_id), str(event.thread_id))
            await self._in_order(
                event.thread_id, guild, partial(self._listener.thread_deleted, place)
            )

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._delete(event.guild_id, event.channel_id, event.message_ids)

    async def home(self, user: User, homes: Mapping[str, discord.Guild]) -> str | None:
        """The workspace of someone's direct messages, unless they have yet to choose."""
        if len(homes) > 1:
            return await self._listener.choose_workspace(str(user.id), list(homes))
        return next(iter(homes), None)

    async def take_waiting(self, channel_id: int, first: int) -> None:
        """Pass on the direct messages that waited for their author to choose a server."""

        async def take() -> None:
            channel = self._client.get_partial_messageable(channel_id)
            async for message in channel.history(limit=50, after=discord.Object(first - 1)):
                if reading.is_talk(message, self._client.me):
                    await self._take_direct(message, waited=True)

        await self._in_order(channel_id, None, take)

    async def _in_order(
        self, channel_id: int, guild: discord.Guild | None, job: Callable[[], Awaitable[None]]
    ) -> None:
        """A channel and its threads share a lane. Discord never sends an event again, so retry."""
        thread = guild.get_thread(channel_id) if guild else None
        lane = self._lanes.setdefault(thread.parent_id if thread else channel_id, asyncio.Lock())
        async with lane:
            await self._client.connected.wait()
            for pause in (*_RETRY_SECONDS, None):
                try:
                    with translated():
                        await job()
                    return
                except Exception as error:
                    final = isinstance(error, PlatformError) and not isinstance(error, Unavailable)
                    if final or pause is None or self._client.is_closed():
                        log.error("An event in channel %s was not taken: %r", channel_id, error)
                        return
                    await asyncio.sleep(pause)

    async def _take(self, message: discord.Message) -> None:
        if (guild := message.guild) is None:
            # It may also be from a server that we have just left.
            is_direct = isinstance(message.channel, discord.DMChannel)
            return await self._take_direct(message) if is_direct else None
        require_available(guild)
        me = self._client.me
        mentioned = reading.mentions_us(message, me)
        if not serves(self._client, guild):
            return await self._tell(message, guild.id, how_to_add(guild)) if mentioned else None
        place = place_of(await self._servers.channel(guild, message.channel.id))
        if not (mentioned or await self._follows(place, message)):
            return None
        if not (self._client.wanted.message_content or message.content or message.attachments):
            return await self._tell(message, message.author.id, UNREADABLE) if mentioned else None
        author = await self._servers.person(guild, message.author)
        return await self._listener.receive(reading.translate(message, place, author, me))

    async def _follows(self, place: Place, message: discord.Message) -> bool:
        if await self._listener.follows(place):
            return True
        may_have_thread = message.edited_at is not None and not place.thread
        return may_have_thread and await self._listener.follows(
            replace(place, thread=str(message.id))
        )

    async def _take_direct(self, message: discord.Message, *, waited: bool = False) -> None:
        user = message.author
        homes = await self._servers.homes(user)
        if workspace := await self.home(user, homes):
            place = Place(NAME, workspace, str(message.channel.id), audience="direct")
            author = await self._servers.person(homes[workspace], user)
            taken = reading.translate(message, place, author, self._client.me)
            # One edited while it waited is still new to the listener.
            await self._listener.receive(replace(taken, edited_at=0.0) if waited else taken)
        elif homes:
            await self._tell(message, user.id, WHICH_SERVER, server_menu(homes, message.id))
        else:
            await self._tell(message, user.id, NO_SERVER)

    async def _tell(self, message: discord.Message, whom: int, text: str, *menu: Menu) -> None:
        """Say why there is no answer, at most once in ten minutes."""
        if message.author.bot or message.edited_at:
            return
        notice = f"{NAME}:notice:{whom}:{zlib.crc32(text.encode())}"
        if self._telling.get(notice) is None:
            # Named by its ten minutes, so that a `serve` which has just started knows of it too.
            period = int(message.created_at.timestamp() // _QUIET_SECONDS)
            is_ours = await self._listener.first_to_hear(f"{notice}:{period}")
            self._telling.put(notice, message.id if is_ours else 0)
        if self._telling.get(notice) == message.id:
            with ignoring(NO_ACCESS, NO_PERMISSION):
                nonce = {"nonce": str(message.id), "enforce_nonce": True}
                await self._client.send(message.channel.id, drawing.plain(text, menu) | nonce)

    async def _delete(self, guild_id: int | None, channel_id: int, ids: set[int]) -> None:
        guild = self._client.get_guild(guild_id) if guild_id else None

        async def tell() -> None:
            channel = str(channel_id)
            if guild:
                with ignoring(UNKNOWN_CHANNEL):
                    channel = place_of(await self._servers.channel(guild, channel_id)).channel
            for message_id in sorted(ids):
                await self._listener.deleted(NAME, channel, str(message_id))

        if guild is None or serves(self._client, guild):
            await self._in_order(channel_id, guild, tell)
