"""Each message is handled once, in order, however it reaches us."""

import asyncio
import sqlite3
import time
from contextlib import closing

import pytest

from agents import call
from bot.platform import Unavailable
from tests.fakes.chat import Fault, until
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import Line


def echo(body):
    return "re " + body["messages"][-1]["content"].split()[-1]


async def test_a_repeated_event_is_one_turn_even_after_a_restart(bot, chat, model):
    asked = await chat.say("alice", "once", mention=True)
    await chat.redeliver(asked)
    await bot.handled(asked)
    await bot.restart()
    await chat.redeliver(asked)
    await bot.ask("next", asked.thread)
    assert len(model.requests) == len(chat.posts(asked.thread)) == 2


async def test_an_edit_updates_the_history_and_starts_no_run(bot, chat, model):
    asked = await chat.say("alice", "I live in Porto", mention=True)
    await bot.handled(asked)
    chatter = await chat.say("alice", "no mention")
    await chat.edit(chatter, "still none")
    await chat.edit(asked, "I live in Lisbon")
    await until(lambda: bot.sql("SELECT 1 FROM turn WHERE question LIKE '%Lisbon'"))
    await bot.ask("where?", asked.thread)
    assert len(model.requests) == 2
    assert "I live in Lisbon" in bot.prompt()
    await until(lambda: b"Porto" not in bot.stored())


async def test_a_deleted_message_leaves_the_database_and_the_prompt(bot, chat, model):
    thread = (await bot.ask("hello")).spot
    model.script(call("calculate", expression="4111222233334444"), "4111222233334444 it is")
    oops = await chat.say("alice", "my card is 4111222233334444", thread)
    await bot.handled(oops)
    await chat.delete(oops)
    await until(lambda: b"4111222233334444" not in bot.stored())
    await bot.ask("go on", thread)
    assert "4111" not in str(model.requests[-1])


async def test_deleting_a_running_question_stops_it_and_takes_its_draft_down(bot, chat, model):
    thread = (await bot.ask("hello")).spot
    model.script(slow := Line("Half of it", gate=asyncio.Event(), gate_after=2))
    oops = await chat.say("alice", "oops", thread)
    await slow.started.wait()
    await until(lambda: len(chat.posts(thread)) == 2)
    await chat.delete(oops)
    await until(lambda: len(chat.posts(thread)) == 1 and model.abandoned)
    await bot.idle()


@pytest.mark.parametrize("outage", ["down", "disconnected"])
async def test_what_was_said_during_an_outage_is_answered_in_order(bot, chat, model, outage):
    model.brain = echo
    thread = (await bot.ask("zero")).spot
    if outage == "down":
        await bot.stop()
    missed = [await chat.say("alice", text, thread, deliver=False) for text in ("1", "2", "3")]
    fresh = await chat.say("bob", "new", mention=True, deliver=False)
    await chat.say("bob", "chatter", deliver=False)
    await (bot.start() if outage == "down" else chat.drop_sockets())
    await bot.handled(missed[-1])
    assert [post.text for post in chat.posts(thread)] == ["re zero", "re 1", "re 2", "re 3"]
    assert (await bot.answer_to(fresh)).text == "re new"
    assert b"chatter" not in bot.stored()


async def test_a_question_over_an_hour_old_gets_a_retry_button(bot, chat, model, monkeypatch):
    thread = (await bot.ask("hello")).spot
    await bot.stop()
    monkeypatch.setattr("bot.runner.time", type("Later", (), {"time": lambda: time.time() + 3700}))
    old = await chat.say("alice", "still there?", thread, deliver=False)
    await bot.start()
    notice = await bot.answer_to(old)
    assert "I was away" in notice.text
    assert len(model.requests) == 1
    monkeypatch.setattr("bot.runner.time", time)
    assert "Only the person" in (await chat.click("bob", notice, "Retry")).text
    await chat.click("alice", notice, "Retry")
    assert (await bot.answer_to(old)).text == "OK"
    assert len(chat.posts(thread)) == 2


async def test_messages_during_a_slow_turn_wait_their_turn(bot, chat, model):
    gate = asyncio.Event()
    model.script(slow := Line("re first", gate=gate))
    model.brain = echo
    first = await chat.say("alice", "first", mention=True)
    await slow.started.wait()
    await until(lambda: chat.posts(first.thread))
    later = [await chat.say("alice", text, first.thread) for text in "abc"]
    await until(lambda: len(bot.sql("SELECT 1 FROM turn")) == 4)
    gate.set()
    await bot.handled(later[-1])
    assert [p.text for p in chat.posts(first.thread)] == ["re first", "re a", "re b", "re c"]


