"""Who can see what, and how it is erased."""

import asyncio
import time
from dataclasses import replace

import pytest

from agents import FuncError, call
from bot.events import Message, Person, Request
from bot.sessions import place_of
from bot.userdata import StoredUserStore
from storage import sessions
from tests.fakes.chat import Fault, until


async def forged(bot, line, **changes):
    """The reply to an admin's click that carries any id, from beside the first turn's thread."""
    [(session_id,), *_] = bot.sql("SELECT session FROM turn ORDER BY id")
    place = replace(place_of(await bot.service.db.read(sessions.get, session_id)), **changes)
    replies = []

    async def respond(reply):
        replies.append(reply.text)

    await bot.service.act(Request(place, Person("mallory", "m", admin=True), line, respond))
    return replies[-1]


async def test_an_id_is_good_only_in_its_own_thread(world, bot, model):
    model.script(call("wipe"))
    await bot.ask("wipe it", "secret")
    [(turn,)] = bot.sql("SELECT id FROM turn")
    for elsewhere in {"channel": "other"}, {"workspace": "other:1"}, {"thread": "2"}:
        for line in "details {}", "stop {}", "retry {}", "approve {} 0", "decline {} 0":
            reply = await forged(bot, "agent " + line.format(turn), **elsewhere)
            assert reply == "That is no longer stored."
    assert "wipe" in await forged(bot, f"agent details {turn}")
    assert world.done == []


async def test_agents_belong_to_their_workspace(bot, chat):
    form = await chat.command("admin", "/agent-admin register")
    await chat.submit("admin", form, {"name": "ours", "instructions": "Private plans"})
    await bot.ask("hi")
    assert "ours" in await forged(bot, "agent list")
    for line in "agent list", "agent show ours", "agent-admin edit ours", "agent-admin remove ours":
        reply = await forged(bot, line, workspace="other:1")
        assert "**ours**" not in reply
        assert "Private" not in reply
    [(form_id,)] = bot.sql("SELECT id FROM form")
    assert "expired" in await forged(bot, f"agent form {form_id}")


async def test_storage_lasts_and_is_one_person_s_own(world, bot, chat, model):
    model.script(call("note", text="dentist"), "Noted")
    answer = await bot.ask("note it")
    await bot.restart()
    assert "dentist" in (await chat.click("alice", answer, "Details")).text
    assert "dentist" not in (await chat.click("bob", answer, "Details")).text + str(answer.raw)
    model.script(call("note"), "None", call("note"), "One")
    await bot.ask("my notes?", answer.spot, person="bob")
    assert "dentist" not in str(model.requests[-1])
    await bot.ask("my notes?", "random")
    assert bot.prompt().endswith("alice's notes: dentist")


async def test_storage_that_another_process_changed_is_not_overwritten(world, bot, model):
    model.script(call("note", text="dentist"), "Noted")
    await bot.ask("note it")
    [(workspace, agent, person)] = bot.sql("SELECT workspace, agent, person FROM user_data")
    with pytest.raises(FuncError, match="change is lost"):
        async with StoredUserStore(bot.runner.db, workspace).open(agent, person) as storage:
            storage["notes"] = ["ours"]
            bot.sql("UPDATE user_data SET data = ?", theirs := '{"notes": ["theirs"]}')
    assert bot.sql("SELECT data FROM user_data") == [(theirs,)]


async def test_forget_erases_a_person_s_data_or_a_thread(world, bot, chat, model):
    model.script(call("note", text="dentist"), "Noted")
    thread = (await bot.ask("alice's secret")).spot
    await bot.ask("bob's remark", thread, person="bob")
    choice = await bot.ask("forget", thread)
    assert "only an admin" in (await chat.click("alice", choice, "Erase this thread")).text
    await chat.click("alice", choice, "Erase all my data")
    stored = bot.stored()
    assert (b"dentist" in stored, b"alice's secret" in stored) == (False, False)
    assert b"bob's remark" in stored

    await chat.click("admin", choice, "Erase this thread")
    await bot.restart()  # Catching up must not bring any of it back.
    await bot.ask("anything?", thread)
    assert bot.prompt().endswith("[Conversation with alice]\nanything?")


async def test_turns_past_the_retention_period_go(bot):
    await bot.ask("old")
    bot.sql("UPDATE turn SET sent_at = sent_at - 3 * 86400")
    await bot.ask("new", "random")
    bot.settings["storage"] = {"keep_days": 2}
    await bot.restart()
    await until(lambda: ("old",) not in bot.sql("SELECT question FROM turn"))
    assert ("new",) in bot.sql("SELECT question FROM turn")


async def test_a_private_func_s_arguments_are_private_even_when_wrong(world, bot, chat, model):
    model.script(call("note", text="dentist", when="x"), "Hm")
    answer = await bot.ask("note it")
    assert "dentist" not in answer.steps + await chat.unfold("bob", answer)


async def calls_after_erasing_between_two_tries(bot, chat):
    platform, looking, erased = bot.runner.platforms[chat.name], asyncio.Event(), asyncio.Event()
    find = platform.find

    async def find_late(*arguments):
        if bot.sql("SELECT 1 FROM turn WHERE state = 'done'") and "hunter2" in str(chat.calls):
            looking.set()
            await erased.wait()
        return await find(*arguments)

    platform.find = find_late
    chat.fault = lambda name: Fault("503") if name == "post" else None
    bot.model.script("It is hunter2")
    await chat.say("alice", "my password?", mention=True)
    await until(looking.is_set)
    await chat.click("alice", await chat.command("alice", "/agent forget"), "Erase all my data")
    before, chat.fault = len(chat.calls), None
    erased.set()
    await bot.idle()
    return str(chat.calls[before:])


async def test_an_answer_that_is_erased_during_an_outage_is_never_posted(bot, chat):
    assert "hunter2" not in await calls_after_erasing_between_two_tries(bot, chat)


async def test_a_thread_whose_channel_is_made_private_becomes_private(bot, chat):
    await bot.ask("hi")
    [(session,)] = bot.sql("SELECT session FROM turn")
    place = replace(place_of(await bot.service.db.read(sessions.get, session)), audience="private")
    alice = Person(chat.id_of("alice"), "alice")
    await bot.service.receive(Message(place, "2", alice, "layoffs", time.time()))
    assert bot.sql("SELECT audience FROM session WHERE id = ?", session) == [("private",)]
