"""What an agent is given when it runs for a person in chat."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agents.agent import Agent
from agents.context import Asker, Context, Directory
from agents.routing import Match
from bot.events import Person, Place
from bot.spend import Allowance
from bot.userdata import StoredUserStore
from storage.tables import Turn

if TYPE_CHECKING:
    from bot.service import Service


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
            budget=Allowance(service, place, person, agent),
            store=StoredUserStore(service.db, place.workspace),
            directory=Colleagues(service, place, person),
            redact=service.redact,
            service=service,
            place=place,
            person=person,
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
        taught = (await self._service.policies.of(self._place.workspace)).taught
        return await self._service.router.rank(question, [*(await self.agents()).values()], taught)
