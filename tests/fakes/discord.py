"""A loopback Discord, as people use it.

Beside what every fake has, there are the channels `forum`, `voice`, `nothreads` (where the bot may
start none) and `unserved`, in `stranger`'s server. `owner` owns the app and the served servers.
`@botrole` in a text mentions the bot's managed role. Each `Seen` keeps its payload as `raw`.
"""

import asyncio
import re
from contextlib import suppress

from tests.fakes import discord_rules as rules
from tests.fakes.chat import FakeChat, Response, Spot, until
from tests.fakes.discord_gateway import TOKEN
from tests.fakes.discord_server import Interaction, Server
from tests.fakes.discord_world import EVERYDAY, FORUM, stamp

_COMMAND, _CLICK, _AUTOCOMPLETE, _SUBMIT = 2, 3, 4, 5
_QUIET_SECONDS = 0.05


class FakeDiscord(Server, FakeChat):
    name = "discord"

    def __init__(self, *, content_intent=True):
        super().__init__(content_intent)
        self.env = {"DISCORD_TOKEN": TOKEN}
        self._last_direct = "alice"
        self._pending = []

    @property
    def config(self):
        return {"api_url": f"{self.url}/api/v10", "gateway_url": self.gateway_url}

    def add_channel(self, name):
        channel = self._add_channel(name)
        if self.sessions:
            self._pending.append(asyncio.create_task(self.dispatch("CHANNEL_CREATE", channel)))

    async def join(self, name):
        """Add the bot to a new server of `owner`'s, which has a channel of the same name."""
        self._add_guild(name, "owner")
        self._add_channel(name, guild=name)
        guild = self.guilds[name]
        for session in list(self.sessions.values()):
            if session.shard == self.shard_of(guild.id):
                await self._send(session, "GUILD_CREATE", self.guild_create(guild))
        return guild

    def id_of(self, name):
        known = self.users.get(name) or self.home.roles.get(name)
        return known["id"] if known else self.channel_ids[name]

    def set_admin(self, person, admin):
        for guild in self.guilds.values():
            if (roles := guild.members.get(person)) is not None:
                (roles.add if admin else roles.discard)("admins")

    @property
    def sockets(self):
        ready = {session.socket for session in self.sessions.values()} | self.silent
        return len(ready & self.connections.keys())

    async def drop_sockets(self, *, silently=False):
        if silently:
            self.silent.update(self.connections)
            return
        for session in self.sessions.values():
            session.socket = None
        for transport in self.connections.values():
            transport.abort()

    async def archive(self, where, *, locked=False):
        thread = self.channels[where.thread]
        thread["thread_metadata"]["locked"] = locked
        await self.set_archived(thread, True)

    def messages(self, where):
        """A thread starts with the message that it hangs from. `dm` is the last one used."""
        spot = self._spot(where, self._last_direct)
        found = list(self.history.get(self._holder(spot), {}).values())
        if self._holder(spot) != spot.channel and spot.thread in self.history[spot.channel]:
            found.append(self.history[spot.channel][spot.thread])
        return sorted(found, key=lambda seen: (seen.id != spot.thread, int(seen.id)))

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
        reply_to=None,
        fields=None,
    ):
        """In `forum` it starts a post. `fields` are added to the payload: embeds, a type..."""
        channel, message_id = await self._enter(person, where), self.new_id(age)
        if channel["type"] == FORUM:
            channel = await self.start_thread(channel, message_id, text[:100], person)
        content = self._compose(channel, f"@bot {text}" if mention else text) | (fields or {})
        if reply_to:
            reference = {"message_id": reply_to.id, "channel_id": channel["id"]}
            content |= {"type": 19, "message_reference": reference}
            content["referenced_message"] = reply_to.raw
            content["mentions"].append(reply_to.raw["author"])
        seen = self.new_message(channel, person, content, files, age, message_id)
        seen.mention = mention
        self.history[channel["id"]][seen.id] = seen
        if deliver:
            await self.redeliver(seen)
        return seen

    async def edit(self, message, text):
        channel = self.channels[message.raw["channel_id"]]
        content = self._compose(channel, f"@bot {text}" if message.mention else text)
        self.revise(message, content | {"edited_timestamp": stamp()})
        await self.announce("MESSAGE_UPDATE", message.raw)

    async def delete(self, message):
        await self.remove(self.channels[message.raw["channel_id"]], message.id)

    async def redeliver(self, message):
        await self.announce("MESSAGE_CREATE", message.raw)

    async def command(self, person, line, where="general", *, files=None):
        data = await self._typed(line, files)
        return (await self._interact(_COMMAND, person, where, data)).response

    async def autocomplete(self, person, line, where="general"):
        """The values offered for the last word of the line."""
        data = await self._typed(line)
        data["options"][0]["options"][-1]["focused"] = True
        interaction = await self._interact(_AUTOCOMPLETE, person, where, data)
        return [choice["value"] for choice in interaction.choices]

    async def click(self, person, message, label, value=None):
        shown = message.messages if isinstance(message, Response) else [message]
        for seen in shown:
            for part in rules.walk(seen.raw["components"]):
                if "custom_id" in part and label == (part.get("label") or part["placeholder"]):
                    data = {"custom_id": part["custom_id"], "component_type": part["type"]}
                    if part["type"] == 3:
                        assert value in [option["value"] for option in part["options"]]
                        data["values"] = [value]
                    clicked = await self._interact(_CLICK, person, seen.spot, data, seen.raw)
                    return clicked.response
        raise AssertionError(f"No {label!r} among {[seen.controls for seen in shown]}")

    async def shortcut(self, person, message, label):
        data = {"id": (await self._listed(label))["id"], "type": 3, "name": label}
        data |= {"target_id": message.id, "resolved": {"messages": {message.id: message.raw}}}
        return (await self._interact(_COMMAND, person, message.spot, data)).response

    async def submit(self, person, response, values=None, files=None):
        modal, typed = response.form.raw, response.form.values | (values or {})
        assert typed.keys() == response.form.values.keys(), f"No such field in {typed}"
        uploads = {file["id"]: file for file in self.attach(files)}
        fields = []
        for label in modal["components"]:
            kind, name = label["component"]["type"], label["component"]["custom_id"]
            if kind == 4:
                assert len(typed[name]) <= label["component"]["max_length"]
                answer = {"value": typed[name]}
            else:
                answer = {
                    "values": [*(uploads if kind == 19 else filter(None, typed[name].split(",")))]
                }
            fields.append({"type": 18, "component": {"type": kind, "custom_id": name} | answer})
        data = {"custom_id": modal["custom_id"], "components": fields}
        data["resolved"] = {"attachments": uploads}
        return (await self._interact(_SUBMIT, person, response.spot, data)).response

    async def unfold(self, person, message):
        response = await self.click(person, message, "Details")
        files = (file.decode() for seen in response.messages for file in seen.files.values())
        return "\n".join([response.text, *files])

    def _spot(self, where, person):
        if where == "dm":
            self._last_direct = person
            return Spot(self.direct(person)["id"])
        return where if isinstance(where, Spot) else Spot(self.channel_ids[where])

    def _holder(self, spot):
        """Direct messages have no threads."""
        in_server = "guild_id" in self.channels[spot.channel]
        return spot.thread if spot.thread and in_server else spot.channel

    async def _enter(self, person, where):
        """The channel that someone acts in. They start its thread, or revive it, if need be."""
        while self._pending:
            await self._pending.pop()
        spot = self._spot(where, person)
        if (holder := self._holder(spot)) not in self.channels:
            await self.start_thread(self.channels[spot.channel], holder, "A thread", person)
        channel = self.channels[holder]
        await self.set_archived(channel, False)
        guild = self.guild_by_id(channel.get("guild_id"))
        assert not guild or person in guild.members, f"{person} is not in that server"
        return channel

    def _compose(self, channel, text):
        roles = (self.guild_by_id(channel.get("guild_id")) or self.home).roles
        fields = {"mentions": [], "mention_roles": []}

        def mention(found):
            if user := self.users.get(found[1]):
                fields["mentions"].append(user)
                return f"<@{user['id']}>"
            if role := roles.get(found[1]):
                fields["mention_roles"].append(role["id"])
                return f"<@&{role['id']}>"
            return found[0]

        return fields | {"content": re.sub(r"(?<![\w<])@(\w+)", mention, text)}

    async def _listed(self, name):
        return await until(lambda: next((c for c in self.commands if c["name"] == name), None))

    async def _typed(self, line, files=None):
        """Fill a subcommand's options in order. The last takes the rest of the line."""
        group, name, rest = [*line.removeprefix("/").split(maxsplit=2), "", ""][:3]
        command = await self._listed(group)
        listed = {sub["name"]: sub.get("options", []) for sub in command["options"]}
        params = listed.get(name := name or "help", [])
        strings = [param["name"] for param in params if param["type"] == 3]
        words = rest.split(maxsplit=len(strings) - 1)
        uploads = {file["id"]: file for file in self.attach(files)}
        slots = [param["name"] for param in params if param["type"] == 11]
        assert len(uploads) <= len(slots), f"/{group} {name} takes no file"
        options = [
            {"type": kind, "name": key, "value": value}
            for kind, keys, given in ((3, strings, words), (11, slots, uploads))
            for key, value in zip(keys, given, strict=False)
        ]
        return {
            "id": command["id"],
            "type": 1,
            "name": group,
            "options": [{"type": 1, "name": name, "options": options}],
            "resolved": {"attachments": uploads},
        }

    async def _interact(self, kind, person, where, data, message=None):
        channel = await self._enter(person, where)
        interaction = self.interactions[token := f"token{self.new_id()}"] = Interaction(
            kind, channel
        )
        interaction.response.spot = self._spot(where, person)
        payload = {
            "id": self.new_id(),
            "application_id": self.me["id"],
            "type": kind,
            "token": token,
            "version": 1,
            "data": data,
            "channel": channel,
            "channel_id": channel["id"],
            "attachment_size_limit": 10 << 20,
        }
        if guild := self.guild_by_id(channel.get("guild_id")):
            member = self.member(guild, person) | {"permissions": str(EVERYDAY)}
            payload |= {"guild_id": guild.id, "member": member}
        else:
            payload["user"] = self.users[person]
        await self.dispatch(
            "INTERACTION_CREATE", payload | ({"message": message} if message else {})
        )
        await asyncio.wait_for(interaction.replied.wait(), 20)
        # A long reply comes as several messages.
        with suppress(TimeoutError):
            while interaction.response.messages:
                interaction.replied.clear()
                await asyncio.wait_for(interaction.replied.wait(), _QUIET_SECONDS)
        return interaction
