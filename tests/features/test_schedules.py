"""Schedules are confirmed, and each due time runs once."""

import asyncio
import time
from datetime import datetime
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from agents import FuncError, call
from bot.features.schedules import running
from bot.features.schedules.times import following, read_when, spelled
from storage import schedules
from tests.fakes.chat import Fault, Spot, until
from tests.fakes.site import on_slack

LISBON = ZoneInfo("Europe/Lisbon")
DAY = 86_400


def at(text):
    return datetime.fromisoformat(text).timestamp()


async def stored(bot):
    return await bot.service.db.read(schedules.find)


async def make(bot, where="general", task="Sum up", when="0 9 * * 1-5", **options):
    bot.model.script(call("schedule", task=task, when=when, timezone="Lisbon", **options), "Set")
    card = await bot.ask("Do this regularly", where)
    text, before = card.text, await stored(bot)
    await bot.chat.click("alice", card, "Approve")
    await until(lambda: bot.sql("SELECT 1 FROM turn WHERE state = 'waiting'") == [])
    await bot.idle()
    [made] = [each for each in await stored(bot) if each not in before]
    return made, text


async def run(bot, schedule, late=0):
    await running.run(bot.service, schedule, schedule.due + late)
    await bot.idle()


def runs(bot):
    return bot.sql(
        "SELECT thread FROM turn JOIN session s ON s.id = session WHERE message_id LIKE '% run'"
    )


async def test_the_example_posts_a_report_with_a_chart(unstarted, chat, model, monkeypatch):
    bot = unstarted
    monkeypatch.setattr("bot.features.schedules.feature.WATCH_SECONDS", 0.05)
    bot.add_file("report.md", (Path(__file__).parents[2] / "examples/report.md").read_text())
    bot.settings["agents"]["default"] = "report"
    await bot.start()
    made, card = await make(bot, task="Report on tickets")
    assert "Monday through Friday" in card
    for moment in islice(following(made.cron, LISBON, time.time()), 3):
        assert spelled(moment, LISBON) in card

    chart = call("chart", title="Tickets", labels=["Mon", "Tue"], values={"Opened": [14, 11]})
    again = call("schedule", task="More", when="in 20 minutes")
    model.script(call("tickets"), [chart, again], "58 were opened.")
    bot.sql("UPDATE schedule SET due = ?", time.time())
    await until(lambda: runs(bot))
    await bot.idle()
    [notice] = chat.posts("general")
    assert "Report on tickets" in notice.text
    answer, picture = [post for post in chat.posts(notice.thread) if post is not notice]
    assert answer.text == "58 were opened."
    assert picture.files["tickets.png"].startswith(b"\x89PNG")
    assert '"total_opened":58' in bot.prompt()
    assert "cannot schedule more" in bot.prompt()
    assert len(await stored(bot)) == 1


@on_slack
async def test_a_due_time_runs_once_whatever_repeats_it(bot, chat):
    made, _ = await make(bot)
    await asyncio.gather(run(bot, made), run(bot, made))  # As two processes would.
    await bot.restart()
    await run(bot, made)  # As after a crash before it was moved on.
    assert (len(runs(bot)), len(chat.posts("general"))) == (1, 1)
    [moved] = await stored(bot)
    assert await bot.service.db.read(schedules.due, [chat.name], made.due) == []  # Clock set back.

    await run(bot, moved, late=30 * DAY)
    assert len(set(runs(bot))) == 2
    assert "This was due on" in chat.posts("general")[-1].text
    assert (await stored(bot))[0].due > moved.due + 30 * DAY


@pytest.mark.further
async def test_a_reminder_is_posted_once_with_no_model(bot, chat, model):
    made, card = await make(bot, "dm", "Call @everyone", "in 20 minutes", reminder=True)
    assert made.due == pytest.approx(time.time() + 1200, abs=100)
    assert spelled(made.due, LISBON) in card
    assert "Call" not in (await chat.command("alice", "/agent schedules")).text
    asked = len(model.requests)
    await run(bot, made)
    await run(bot, made)
    assert bot.sql("SELECT count(*) FROM turn WHERE kind = 'notice'") == [(1,)]
    assert (len(model.requests), await stored(bot)) == (asked, [])


@pytest.mark.further
async def test_a_task_in_direct_messages_is_answered_there(bot, model):
    made, _ = await make(bot, "dm")
    await run(bot, made)
    assert runs(bot) == [("",)]
    assert bot.prompt().endswith("Sum up")


