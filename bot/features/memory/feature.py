"""The Funcs that keep and drop a person's facts, and the note that brings them back."""

import re
from collections.abc import Sequence

from agents.agent import Agent
from agents.calls import Waiting
from agents.errors import FuncError
from agents.funcs import Func
from bot.choosing import ASSISTANT
from bot.context import ChatContext
from bot.events import Place
from bot.features.base import Feature
from bot.features.browsing.leaks import exposure
from bot.features.personal import by_default, closed_thread
from bot.markdown import escape
from bot.sessions import session_id
from storage import memories, sessions
from storage.memories import Fact

MOST_FACTS = 50
MOST_CHARS = 300

_CUE = re.compile(r"\b(remember|forget)\b", re.IGNORECASE)


async def remember(fact: str, context: ChatContext) -> str:
    """Keep a fact about the user for later conversations, when they ask you to."""
    place, text = context.place, " ".join(fact.split())
    if not 0 < len(text) <= MOST_CHARS:
        raise FuncError(f"give the fact in at most {MOST_CHARS} characters.")
    await _confirm(context, f"Remember this about you?\n> {escape(text)}")
    kept = Fact(workspace=place.workspace, person=context.person.id, text=text)
    if place.audience != "public":
        kept.channel = place.channel
        kept.thread = place.thread if await closed_thread(context) else ""
    if not await context.service.db.write(memories.add, kept, MOST_FACTS):
        listing = context.service.platforms[place.platform].slash
        raise FuncError(f"they have {MOST_FACTS} memories. They can delete some: {listing} memory")
    return "Remembered, for this private place only." if kept.channel else "Remembered."


async def forget(fact: str, context: ChatContext) -> str:
    """Drop a remembered fact. Quote it."""
    quoted, facts = " ".join(fact.casefold().split()).rstrip("."), await _facts(context)
    found = [each for each in facts if quoted == each.text.casefold().rstrip(".")]
    found = found or [each for each in facts if quoted and quoted in each.text.casefold()]
    if len({each.text for each in found}) != 1:
        raise FuncError(f"{len(found)} memories match that. Quote one exactly.")
    await _confirm(context, f"Forget this?\n> {escape(found[0].text)}")
    db = context.service.db
    for each in found:
        await db.write(memories.delete, each.workspace, each.person, id=each.id)
    await db.scrub()
    return "Forgotten."


class Memory(Feature):
    # Run again, `forget` could take a second fact that the same words now match.
    harmless = (Func.of(remember, repeatable=True, private=True), Func.of(forget, private=True))

    async def equip(self, agent: Agent, context: ChatContext) -> Sequence[Func]:
        return self.harmless if by_default(agent, context, _CUE) else ()

    async def recall(self, agent: Agent, context: ChatContext) -> str:
        remembers = agent.name == ASSISTANT or agent.funcs.get("remember") in self.harmless
        if not remembers or not (facts := await _facts(context)):
            return ""
        session = await self.service.db.read(sessions.get, session_id(context.place))
        if not (session and session.holds_private):
            await context.took_in("private")
        listed = "".join(f"\n- {fact.text}" for fact in facts)
        return f"Earlier, {context.person.name or 'the user'} asked you to remember:{listed}"


def comes_up(fact: Fact, place: Place) -> bool:
    return fact.channel in ("", place.channel) and fact.thread in ("", place.thread)


async def _facts(context: ChatContext) -> list[Fact]:
    place = context.place
    theirs = await context.service.db.read(memories.of, place.workspace, context.person.id)
    return [fact for fact in theirs if comes_up(fact, place)]


async def _confirm(context: ChatContext, card: str) -> None:
    """Ask first, unless the model has read nothing here but the asker's own words."""
    if not (context.step and context.step.decided_by) and (await exposure(context)).outside:
        raise Waiting("asker", card)
