"""What an agent is given when it runs for a person in chat."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from agents.agent import Agent
from agents.context import Asker, Context, Directory
from agents.routing import Match
from agents.transcript import Transcript
from bot.events import Person, Place
from bot.features.monitoring.feature import Monitoring
from bot.sessions import session_id
from bot.spend import Allowance
from bot.userdata import StoredUserStore
from storage import feedback, files, sessions
from storage.tables import Turn

if TYPE_CHECKING:
    from bot.service import Service


_equipped: WeakKeyDictionary[Agent, dict[tuple[int, ...], Agent]] = WeakKeyDictionary()


@dataclass(kw_only=True)
class ChatContext(Context):
    """Funcs that need the service, or to know where they run, take this in place of `Context`."""

    service: Service
    place: Place
    person: Person
    budget: Allowance
    turn: Turn | None = None
    """None for work that answers no message, such as tests."""

    @classmethod
    def of(cls, service: Service, place: Place, person: Person, agent: str) -> ChatContext:
        return cls(
            service.model,
            service.models,
            asker=Asker(person.id, person.name, person.timezone),
            limits=service.config.limits.of_a_run(),
            observers=service.feature(Monitoring).observers,
            budget=Allowance(service, place, person, agent),
            store=StoredUserStore(service.db, place.workspace),
            directory=Colleagues(service, place, person),
            redact=service.redact,
            service=service,
            place=place,
            person=person,
        )

    async def equipped(self, agent: Agent) -> Agent:
        agent = await self.service.registry.whole(agent)
        extra = [f for feature in self.service.features for f in await feature.equip(agent, self)]
        if not extra:
            return agent
        # The same copy each time, since what is learnt from an agent's examples is kept with it.
        variants = _equipped.setdefault(agent, {})
        if (key := tuple(map(id, extra))) not in variants:
            if len(variants) > 16:
                variants.clear()
            variants[key] = copy(agent)
            variants[key].funcs = agent.funcs | {func.name: func for func in extra}
        return variants[key]

    async def recalled(self, agent: Agent) -> list[Transcript]:
        """What the features have to tell the model, as the start of the history."""
        notes = [await feature.recall(agent, self) for feature in self.service.features]
        return [Transcript(note) for note in notes if note]

    async def send_file(self, name: str, content: bytes) -> None:
        """Post a file with the answer."""
        if self.turn:
            await self.service.db.write(files.add_made, self.turn, name, content)
            self.turn.has_files = True

    async def took_in(self, kind: Literal["private", "outside"]) -> None:
        """Call before a model is given private text, or text that anyone could have written."""
        await self.service.db.write(
            sessions.change, session_id(self.place), **{f"holds_{kind}": True}
        )


class Colleagues(Directory):
    """The agents that a person may use in a place. Every list, route and sub-query starts here."""

    def __init__(self, service: Service, place: Place, person: Person) -> None:
        self._service = service
        self._place = place
        self._person = person

    async def agents(self) -> Mapping[str, Agent]:
        service, workspace = self._service, self._place.workspace
        policy = await service.policies.of(workspace)
        return policy.usable(await service.registry.agents(workspace), self._person, self._place)

    async def search(self, question: str, count: int) -> list[Agent]:
        agents = await self.agents()
        if len(agents) <= count:
            return list(agents.values())
        return [agents[match.name] for match in (await self.rank(question))[:count]]

    async def rank(self, question: str) -> list[Match]:
        taught = await self._service.db.read(feedback.rerouted, self._place.workspace)
        return await self._service.router.rank(question, [*(await self.agents()).values()], taught)