async def test_a_blocked_func_delays_no_other_thread(world, bot, chat, model):
    model.script(call("block"))
    await chat.say("alice", "slow", mention=True)
    await until(lambda: world.done)
    assert (await bot.ask("quick", person="bob")).text == "OK"


async def test_interleaved_threads_keep_their_own_answers(bot, chat, model):
    model.brain = lambda body: Line(echo(body) + " and more words", pause=0.02)
    asked = [await chat.say("alice", f"marker{n}", mention=True) for n in range(20)]
    for n, message in enumerate(asked):
        await bot.handled(message)
        assert [p.text for p in chat.posts(message.thread)] == [f"re marker{n} and more words"]


async def test_a_bot_that_mentions_us_in_our_thread_gets_no_answer(bot, chat, model):
    thread = (await bot.ask("hello")).spot
    await bot.handled(await chat.say("otherbot", "your turn", thread, mention=True))
    assert len(model.requests) == 1


@pytest.mark.sqlite
async def test_a_locked_database_loses_no_turn(bot, chat):
    other = sqlite3.connect(bot.folder / "bot.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    asked = [await chat.say("alice", f"q{n}", mention=True) for n in range(50)]
    assert "dice" in (await chat.command("bob", "/agent list")).text
    assert not any(chat.posts(message.thread) for message in asked)
    other.close()
    assert {(await bot.answer_to(message)).text for message in asked} == {"OK"}


async def test_a_thread_keeps_its_context_when_history_cannot_be_read(bot, chat):
    thread = (await bot.ask("remember 42")).spot
    chat.fault = lambda name: Fault("429") if name == "read" and chat.name == "slack" else None
    await bot.restart()
    await bot.ask("what was it?", thread, mention=False)
    assert "remember 42" in bot.prompt()


async def test_a_deletion_that_overtakes_its_message_still_holds(bot, chat):
    thread = (await bot.ask("hi")).spot
    late = await chat.say("alice", "my password", thread, deliver=False)
    await bot.service.deleted(chat.name, thread.channel, late.id)
    await bot.restart()
    await chat.redeliver(late)
    await bot.ask("next", thread)
    assert b"my password" not in bot.stored()


@pytest.mark.sqlite
async def test_erased_text_leaves_the_disk_once_a_backup_has_stopped_reading(bot, chat):
    asked = await chat.say("alice", "oops", mention=True)
    await bot.handled(asked)
    with closing(sqlite3.connect(bot.folder / "bot.db", isolation_level=None)) as backup:
        backup.execute("BEGIN").execute("SELECT * FROM turn").fetchall()
        await bot.service.deleted(chat.name, asked.spot.channel, asked.id)
        assert (await bot.ask("meanwhile", "random")).text == "OK"
    await until(lambda: b"oops" not in bot.stored())


async def test_a_typed_stop_or_reset_spares_what_was_said_after_it(bot, chat):
    thread = (await bot.ask("before")).spot
    await bot.stop()
    for text in "stop", "reset", "my code is 4711":
        await chat.say("alice", text, thread, mention=True)
        await asyncio.sleep(0.002)  # Discord's clock counts in milliseconds.
    await chat.say("bob", "a remark", thread)
    await bot.start()
    await bot.ask("what is my code?", thread)
    assert "[alice] my code is 4711\nOK\n" in bot.prompt()
    assert "[alice] before" not in bot.prompt()


async def test_a_look_up_that_fails_after_a_restart_costs_nobody_their_rights(
    bot, chat, model, monkeypatch
):
    model.script(held := Line("Never", gate=asyncio.Event()))
    asked = await chat.say("alice", "hi", mention=True)
    await held.started.wait()

    async def person(self, workspace, person_id):
        raise Unavailable("No answer.")

    monkeypatch.setattr("bot.runner.RIGHTS_SECONDS", -1)
    monkeypatch.setattr(type(bot.service.platforms[chat.name]), "person", person)
    await bot.restart()
    assert (await bot.answer_to(asked)).text == "OK"


@pytest.mark.parametrize("chat", [FakeDiscord], indirect=True)
async def test_a_deleted_thread_takes_its_messages_along(bot, chat):
    thread = (await bot.ask("hello")).spot
    await bot.ask("a confidence", thread)
    await chat.dispatch("THREAD_DELETE", chat.channels[thread.thread])
    await until(lambda: b"a confidence" not in bot.stored())


@pytest.mark.parametrize("chat", [FakeDiscord], indirect=True)
async def test_a_forum_post_is_answered_in_place(bot, chat):
    asked = await chat.say("alice", "How do I start?", "forum", mention=True)
    assert (await bot.answer_to(asked)).text == "OK"
    await bot.ask("And then?", asked.thread, mention=False)
    assert "How do I start?\nOK\nAnd then?" in bot.prompt()
