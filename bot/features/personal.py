"""What memory and schedules share: which agents get them unasked, and how far words may travel."""

import re

from agents.agent import Agent
from agents.models.embedded import EmbeddedModel
from agents.replies import model_for
from bot.choosing import ASSISTANT
from bot.context import ChatContext
from storage import turns


def by_default(agent: Agent, context: ChatContext, cue: re.Pattern[str]) -> bool:
    """Further Funcs confuse the small embedded model, so there the message must call for them."""
    if agent.name != ASSISTANT or context.turn is None:
        return False
    small = isinstance(model_for(agent, context), EmbeddedModel)
    return not small or bool(cue.search(context.turn.transcript.question))


async def closed_thread(context: ChatContext) -> bool:
    """Whether this thread may have fewer readers than its channel, as a private one on Discord.

    One that hangs from a message in the channel has the channel's readers.
    """
    place = context.place
    if place.audience != "private" or not place.thread:
        return False
    first = (place.platform, place.channel, place.thread)
    return not await context.service.db.read(turns.of_message, *first)
