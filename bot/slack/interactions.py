"""Slash commands, clicks, shortcuts and forms, read into `Request`s."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace

from bot.events import Attachment, Place, Request
from bot.platform import Listener
from bot.slack import blocks, views
from bot.slack.api import Api, Json
from bot.slack.directory import Directory
from bot.slack.messages import Messages, thread_of
from bot.slack.replies import Replies
from bot.tasks import Tasks

ACK_SECONDS = 2.0
NEED_FRESH_RIGHTS = ("agent-admin", "agent approve", "agent decline")


class Interactions:
    def __init__(
        self, api: Api, directory: Directory, messages: Messages, listener: Listener, slash: str
    ) -> None:
        self._api, self._directory, self._messages = api, directory, messages
        self._listener, self._slash = listener, slash
        self._tasks = Tasks()

    async def handle(self, body: Json) -> Json | None:
        """Start the work, and return the acknowledgement in time."""
        event = body.get("event", {})
        match event.get("type") or body.get("type"):
            case None if "command" in body:
                self._tasks.start(self._command(body))
            case "block_actions":
                self._tasks.start(self._click(body))
            case "message_action":
                self._tasks.start(self._shortcut(body))
            case "view_submission":
                return await self._submit(body)
            case "app_home_opened" if event.get("tab") == "home":
                self._tasks.start(self._home(event["user"], event.get("channel", "")))
            case "agent_session_stopped":
                shared = body.get("is_ext_shared_channel", True)
                self._tasks.start(self._stop(event, "" if shared else self._directory.team))
        return None

    async def close(self) -> None:
        """What we have acknowledged, no other `serve` will be sent."""
        await self._tasks.finish()

    async def _command(self, body: Json) -> None:
        group = "agent-admin" if body["command"] == f"{self._slash}-admin" else "agent"
        line = f"{group} {await self._messages.plain(body.get('text', ''))}".strip()
        replies = self._replies(await self._place(body["channel_id"], ""), body["user_id"], body)
        replies.replaces = True
        await self._run(line, replies, body["team_id"])

    async def _click(self, body: Json) -> None:
        line, thread = blocks.clicked(body["actions"][0])
        user, container = body["user"], body["container"]
        view = body["view"] if container["type"] == "view" else {}
        if view:
            replies = self._from_view(body)
        else:
            thread = thread or thread_of(body.get("message", {}))
            place = await self._place(container["channel_id"], thread)
            replies = self._replies(place, user["id"], body)
            replies.replaces = bool(container.get("is_ephemeral"))
            replies.thread_open = not replies.replaces or "thread_ts" in container
        await self._run(line, replies, user.get("team_id", ""))
        if view.get("type") == "home":  # The click may have changed what it shows.
            await self._home(user["id"], replies.place.channel)

    async def _shortcut(self, body: Json) -> None:
        user, message = body["user"], body["message"]
        place = await self._place(body["channel"]["id"], message.get("thread_ts") or message["ts"])
        replies = self._replies(place, user["id"], body)
        replies.thread_open = "thread_ts" in message
        await self._run(body["callback_id"], replies, user.get("team_id", ""))

    async def _submit(self, body: Json) -> Json | None:
        replies, line = self._from_view(body), body["view"]["callback_id"]
        replies.typed, files = views.submitted(body["view"])
        replies.form_command = line
        ack: asyncio.Future[Json] = asyncio.Future()
        replies.ack = ack
        self._tasks.start(self._run(line, replies, body["user"].get("team_id", ""), files))
        await asyncio.wait([ack], timeout=ACK_SECONDS)
        if not ack.done():
            ack.set_result(replies.stack(views.working()))
        return ack.result()

    async def _home(self, user: str, channel: str) -> None:
        replies = self._replies(self._directory.place(channel or user, "", "direct"), user, {})
        replies.is_home = True
        await self._run("agent home", replies, self._directory.team)

    async def _stop(self, event: Json, team: str) -> None:
        place = await self._place(event["channel"], event.get("thread_ts", ""))
        await self._run("agent stop", self._replies(place, event["user"], {}), team)

    async def _run(
        self, line: str, replies: Replies, team: str, files: Sequence[Attachment] = ()
    ) -> None:
        fresh = " ".join(line.casefold().split()).startswith(NEED_FRESH_RIGHTS)
        person = await self._directory.person(replies.user, team, fresh=fresh)
        request = Request(replies.place, person, line, replies.respond)
        if replies.ack:
            request = replace(request, values=replies.typed, files=files, submitted=True)
        await self._listener.act(request)
        await replies.finish()

    async def _place(self, channel: str, thread: str) -> Place:
        return self._directory.place(channel, thread, await self._directory.audience(channel))

    def _replies(self, place: Place, user: str, body: Json) -> Replies:
        trigger, url = body.get("trigger_id", ""), body.get("response_url", "")
        return Replies(self._api, self._directory, place, user, trigger, url)

    def _from_view(self, body: Json) -> Replies:
        view = body["view"]
        channel, thread, audience, depth = json.loads(view["private_metadata"])
        place = self._directory.place(channel, thread, audience)
        replies = self._replies(place, body["user"]["id"], body)
        replies.prefers_modal = True
        if view["type"] == "modal":
            replies.view, replies.depth = {"view_id": view["id"]}, depth
        return replies
