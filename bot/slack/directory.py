"""Who people are and what kind each channel is, looked up once and kept briefly."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Literal, TypeAlias

from bot.events import Person, Place
from bot.platform import PlatformError, Unavailable
from bot.slack.api import Api, Json, Refused, persist

Audience: TypeAlias = Literal["public", "private", "direct"]

KEEP_SECONDS = 300
KEEP_COUNT = 2000
LOOKUP_SECONDS = 2
USER_FIELDS = ("team_id", "tz", "is_bot", "is_restricted", "is_ultra_restricted")

log = logging.getLogger(__name__)


class Directory:
    def __init__(self, api: Api, me: Json, admins: Sequence[str]) -> None:
        self._api, self._admins = api, admins
        self.team: str = me["team_id"]
        self.user: str = me["user_id"]
        self._bot: str = me["bot_id"]
        self._ours = {self.team, me.get("enterprise_id") or self.team}
        self._known: dict[str, tuple[float, Json]] = {}
        self._asking: dict[str, asyncio.Task[Json]] = {}

    def is_ours(self, message: Json) -> bool:
        return message.get("user") == self.user or message.get("bot_id") == self._bot

    def is_foreign(self, team: str) -> bool:
        return bool(team) and team not in self._ours

    def place(self, channel: str, thread: str, audience: Audience) -> Place:
        return Place("slack", f"slack:{self.team}", channel, thread, audience)

    async def person(self, person_id: str, team: str = "", *, fresh: bool = False) -> Person:
        """If Slack cannot say, `team` tells ours from strangers, and they get the least rights."""
        try:
            user = await self._user(person_id, fresh=fresh)
        except PlatformError as error:
            if not team:
                raise
            log.warning("Could not look up %s. %s", person_id, error)
            user = self._last(person_id) or {"team_id": team, "is_restricted": True}
            user = user | {"admin": False}
        home = {user["team_id"], user.get("enterprise")}
        stranger = bool(user.get("is_stranger")) or not home & self._ours
        member = not stranger and self.team in (user["team_id"], *user.get("teams", ()))
        groups = await self.groups() if not stranger else {}
        return Person(
            id=person_id,
            name=user.get("name", person_id),
            admin=member and (user["admin"] or person_id in self._admins),
            guest=bool(user.get("is_restricted") or user.get("is_ultra_restricted")),
            bot=bool(user.get("is_bot")) or person_id == "USLACKBOT",
            stranger=stranger,
            groups=frozenset(key for key, group in groups.items() if person_id in group["users"]),
            timezone=user.get("tz") or "",
        )

    async def name(self, key: str) -> str:
        """What a person, a channel or a user group is called, or else its id."""
        with suppress(PlatformError):
            if key.startswith("S"):
                return str((await self.groups()).get(key, {}).get("handle", key))
            found = await (self._user(key) if key.startswith(("U", "W")) else self._channel(key))
            return found["name"] or key
        return key

    async def audience(self, channel: str) -> Audience:
        """A channel that we cannot see into, such as other people's DM, counts as private."""
        with suppress(PlatformError):
            await self._channel(channel)
        audience: Audience = self._last(channel).get("audience", "private")
        return audience

    async def groups(self) -> Json:
        """Each user group's `handle` and `users`, by its id."""

        async def fetch() -> Json:
            try:
                listed = await self._api.call("usergroups.list", include_users=True)
            except Refused:  # No scope, or a free plan.
                return {}
            return {
                group["id"]: {"handle": group["handle"], "users": set(group.get("users", ()))}
                for group in listed["usergroups"]
            }

        with suppress(PlatformError):
            await self._cached("groups", fetch)
        return self._last("groups")

    async def _user(self, person_id: str, *, fresh: bool = False) -> Json:
        async def fetch() -> Json:
            user = (await self._api.call("users.info", user=person_id))["user"]
            profile, enterprise = user.get("profile", {}), user.get("enterprise_user", {})
            return {field: user.get(field) for field in USER_FIELDS} | {
                "name": profile.get("display_name") or user.get("real_name") or user.get("name"),
                "is_stranger": user.get("is_stranger") or user.get("deleted"),
                "admin": bool(user.get("is_admin") or user.get("is_owner")),
                "enterprise": enterprise.get("enterprise_id"),
                "teams": enterprise.get("teams", ()),
            }

        return await (self._ask(person_id, fetch) if fresh else self._cached(person_id, fetch))

    async def _channel(self, channel: str) -> Json:
        async def fetch() -> Json:
            info = (await self._api.call("conversations.info", channel=channel))["channel"]
            closed = "private" if info.get("is_private") or info.get("is_mpim") else "public"
            return {"name": info.get("name"), "audience": "direct" if info.get("is_im") else closed}

        return await self._cached(channel, fetch)

    def _last(self, key: str) -> Json:
        """What we last heard, however old."""
        return self._known[key][1] if key in self._known else {}

    async def _cached(self, key: str, fetch: Callable[[], Awaitable[Json]]) -> Json:
        if key in self._known and time.monotonic() < self._known[key][0]:
            return self._last(key)
        if key not in self._asking:
            self._asking[key] = asyncio.create_task(self._ask(key, fetch))
            self._asking[key].add_done_callback(lambda _: self._asking.pop(key))
        return await asyncio.shield(self._asking[key])

    async def _ask(self, key: str, fetch: Callable[[], Awaitable[Json]]) -> Json:
        try:
            found = await asyncio.wait_for(persist(fetch), LOOKUP_SECONDS)
        except TimeoutError:
            raise Unavailable("Slack was too slow to answer a look-up.") from None
        self._known.pop(key, None)
        self._known[key] = time.monotonic() + KEEP_SECONDS, found
        if len(self._known) > KEEP_COUNT:
            del self._known[next(iter(self._known))]
        return found
