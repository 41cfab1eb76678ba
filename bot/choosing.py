"""Which agent answers a turn."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

from agents.agent import Agent
from agents.errors import ThreadshotError
from bot.events import Person
from storage import sessions, settings
from storage.tables import Session, Turn

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

AUTO = "auto"
FALLBACK = "assistant"
SHORT_WORDS = 5
"""A follow-up of up to this many words means little without what came before it."""


async def choose_agent(service: Service, session: Session, turn: Turn, person: Person) -> Agent:
    """The turn's own, the thread's, the asker's in this channel, the channel's, the default."""
    registry = service.registry
    if turn.agent_version:  # A resumed turn finishes on the version that it started with.
        return await registry.version(turn.workspace, turn.agent, turn.agent_version)
    agents = await registry.agents(turn.workspace)
    name = turn.agent or ("" if session.routed else session.agent)
    if name not in agents:
        chosen = await service.db.read(
            settings.applying, turn.workspace, "agent", turn.channel, person.id
        )
        choices = (*chosen, service.config.agents.default.casefold(), AUTO)
        name = next(choice for choice in choices if choice in agents or choice == AUTO)
    if routed := name == AUTO:
        name = await _route(service, turn.transcript.question, agents, session.agent)
        turn.routed = name != (session.agent or FALLBACK)

    # `ask NAME` in a running conversation is for one question only.
    if (name, routed) != (session.agent, session.routed) and (
        not turn.agent or turn.message_id == session.thread
    ):
        service.db.write(sessions.change, session.id, agent=name, routed=routed)
    turn.agent, turn.agent_version = name, agents[name].version
    return agents[name]


async def _route(service: Service, question: str, agents: Mapping[str, Agent], current: str) -> str:
    if not agents:
        raise ThreadshotError("There are no agents yet. An admin can register one.")
    staying = current in agents and current != FALLBACK
    if len(agents) == 1 or (staying and len(question.split()) <= SHORT_WORDS):
        return current if staying else next(iter(agents))
    fallback = current if staying else FALLBACK
    candidates = list(agents.values())
    try:
        if match := await service.router.route(question, candidates):
            return match.name
        if fallback not in agents:
            return (await service.router.rank(question, candidates))[0].name
    except ThreadshotError as error:
        if fallback not in agents:
            raise
        log.warning("Not routing: %s", error)
    return fallback
