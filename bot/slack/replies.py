"""Private replies to one request: in a modal, on the App Home, or as ephemeral messages."""

import asyncio
import json
import logging
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bot import markdown
from bot.events import Place
from bot.platform import PlatformError
from bot.slack import blocks, views
from bot.slack.api import Api, Json, Refused, persist
from bot.slack.directory import Directory
from bot.ui import File, Form, Post, Reply

URL_USES = 5
MOST_PARTS = 3
MOST_VIEWS = 3

log = logging.getLogger(__name__)


@dataclass
class Replies:
    api: Api
    directory: Directory
    place: Place
    user: str
    trigger: str = ""
    url: str = ""
    replaces: bool = False
    """Whether the message behind `url` is private, and so ours to replace."""
    thread_open: bool = True
    """Slack hides an ephemeral message in a thread that has no replies yet."""
    is_home: bool = False
    prefers_modal: bool = False
    view: Json = field(default_factory=dict)
    """The id of the modal that replies go to."""
    depth: int = 1
    """How many modals are stacked, that one included."""
    typed: Mapping[str, str] = field(default_factory=dict)
    form_command: str = ""
    ack: asyncio.Future[Json] | None = None
    """For a submitted form, whose first reply travels in the acknowledgement."""

    def __post_init__(self) -> None:
        self._lock = asyncio.Lock()
        self._uses = 0
        self._shown = self._finished = False
        self._held: Reply | None = None
        self._uploaded: set[File] = set()

    async def respond(self, reply: Reply) -> None:
        async with self._lock:
            self._held = None
            try:
                if reply.form and await self._show_form(reply.form):
                    return
                reply = await self._deliver_files(reply)
                if not await self._show_in_view(reply):
                    await self._show_in_chat(reply)
            except PlatformError as error:
                log.warning("Could not reply to %s. %s", self.user, error)

    async def finish(self) -> None:
        self._finished = True
        if self._held:
            await self.respond(self._held)

    def stack(self, view: Json) -> Json:
        """An acknowledgement that lays `view` over the form, which keeps what was typed."""
        action = "push" if self.depth < MOST_VIEWS else "update"
        self.depth = min(self.depth + 1, MOST_VIEWS)
        self.view = {"external_id": secrets.token_hex(12)}
        return {"response_action": action, "view": self._tagged(view) | self.view}

    async def _show_form(self, form: Form) -> bool:
        again = form.command == self.form_command
        errors = {each.name: each.error[:2000] for each in form.fields if each.error}
        has_groups = any(each.kind == "groups" for each in form.fields)
        groups = await self.directory.groups() if has_groups else {}
        inputs = {each.name for each in form.fields if each.kind != "file"}
        if errors and inputs == set(self.typed) and self.ack and not self.ack.done():
            self.ack.set_result({"response_action": "errors", "errors": errors})
            return True
        view = views.form(form, groups, self.typed if again and errors else {})
        return await self._show_modal(view | {"callback_id": form.command})

    async def _show_in_view(self, reply: Reply) -> bool:
        if self.is_home:
            view = self._tagged(views.home(reply))
            await persist(lambda: self.api.call("views.publish", user_id=self.user, view=view))
            return True
        wanted = self.view or self.prefers_modal
        return bool(wanted) and await self._show_modal(views.result(reply))

    async def _show_modal(self, view: Json) -> bool:
        if self.ack and not self.ack.done():
            self.ack.set_result(self.stack(view))
            return True
        view = self._tagged(view)
        with suppress(PlatformError):  # The trigger has expired, or they closed the modal.
            if self.view:
                await self._update(view)
                return True
            if trigger := self.trigger:
                self.trigger = ""
                opened = await persist(
                    lambda: self.api.call("views.open", trigger_id=trigger, view=view)
                )
                self.view = {"view_id": opened["view"]["id"]}
                return True
        return False

    async def _update(self, view: Json) -> None:
        if "external_id" in self.view:
            view = view | self.view
        update = partial(self.api.call, "views.update", view=view, **self.view)
        try:
            await persist(update)
        except Refused:  # This call can overtake the acknowledgement that makes the view.
            await asyncio.sleep(0.5)
            await persist(update)

    def _tagged(self, view: Json) -> Json:
        """A view's payloads do not say where it was opened, so it carries that itself."""
        origin = [self.place.channel, self.place.thread, self.place.audience, self.depth]
        return view | {"private_metadata": json.dumps(origin)}

    async def _deliver_files(self, reply: Reply) -> Reply:
        """Slack has no ephemeral files, so they go by direct message."""
        text, files = reply.text, reply.files
        if not self.is_home and len(text) > MOST_PARTS * 6000:
            text, files = (
                "That is too long to show here.",
                (File("reply.md", text.encode()), *files),
            )
        for file in files:
            text += "\n\n" + await self._upload(file)
        return replace(reply, text=text.strip(), files=(), form=None)

    async def _upload(self, file: File) -> str:
        async def attempt() -> None:
            direct = await self.api.call("conversations.open", users=self.user)
            await self.api.share(await self.api.stage(file), direct["channel"]["id"], "", {})

        try:
            if file not in self._uploaded:
                await persist(attempt)
        except PlatformError as error:
            return f"I could not send you `{file.name}`. {error}"
        self._uploaded.add(file)
        return f"I sent you `{file.name}` in a direct message."

    async def _show_in_chat(self, reply: Reply) -> None:
        if self._shown and not self._finished and not (self.replaces and self._uses < URL_USES - 1):
            self._held = reply  # We cannot replace much more, so only the last word is shown.
            return
        *opening, last = markdown.split(reply.text, markdown.SLACK) or [""]
        posts = [*(Post(text=part) for part in opening), Post(text=last, controls=reply.controls)]
        for post in posts:
            send = partial(self._send, post, post is posts[0])
            await persist(partial(blocks.first_accepted, send, blocks.Look.NO_CONTAINER))
        self._shown = True

    async def _send(self, post: Post, is_first: bool, look: blocks.Look) -> None:
        message = blocks.message(post, look, thread=self.place.thread)
        if self.place.thread and self.thread_open:
            message["thread_ts"] = self.place.thread

        async def by_url() -> None:
            self._uses += 1
            how = {"response_type": "ephemeral", "replace_original": self.replaces and is_first}
            await self.api.respond(self.url, message | how)

        async def by_api() -> None:
            where = {"channel": self.place.channel, "user": self.user}
            await self.api.call("chat.postEphemeral", **where, **message)

        # The URL also works where we are not a member.
        if not self.url or self._uses >= URL_USES:
            return await by_api()
        first, second = (by_url, by_api) if self.replaces and is_first else (by_api, by_url)
        try:
            await first()
        except Refused as error:
            if error.code in blocks.BAD_BLOCKS:
                raise
            await second()
