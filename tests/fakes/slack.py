"""A fake Slack: what people do in it. One token serves one workspace, so it has no `elsewhere`."""

import asyncio
import re
import time

from bot.config import SlackConfig
from bot.slack.setup import manifest
from tests.fakes import slack_rules as rules
from tests.fakes.chat import FakeChat, Response, SeenForm, Spot, until
from tests.fakes.slack_server import BOT, TEAM, Interaction, SlackServer


class FakeSlack(SlackServer, FakeChat):
    name = "slack"

    def __init__(self):
        super().__init__()
        self._ids = {"bot": BOT, "helpers": "S0HELPERS"}
        self.add_person("admin", is_admin=True)
        self.add_person("alice")
        self.add_person("bob")
        self.add_person("guest", is_restricted=True)
        self.add_person("stranger", team_id="T0AWAY", is_admin=True)
        self.add_person("otherbot", is_bot=True)
        self.add_channel("general")
        self.add_channel("random")
        self.add_channel("secret", is_private=True)
        self._groups.append({"id": "S0HELPERS", "handle": "helpers", "users": [self.id_of("bob")]})

    def add_person(self, name, **fields):
        key = self._ids[name] = self._id("U")
        user = {"id": key, "team_id": TEAM, "name": name, "tz": "Europe/London"}
        self._users[key] = user | {"profile": {"display_name": name}} | fields
        return key

    def add_channel(self, name, **fields):
        key = self._ids[name] = self._id("C")
        self._channels[key] = {"id": key, "name": name, "is_private": False} | fields
        return key

    def id_of(self, name):
        return self._ids[name]

    def set_admin(self, person, admin):
        self._users[self.id_of(person)]["is_admin"] = admin

    def messages(self, where):
        """`dm` is the last one used. A thread's first message is included."""
        spot = Spot(self._last_direct) if where == "dm" else self._where(None, where)
        root = self._seen.get((spot.channel, spot.thread))
        return [*([root] if root else []), *self._lists.get(spot, ())]

    @property
    def sockets(self):
        return len(self._live)

    async def drop_sockets(self, *, silently=False):
        live, self._live = self._live, []
        for socket in () if silently else live:
            await socket.close()

    async def settled(self):
        """Wait until every event is acknowledged."""
        await until(lambda: not self.unacknowledged)

    # Messages

    async def say(
        self,
        person,
        text,
        where="general",
        *,
        mention=False,
        files=None,
        deliver=True,
        age=0,
        **raw,
    ):
        """`raw` adds Slack's own fields, such as `blocks` and `attachments`."""
        user = self._users[self.id_of(person)]
        markup = (f"<@{BOT}> " if mention else "") + self._markup(text)
        raw = {"user": user["id"], "team": user["team_id"], "text": markup} | raw
        if user.get("is_bot"):
            raw |= {"bot_id": "B0OTHER", "bot_profile": {"name": person}}
        if files:  # As on Slack, these come without the author's team.
            del raw["team"]
            raw |= {"subtype": "file_share", "files": self._uploads(files)}
        seen = self._store(self._where(person, where), person, raw, age)
        seen.text, seen.versions, seen.files = text, [text], dict(files or {})
        if deliver and self._live:
            await self.redeliver(seen)
        return seen

    async def redeliver(self, message):
        raw = {key: value for key, value in message.raw.items() if key != "edited"}
        events = [raw | self._about(message) | {"event_ts": message.id}, *self._mentions(message)]
        for event in events[:: 1 if next(self._numbers) % 3 else -1]:  # In either order.
            await self.send_event(event)

    async def edit(self, message, text):
        before = message.raw
        mention = f"<@{BOT}> " if before["text"].startswith(f"<@{BOT}> ") else ""
        edited = {"user": before["user"], "ts": self._ts()}
        message.raw = before | {"text": mention + self._markup(text), "edited": edited}
        message.text = text
        message.versions.append(text)
        await self._change(message, "message_changed", message=message.raw, previous_message=before)
        for event in self._mentions(message) if self._live else ():
            await self.send_event(event)

    async def delete(self, message):
        self._remove(message)
        before = {"previous_message": message.raw}
        if not message.spot.thread and self._lists.get(message.thread):
            stone = {"type": "message", "subtype": "tombstone", "user": "USLACKBOT", "hidden": True}
            stone |= {
                "text": "This message was deleted.",
                "ts": message.id,
                "thread_ts": message.id,
            }
            await self._change(message, "message_changed", message=stone, **before)
        else:
            await self._change(message, "message_deleted", deleted_ts=message.id, **before)

    async def _change(self, seen, subtype, **fields):
        if self._live:
            event = {"type": "message", "subtype": subtype, "hidden": True, "ts": self._ts()}
            await self.send_event(event | self._about(seen) | fields)

    async def send_event(self, event):
        user = self._users.get(event.get("user"), {})
        await super().send_event(event, shared=user.get("team_id", TEAM) != TEAM)

    # Slack also tells an app of its own posts and edits.

    def _publish(self, spot, message):
        seen = super()._publish(spot, message)
        if self._live:
            self._echo(self.send_event(_bare(seen) | self._about(seen) | {"event_ts": seen.id}))
        return seen

    def _chat_update(self, arguments):
        before = _bare(seen := self._ours(arguments))
        result = super()._chat_update(arguments)
        change = {"message": _bare(seen), "previous_message": before}
        self._echo(self._change(seen, "message_changed", **change))
        return result

    def _echo(self, sending):
        self._tasks.add(task := asyncio.create_task(sending))
        task.add_done_callback(self._tasks.discard)

    def _mentions(self, seen):
        if f"<@{BOT}>" not in seen.raw["text"] or seen.spot.channel.startswith("D"):
            return []
        raw = {key: value for key, value in seen.raw.items() if key != "subtype"}
        return [raw | {"type": "app_mention", "channel": seen.spot.channel, "event_ts": seen.id}]

    def _about(self, seen):
        channel = self._channels[seen.spot.channel]
        kinds = {"is_im": "im", "is_mpim": "mpim", "is_private": "group"}
        kind = next((kind for flag, kind in kinds.items() if channel.get(flag)), "channel")
        return {"channel": channel["id"], "channel_type": kind}

    def _markup(self, text):
        def mention(match):
            key = self._ids.get(match[1], "")
            return {"U": f"<@{key}>", "S": f"<!subteam^{key}>"}.get(key[:1], match[0])

        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return re.sub(r"(?<!\w)@(\w+)", mention, re.sub(r"https?://[^\s|]+", r"<\g<0>>", text))

    def _uploads(self, files):
        return [self._add_file(name, content) for name, content in (files or {}).items()]

    def _where(self, person, where):
        if isinstance(where, Spot):
            return where
        return Spot(self._direct(self.id_of(person)) if where == "dm" else self.id_of(where))

    # Interactions

    async def command(self, person, line, where="general", *, files=None):
        """Slack's commands take no file, so `files` go in the form that the command opens."""
        spot = self._where(person, where)
        if spot.thread:
            raise ValueError("Slack has no slash commands in threads.")
        command, _, text = line.partition(" ")
        key, interaction = self._begin(person, spot)
        payload = {
            "command": command,
            "text": self._markup(text),
            "team_id": TEAM,
            "channel_id": spot.channel,
            "user_id": interaction.user,
            "trigger_id": key,
            "response_url": f"{self.url}/respond/{key}",
        }
        response = await self._interact("slash_commands", payload, interaction)
        if files and response.form:
            return await self.submit(person, response, files=files)
        return response

    async def click(self, person, message, label, value=None):
        shown = message.messages if isinstance(message, Response) else [message]
        found = [
            (seen, block, element)
            for seen in shown
            for name, block, element in rules.controls(seen.raw.get("blocks") or ())
            if name == label
        ]
        assert found, f"No {label!r} among {[seen.controls for seen in shown]}"
        seen, block, element = found[-1]
        action = {"type": element["type"], "action_id": element["action_id"]}
        action["block_id"] = block["block_id"]
        if "value" in element:
            action["value"] = element["value"]
        if element["type"] == "static_select":
            options = {option["value"]: option for option in element["options"]}
            action["selected_option"] = options[value]
        key, interaction = self._begin(person, seen.spot, seen)
        payload = self._payload("block_actions", key) | {"actions": [action]}
        if seen.raw.get("type") in ("modal", "home"):
            payload |= {"container": {"type": "view", "view_id": seen.id}, "view": _brief(seen.raw)}
            self._views[seen.id] = interaction, seen.id
        else:
            private = "ts" not in seen.raw
            container = {"type": "message", "message_ts": seen.id, "is_ephemeral": private}
            container["channel_id"] = seen.spot.channel
            if seen.spot.thread:
                container["thread_ts"] = seen.spot.thread
            payload |= {"container": container, "channel": {"id": seen.spot.channel}}
            payload["response_url"] = f"{self.url}/respond/{key}"
            if not private:
                payload["message"] = seen.raw
        return await self._interact("interactive", payload, interaction)

    async def shortcut(self, person, message, label):
        shortcuts = manifest(SlackConfig())["features"]["shortcuts"]
        key, interaction = self._begin(person, message.spot, message)
        self._latest[interaction.user, message.thread] = interaction
        payload = self._payload("message_action", key) | {
            "callback_id": {each["name"]: each["callback_id"] for each in shortcuts}[label],
            "channel": {"id": message.spot.channel},
            "message": message.raw,
            "response_url": f"{self.url}/respond/{key}",
        }
        return await self._interact("interactive", payload, interaction)

    async def submit(self, person, response, values=None, files=None):
        view, typed = response.view, response.form.values | (values or {})
        inputs = {b["block_id"]: b["element"] for b in view["blocks"] if b["type"] == "input"}
        assert set(typed) <= set(inputs), f"The form has only {list(inputs)}"
        assert all(len(value) <= 3000 for value in typed.values()), "A field holds 3,000 characters"
        state = {
            name: {element["action_id"]: self._state(element["type"], typed[name], files)}
            for name, element in inputs.items()
        }
        key, interaction = self._begin(person, self._views[view["id"]][0].spot)
        self._views[view["id"]] = interaction, view["id"]

        def on_ack(ack):
            match ack.get("response_action"):
                case "errors":
                    if not set(ack["errors"]) <= set(inputs):
                        self.violations.append("an error on a field that the form lacks")
                    interaction.response.view = view
                    interaction.response.form = SeenForm(response.form.title, typed, ack["errors"])
                case "update":
                    self._show_view(interaction, ack["view"], view["id"])
                case "push":
                    self._show_view(interaction, ack["view"])

        payload = self._payload("view_submission", key)
        payload["view"] = _brief(view) | {"state": {"values": state}}
        return await self._interact("interactive", payload, interaction, on_ack)

    async def unfold(self, person, message):
        if "Details" in message.controls:
            response = await self.click(person, message, "Details")
            files = [c.decode() for seen in response.messages for c in seen.files.values()]
            return "\n".join([response.text, *files])
        children = [c for block in message.raw["blocks"] for c in block.get("child_blocks", ())]
        return "\n".join(child["text"]["text"] for child in children)

    async def open_home(self, person):
        """The App Home, kept up to date."""
        _, interaction = self._begin(person, self._where(person, "dm"))
        self.homes[interaction.user] = interaction
        where = {"user": interaction.user, "channel": interaction.spot.channel}
        await self.send_event({"type": "app_home_opened", "tab": "home", **where})
        await until(lambda: interaction.response.messages)
        return interaction.response

    async def press_stop(self, person, thread):
        """Slack's own stop button. The response is not waited for."""
        _, interaction = self._begin(person, thread)
        where = {"user": interaction.user, "channel": thread.channel, "thread_ts": thread.thread}
        await self.send_event({"type": "agent_session_stopped", **where})
        return interaction.response

    def _begin(self, person, spot, source=None):
        key, user = self._id("I"), self.id_of(person)
        interaction = self._interactions[key] = Interaction(user, spot, source)
        self._latest[user] = self._latest[user, spot] = interaction
        return key, interaction

    def _payload(self, kind, key):
        user = self._users[self._interactions[key].user]
        who = {"id": user["id"], "team_id": user["team_id"]}
        return {"type": kind, "team": {"id": TEAM}, "user": who, "trigger_id": key}

    async def _interact(self, kind, payload, interaction, then=None):
        acknowledged, response = asyncio.Event(), interaction.response

        def on_ack(ack):
            if time.monotonic() - interaction.started > 3:
                self.violations.append("an acknowledgement later than 3 s")
            acknowledged.set()
            if then:
                then(ack)

        await until(lambda: self._live)
        interaction.started = time.monotonic()
        await self._send(kind, payload, on_ack)
        await asyncio.wait_for(acknowledged.wait(), 20)
        await until(lambda: response.form or any(not seen.files for seen in response.messages))
        return response

    def _state(self, kind, value, files):
        ids = [key for key in value.split(",") if key]
        match kind:
            case "file_input":
                held = {"files": self._uploads(files)}
            case "static_select":
                held = {"selected_option": {"value": value} if value else None}
            case "multi_static_select":
                held = {"selected_options": [{"value": key} for key in ids]}
            case "multi_users_select":
                held = {"selected_users": ids}
            case "multi_conversations_select":
                held = {"selected_conversations": ids}
            case _:
                held = {"value": value or None}
        return {"type": kind, **held}


def _bare(seen):
    return {key: value for key, value in seen.raw.items() if key != "metadata"}


def _brief(view):
    return {key: view.get(key, "") for key in ("id", "type", "callback_id", "private_metadata")}
