"""Slack's message events and history, read into `Message`s."""

import asyncio
import re
import time
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from bot.events import Attachment, Message, Person, Place
from bot.platform import Listener
from bot.slack.api import Json
from bot.slack.directory import Audience, Directory
from bot.slack.text import UNNAMED, attached_words, decode, own_words

SPOKEN = {None, "file_share", "thread_broadcast", "bot_message", "me_message"}
AUDIENCES: dict[str, Audience] = {"channel": "public", "im": "direct"}
OPENING_MENTION = re.compile(r"\s*<(?:@|!subteam\^)(\w+)")
MOST_NAMES = 30
YOUNG_SECONDS = 2.5
"""Until a thread is this old, another `serve` may still be storing the mention that opens it."""
LOOK_AGAIN_SECONDS = 0.05


def thread_of(message: Json) -> str:
    """A thread's first message stays at the top level, though Slack gives it a `thread_ts`."""
    thread: str = message.get("thread_ts", "")
    return "" if thread == message.get("ts") else thread


def attachments(files: list[Json]) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(
            file.get("name") or "file",
            file.get("size", 0),
            file["url_private"],
            file.get("mimetype", ""),
        )
        for file in files
        if "url_private" in file
    )


@dataclass
class _Line:
    """Each event runs in its own task, so those of one conversation line up."""

    first: asyncio.Lock = field(default_factory=asyncio.Lock)
    """For the thread's first message, which must not be stuck behind a reply that waits for it."""
    replies: asyncio.Lock = field(default_factory=asyncio.Lock)
    called_in_reply: bool = False


class Messages:
    def __init__(self, directory: Directory, listener: Listener) -> None:
        self._directory, self._listener = directory, listener
        self._mention = re.compile(rf"<@{directory.user}(?:\|[^<>]*)?>[,:]? ?")
        self._lines: WeakValueDictionary[tuple[str, str], _Line] = WeakValueDictionary()

    async def on_event(self, event: Json, *, shared: bool) -> None:
        raw = event.get("message") or event.get("previous_message") or event
        channel = event["channel"]
        root = "" if channel.startswith("D") else raw.get("thread_ts") or raw["ts"]
        line = self._lines.setdefault((channel, root), _Line())
        if raw.get("ts") == root:
            async with line.first:
                await self._pass_on(event, raw, shared)
            return
        # Our clock may be behind Slack's.
        young_until = min(float(root or 0), time.time()) + YOUNG_SECONDS
        line.called_in_reply |= self._mentions_us(raw)
        async with line.replies:
            while True:
                async with line.first:
                    if await self._pass_on(event, raw, shared):
                        return
                # A later mention is not kept waiting: it has the whole thread read.
                if line.called_in_reply or time.time() >= young_until:
                    return
                await asyncio.sleep(LOOK_AGAIN_SECONDS)

    def is_speech(self, raw: Json) -> bool:
        """Whether someone else said this, as opposed to us or a notice of joining."""
        return raw.get("subtype") in SPOKEN and not self._directory.is_ours(raw)

    async def read(self, raw: Json, place: Place, *, shared: bool = True) -> Message:
        """Outside a `shared` channel, everyone is known to belong to the workspace."""
        words = own_words(raw)
        opening = OPENING_MENTION.match(words)
        return Message(
            place=replace(place, thread=thread_of(raw)),
            id=raw["ts"],
            author=await self._author(raw, shared),
            text=await self.plain(f"{self._mention.sub('', words)}\n\n{attached_words(raw)}"),
            sent_at=float(raw["ts"]),
            mentioned=self._mentions_us(raw),
            addresses_other=bool(opening and opening[1] != self._directory.user),
            attachments=attachments(raw.get("files", [])),
        )

    async def plain(self, markup: str) -> str:
        keys = list(dict.fromkeys(UNNAMED.findall(markup)))[:MOST_NAMES]
        names = await asyncio.gather(*map(self._directory.name, keys))
        return decode(markup, dict(zip(keys, names, strict=True)))

    def _mentions_us(self, raw: Json) -> bool:
        return bool(self._mention.search(own_words(raw)))

    async def _pass_on(self, event: Json, raw: Json, shared: bool) -> bool:
        """False if it was left only because we do not follow its conversation."""
        if event.get("subtype") == "message_deleted":
            await self._listener.deleted("slack", event["channel"], event["deleted_ts"])
        elif raw.get("subtype") == "tombstone":
            await self._listener.deleted("slack", event["channel"], raw["ts"])
        elif self.is_speech(raw) and event.get("subtype") != "message_replied":
            return await self._take(event, raw, shared)
        return True

    async def _take(self, event: Json, raw: Json, shared: bool) -> bool:
        edited_at = float(raw.get("edited", {}).get("ts", 0))
        if event.get("subtype") == "message_changed" and not edited_at:
            if own_words(raw) == own_words(event.get("previous_message", raw)):
                return True  # Only a preview or the count of replies changed.
            edited_at = float(event["ts"])
        place = self._directory.place(event["channel"], thread_of(raw), await self._audience(event))
        session = replace(place, thread=place.thread or raw["ts"]) if edited_at else place
        addressed = place.audience == "direct" or self._mentions_us(raw)
        if not (addressed or await self._listener.follows(session)):
            return False
        message = await self.read(raw, place, shared=shared)
        await self._listener.receive(replace(message, edited_at=edited_at))
        return True

    async def _audience(self, event: Json) -> Audience:
        if event["channel"].startswith("D"):
            return "direct"
        if "channel_type" in event:
            return AUDIENCES.get(event["channel_type"], "private")
        return await self._directory.audience(event["channel"])

    async def _author(self, raw: Json, shared: bool) -> Person:
        team = raw.get("user_team") or raw.get("team") or ("" if shared else self._directory.team)
        if raw.get("bot_id") or "user" not in raw:
            name = raw.get("username") or raw.get("bot_profile", {}).get("name", "bot")
            stranger = self._directory.is_foreign(team)
            return Person(
                raw.get("user") or raw.get("bot_id", ""), name, bot=True, stranger=stranger
            )
        return await self._directory.person(raw["user"], team)