@on_slack
async def test_a_run_stays_in_its_thread_where_the_channel_takes_no_post(bot, chat):
    made, _ = await make(bot)
    faults = [Fault("forbidden")]
    chat.fault = lambda name: faults.pop() if name == "post" and faults else None
    await run(bot, made)
    assert runs(bot) == [(made.thread,)]


@pytest.mark.further
async def test_a_blocked_or_departed_owner_runs_nothing(bot, chat):
    made, _ = await make(bot)
    await run(bot, made.model_copy(update={"person": chat.id_of("stranger")}))
    owner = await bot.service.platforms[chat.name].person(made.workspace, made.person)
    await bot.service.policies.change(
        made.workspace, owner, "", lambda p: p.blocked.append(owner.id)
    )
    await run(bot, made)
    assert bot.sql("SELECT kind FROM turn") == [("question",)]


@on_slack
async def test_a_run_has_its_owner_s_rights_of_the_day(bot, chat):
    made, _ = await make(bot)
    await run(bot, made.model_copy(update={"person": chat.id_of("guest")}))
    assert "no longer open" in chat.posts(Spot(made.channel, made.thread))[-1].text
    assert runs(bot) == []


@pytest.mark.further
async def test_owners_pause_and_admins_delete(bot, chat):
    made, _ = await make(bot)
    assert "no schedules" in (await chat.command("bob", "/agent schedules")).text
    assert "no schedules" in (await chat.command("admin", "/agent schedules", "random")).text
    listing = await chat.command("alice", "/agent schedules")
    paused = await chat.click("alice", listing, "Pause", made.id)
    assert await bot.service.db.read(schedules.due, [chat.name], made.due) == []
    bot.sql("UPDATE schedule SET due = due - 30 * 86400")
    await chat.click("alice", paused, "Resume", made.id)
    assert await stored(bot) == [made]
    listing = await chat.command("admin", "/agent schedules")
    assert "Sum up" in listing.text
    await chat.click("admin", listing, "Delete", made.id)
    assert await stored(bot) == []


async def test_the_zone_is_the_asker_s_or_is_asked_for(bot, chat, model):
    model.script(call("schedule", task="Sum up", when="0 9 * * *"), "Where are you?")
    answer = await bot.ask("Daily at 9")
    if chat.name == "slack":
        assert "Europe/London" in answer.text
    else:
        assert "Ask for their city" in bot.prompt()


@on_slack
async def test_a_person_has_only_so_many(bot, model, monkeypatch):
    monkeypatch.setattr("bot.features.schedules.feature.MOST_SCHEDULES", 1)
    await make(bot)
    model.script(call("schedule", task="More", when="in 2 hours"), "Sorry")
    await bot.ask("Another")
    assert "can delete some" in bot.prompt()


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 9 * * *", "2027-03-27T08:00Z", ["2027-03-27T09:00Z", "2027-03-28T08:00Z"]),
        ("30 1 * * *", "2027-03-27T12:00Z", ["2027-03-28T01:00Z", "2027-03-29T00:30Z"]),
        ("30 1 * * *", "2027-10-30T12:00Z", ["2027-10-31T00:30Z", "2027-11-01T01:30Z"]),
        ("30 1 * * *", "2027-10-31T01:10Z", ["2027-11-01T01:30Z"]),
        ("0 * * * *", "2027-10-30T23:30Z", ["2027-10-31T00:00Z", "2027-10-31T01:00Z"]),
    ],
)
def test_clock_changes_neither_skip_nor_double_a_run(cron, after, expected):
    assert list(islice(following(cron, LISBON, at(after)), len(expected))) == [*map(at, expected)]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("in 2 hours", "2027-03-27T14:00Z"),
        ("9:00", "2027-03-28T08:00Z"),
        ("13:00", "2027-03-27T13:00Z"),
        ("tomorrow 13:00", "2027-03-28T12:00Z"),
        ("2027-07-01 09:00", "2027-07-01T08:00Z"),
    ],
)
def test_a_single_time(when, expected):
    assert read_when(when, LISBON, at("2027-03-27T12:00Z")) == ("", at(expected))


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("*/5 * * * *", "15 minutes apart"),
        ("0,59 0,23 * * *", "15 minutes apart"),
        ("0 9 31 2 *", "no cron expression"),
        ("* * * * * *", "cannot read"),
        ("2027-07-01", "cannot read"),
        ("2020-01-01 09:00", "has passed"),
        ("9999-12-31 23:59", "years away"),
    ],
)
def test_a_bad_time_is_refused(when, cause):
    with pytest.raises(FuncError, match=cause):
        read_when(when, LISBON, at("2027-03-27T12:00Z"))
