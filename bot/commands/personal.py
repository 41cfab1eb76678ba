"""What a person has left with us: their memories and their schedules."""

import time
from collections.abc import Sequence

from agents.text import one_line, plural
from bot.commands.call import Call, Refusal
from bot.commands.table import PAGE, command, hidden
from bot.commands.wording import paged
from bot.features.memory.feature import comes_up
from bot.features.schedules.times import following, rhythm, spelled, zone_of
from bot.markdown import escape
from bot.ui import Button, Menu, Option, Reply
from storage import memories, schedules
from storage.schedules import Schedule

ID = hidden("which")
ALL = "all"


@command("agent", "memory", "See and delete what I remember about you", PAGE)
async def memory(call: Call, page: str = "") -> Reply:
    place = call.place
    facts = await call.service.db.read(memories.of, place.workspace, call.person.id)
    if not facts:
        return Reply("I remember nothing about you. Try “Remember that I am in Lisbon”.")
    here = [fact for fact in facts if place.audience == "direct" or comes_up(fact, place)]
    shown, more = paged(here, page, "agent memory")
    lines = [f"- {escape(f.text)}{' (said in private)' if f.channel else ''}" for f in shown]
    if elsewhere := len(facts) - len(here):
        lines.append(f"- {plural(elsewhere, 'fact')} said in private: ask in a direct message.")
    options = [Option(fact.id, one_line(fact.text, 70)) for fact in shown]
    controls = (
        *_menu("Delete one", "agent memory-delete", options),
        Button("Delete all", f"agent memory-delete {ALL}", "danger"),
        *more,
    )
    return Reply("\n".join(["**What I remember about you**", *lines]), controls)


@command("agent", "memory-delete", "", ID)
async def delete_memory(call: Call, which: str) -> Reply:
    db, only = call.service.db, {} if which == ALL else {"id": which}
    deleted = await db.write(memories.delete, call.place.workspace, call.person.id, **only)
    await db.scrub()
    return _after(f"Deleted {plural(deleted, 'fact')}.", await memory(call))


@command("agent", "schedules", "See, pause and delete your schedules and reminders", PAGE)
async def list_schedules(call: Call, page: str = "") -> Reply:
    if not (reached := await _within_reach(call)):
        return Reply("You have no schedules. Try “Every weekday at 9, summarize new tickets here”.")
    shown, more = paged(reached, page, "agent schedules")
    lines, pause, resume, delete = [], list[Option](), list[Option](), []
    for each in shown:
        task = one_line(each.task, 200) if _may_read(call, each) else "Set in private"
        lines.append(f"- **{escape(task)}**: {escape(await _described(call, each))}")
        delete.append(option := Option(each.id, one_line(task, 70), one_line(rhythm(each), 70)))
        if each.person == call.person.id:
            (resume if each.paused else pause).append(option)
    menus = (
        *_menu("Pause", "agent schedule-pause", pause),
        *_menu("Resume", "agent schedule-resume", resume),
        *_menu("Delete", "agent schedule-delete", delete),
    )
    return Reply("\n".join(lines), (*menus, *more))


@command("agent", "schedule-pause", "", ID)
async def pause_schedule(call: Call, which: str) -> Reply:
    await call.service.db.write(schedules.change, await _schedule(call, which), paused=True)
    return _after("Paused.", await list_schedules(call))


@command("agent", "schedule-resume", "", ID)
async def resume_schedule(call: Call, which: str) -> Reply:
    found = await _schedule(call, which)
    due = found.due
    if found.cron and found.paused and due < time.time():  # What the pause skipped stays skipped.
        due = next(following(found.cron, zone_of(found), time.time()), due)
    await call.service.db.write(schedules.change, found, paused=False, due=due)
    return _after("Resumed.", await list_schedules(call))


@command("agent", "schedule-delete", "", ID)
async def delete_schedule(call: Call, which: str) -> Reply:
    found = await _schedule(call, which, others=True)
    await call.service.db.write(schedules.delete, found.id)
    if found.person != call.person.id:
        owner = await call.platform.name_of(found.workspace, found.person)
        await call.audit(f"deleted a schedule of {owner}")
    return _after("Deleted.", await list_schedules(call))


async def _within_reach(call: Call) -> list[Schedule]:
    """A person's own, and for an admin everyone's in this channel."""
    db, place = call.service.db, call.place
    found = await db.read(schedules.find, workspace=place.workspace, person=call.person.id)
    if call.person.admin:
        here = await db.read(schedules.find, workspace=place.workspace, channel=place.channel)
        found += (each for each in here if each.person != call.person.id)
    return found


async def _schedule(call: Call, which: str, *, others: bool = False) -> Schedule:
    for each in await _within_reach(call):
        if each.id == which and (others or each.person == call.person.id):
            return each
    raise Refusal("That schedule is gone, or is not yours.")


def _may_read(call: Call, schedule: Schedule) -> bool:
    place = call.place
    inside = not schedule.closed or schedule.thread == place.thread
    here = schedule.channel == place.channel and inside
    return here or schedule.audience == "public" or place.audience == "direct"


async def _described(call: Call, schedule: Schedule) -> str:
    parts = [rhythm(schedule)]
    if schedule.person != call.person.id:
        parts.append(f"by {await call.platform.name_of(schedule.workspace, schedule.person)}")
    elif schedule.audience == "direct":
        parts.append("in direct messages")
    else:
        parts.append(f"in {await call.platform.name_of(schedule.workspace, schedule.channel)}")
    state = "Paused" if schedule.paused else f"Next: {spelled(schedule.due, zone_of(schedule))}"
    return f"{', '.join(parts)}. {state}."


def _menu(label: str, line: str, options: Sequence[Option]) -> tuple[Menu, ...]:
    return (Menu(label, line, tuple(options)),) if options else ()


def _after(done: str, listing: Reply) -> Reply:
    return Reply(f"{done}\n\n{listing.text}", listing.controls)
