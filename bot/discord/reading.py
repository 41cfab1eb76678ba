"""Discord's messages in our terms."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from textwrap import shorten

import discord

from bot.discord.servers import is_threadless
from bot.events import Attachment, Message, Person, Place

_SPOKEN = {
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
}
_TOKEN = re.compile(
    r"<(?P<kind>@[!&]?|#)(?P<id>[0-9]{1,20})>(?P<space> ?)"
    r"|<a?(?P<emoji>:\w{1,32}:)[0-9]+>"
    r"|<(?P<command>/[\w -]{1,100}):[0-9]+>"
    r"|<t:(?P<time>[0-9]{1,11})(?::[a-zA-Z])?>"
)
_OPENING = re.compile(r"\s*<@[!&]?([0-9]{1,20})>")


def is_talk(message: discord.Message, me: int) -> bool:
    """Whether someone else said this, as against us or a system notice."""
    return message.author.id != me and message.type in _SPOKEN


def mentions_us(message: discord.Message, me: int) -> bool:
    replied = _replied_to(message)
    return (
        any(user.id == me for user in message.mentions)
        or (replied is not None and replied.author.id == me)
        or any(_is_ours(role, me) for role in message.role_mentions)
    )


def translate(message: discord.Message, place: Place, author: Person, me: int) -> Message:
    channel = message.guild.get_channel(message.channel.id) if message.guild else None
    threadless = place.audience == "direct" or (channel is not None and is_threadless(channel))
    text = _text(message, me)
    replied = _replied_to(message)
    # Our own words are already in the conversation, unless this reply starts a new one.
    if replied and (replied.author.id != me or not (place.thread or threadless)):
        quote = shorten(_text(replied, me)[:2000], 300, placeholder="…")
        text = f"> {replied.author.display_name}: {quote}\n\n{text}" if quote else text
    return Message(
        place,
        str(message.id),
        author,
        text,
        message.created_at.timestamp(),
        mentioned=mentions_us(message, me),
        addresses_other=_addresses_other(message, me),
        edited_at=message.edited_at.timestamp() if message.edited_at else 0.0,
        attachments=tuple(
            Attachment(file.filename, file.size, file.url, file.content_type or "")
            for files in (message.attachments, *(s.attachments for s in message.message_snapshots))
            for file in files
        ),
        threadless=threadless,
    )


def _replied_to(message: discord.Message) -> discord.Message | None:
    replied = message.reference and message.reference.resolved
    is_reply = message.type is discord.MessageType.reply
    return replied if is_reply and isinstance(replied, discord.Message) else None


def _is_ours(role: discord.Role | None, me: int) -> bool:
    """Discord makes a role with the bot's name, and people often pick it in place of the bot."""
    return role is not None and role.tags is not None and role.tags.bot_id == me


def _is_us(message: discord.Message, target: int, me: int) -> bool:
    return target == me or _is_ours(message.guild.get_role(target) if message.guild else None, me)


def _addresses_other(message: discord.Message, me: int) -> bool:
    if opening := _OPENING.match(message.content):
        return not _is_us(message, int(opening[1]), me)
    replied = _replied_to(message)
    return replied is not None and replied.author.id not in (me, message.author.id)


def _text(message: discord.Message, me: int) -> str:
    parts = list(_parts(message))
    for forward in message.message_snapshots:
        lines = "\n".join(filter(None, _parts(forward))).splitlines()
        parts.append("\n".join(f"> {line}" for line in ["Forwarded:", *lines]))
    text = "\n\n".join(filter(None, parts))
    return _TOKEN.sub(lambda token: _spell(token, message, me), text).strip()


def _parts(message: discord.Message | discord.MessageSnapshot) -> Iterator[str]:
    yield message.content
    for embed in message.embeds:
        fields = (f"{field.name}: {field.value}" for field in embed.fields)
        lines = (embed.author.name, embed.title, embed.description, *fields, embed.footer.text)
        # A link's preview is not something that its sender said.
        if embed.type == "rich":
            yield "\n".join(filter(None, lines))
    yield from _displayed(message.components)


def _displayed(components: Iterable[object]) -> Iterator[str]:
    for component in components:
        if isinstance(component, discord.TextDisplay):
            yield component.content
        else:
            yield from _displayed(getattr(component, "children", ()))


def _spell(token: re.Match[str], message: discord.Message, me: int) -> str:
    if token["time"]:
        return f"{datetime.fromtimestamp(int(token['time']), UTC):%Y-%m-%d %H:%M} UTC"
    if not token["id"]:
        return token["emoji"] or token["command"]
    target, guild = int(token["id"]), message.guild
    if token["kind"] == "#":
        channel = guild.get_channel_or_thread(target) if guild else None
        name = f"#{channel.name if channel else 'channel'}"
    elif _is_us(message, target, me):
        return ""
    elif token["kind"] == "@&":
        role = guild.get_role(target) if guild else None
        name = f"@{role.name if role else 'role'}"
    else:
        names = (user.display_name for user in message.mentions if user.id == target)
        name = f"@{next(names, 'someone')}"
    return name + token["space"]
