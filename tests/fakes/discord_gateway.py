"""The fake Discord's gateway: sessions, events, and their replay on a resume."""

import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.fakes.discord_world import THREAD, World

TOKEN = "fake.discord.token"
CONTENT_INTENT = 1 << 15


@dataclass
class Session:
    intents: int
    socket: web.WebSocketResponse | None = None
    shard: int = 0
    sequence: int = 0
    events: deque = field(default_factory=lambda: deque(maxlen=2000))


class Gateway(World):
    heartbeat_seconds = 41.25  # As on Discord.
    shards = 1

    def __init__(self, content_intent):
        super().__init__()
        self.content_intent = content_intent
        self.sessions = {}
        self.connections = {}
        """Each open socket's transport."""
        self.silent = set()

    async def _gateway(self, request):
        socket = web.WebSocketResponse(compress=False, autoclose=False)
        with suppress(ConnectionError):
            await socket.prepare(request)
            self.connections[socket] = request.transport
            try:
                hello = {"heartbeat_interval": self.heartbeat_seconds * 1000}
                await socket.send_json({"op": 10, "d": hello})
                async for frame in socket:
                    if frame.type is WSMsgType.TEXT and socket not in self.silent:
                        await self._hear(socket, **json.loads(frame.data))
            finally:
                del self.connections[socket]
                self.silent.discard(socket)
                for session in self.sessions.values():
                    if session.socket is socket:
                        session.socket = None
        return socket

    async def _hear(self, socket, op, d):
        if op == 1:
            await socket.send_json({"op": 11})
        elif op in (2, 6) and d["token"] != TOKEN:
            await socket.close(code=4004)
        elif op == 2 and d["intents"] & CONTENT_INTENT and not self.content_intent:
            await socket.close(code=4014)
        elif op == 2:
            await self._identify(socket, d)
        elif op == 6:
            await self._resume(socket, self.sessions.get(d["session_id"]), d["seq"] or 0)

    async def _identify(self, socket, identity):
        # Those of killed clients would pile up.
        self.sessions = {key: old for key, old in self.sessions.items() if old.socket}
        session = self.sessions[session_id := self.new_id()] = Session(identity["intents"], socket)
        session.shard = identity.get("shard", [0])[0]
        guilds = [g for g in self.guilds.values() if self.shard_of(g.id) == session.shard]
        ready = {
            "v": 10,
            "user": self.me,
            "session_id": session_id,
            "resume_gateway_url": self.gateway_url,
            "shard": identity.get("shard", [0, 1]),
            "application": {"id": self.me["id"], "flags": 0},
            "guilds": [{"id": guild.id, "unavailable": True} for guild in guilds],
        }
        await self._send(session, "READY", ready)
        for guild in guilds:
            await self._send(session, "GUILD_CREATE", self.guild_create(guild))

    async def _resume(self, socket, session, sequence):
        if session is None or session.sequence - sequence > len(session.events):
            await socket.send_json({"op": 9, "d": False})
            return
        session.socket = None
        while missed := [event for event in session.events if event[0] > sequence]:
            for _, frame in missed:
                await socket.send_str(frame)
            sequence = missed[-1][0]
        session.socket = socket
        await self._send(session, "RESUMED", {})

    def shard_of(self, guild_id):
        """Direct messages go to the first."""
        return (int(guild_id or 0) >> 22) % self.shards

    async def _send(self, session, event, data):
        routed = event not in ("READY", "RESUMED", "GUILD_CREATE")
        if routed and self.shard_of(data.get("guild_id")) != session.shard:
            return
        session.sequence += 1
        frame = json.dumps({"op": 0, "s": session.sequence, "t": event, "d": data})
        session.events.append((session.sequence, frame))
        if session.socket is not None and session.socket not in self.silent:
            with suppress(ConnectionError):
                await session.socket.send_str(frame)

    async def dispatch(self, event, data):
        for session in list(self.sessions.values()):
            await self._send(session, event, data)

    async def announce(self, event, raw):
        """Send a message's event, with what only the gateway adds."""
        guild = self.guild_by_id(self.channels[raw["channel_id"]].get("guild_id"))
        extra = {}
        if guild:
            member = self.member(guild, raw["author"]["username"])
            del member["user"]
            extra = {"guild_id": guild.id, "member": member}
        for session in list(self.sessions.values()):
            visible = self._visible(raw, session.intents & CONTENT_INTENT)
            await self._send(session, event, visible | extra)

    def _visible(self, raw, has_intent):
        is_direct = "guild_id" not in self.channels[raw["channel_id"]]
        if has_intent or is_direct or self.me in (raw["author"], *raw["mentions"]):
            return raw
        return raw | {"content": "", "embeds": [], "attachments": [], "components": []}

    async def set_archived(self, thread, archived):
        if thread["type"] == THREAD and thread["thread_metadata"]["archived"] != archived:
            thread["thread_metadata"]["archived"] = archived
            await self.dispatch("THREAD_UPDATE", thread)

    async def start_thread(self, parent, thread_id, name, owner):
        thread = self.new_thread(parent, thread_id, name, owner)
        await self.dispatch("THREAD_CREATE", thread | {"newly_created": True})
        if first := self.history[parent["id"]].get(thread_id):
            first.raw["flags"] |= 1 << 5
            await self.announce("MESSAGE_UPDATE", first.raw)
        return thread

    async def remove(self, channel, message_id):
        del self.history[channel["id"]][message_id]
        where = {"guild_id": channel["guild_id"]} if "guild_id" in channel else {}
        await self.dispatch(
            "MESSAGE_DELETE", {"id": message_id, "channel_id": channel["id"]} | where
        )
