"""The fake Slack's server side: the Web API, response URLs, files and Socket Mode."""

import asyncio
import itertools
import json
import math
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from bot.slack.setup import NEEDED_SCOPES, OPTIONAL_SCOPES
from tests.fakes import slack_rules as rules
from tests.fakes.chat import Response, Seen, SeenForm, Spot

TEAM, BOT, BOT_ID = "T0HOME", "U0BOT", "B0BOT"
NAMES = {
    "chat.postMessage": "post",
    "files.completeUploadExternal": "post",
    "chat.update": "edit",
    "chat.delete": "delete",
    "files.delete": "delete",
    "conversations.replies": "read",
    "conversations.history": "read",
}
TIER_3 = ("chat.update", "chat.delete", "conversations.", "agents.", "apps.")
FAULTS = {
    "error": "internal_error",
    "archived": "is_archived",
    "gone": "message_not_found",
    "forbidden": "restricted_action",
}


class Refusal(Exception):
    pass


@dataclass
class Interaction:
    """One command, click or submit, and what came of it."""

    user: str
    spot: Spot
    source: Seen | None = None
    """The message that its response URL would replace."""
    response: Response = field(default_factory=Response)
    started: float = field(default_factory=time.monotonic)
    url_uses: int = 0
    triggered: bool = False


