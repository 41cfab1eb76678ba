"""Running a schedule that is due.

Each step is keyed by the schedule and its due time, and the schedule moves on only after the last.
So a crash, or a second process, repeats steps that then do nothing.
"""

from __future__ import annotations

import asyncio
import logging
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from agents.text import one_line
from bot.context import Colleagues
from bot.events import Message, Place
from bot.features.schedules.times import following, spelled, zone_of
from bot.markdown import escape
from bot.notices import notify
from bot.platform import PlatformError, Unavailable
from storage import schedules, turns
from storage.schedules import Schedule

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

KEY = "schedule "
"""How the id of a message that a schedule sent begins."""
LATE_SECONDS = 600


async def run(service: Service, schedule: Schedule, now: float) -> None:
    try:
        await _start(service, schedule, late=now - schedule.due > LATE_SECONDS)
    except Unavailable as error:
        log.warning("The schedule %s has to wait: %s", schedule.id, error)
        return
    except PlatformError as error:
        log.warning("The schedule %s could not run: %s", schedule.id, error)
    # Counted from now, so that a long outage is made up for by one run.
    later = following(schedule.cron, zone_of(schedule), now) if schedule.cron else iter(())
    if due := next(later, None):
        await service.db.write(schedules.change, schedule, due=due)
    else:
        await service.db.write(schedules.delete, schedule.id)


async def _start(service: Service, schedule: Schedule, late: bool) -> None:
    platform, workspace = service.platforms[schedule.platform], schedule.workspace
    place = Place(platform.name, workspace, schedule.channel, schedule.thread, schedule.audience)
    owner = await platform.person(workspace, schedule.person)
    policy = await service.policies.of(workspace)
    if owner.stranger or policy.blocks(owner):
        raise PlatformError("Its owner has left or is blocked.")
    if refusal := policy.refusal(place):
        raise PlatformError(refusal)

    key = f"{KEY}{schedule.id} {schedule.due:.0f}"
    what = "Scheduled by" if schedule.agent else "Reminder for"
    text = f"{what} **{escape(owner.name)}**: {escape(schedule.task)}"
    if late:
        text += f"\n\nThis was due on {spelled(schedule.due, zone_of(schedule))}."
    runs = schedule.agent in await Colleagues(service, place, owner).agents()
    if schedule.agent and not runs:
        text += f"\n\nNot run: **{escape(schedule.agent)}** is no longer open to them here."

    # A run that can have a thread of its own gets one. A forum, for one, takes no plain post.
    if runs and place.thread and not (schedule.closed or policy.channel(place).inline):
        top = replace(place, thread="")
        if notice := await _announce(service, top, f"{key} thread", text, owner.id):
            place = replace(place, thread=notice)
            await platform.open_thread(place, one_line(schedule.task, 80))
    if place.thread == schedule.thread and not await _announce(service, place, key, text, owner.id):
        raise PlatformError("Nothing can be posted there.")
    if runs:
        question = Message(
            place, f"{key} run", owner, schedule.task, time.time(), mentioned=True, threadless=True
        )
        await service.inbox.receive(question, agent=schedule.agent, literal=True)


async def _announce(service: Service, place: Place, key: str, text: str, owner: str) -> str | None:
    """The id of the notice's message, once this process or another has posted it."""
    await notify(service, place, key, text, author=owner)
    pause = 0.02
    while turn := await service.db.read(turns.of_message, place.platform, place.channel, key):
        if not turn.pending:
            posts = await service.db.read(turns.posts, turn.id)
            return next((post.id for post in posts.values()), None)
        await asyncio.sleep(pause := min(pause * 2, 5))
    return None
