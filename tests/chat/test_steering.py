"""Stopping, approving and retrying."""

import asyncio

import pytest

from agents import call
from tests.fakes.chat import Fault, until
from tests.fakes.model import Line


@pytest.mark.parametrize("how", ["button", "words", "command", "platform"])
async def test_stop_cancels_the_stream_and_keeps_what_was_written(bot, chat, model, how):
    model.script(Line("Once upon a time", gate=asyncio.Event(), gate_after=3))
    asked = await chat.say("alice", "a story", mention=True)
    [draft] = await until(lambda: [post for post in chat.posts(asked.thread) if post.text])
    if how == "button":
        assert "Only the person" in (await chat.click("bob", draft, "Stop")).text
        await chat.click("alice", draft, "Stop")
    elif how == "words":
        await chat.say("alice", "stop", asked.thread)
    elif how == "platform" and chat.name == "slack":
        await chat.press_stop("alice", asked.thread)
    else:
        await chat.command("alice", "/agent stop", "general" if how == "command" else asked.thread)
    await bot.handled(asked)
    await until(lambda: model.abandoned)
    assert (draft.text, draft.footer) == ("Once upon", "assistant · Stopped by alice.")
    assert draft.controls == []


@pytest.mark.parametrize(
    ("step", "state"), [(call("act", what="x", hold=True), "stopped"), (call("block"), "unknown")]
)
async def test_stop_cancels_an_async_func_and_abandons_a_sync_one(
    world, bot, chat, model, step, state
):
    model.script(step)
    asked = await chat.say("alice", "work", mention=True)
    await until(lambda: world.done and chat.posts(asked.thread))
    queued = await chat.say("alice", "and then", asked.thread)
    await until(lambda: len(bot.sql("SELECT 1 FROM turn")) == 2)
    await chat.command("alice", "/agent stop")
    await bot.handled(asked)
    await bot.handled(queued)
    assert chat.posts(asked.thread)[0].steps.endswith(state)
    assert (len(model.requests), world.cancelled) == (1, state == "stopped")
    assert (await bot.ask("next", asked.thread)).text == "OK"


async def test_approval_survives_a_restart_and_runs_once(world, bot, chat, model):
    model.script(call("pay", to="the baker", amount=12), "Paid.")
    asked = await chat.say("alice", "pay", mention=True)
    card = await bot.answer_to(asked)
    assert '"to": "the baker",\n  "amount": 12' in card.text
    await bot.restart()
    for other in "bob", "admin":
        assert "Only the person" in (await chat.click(other, card, "Approve")).text
    assert world.done == []
    chat.fault = lambda name: Fault("503") if name == "delete" else None  # The card lingers.
    assert (await chat.click("alice", card, "Approve")).text == "Approved `pay`."
    assert "no longer waiting" in (await chat.click("alice", card, "Approve")).text
    chat.fault = None
    answer = await bot.answer_to(asked)
    assert (chat.posts(asked.thread), answer.text) == ([answer], "Paid.")
    assert world.done == ["pay the baker 12"]
    assert "Approved by: alice" in await chat.unfold("bob", answer)


async def test_a_func_can_demand_an_admin_and_a_declined_one_never_runs(world, bot, chat, model):
    model.script([call("wipe"), call("pay", to="x", amount=1)], "Half done.")
    asked = await chat.say("alice", "both", mention=True)
    await bot.handled(asked)
    _, wipe, pay = chat.posts(asked.thread)
    assert "Only an admin" in (await chat.click("alice", wipe, "Approve")).text
    await chat.click("admin", wipe, "Approve")
    await chat.click("alice", pay, "Decline")
    assert (await bot.answer_to(asked)).text == "Half done."
    assert world.done == ["wipe"]
    assert "declined by alice" in bot.prompt()


async def test_the_asker_s_next_message_declines_but_another_s_does_not(world, bot, chat, model):
    model.script(call("pay", to="x", amount=1))
    card = await bot.ask("pay")
    await bot.ask("meanwhile", card.spot, person="bob")
    assert card in chat.posts(card.spot)
    await bot.ask("never mind", card.spot)
    assert card not in chat.posts(card.spot)
    assert "Declined" in chat.posts(card.spot)[0].text
    assert world.done == []


async def test_an_approval_expires(world, bot, chat, model):
    model.script(call("pay", to="x", amount=1))
    card = await bot.ask("pay")
    bot.settings["limits"]["approval_hours"] = 0.00002
    await bot.restart()
    await until(lambda: card not in chat.posts(card.spot))
    assert "in time" in chat.posts(card.spot)[0].text
    assert world.done == []


async def test_a_failing_model_gives_a_retry_that_repeats_no_call(world, bot, chat, model, caplog):
    model.script(call("act", what="once"), *[Line(status=503)] * 4, "Now it works")
    asked = await chat.say("alice", "go", mention=True)
    notice = await bot.answer_to(asked)
    assert "503" in caplog.text
    await chat.click("alice", notice, "Retry")
    assert (await bot.answer_to(asked)).text == "Now it works"
    assert ("Retry" in notice.controls, world.done) == (False, ["once"])


async def test_a_fallback_model_takes_over(unstarted, model):
    unstarted.settings["model"]["fallback"] = "spare"
    unstarted.settings["models"] = {"spare": {"base_url": model.url, "name": "spare"}}
    await unstarted.start()
    model.brain = lambda body: "Spare here" if body["model"] == "spare" else Line(status=500)
    assert (await unstarted.ask("hi")).text == "Spare here"


async def test_a_cut_off_answer_is_marked(bot, model):
    model.script(Line("It begins and then", finish="length"))
    answer = await bot.ask("go")
    assert (answer.text, "cut off" in answer.footer) == ("It begins and", True)


async def test_people_see_their_place_in_line(unstarted, chat, model):
    unstarted.settings["model"]["parallel"] = 1
    await unstarted.start()
    model.script(busy := Line("First", gate=asyncio.Event()))
    await chat.say("alice", "one", mention=True)
    await busy.started.wait()
    second = await chat.say("bob", "two", mention=True)
    await until(lambda: any("number 1 in line" in p.footer for p in chat.posts(second.thread)))
    busy.gate.set()
    assert (await unstarted.answer_to(second)).text == "OK"