class SlackServer:
    def __init__(self):
        self.env = {"SLACK_BOT_TOKEN": "xoxb-fake-bot-token", "SLACK_APP_TOKEN": "xapp-fake-token"}
        self.violations, self.pings, self.calls, self.throttled = [], [], [], 0
        self.scopes = [*NEEDED_SCOPES, *OPTIONAL_SCOPES]
        self.refused_blocks = set()
        """Kinds of block that this workspace does not know."""
        self.statuses = {}
        """Each thread's status, by `Spot`."""
        self.homes = {}
        self.unacknowledged = {}
        self.connections = []
        """Every open socket, silent ones included."""
        self.envelopes = deque(maxlen=200)
        self.requests = deque(maxlen=200)
        """The latest calls under Slack's own names."""
        self._users, self._channels, self._groups = {}, {}, []
        self._seen, self._lists = {}, defaultdict(list)
        self._files, self._views, self._interactions, self._latest = {}, {}, {}, {}
        self._live, self._acks, self._tickets, self._tasks = [], {}, set(), set()
        self._windows, self._buckets = defaultdict(deque), {}
        self._numbers, self._clock, self._last_direct = itertools.count(1), 0, ""

    async def __aenter__(self):
        app = web.Application(client_max_size=100 * 2**20)
        app.router.add_route("*", "/api/{method}", self._api)
        app.router.add_post("/respond/{id}", self._response_url)
        app.router.add_route("*", "/files/{id}", self._file)
        app.router.add_get("/socket/{ticket}", self._socket)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.config = {"api_url": f"{self.url}/api/"}
        self._tasks.add(asyncio.create_task(self._retry()))
        return self

    async def __aexit__(self, *_):
        for task in self._tasks:
            task.cancel()
        for transport in self.connections:
            transport.abort()
        await self._runner.cleanup()

    # Socket Mode

    async def _socket(self, request):
        if request.match_info["ticket"] not in self._tickets:
            raise web.HTTPForbidden
        self._tickets.remove(request.match_info["ticket"])
        socket = web.WebSocketResponse(autoping=False, compress=False, timeout=0.2)
        try:
            await socket.prepare(request)
        except ConnectionError:
            return web.Response()
        self.connections.append(transport := request.transport)
        self._live.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.connections)})
            for envelope, _ in list(self.unacknowledged.values()):
                await self._resend(envelope)
            async for frame in socket:
                if not any(socket is each for each in self._live):
                    continue
                if frame.type is WSMsgType.PING:
                    await socket.pong(frame.data)
                elif frame.type is WSMsgType.TEXT:
                    ack = json.loads(frame.data)
                    self.unacknowledged.pop(ack["envelope_id"], None)
                    if on_ack := self._acks.pop(ack["envelope_id"], None):
                        on_ack(ack.get("payload") or {})
        except ConnectionError:
            pass
        finally:
            self.connections.remove(transport)
            self._live = [each for each in self._live if each is not socket]
        return socket

    async def _send(self, kind, payload, on_ack=None):
        envelope = {"type": kind, "envelope_id": self._id("E"), "payload": payload}
        envelope["accepts_response_payload"] = kind != "events_api"
        self.envelopes.append(envelope)
        if on_ack:
            self._acks[envelope["envelope_id"]] = on_ack
        else:
            envelope |= {"retry_attempt": 0, "retry_reason": ""}
        await self._transmit(envelope)

    async def _transmit(self, envelope):
        if envelope["type"] == "events_api":
            self.unacknowledged[envelope["envelope_id"]] = envelope, time.monotonic()
        if self._live:
            with suppress(ConnectionError):
                await self._live[next(self._numbers) % len(self._live)].send_json(envelope)

    async def _resend(self, envelope):
        if envelope["retry_attempt"] == 3:
            self.unacknowledged.pop(envelope["envelope_id"], None)
        else:
            attempt = {"retry_attempt": envelope["retry_attempt"] + 1, "retry_reason": "timeout"}
            await self._transmit(envelope | attempt)

    async def _retry(self):
        while True:
            await asyncio.sleep(0.5)
            for envelope, sent in list(self.unacknowledged.values()):
                if self._live and time.monotonic() - sent > 3:
                    await self._resend(envelope)

    async def send_event(self, event, shared=False):
        wrapper = {"type": "event_callback", "team_id": TEAM, "event_id": self._id("Ev")}
        await self._send("events_api", wrapper | {"is_ext_shared_channel": shared, "event": event})

    # HTTP

    async def _api(self, request):
        method = request.match_info["method"]
        try:
            is_json = request.content_type == "application/json"
            body = await request.json() if is_json else await request.post()
        except ConnectionError:
            return web.Response(status=400)
        arguments = {**request.query, **body}
        self.requests.append((method, arguments))
        token = self.env["SLACK_APP_TOKEN" if method.startswith("apps.") else "SLACK_BOT_TOKEN"]

        def run():
            if request.headers.get("Authorization") != f"Bearer {token}":
                raise Refusal("invalid_auth")
            return getattr(self, "_" + method.replace(".", "_"), self._unknown)(arguments)

        if self.enforce_rates and (wait := self._over_rate(method, arguments)):
            self.throttled += 1
            return self._too_many(wait)
        return self._answer(request, NAMES.get(method, method), arguments, run)

    def _answer(self, request, name, arguments, run):
        self.calls.append((name, arguments))
        fault = self.fault(name) if self.fault else None
        try:
            result = {"ok": True, **(run() or {})} if not fault or fault.after_effect else None
        except Refusal as refusal:
            result = {"ok": False, "error": str(refusal)}
        match fault and fault.kind:
            case None:
                pass
            case "429":
                return self._too_many(1)
            case "503":
                return web.Response(status=503, text="Service Unavailable")
            case "drop":
                if request.transport:
                    request.transport.abort()
                return web.Response()
            case kind:  # Any other kind is Slack's own error code.
                result = {"ok": False, "error": FAULTS.get(kind, kind)}
        scopes = {"x-oauth-scopes": ",".join(self.scopes)} if name == "auth.test" else None
        return web.json_response(result, headers=scopes)

    def _too_many(self, wait):
        headers = {"Retry-After": str(math.ceil(wait))}
        return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers=headers)

    def _over_rate(self, method, arguments):
        """How long the caller must wait, at the documented floor of each tier."""
        now = time.monotonic()
        if method == "chat.postMessage":
            left, then = self._buckets.get(arguments["channel"], (3, now))
            left = min(3, left + now - then)
            self._buckets[arguments["channel"]] = (left - 1 if left >= 1 else left), now
            return max(0, 1 - left)
        window = self._windows[method]
        while window and now - window[0] >= 60:
            window.popleft()
        if len(window) >= (50 if method.startswith(TIER_3) else 100):
            return window[0] + 60 - now
        window.append(now)
        return 0

    async def _response_url(self, request):
        interaction, message = self._interactions[request.match_info["id"]], await request.json()

        def run():
            interaction.url_uses += 1
            if interaction.url_uses > 5:
                self._refuse([("used_url", "a sixth use of a response URL")])
            self._check(message)
            source = interaction.source
            if source and message.get("replace_original", True):
                if "ts" in source.raw:
                    self.violations.append("a private reply replaced a public message")
                rules.show(source, message)
                if not any(source is each for each in interaction.response.messages):
                    interaction.response.messages.append(source)
            else:
                seen = self._ephemeral(interaction, interaction.spot.channel, message)
                interaction.source = source or seen

        return self._answer(request, "respond", message, run)

    async def _file(self, request):
        file = self._files.get(request.match_info["id"])
        if file is None:
            raise web.HTTPNotFound
        if request.method == "POST":
            file["content"] = await request.read()
            return web.Response(text="OK")
        allowed = request.headers.get("Authorization") == f"Bearer {self.env['SLACK_BOT_TOKEN']}"
        if not allowed or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        return web.Response(body=file["content"])

    # State

    def _id(self, prefix):
        return f"{prefix}{next(self._numbers):06}"

    def _ts(self, age=0):
        self._clock = max(self._clock + 1, time.time_ns() // 1000)
        seconds, micros = divmod(self._clock - int(age * 10**6), 10**6)
        return f"{seconds}.{micros:06}"

    def _store(self, spot, author, raw, age=0):
        raw |= {"type": "message", "ts": self._ts(age)}
        if spot.thread:
            raw["thread_ts"] = spot.thread
            if root := self._seen.get((spot.channel, spot.thread)):
                root.raw["thread_ts"] = spot.thread
        seen = self._seen[spot.channel, raw["ts"]] = rules.show(Seen(raw["ts"], spot, author), raw)
        self._lists[spot].append(seen)
        if age:
            self._lists[spot].sort(key=lambda each: each.id)
        return seen

    def _remove(self, seen):
        del self._seen[seen.spot.channel, seen.id]
        self._lists[seen.spot].remove(seen)

    def _add_file(self, name, content):
        key = self._id("F")
        self._files[key] = {"name": name, "content": content}
        link = {"url_private": f"{self.url}/files/{key}", "mimetype": "text/plain"}
        return {"id": key, "name": name, "size": len(content), **link}

    def _direct(self, user):
        key = self._last_direct = "D" + user[1:]
        self._channels.setdefault(key, {"id": key, "is_im": True, "user": user})
        return key

    def _refuse(self, problems):
        for code, cause in problems:
            self.violations.append(f"{code}: {cause}")
            raise Refusal(code)

    def _check(self, message, text_limit=40_000):
        if any(block["type"] in self.refused_blocks for block in message.get("blocks") or ()):
            raise Refusal("invalid_blocks")
        self._refuse(rules.message_problems(message, text_limit))
        self.pings += rules.pings(message)

    def _spot(self, channel, thread):
        channel = self._direct(channel) if channel in self._users else channel
        if channel not in self._channels:
            raise Refusal("channel_not_found")
        return Spot(channel, thread or "")

    def _ours(self, arguments):
        seen = self._seen.get((arguments["channel"], arguments["ts"]))
        if not seen:
            raise Refusal("message_not_found")
        if seen.author != "bot":
            raise Refusal("cant_update_message")
        return seen

    def _publish(self, spot, message):
        kept = {key: message[key] for key in ("text", "blocks", "metadata") if key in message}
        return self._store(spot, "bot", kept | {"user": BOT, "bot_id": BOT_ID, "team": TEAM})

    def _ephemeral(self, interaction, channel, message):
        spot = Spot(channel, message.get("thread_ts", ""))
        if spot.thread and not self._lists.get(spot):
            self.violations.append("an ephemeral message in a thread that nobody can open")
        seen = rules.show(Seen(self._ts(), spot, "bot"), message)
        interaction.response.messages.append(seen)
        return seen

    def _show_view(self, interaction, view, view_id=None):
        """Put a view in front of the person who caused it."""
        self._refuse(rules.view_problems(view))
        self.pings += rules.pings(view)
        view = view | {"id": view_id or self._id("V")}
        for key in filter(None, (view["id"], view.get("external_id"))):
            self._views[key] = interaction, view["id"]
        response = interaction.response
        response.view, response.form = view, None
        response.messages[:] = [seen for seen in response.messages if seen.raw.get("id") is None]
        inputs = {b["block_id"]: b["element"] for b in view["blocks"] if b["type"] == "input"}
        if "submit" in view:
            errors = {
                block["block_id"][6:]: block["elements"][0]["text"].removeprefix("⚠ ")
                for block in view["blocks"]
                if block.get("block_id", "").startswith("error|")
            }
            values = {name: _initial(element) for name, element in inputs.items()}
            response.form = SeenForm(view["title"]["text"], values, errors)
        elif view.get("callback_id") != "working":
            response.messages.append(rules.show(Seen(view["id"], interaction.spot, "bot"), view))
        return {"view": view}

    # The Web API's methods

    def _unknown(self, _):
        self._refuse([("unknown_method", "a method that the fake does not have")])

    def _auth_test(self, _):
        names = {"team": "Fake", "user": "threadshot"}
        return {"team_id": TEAM, "user_id": BOT, "bot_id": BOT_ID, **names}

    def _apps_connections_open(self, _):
        self._tickets.add(ticket := self._id("K"))
        return {"url": f"ws{self.url[4:]}/socket/{ticket}"}

    def _users_info(self, arguments):
        if arguments["user"] not in self._users:
            raise Refusal("user_not_found")
        return {"user": self._users[arguments["user"]]}

    def _usergroups_list(self, _):
        if "usergroups:read" not in self.scopes:
            raise Refusal("missing_scope")
        return {"usergroups": self._groups}

    def _conversations_info(self, arguments):
        return {"channel": self._channels[self._spot(arguments["channel"], "").channel]}

    def _conversations_open(self, arguments):
        return {"channel": {"id": self._direct(arguments["users"])}}

    def _conversations_history(self, arguments):
        return self._page(self._lists[self._spot(arguments["channel"], "")][::-1], arguments)

    def _conversations_replies(self, arguments):
        spot = self._spot(arguments["channel"], arguments["ts"])
        root = self._seen.get((spot.channel, spot.thread))
        if not root and not self._lists[spot]:
            raise Refusal("thread_not_found")
        return self._page(self._lists[spot], arguments, [root] if root else [])

    def _page(self, messages, arguments, always=()):
        oldest, start = float(arguments.get("oldest", 0)), int(arguments.get("cursor", 0))
        end = start + int(arguments.get("limit", 100))
        newer = [seen for seen in messages if float(seen.id) > oldest]
        hidden = "" if arguments.get("include_all_metadata") in ("1", "true") else "metadata"
        page = [*always, *newer[start:end]]
        return {
            "messages": [{k: v for k, v in seen.raw.items() if k != hidden} for seen in page],
            "response_metadata": {"next_cursor": str(end) if end < len(newer) else ""},
        }

    def _chat_postMessage(self, arguments):
        spot = self._spot(arguments["channel"], arguments.get("thread_ts"))
        self._check(arguments)
        self.pings += rules.unfurls(arguments)
        return {"channel": spot.channel, "ts": self._publish(spot, arguments).id}

    def _chat_update(self, arguments):
        seen = self._ours(arguments)
        self._check(arguments, text_limit=4000)
        changed = {
            key: arguments[key] for key in ("text", "blocks", "metadata") if key in arguments
        }
        rules.show(seen, seen.raw | changed)
        return {"channel": seen.spot.channel, "ts": seen.id}

    def _chat_delete(self, arguments):
        self._remove(self._ours(arguments))

    def _chat_postEphemeral(self, arguments):
        spot = self._spot(arguments["channel"], arguments.get("thread_ts"))
        self._check(arguments)
        user = arguments["user"]
        interaction = self._latest.get((user, spot)) or self._latest.get(user)
        interaction = interaction or Interaction(user, spot)
        return {"message_ts": self._ephemeral(interaction, spot.channel, arguments).id}

    def _agents_sessions_setStatus(self, arguments):
        if "assistant:write" not in self.scopes:
            raise Refusal("feature_disabled")
        self.statuses[Spot(arguments["channel_id"], arguments["thread_ts"])] = arguments["status"]

    def _files_getUploadURLExternal(self, arguments):
        file = self._add_file(arguments["filename"], b"")
        return {"file_id": file["id"], "upload_url": file["url_private"]}

    def _files_completeUploadExternal(self, arguments):
        spot = self._spot(arguments["channel_id"], arguments.get("thread_ts"))
        key, blocks = arguments["files"][0]["id"], json.loads(arguments.get("blocks", "[]"))
        message = {"text": arguments.get("initial_comment", ""), "blocks": blocks}
        if blocks or message["text"]:
            self._check(message)
        file = self._files[key]
        file["seen"] = seen = self._publish(spot, message)
        seen.raw["files"] = [{"id": key, "name": file["name"]}]
        seen.files[file["name"]] = file["content"]
        # A reply's file comes by direct message, and a note about it follows.
        interaction = self._latest.get(self._channels[spot.channel].get("user"))
        if interaction and not blocks:
            interaction.response.messages.append(seen)
        return {"files": [{"id": key}]}

    def _files_delete(self, arguments):
        if arguments["file"] not in self._files:
            raise Refusal("file_not_found")
        self._remove(self._files.pop(arguments["file"])["seen"])

    def _views_open(self, arguments):
        interaction = self._interactions[arguments["trigger_id"]]
        if interaction.triggered:
            raise Refusal("exchanged_trigger_id")
        if time.monotonic() - interaction.started > 3:
            raise Refusal("expired_trigger_id")
        interaction.triggered = True
        return self._show_view(interaction, arguments["view"])

    def _views_update(self, arguments):
        key = arguments.get("view_id") or arguments["external_id"]
        if key not in self._views:
            raise Refusal("not_found")
        interaction, view_id = self._views[key]
        return self._show_view(interaction, arguments["view"], view_id)

    def _views_publish(self, arguments):
        user = arguments["user_id"]
        return self._show_view(self.homes[user], arguments["view"])


def _initial(element):
    options = element.get("initial_options") or [element.get("initial_option")]
    ids = element.get("initial_users") or element.get("initial_conversations")
    return element.get("initial_value") or ",".join(ids or [o["value"] for o in options if o])
