"""Which servers we serve, and who and where people are in them."""

import asyncio
import time
from collections import OrderedDict, defaultdict
from typing import Generic, TypeAlias, TypeVar

import discord

from bot.discord.client import Client, translated
from bot.events import Person, Place
from bot.platform import PlatformError, Unavailable

NAME = "discord"
KEEP_SECONDS = 30
"""A person's rights are worked out from a kept server and then kept too: a minute in all."""

Channel: TypeAlias = discord.abc.GuildChannel | discord.Thread
User: TypeAlias = discord.User | discord.Member
Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Values that are forgotten after a while."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._items: OrderedDict[object, tuple[float, Value]] = OrderedDict()

    def get(self, key: object) -> Value | None:
        self._forget()
        return self._items[key][1] if key in self._items else None

    def put(self, key: object, value: Value) -> None:
        self._forget()
        self._items[key] = (time.monotonic() + self._seconds, value)
        self._items.move_to_end(key)

    def _forget(self) -> None:
        while self._items and next(iter(self._items.values()))[0] < time.monotonic():
            self._items.popitem(last=False)


def workspace_of(guild: discord.Guild) -> str:
    return f"{NAME}:{guild.id}"


def serves(client: Client, guild: discord.Guild) -> bool:
    if str(guild.id) in client.config.guilds:
        return True
    if (app := client.application) is None:
        return False
    if app.team is None:
        return guild.owner_id == app.owner.id
    return any(
        member.id == guild.owner_id
        and member.membership_state is discord.TeamMembershipState.accepted
        for member in app.team.members
    )


def require_available(guild: discord.Guild) -> None:
    """Until Discord has described a server, we know neither its owner nor its channels."""
    if guild.unavailable:
        raise Unavailable(f"The Discord server {guild.id} is not available just now.")


def how_to_add(guild: discord.Guild) -> str:
    return (
        "I am not set up for this server. Whoever runs me can add "
        f"`{guild.id}` to `guilds` under `[discord]` in `config.toml`, and restart me."
    )


def place_of(channel: Channel) -> Place:
    guild = channel.guild
    if isinstance(channel, discord.Thread):
        parent, parent_id, thread = channel.parent, channel.parent_id, str(channel.id)
        public = parent is not None and not channel.is_private() and _is_public(parent)
    else:
        parent_id, thread, public = channel.id, "", _is_public(channel)
    return Place(
        NAME, workspace_of(guild), str(parent_id), thread, "public" if public else "private"
    )


def _is_public(channel: discord.abc.GuildChannel) -> bool:
    return channel.permissions_for(channel.guild.default_role).view_channel


def is_threadless(channel: Channel) -> bool:
    if isinstance(channel, discord.Thread):
        return False
    if not isinstance(channel, discord.TextChannel):
        return True
    ours = channel.permissions_for(channel.guild.me)
    return not (ours.create_public_threads and ours.send_messages_in_threads)


class Servers:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._people: Recent[Person] = Recent(KEEP_SECONDS)
        self._guilds: Recent[discord.Guild] = Recent(KEEP_SECONDS)
        self._loading: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def guild(self, workspace: str) -> discord.Guild:
        guild = await self._known(int(workspace.removeprefix(f"{NAME}:")))
        if guild is not None:
            require_available(guild)
        if guild is None or not serves(self._client, guild):
            raise PlatformError(f"The server {workspace} is no longer served.")
        return guild

    async def _known(self, guild_id: int) -> discord.Guild | None:
        if not self._client.sending_only:
            return self._client.get_guild(guild_id)
        async with self._loading[guild_id]:
            if (guild := self._guilds.get(guild_id)) is None:
                with translated():
                    if guild := await self._client.load_guild(guild_id):
                        self._guilds.put(guild_id, guild)
            return guild

    async def channel(self, guild: discord.Guild, channel_id: int) -> Channel:
        """Archived threads are not cached, and have to be fetched."""
        return guild.get_channel_or_thread(channel_id) or await guild.fetch_channel(channel_id)

    async def person(self, guild: discord.Guild, user: User) -> Person:
        """Only live events in a server carry roles; for the rest we look them up."""
        if isinstance(user, discord.Member):
            return self._describe(user)
        if user.bot:
            return Person(str(user.id), user.display_name, bot=True)
        person = self._people.get((guild.id, user.id)) or await self.look_up(guild, user.id)
        return Person(person.id, user.display_name, stranger=True) if person.stranger else person

    async def look_up(self, guild: discord.Guild, user_id: int) -> Person:
        try:
            person = self._describe(await guild.fetch_member(user_id))
        except discord.NotFound:
            person = Person(str(user_id), "someone", stranger=True)
        self._people.put((guild.id, user_id), person)
        return person

    async def homes(self, user: User) -> dict[str, discord.Guild]:
        """The served servers that someone is in, by workspace."""
        guilds = [g for g in self._client.guilds if not g.unavailable and serves(self._client, g)]
        people = await asyncio.gather(*(self.person(guild, user) for guild in guilds))
        if all(person.stranger for person in people):
            for guild in self._client.guilds:
                require_available(guild)
        return {
            workspace_of(guild): guild
            for guild, person in zip(guilds, people, strict=True)
            if not person.stranger
        }

    def _describe(self, member: discord.Member) -> Person:
        groups = frozenset(str(role.id) for role in member.roles if not role.is_default())
        listed = not groups.union([str(member.id)]).isdisjoint(self._client.config.admins)
        return Person(
            str(member.id),
            member.display_name,
            admin=listed or member.guild_permissions.manage_guild,
            bot=member.bot,
            groups=groups,
        )
