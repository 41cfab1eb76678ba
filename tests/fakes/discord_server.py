"""The fake Discord's REST API."""

import asyncio
import json
import time
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes import discord_rules as rules
from tests.fakes.chat import Response, SeenForm
from tests.fakes.discord_gateway import TOKEN, Gateway
from tests.fakes.discord_world import FORUM, stamp

CONTENT_FLAG = 1 << 19
RATES = {"post": (5, 5), "edit": (5, 5), "delete": (5, 1), "typing": (5, 5), "global": (50, 1)}
"""Calls and seconds, for each channel."""

_FAULTS = {
    "error": (500, 0, "Internal Server Error"),
    "503": (503, 0, "Service Unavailable"),
    "archived": (400, 50083, "Thread is archived"),
    "gone": (404, 10008, "Unknown Message"),
    "forbidden": (403, 50013, "Missing Permissions"),
}
_MESSAGE = "/channels/{channel}/messages/{message}"
_WEBHOOK = "/webhooks/{app}/{token}"
_ROUTES = [
    ("POST", "/channels/{channel}/messages", "post"),
    ("PATCH", _MESSAGE, "edit"),
    ("DELETE", _MESSAGE, "delete"),
    ("GET", "/channels/{channel}/messages", "read"),
    ("GET", _MESSAGE, "message"),
    ("POST", _MESSAGE + "/threads", "thread"),
    ("POST", "/channels/{channel}/typing", "typing"),
    ("GET", "/channels/{channel}", "channel"),
    ("GET", "/users/@me", "me"),
    ("GET", "/users/@me/guilds", "guilds"),
    ("GET", "/oauth2/applications/@me", "application"),
    ("GET", "/gateway/bot", "gateway"),
    ("GET", "/guilds/{guild}", "guild"),
    ("GET", "/guilds/{guild}/channels", "channels"),
    ("GET", "/guilds/{guild}/threads/active", "threads"),
    ("GET", "/guilds/{guild}/members/{user}", "member"),
    ("GET", "/applications/{app}/commands", "commands"),
    ("PUT", "/applications/{app}/commands", "sync"),
    ("POST", "/interactions/{id}/{token}/callback", "callback"),
    ("POST", _WEBHOOK, "followup"),
    ("PATCH", _WEBHOOK + "/messages/{message}", "edit_reply"),
    ("DELETE", _WEBHOOK + "/messages/{message}", "delete_reply"),
]


class Refused(Exception):
    """With a status, Discord's code and its message."""


@dataclass
class Interaction:
    kind: int
    channel: dict
    began: float = field(default_factory=time.monotonic)
    answer: int | None = None
    response: Response = field(default_factory=Response)
    choices: list | None = None
    replied: asyncio.Event = field(default_factory=asyncio.Event)


def _json(data, status=200, headers=None):
    # discord.py reads a body as JSON only if its type has no charset.
    headers = {"Content-Type": "application/json", **(headers or {})}
    return web.Response(body=json.dumps(data).encode(), status=status, headers=headers)


def _too_fast(seconds):
    body = {"message": "You are being rate limited.", "retry_after": seconds, "global": False}
    return _json(body, 429, {"Via": "1.1 google", "Retry-After": str(seconds)})


