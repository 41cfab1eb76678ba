"""The Func that makes a schedule, and the watch for those that are due."""

import asyncio
import re
import time
from collections.abc import Sequence
from datetime import UTC
from hashlib import sha256
from itertools import islice

from agents.agent import Agent
from agents.calls import Waiting
from agents.clock import find_zone
from agents.errors import FuncError
from agents.funcs import Func
from bot.context import ChatContext
from bot.features.base import Feature
from bot.features.personal import by_default, closed_thread
from bot.features.schedules import running
from bot.features.schedules.times import DELAY, following, read_when, rhythm, spelled, zone_of
from bot.markdown import escape
from storage import schedules
from storage.schedules import Schedule

MOST_SCHEDULES = 20
MOST_CHARS = 800
WATCH_SECONDS = 10.0

_CUE = re.compile(r"\b(remind|schedule|every \w*day|daily|weekly|monthly)", re.IGNORECASE)


async def schedule(
    task: str, when: str, context: ChatContext, timezone: str = "", reminder: bool = False
) -> str:
    """Do a task here later, or just post it as a reminder. when: cron, "YYYY-MM-DD HH:MM", \
"tomorrow HH:MM" or "in N minutes". timezone: only if the user named one."""
    service, place, turn = context.service, context.place, context.turn
    task, when = " ".join(task.split()), " ".join(when.split())
    if refusal := _refusal(context):
        raise FuncError(refusal)
    assert turn and context.step
    if not 0 < len(task) <= MOST_CHARS:
        raise FuncError(f"give the task in at most {MOST_CHARS} characters.")
    zone = find_zone(timezone, context.asker)
    if zone is UTC and not DELAY.fullmatch(when):
        raise FuncError("I do not know the user's time zone. Ask for their city, and call again.")
    # Read as of the question, so that what is approved later is what the card showed.
    cron, due = read_when(when, zone, turn.sent_at)
    made = Schedule(
        id=sha256(repr((turn.id, task, when, zone, reminder)).encode()).hexdigest()[:20],
        platform=place.platform,
        workspace=place.workspace,
        channel=place.channel,
        thread=place.thread,
        audience=place.audience,
        closed=await closed_thread(context),
        person=context.person.id,
        agent="" if reminder else context.stack[0][0].name,
        task=task,
        cron=cron,
        zone=str(zone),
        due=next(following(cron, zone, time.time()), due) if cron else due,
    )
    if not context.step.decided_by and await service.db.read(schedules.fits, made, MOST_SCHEDULES):
        raise Waiting("asker", _card(made))
    listing = f"{service.platforms[place.platform].slash} schedules"
    approved = bool(context.step.decided_by)
    if not (approved and await service.db.write(schedules.add, made, MOST_SCHEDULES)):
        raise FuncError(f"they have {MOST_SCHEDULES} schedules. They can delete some: {listing}")
    return f"Scheduled, first for {spelled(made.due, zone)} ({zone}). To change it: {listing}"


class Schedules(Feature):
    harmless = (Func.of(schedule, repeatable=True),)

    async def equip(self, agent: Agent, context: ChatContext) -> Sequence[Func]:
        return self.harmless if by_default(agent, context, _CUE) and not _refusal(context) else ()

    async def work(self) -> None:
        while True:
            self.service.background.start(self.start_due(time.time()), key="schedules")
            await asyncio.sleep(WATCH_SECONDS)

    async def start_due(self, now: float) -> None:
        service = self.service
        ours = service.durable if service.receives else ()
        for due in await service.db.read(schedules.due, ours, now) if ours else ():
            service.background.start(running.run(service, due, now), key=running.KEY + due.id)


def _refusal(context: ChatContext) -> str:
    if not context.turn or context.place.platform not in context.service.durable:
        return "schedules work only in Slack and Discord."
    if context.turn.message_id.startswith(running.KEY):
        return "this is the scheduled run, which cannot schedule more. Do the task now."
    return ""


def _card(made: Schedule) -> str:
    zone = zone_of(made)
    later = islice(following(made.cron, zone, made.due), 2) if made.cron else ()
    what = f"Have **{escape(made.agent)}** do this here?" if made.agent else "Post this reminder?"
    times = "".join(f"\n- {spelled(moment, zone)}" for moment in (made.due, *later))
    return f"{what}\n> {escape(made.task)}\n\n{escape(rhythm(made))}. Next:{times}"
