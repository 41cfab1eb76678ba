"""What a workspace's admins have decided: who may do what, where, and at what cost."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import monotonic, time
from typing import Literal

from pydantic import BaseModel

from agents.agent import Agent
from bot.events import Person, Place
from storage import audit, settings
from storage.database import Database, Transaction


class Access(BaseModel):
    """One agent's rules. An empty list of channels or groups means all."""

    editors: list[str] = []
    editor_groups: list[str] = []
    channels: list[str] = []
    groups: list[str] = []
    guests: bool = False


class Channel(BaseModel):
    answers: Literal["mentions", "everything", "nothing"] = "mentions"
    inline: bool = False
    helpers: str = ""
    """The group that "Get a person" calls."""
    since: float = 0


@dataclass(slots=True)
class Cap:
    """An amount of spend. As a day's cap, 0 is none."""

    tokens: int = 0
    dollars: float = 0

    def add(self, other: "Cap", times: int = 1) -> None:
        self.tokens += other.tokens * times
        self.dollars += other.dollars * times


class Policy(BaseModel):
    access: dict[str, Access] = {}
    channels: dict[str, Channel] = {}
    blocked: list[str] = []
    blocked_groups: list[str] = []
    blocks_since: float = 0
    direct_messages: bool = True
    paused: bool = False
    alerts: str = ""
    """The channel that hears of trouble."""
    caps: dict[str, Cap] = {}
    """Under `workspace`, `user`, `channel:ID` or `agent:NAME`."""

    def channel(self, place: Place) -> Channel:
        return self.channels.get(place.channel, _ORDINARY)

    def blocks(self, person: Person) -> bool:
        return not person.admin and _among(person, self.blocked, self.blocked_groups)

    def lets_edit(self, person: Person, agent: str) -> bool:
        access = self.access.get(agent, _OPEN)
        return person.admin or _among(person, access.editors, access.editor_groups)

    def has_editor(self, person: Person) -> bool:
        return person.admin or any(self.lets_edit(person, agent) for agent in self.access)

    def lets_use(self, person: Person, place: Place, agent: str) -> bool:
        access = self.access.get(agent, _OPEN)
        if access.channels and place.channel not in access.channels:
            return False
        member = not access.groups or _among(person, [], access.groups)
        return (member and (access.guests or not person.guest)) or self.lets_edit(person, agent)

    def usable(
        self, agents: Mapping[str, Agent], person: Person, place: Place
    ) -> Mapping[str, Agent]:
        if not self.access and not person.guest:
            return agents
        return {name: a for name, a in agents.items() if self.lets_use(person, place, name)}

    def refusal(self, place: Place) -> str:
        """Why no model may be asked from here just now, if none may."""
        if self.paused:
            return "An admin has paused me. Try again later."
        if place.audience == "direct" and not self.direct_messages:
            return "Direct messages are turned off. Ask me in a channel."
        if self.channel(place).answers == "nothing":
            return "I am turned off in this channel."
        return ""


_OPEN, _ORDINARY = Access(), Channel()


class Policies:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._known: dict[str, tuple[float, Policy]] = {}

    async def of(self, workspace: str) -> Policy:
        read_at, policy = self._known.get(workspace, (0, None))
        if policy is None or not self._db.is_fresh(read_at):
            started = monotonic()
            policy = await self._db.read(_stored, workspace)
            if self._known.get(workspace, (0,))[0] < started:  # Else a change came meanwhile.
                self._known[workspace] = started, policy
        return self._known[workspace][1]

    async def change(
        self, workspace: str, by: Person, what: str, change: Callable[[Policy], object]
    ) -> None:
        """Apply `change` to the stored policy, and put `what` on the record."""

        def apply(tx: Transaction) -> Policy:
            before, policy = _stored(tx, workspace), _stored(tx, workspace)
            change(policy)
            for key, channel in policy.channels.items():
                if channel != before.channels.get(key):
                    channel.since = time()
            if (policy.blocked, policy.blocked_groups) != (before.blocked, before.blocked_groups):
                policy.blocks_since = time()
            settings.put(tx, workspace, "policy", policy.model_dump(exclude_defaults=True))
            audit.record(tx, workspace, by.id, by.name, what)
            return policy

        policy = await self._db.write(apply)
        self._known[workspace] = monotonic(), policy


def _stored(tx: Transaction, workspace: str) -> Policy:
    return Policy.model_validate(next(iter(settings.applying(tx, workspace, "policy")), {}))


def _among(person: Person, people: list[str], groups: list[str]) -> bool:
    return person.id in people or not person.groups.isdisjoint(groups)