class Server(Gateway):
    routes = _ROUTES
    enforce_rates = False
    fault = None
    nonce_seconds = 120
    identifies_left = 1000
    """What the gateway reports of the day's budget. It does not count down."""

    def __init__(self, content_intent):
        super().__init__(content_intent)
        self.violations, self.pings, self.calls, self.throttled = [], [], [], 0
        self.commands = []
        self.interactions = {}
        self._nonces = {}
        self._windows = defaultdict(lambda: [0.0, 0])

    async def __aenter__(self):
        app = web.Application(client_max_size=25 << 20)
        for method, path, name in self.routes:
            app.router.add_route(method, "/api/v10" + path, self._handler(name))
        app.router.add_get("/gateway", self._gateway)
        app.router.add_get("/cdn/{file}", self._file)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.gateway_url = self.url.replace("http", "ws") + "/gateway"
        return self

    async def __aexit__(self, *_):
        for transport in self.connections.values():
            transport.abort()
        await self._runner.cleanup()

    async def _file(self, request):
        return web.Response(body=self.files[request.match_info["file"]])

    def _handler(self, name):
        async def handle(request):
            try:
                body, files = await self._body(request)
            except ConnectionError:
                return web.Response(status=400)
            ids = dict(request.match_info)
            self.calls.append((name, body if isinstance(body, dict) and body else ids))
            if "token" not in ids and request.headers.get("Authorization") != f"Bot {TOKEN}":
                return _json({"message": "401: Unauthorized", "code": 0}, 401)
            wait, headers = self._spend(name, ids)
            if wait:
                self.throttled += 1
                return _too_fast(wait)
            fault = self.fault(name) if self.fault else None
            try:
                if not fault or fault.after_effect:
                    body = json.loads(json.dumps(body)) or dict(request.query)
                    result = await getattr(self, f"_on_{name}")(body, files, **ids)
                if not fault:
                    empty = web.Response(status=204, headers=headers)
                    return empty if result is None else _json(result, headers=headers)
                if fault.kind == "429":
                    return _too_fast(0.05)
                if fault.kind == "drop":
                    if request.transport:
                        request.transport.abort()
                    return web.Response()
                raise Refused(*_FAULTS[fault.kind])
            except Refused as refusal:
                status, code, message = refusal.args
                return _json({"code": code, "message": message}, status)

        return handle

    async def _body(self, request):
        if request.content_type != "multipart/form-data":
            return (await request.json() if request.can_read_body else {}), {}
        form = await request.post()
        files = {}
        for part in form.values():
            if isinstance(part, web.FileField):
                with part.file:
                    files[part.filename] = part.file.read()
        return json.loads(form["payload_json"]), files

    def _spend(self, name, ids):
        """How long the caller must wait, and the headers that describe its budget."""
        headers = {}
        if not self.enforce_rates or "token" in ids:
            return 0, headers
        now = time.monotonic()
        for bucket, key in (("global", None), (name, ids.get("channel"))):
            if bucket in RATES:
                count, seconds = RATES[bucket]
                window = self._windows[bucket, key]
                if now >= window[0]:
                    window[:] = now + seconds, 0
                if window[1] >= count:
                    return window[0] - now, headers
                window[1] += 1
                if key:
                    headers = {
                        "X-RateLimit-Bucket": bucket,
                        "X-RateLimit-Limit": str(count),
                        "X-RateLimit-Remaining": str(count - window[1]),
                        "X-RateLimit-Reset-After": f"{window[0] - now + 0.001:.3f}",
                    }
        return 0, headers

    def _refuse(self, faults):
        if faults := list(faults):
            self.violations += faults
            raise Refused(400, 50035, f"Invalid Form Body: {faults[0]}")

    def _accept(self, body, files):
        """The fields of a message that Discord keeps."""
        self._refuse(rules.message_faults(body))
        self._refuse(f"{name} is over 10 MiB" for name in files if len(files[name]) > 10 << 20)
        self.pings += rules.pings(body)
        return {key: body[key] for key in ("content", "components", "flags") if key in body}

    def _guild(self, guild):
        if not (found := self.guild_by_id(guild)):
            raise Refused(404, 10004, "Unknown Guild")
        return found

    def _channel(self, channel):
        if channel not in self.channels:
            raise Refused(404, 10003, "Unknown Channel")
        return self.channels[channel]

    def _message(self, channel, message, *, changing=False):
        if changing and self._channel(channel).get("thread_metadata", {}).get("archived"):
            raise Refused(*_FAULTS["archived"])
        if message not in self.history[self._channel(channel)["id"]]:
            raise Refused(*_FAULTS["gone"])
        return self.history[channel][message]

    async def _on_post(self, body, files, channel):
        place = self._channel(channel)
        if place["type"] == FORUM:
            raise Refused(400, 50008, "Cannot send messages in a non-text channel")
        if place.get("thread_metadata", {}).get("locked"):
            raise Refused(403, 160005, "Thread is locked")
        earlier, sent = self._nonces.get(nonce := body.get("nonce"), (None, 0))
        if earlier and body.get("enforce_nonce") and time.time() - sent < self.nonce_seconds:
            return earlier.raw
        seen = self.new_message(place, "bot", self._accept(body, files), files)
        self.history[channel][seen.id] = seen
        if nonce:
            self._nonces[nonce] = seen, time.time()
        await self.set_archived(place, False)
        await self.announce("MESSAGE_CREATE", seen.raw)
        return seen.raw

    async def _on_edit(self, body, files, channel, message):
        seen = self._message(channel, message, changing=True)
        if seen.author != "bot":
            raise Refused(403, 50005, "Cannot edit a message authored by another user")
        self.revise(seen, self._accept(body, files) | {"edited_timestamp": stamp()})
        await self.announce("MESSAGE_UPDATE", seen.raw)
        return seen.raw

    async def _on_delete(self, body, files, channel, message):
        self._message(channel, message)
        await self.remove(self.channels[channel], message)

    async def _on_read(self, query, files, channel):
        history = self.history[self._channel(channel)["id"]]
        after, before = int(query.get("after", 0)), int(query.get("before", 1 << 64))
        ids = sorted((key for key in history if after < int(key) < before), key=int)
        limit = int(query.get("limit", 50))
        self._refuse(["limit takes 1 to 100"] * (not 1 <= limit <= 100))
        page = ids[:limit] if "after" in query else ids[-limit:]
        return [self._visible(history[key].raw, self.content_intent) for key in reversed(page)]

    async def _on_message(self, body, files, channel, message):
        return self._visible(self._message(channel, message).raw, self.content_intent)

    async def _on_thread(self, body, files, channel, message):
        self._refuse(["a thread's name takes 100"] * (not 1 <= rules.units(body["name"]) <= 100))
        if self._channel(channel)["type"] != 0:
            raise Refused(400, 50024, "Cannot execute action on this channel type")
        self._message(channel, message)
        if message in self.channels:
            raise Refused(400, 160004, "A thread has already been created for this message")
        return await self.start_thread(self.channels[channel], message, body["name"], "bot")

    async def _on_typing(self, body, files, channel):
        self._channel(channel)

    async def _on_channel(self, body, files, channel):
        return self._channel(channel)

    async def _on_me(self, *_):
        return self.me | {"mfa_enabled": False, "locale": "en-US"}

    async def _on_guilds(self, *_):
        return [{"id": guild.id, "name": guild.name} for guild in self.guilds.values()]

    async def _on_guild(self, *_, guild):
        return self.guild_payload(self._guild(guild))

    async def _on_channels(self, *_, guild):
        return self.guild_create(self._guild(guild))["channels"]

    async def _on_threads(self, *_, guild):
        return {"threads": self.guild_create(self._guild(guild))["threads"], "members": []}

    async def _on_member(self, *_, guild, user):
        if self.names.get(user) not in self._guild(guild).members:
            raise Refused(404, 10007, "Unknown Member")
        return self.member(self.guild_by_id(guild), self.names[user])

    async def _on_application(self, *_):
        return {
            "id": self.me["id"],
            "name": "Threadshot",
            "description": "",
            "icon": None,
            "bot_public": True,
            "bot_require_code_grant": False,
            "owner": self.users["owner"],
            "verify_key": "0" * 64,
            "flags": CONTENT_FLAG if self.content_intent else 0,
        }

    async def _on_gateway(self, *_):
        limit = {"total": 1000, "remaining": self.identifies_left, "reset_after": 3_600_000}
        limit["max_concurrency"] = 1
        return {"url": self.gateway_url, "shards": self.shards, "session_start_limit": limit}

    async def _on_commands(self, *_, app):
        return self.commands

    async def _on_sync(self, body, files, app):
        self._refuse(rules.command_faults(body))
        added = {"application_id": app, "version": "1", "default_member_permissions": None}
        self.commands = [{"id": self.new_id(), "description": ""} | added | c for c in body]
        return self.commands

    async def _on_callback(self, body, files, id, token):
        interaction, kind, data = self.interactions[token], body["type"], body.get("data", {})
        if interaction.answer:
            if not self.fault:  # After a fault, a client cannot know.
                self.violations.append("an interaction was answered twice")
            raise Refused(400, 40060, "Interaction has already been acknowledged")
        if time.monotonic() - interaction.began > 3:
            self.violations.append("an interaction was answered after 3 seconds")
            raise Refused(404, 10062, "Unknown interaction")
        if kind == 9:
            self._refuse(["a modal cannot answer a modal"] * (interaction.kind == 5))
            self._refuse(rules.modal_faults(data))
            interaction.response.form = _seen_form(data)
        elif kind == 8:
            self._refuse(["at most 25 choices"] * (len(data["choices"]) > 25))
            interaction.choices = data["choices"]
        elif kind == 4:
            self._reply(interaction, data, files)
        else:
            self._refuse(["a reply is public"] * (not data.get("flags", 0) & rules.EPHEMERAL))
        interaction.answer = kind
        if kind != 5:
            interaction.replied.set()

    def _reply(self, interaction, body, files):
        self._refuse(["a reply is public"] * (not body.get("flags", 0) & rules.EPHEMERAL))
        seen = self.new_message(interaction.channel, "bot", self._accept(body, files), files)
        interaction.response.messages.append(seen)
        interaction.replied.set()
        return seen.raw

    def _answered(self, token):
        if not self.interactions[token].answer:
            raise Refused(404, 10015, "Unknown Webhook")
        return self.interactions[token]

    async def _on_followup(self, body, files, app, token):
        return self._reply(self._answered(token), body, files)

    async def _on_edit_reply(self, body, files, app, token, message):
        interaction = self._answered(token)
        if not interaction.response.messages:
            return self._reply(
                interaction, body | {"flags": body["flags"] | rules.EPHEMERAL}, files
            )
        self.revise(seen := interaction.response.messages[0], self._accept(body, files), files)
        return seen.raw

    async def _on_delete_reply(self, body, files, app, token, message):
        messages = self._answered(token).response.messages
        messages[:] = [seen for seen in messages if seen.id != message]


def _seen_form(modal):
    form = SeenForm(modal["title"], {})
    form.raw = modal
    for label in modal["components"]:
        control, note = label["component"], label.get("description", "")
        chosen = [option["value"] for option in control.get("options", ()) if option["default"]]
        chosen += [default["id"] for default in control.get("default_values", ())]
        form.values[control["custom_id"]] = control.get("value") or ",".join(chosen)
        if note.startswith("⚠ "):
            form.errors[control["custom_id"]] = note[2:]
    return form
