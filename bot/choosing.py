"""Which agent answers a turn."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from agents.agent import Agent
from agents.errors import ThreadshotError
from bot.context import Colleagues
from bot.events import Person
from bot.sessions import place_of
from storage import sessions, settings, turns
from storage.tables import Session, Turn

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

AUTO = "auto"
ASSISTANT = "assistant"
"""It answers what fits no other agent."""
SHORT_WORDS = 4
"""A follow-up of up to this many words means little without what came before it."""


async def choose_agent(service: Service, session: Session, turn: Turn, person: Person) -> Agent:
    """The turn's own, the thread's, the asker's in this channel, the channel's, the default."""
    colleagues = Colleagues(service, place_of(session), person)
    agents = await colleagues.agents()
    if draft := await _draft(service, session, turn, person):
        return _answering(service, turn, draft)
    if turn.agent in agents and turn.agent_version:  # A resumed turn keeps its version.
        return await service.registry.version(turn.workspace, turn.agent, turn.agent_version)
    if turn.transcript.steps and turn.agent not in agents:
        raise ThreadshotError(f"The agent {turn.agent} is no longer available here.")

    name = turn.agent or ("" if session.routed else session.agent)
    if name not in agents:
        chosen = await service.db.read(
            settings.applying, turn.workspace, "agent", turn.channel, person.id
        )
        choices = (*chosen, service.config.agents.default, AUTO)
        name = next(c for c in (name, *choices) if c in agents or c == AUTO)
    if routed := name == AUTO:
        name = await _route(colleagues, turn.transcript.question, session.agent)
        turn.routed = name != (session.agent if session.agent in agents else ASSISTANT)

    # `ask NAME` in mid-conversation is for one question, and so is a stand-in for an agent that
    # this person may not use. At a channel's top level, everyone keeps their own choice.
    one_off = turn.agent and (turn.message_id != session.thread or session.agent)
    barred = session.agent not in agents and session.agent in await service.registry.agents(
        turn.workspace
    )
    lasting = (session.thread or session.audience == "direct") and not one_off and not barred
    if lasting and (name, routed) != (session.agent, session.routed):
        service.db.write(sessions.change, session.id, agent=name, routed=routed)
    return _answering(service, turn, await service.registry.whole(agents[name]))


def _answering(service: Service, turn: Turn, agent: Agent) -> Agent:
    turn.agent, turn.agent_version = agent.name, agent.version
    if agent.version:
        service.db.write(turns.change, turn.id, agent=agent.name, agent_version=agent.version)
    return agent


async def _draft(service: Service, session: Session, turn: Turn, person: Person) -> Agent | None:
    """In a thread opened by `try`, the agent's editors get its latest draft."""
    if not session.trying or turn.agent not in ("", session.agent):
        return None
    state = (await service.registry.states(turn.workspace)).get(session.agent)
    policy = await service.policies.of(turn.workspace)
    if not state or state.status == "removed" or not policy.lets_edit(person, state.name):
        return None
    version = turn.agent_version or state.head
    return await service.registry.version(turn.workspace, state.name, version)


async def _route(colleagues: Colleagues, question: str, current: str) -> str:
    agents = await colleagues.agents()
    if not agents:
        raise ThreadshotError("No agent is open to you here. An admin can add or open one.")
    staying = current in agents and current != ASSISTANT
    if len(agents) == 1 or (staying and len(question.split()) <= SHORT_WORDS):
        return current if staying else next(iter(agents))
    fallback = current if staying else ASSISTANT
    try:
        best, *_ = await colleagues.rank(question)
    except ThreadshotError as error:
        if fallback not in agents:
            raise
        log.warning("Not routing: %s", error)
        return fallback
    return best.name if best.fits or fallback not in agents else fallback
