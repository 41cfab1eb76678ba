"""Slack as a `Platform`."""

import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from bot import markdown as markup
from bot.config import SlackConfig
from bot.events import Attachment, Message, Person, Place
from bot.platform import Listener, MessageGone, Operation, Platform, PlatformError, Rate
from bot.slack import blocks, views
from bot.slack.api import Api, Json, Refused, persist
from bot.slack.blocks import Look
from bot.slack.connection import Connection
from bot.slack.directory import Directory
from bot.slack.interactions import Interactions
from bot.slack.messages import Messages
from bot.ui import File, Post

EVENT_TYPE = "threadshot_post"
MOST_PAGES = 10
UNEDITABLE = {"message_not_found", "cant_update_message", "edit_window_closed", "msg_too_long"}
NO_STATUS = {
    "feature_disabled",
    "missing_scope",
    "not_allowed_token_type",
    "not_authorized",
    "unknown_method",
}

log = logging.getLogger(__name__)


class Slack(Platform):
    name = "slack"
    field_chars = views.FIELD_CHARS
    commands_in_threads = False

    def __init__(self, config: SlackConfig, bot_token: str, app_token: str) -> None:
        self.slash = f"/{config.command}"
        self._config, self._tokens = config, (bot_token, app_token)
        self._exits = AsyncExitStack()
        self._connection: Connection | None = None
        self._started = False
        self._has_status = True
        self._has_folded = False
        self._no_containers_until = 0.0

    async def start(self, listener: Listener) -> None:
        await self.start_sending(listener)
        async with self._exits as exits:
            self._interactions = Interactions(
                self._api, self._directory, self._messages, listener, self.slash
            )
            exits.push_async_callback(self._interactions.close)
            connected = partial(listener.reconnected, self.name)
            self._connection = Connection(self._api, self._handle, connected)
            exits.push_async_callback(self._connection.close)
            await self._connection.open()
            self._exits = exits.pop_all()

    async def start_sending(self, listener: Listener) -> None:
        async with AsyncExitStack() as exits:
            self._api = api = Api(self._config.api_url, *self._tokens)
            exits.push_async_callback(api.close)
            me: Any = (await persist(api.identify)).data
            self._directory = Directory(api, me, self._config.admins)
            self._messages = Messages(self._directory, listener)
            self._exits = exits.pop_all()
        self._started = True

    async def close(self) -> None:
        self._started = False
        await self._exits.aclose()

    @property
    def healthy(self) -> bool:
        return self._connection.healthy if self._connection else self._started

    def split(self, markdown: str) -> list[str]:
        return markup.split(markdown, markup.SLACK)

    def rate(self, operation: Operation, place: Place) -> Rate:
        # The documented floors, over a slightly longer window, since calls arrive unevenly.
        if operation == "post":
            return Rate(f"{place.workspace}:post:{place.channel}", 3, 3.15)
        return Rate(f"{place.workspace}:{operation}", 50, 61)

    async def post(self, place: Place, post: Post, key: str) -> str:
        if post.file:
            return await self._post_file(place, post, post.file, key)

        async def send(message: Json) -> str:
            sent = await self._api.call(
                "chat.postMessage",
                channel=place.channel,
                thread_ts=place.thread or None,
                unfurl_links=False,
                unfurl_media=False,
                metadata=_metadata(key),
                **message,
            )
            return str(sent["ts"])

        return await self._draw(post, send)

    async def edit(self, place: Place, message_id: str, post: Post, key: str) -> None:
        async def send(message: Json) -> str:
            await self._api.call(
                "chat.update",
                channel=place.channel,
                ts=message_id,
                parse="none",
                metadata=_metadata(key),
                **message,
            )
            return message_id

        try:
            await self._draw(post, send)
        except Refused as error:
            if error.code in UNEDITABLE:
                raise MessageGone(str(error)) from None
            raise

    async def delete(self, place: Place, message_id: str) -> None:
        try:
            if message_id.startswith("F"):
                await self._api.call("files.delete", file=message_id)
            else:
                await self._api.call("chat.delete", channel=place.channel, ts=message_id)
        except Refused as error:
            if error.code not in ("message_not_found", "file_not_found", "file_deleted"):
                raise

    async def person(self, workspace: str, person_id: str) -> Person:
        return await self._directory.person(person_id, fresh=True)

    async def name_of(self, workspace: str, key: str) -> str:
        name = await self._directory.name(key)
        return name if name == key or key.startswith(("U", "W", "S")) else f"#{name}"

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return await self._api.download(attachment, limit)

    async def find(self, place: Place, key: str, since: float) -> str | None:
        async for raw in self._history(place, since - 60):  # Our clock may be ahead of Slack's.
            if not self._directory.is_ours(raw):
                continue
            if raw.get("metadata", {}).get("event_payload", {}).get("key") == key:
                return str(raw["ts"])
            if raw.get("files") and any(b.get("block_id") == key for b in raw.get("blocks", ())):
                return str(raw["files"][0]["id"])
        return None

    async def read(self, place: Place, since: float, limit: int) -> list[Message]:
        newest: deque[Json] = deque(maxlen=limit)
        async for raw in self._history(place, since):
            if not place.thread and len(newest) == limit:
                break
            if self._messages.is_speech(raw) and float(raw["ts"]) > since:
                newest.append(raw)
        in_order = sorted({raw["ts"]: raw for raw in newest}.items())
        return [await self._messages.read(raw, place) for _, raw in in_order]

    async def typing(self, place: Place, active: bool) -> None:
        if not (self._has_status and place.thread):
            return
        try:
            await self._api.call(
                "agents.sessions.setStatus",
                channel_id=place.channel,
                thread_ts=place.thread,
                status="processing" if active else "active",
            )
        except PlatformError as error:
            log.debug("No thread status. %s", error)
            if isinstance(error, Refused) and error.code in NO_STATUS:
                self._has_status = False

    async def _handle(self, body: Json) -> Json | None:
        event = body.get("event", {})
        if event.get("type") in ("message", "app_mention"):
            await self._messages.on_event(event, shared=body.get("is_ext_shared_channel", True))
            return None
        acknowledgement = await self._interactions.handle(body)
        if event.get("type") == "agent_session_stopped":  # Slack leaves the status to us.
            place = self._directory.place(event["channel"], event.get("thread_ts", ""), "private")
            await self.typing(place, active=False)
        return acknowledgement

    async def _draw(self, post: Post, send: Callable[[Json], Awaitable[str]]) -> str:
        """Send a post in the best look that Slack accepts."""
        fancy = post.steps or blocks.thumbs(post.controls)
        full = fancy and time.monotonic() >= self._no_containers_until

        async def attempt(look: Look) -> str:
            message_id = await send(blocks.message(post, look))
            if post.steps and post.steps.details and look is Look.FULL:
                self._has_folded = True
            elif full and look is Look.NO_CONTAINER and not self._has_folded:
                # The workspace seems to lack the newer blocks, so spare each post the refusal.
                self._no_containers_until = time.monotonic() + 3600
            return message_id

        return await blocks.first_accepted(attempt, Look.FULL if full else Look.NO_CONTAINER)

    async def _post_file(self, place: Place, post: Post, file: File, key: str) -> str:
        """An upload has no metadata and returns no message id, so the file's id stands in."""
        file_id = await self._api.stage(file)

        async def send(message: Json) -> str:
            if message["blocks"] or not post.text:
                message["blocks"].append(blocks.context(file.name) | {"block_id": key})
            await self._api.share(file_id, place.channel, place.thread, message)
            return file_id

        return await self._draw(post, send)

    async def _history(self, place: Place, since: float) -> AsyncIterator[Json]:
        """A thread comes oldest first, and a channel newest first."""
        cursor = None
        for _ in range(MOST_PAGES):
            try:
                page = await self._api.call(
                    "conversations.replies" if place.thread else "conversations.history",
                    channel=place.channel,
                    ts=place.thread or None,
                    oldest=f"{since:.6f}" if since > 0 else None,
                    limit=200,
                    include_all_metadata=True,
                    cursor=cursor,
                )
            except Refused as error:
                if error.code == "thread_not_found":
                    return
                raise
            for raw in page["messages"]:
                yield raw
            if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
                return


def _metadata(key: str) -> Json:
    return {"event_type": EVENT_TYPE, "event_payload": {"key": key}}
