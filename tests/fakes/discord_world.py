"""The fake Discord's people, servers, channels and messages, in Discord's own shapes."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.fakes import discord_rules as rules
from tests.fakes.chat import Seen, Spot

TEXT, DIRECT, VOICE, THREAD, FORUM = 0, 1, 2, 11, 15
VIEW, MANAGE_SERVER, CREATE_THREADS = 1 << 10, 1 << 5, 1 << 35
EVERYDAY = 309237763136
"""View, send, send in threads, create threads, read history, embed, attach and react."""

_EPOCH_MS = 1420070400000


def stamp(seconds=None):
    return datetime.fromtimestamp(seconds or time.time(), UTC).isoformat()


@dataclass
class Guild:
    id: str
    name: str
    owner: str
    roles: dict[str, dict] = field(default_factory=dict)
    """By name."""
    members: dict[str, set[str]] = field(default_factory=dict)
    """Each person's roles, by name."""


class World:
    def __init__(self):
        self._count = 0
        self.users = {}
        self.names = {}
        self.guilds = {}
        self.channels = {}
        self.channel_ids = {}
        self.history = {}
        """By channel id, then by message id."""
        self.files = {}
        self.url = ""
        for name in ("owner", "stranger", "outsider"):
            self._add_user(name)
        self.me = self._add_user("bot", bot=True)
        self._add_guild("home", "owner")
        self._add_guild("elsewhere", "owner")
        self._add_guild("unserved", "stranger")
        for name in ("admin", "alice", "bob", "guest"):
            self.add_person(name)
        self._add_user("otherbot", bot=True)
        self.home.members |= {"otherbot": set(), "admin": {"admins"}, "bob": {"helpers"}}
        self.guilds["elsewhere"].members["outsider"] = {"admins"}
        for name, kind in {"general": TEXT, "random": TEXT, "forum": FORUM, "voice": VOICE}.items():
            self._add_channel(name, kind)
        allowed = [self.users[name]["id"] for name in ("admin", "alice", "bot")]
        self._add_channel("secret")["permission_overwrites"] = [
            {"id": self.home.id, "type": 0, "allow": "0", "deny": str(VIEW)},
            *({"id": id_, "type": 1, "allow": str(VIEW), "deny": "0"} for id_ in allowed),
        ]
        self._add_channel("nothreads")["permission_overwrites"] = [
            {"id": self.home.id, "type": 0, "allow": "0", "deny": str(CREATE_THREADS)}
        ]
        self._add_channel("elsewhere", guild="elsewhere")
        self._add_channel("unserved", guild="unserved")

    @property
    def home(self):
        return self.guilds["home"]

    def new_id(self, age=0):
        self._count += 1
        return str((int((time.time() - age) * 1000) - _EPOCH_MS) << 22 | self._count % (1 << 22))

    def add_person(self, name, guild="home"):
        """Add someone to a server, new or already known from another."""
        if name not in self.users:
            self._add_user(name)
        self.guilds[guild].members.setdefault(name, set())

    def _add_user(self, name, bot=False):
        user = {"id": self.new_id(), "username": name, "discriminator": "0", "bot": bot}
        user |= {"public_flags": 0, "flags": 0}
        self.users[name] = user | dict.fromkeys(["avatar", "global_name", "primary_guild"])
        self.names[user["id"]] = name
        return self.users[name]

    def _add_guild(self, name, owner):
        guild = self.guilds[name] = Guild(self.new_id(), name, owner)
        roles = {"@everyone": EVERYDAY, "admins": MANAGE_SERVER, "helpers": 0, "botrole": EVERYDAY}
        for position, (role, permissions) in enumerate(roles.items()):
            guild.roles[role] = {
                "id": self.new_id() if position else guild.id,
                "name": role,
                "permissions": str(permissions),
                "position": position,
            }
        guild.roles["botrole"] |= {"managed": True, "tags": {"bot_id": self.me["id"]}}
        guild.members = {owner: set(), "bot": {"botrole"}}

    def _add_channel(self, name, kind=TEXT, guild="home"):
        channel = {"id": self.new_id(), "type": kind, "name": name, "flags": 0, "position": 0}
        channel |= {"guild_id": self.guilds[guild].id, "permission_overwrites": []}
        if kind == VOICE:
            channel |= {"bitrate": 64000, "user_limit": 0}
        return self._keep(channel, name)

    def _keep(self, channel, name=None):
        self.channels[channel["id"]] = channel
        self.history[channel["id"]] = {}
        if name:
            self.channel_ids[name] = channel["id"]
        return channel

    def direct(self, person):
        if (name := f"dm:{person}") not in self.channel_ids:
            channel = {"id": self.new_id(), "type": DIRECT, "flags": 0}
            self._keep(channel | {"recipients": [self.users[person]]}, name)
        return self.channels[self.channel_ids[name]]

    def new_thread(self, parent, thread_id, name, owner):
        metadata = {"archived": False, "locked": False, "auto_archive_duration": 1440}
        return self._keep(
            {
                "id": thread_id,
                "type": THREAD,
                "name": name,
                "guild_id": parent["guild_id"],
                "parent_id": parent["id"],
                "owner_id": self.users[owner]["id"],
                "thread_metadata": metadata | {"archive_timestamp": stamp()},
            }
            | dict.fromkeys(["flags", "message_count", "member_count", "total_message_sent"], 0)
        )

    def guild_by_id(self, guild_id):
        return next((guild for guild in self.guilds.values() if guild.id == guild_id), None)

    def member(self, guild, person):
        return {
            "user": self.users[person],
            "roles": [guild.roles[role]["id"] for role in guild.members[person]],
            "joined_at": "2026-01-01T00:00:00+00:00",
            "flags": 0,
            **dict.fromkeys(["pending", "mute", "deaf"], False),
            **dict.fromkeys(["avatar", "banner", "nick", "premium_since"]),
            "communication_disabled_until": None,
        }

    def guild_payload(self, guild):
        owner = self.users[guild.owner]["id"]
        return {
            "id": guild.id,
            "name": guild.name,
            "owner_id": owner,
            "roles": [*guild.roles.values()],
        }

    def guild_create(self, guild):
        inside = [c for c in self.channels.values() if c.get("guild_id") == guild.id]
        threads = [c for c in inside if c["type"] == THREAD]
        return self.guild_payload(guild) | {
            "unavailable": False,
            "member_count": len(guild.members),
            "members": [self.member(guild, "bot")],
            "channels": [c for c in inside if c["type"] != THREAD],
            "threads": [c for c in threads if not c["thread_metadata"]["archived"]],
        }

    def attach(self, files):
        attachments = []
        for name, content in (files or {}).items():
            file_id = self.new_id()
            self.files[file_id] = content
            url = f"{self.url}/cdn/{file_id}"
            attachments.append(
                {
                    "id": file_id,
                    "filename": name,
                    "size": len(content),
                    "url": url,
                    "proxy_url": url,
                }
            )
        return attachments

    def new_message(self, channel, author, fields, files=None, age=0, message_id=None):
        raw = {
            "id": message_id or self.new_id(age),
            "channel_id": channel["id"],
            "author": self.users[author],
            "timestamp": stamp(time.time() - age),
            "edited_timestamp": None,
            "content": "",
            "type": 0,
            "flags": 0,
            **{key: [] for key in ("mentions", "mention_roles", "embeds", "components")},
            **dict.fromkeys(["pinned", "mention_everyone", "tts"], False),
        }
        is_thread = channel["type"] == THREAD
        spot = Spot(channel["parent_id"], channel["id"]) if is_thread else Spot(channel["id"])
        seen = Seen(raw["id"], spot, author)
        seen.raw = raw
        self.revise(seen, fields, files or {})
        return seen

    def revise(self, seen, fields, files=None):
        """Change a message's payload, and with it what people see."""
        raw = seen.raw = seen.raw | fields
        if files is not None:
            seen.files, raw["attachments"] = dict(files), self.attach(files)
        parts = list(rules.walk(raw["components"]))
        for number, part in enumerate(parts, 1):
            part.setdefault("id", number)
            if part["type"] == 3:
                part |= {"min_values": 1, "max_values": 1}
        texts = [part["content"] for part in raw["components"] if part["type"] == 10]
        sections = [part["components"][0]["content"] for part in parts if part["type"] == 9]
        has_footer = texts and texts[-1].startswith("-# ") and "\n" not in texts[-1]
        seen.footer = rules.shown(texts.pop()[3:]) if has_footer else ""
        seen.steps = rules.shown(sections[0].removeprefix("-# ")) if sections else ""
        seen.text = "\n".join(filter(None, [raw["content"], *texts]))
        if seen.author == "bot":
            seen.text = rules.shown(seen.text)
        seen.controls = [p.get("label") or p["placeholder"] for p in parts if "custom_id" in p]
        seen.versions.append(seen.text)
