"""The rule that keeps a page or a document from making an agent send private text away."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agents.calls import Waiting
from agents.transcript import Transcript
from bot.features.browsing.settings import host_of
from bot.sessions import session_id
from storage import sessions, turns

if TYPE_CHECKING:
    from bot.context import ChatContext

_TRUSTED = {"remember", "forget", "calculate", "clock", "schedule"}
"""Funcs whose results hold nobody else's words."""


@dataclass(frozen=True)
class Exposure:
    """What the model had read when it composed the running call."""

    private: bool
    outside: bool
    """Words of anyone but the asker and the operator, which may be steering it."""


async def exposure(context: ChatContext) -> Exposure:
    service, turn = context.service, context.turn
    session = await service.db.read(sessions.get, session_id(context.place))
    if not session or (turn and turn.sent_at <= session.reset_at):
        # A turn that outlives a reset still knows what the session has forgotten.
        return Exposure(private=True, outside=True)
    past = await service.db.read(turns.history, session.id, session.reset_at)
    read = [step for each in past for step in each.transcript.steps]
    for _, run in context.stack:
        read += (step for step in run.steps if step.group != run.steps[-1].group)
    made_in_chat = await service.registry.states(context.place.workspace)
    return Exposure(
        session.holds_private or any(step.private for _, step in Transcript("", read).walk()),
        session.holds_outside
        or any(step.func not in _TRUSTED for step in read)
        or any(each.author != context.person.id for each in past)
        or any(agent.name in made_in_chat for agent, _ in context.stack),
    )


async def clear_to_send(context: ChatContext, *, configured: bool) -> bool:
    """Wait for approval where it is due. Returns whether a redirect may lead to another host.

    Call it before looking the host up, since a name can carry text too.
    """
    if context.step and context.step.decided_by:
        return True
    read = await exposure(context)
    if not (read.private and read.outside):
        return True
    if not configured:
        raise Waiting("asker")
    return False


@asynccontextmanager
async def reading(context: ChatContext, *, private: bool) -> AsyncIterator[None]:
    """Around a call whose result, or whose error, anyone could have written.

    It is noted afterwards: the calls beside this one were composed without it, and need not wait.
    """
    try:
        yield
    finally:
        await context.took_in("outside")
        if private:
            await context.took_in("private")


async def landed(context: ChatContext, url: str) -> None:
    """A public address may redirect to an internal one, whose reply is private."""
    if host_of(url) in context.service.config.network.allow_hosts:
        await context.took_in("private")
