"""Limits on size, rate and spend, and threads longer than a model's context."""

import asyncio

from agents import call
from tests.fakes.chat import until
from tests.fakes.model import Line


async def limited(bot, **limits):
    bot.settings["limits"] |= limits
    await bot.start()
    return bot


async def test_one_person_s_parallel_turns_cannot_outrun_the_cap(unstarted, chat, model):
    bot, gate = await limited(unstarted, user_tokens_per_day=5000), asyncio.Event()
    model.brain = lambda body: Line("OK", gate=gate, prompt_tokens=1500)
    asked = [await chat.say("alice", f"q{n}", mention=True) for n in range(10)]
    await until(lambda: len(bot.sql("SELECT 1 FROM turn WHERE state = 'done'")) >= 6)
    gate.set()
    texts = [(await bot.answer_to(message)).text for message in asked]
    assert 1 <= texts.count("OK") <= 4
    assert all("5,000 tokens a day" in text for text in texts if text != "OK")
    assert (await bot.ask("me too", person="bob")).text == "OK"


async def test_spend_outlasts_a_restart_and_forgetting(unstarted, chat, model):
    bot = await limited(unstarted, workspace_tokens_per_day=5000)
    model.script(Line("OK", prompt_tokens=4900))
    await bot.ask("big")
    await chat.click("alice", await chat.command("alice", "/agent forget"), "Erase all my data")
    await bot.restart()
    assert "This workspace has reached" in (await bot.ask("more", person="bob")).text


async def test_too_many_questions_a_minute(unstarted, model):
    bot = await limited(unstarted, user_turns_per_minute=2)
    answers = [await bot.ask(f"q{n}") for n in range(3)]
    assert "2 questions a minute" in answers[-1].text
    assert "Retry" in answers[-1].controls
    assert len(model.requests) == 2


async def test_a_full_queue_refuses_without_waiting_for_it(unstarted, chat, model):
    bot = await limited(unstarted, queued_per_thread=2)
    model.script(Line("slow", gate=asyncio.Event()))
    first = await chat.say("alice", "one", mention=True)
    await until(lambda: chat.posts(first.thread))
    await chat.say("alice", "two", first.thread)
    assert "already waiting" in (await bot.ask("three", first.thread)).text


async def test_an_oversized_message_is_refused(unstarted, model):
    bot = await limited(unstarted, message_chars=100)
    assert "over 100 characters" in (await bot.ask("word " * 30)).text
    assert model.requests == []


def summarizing(body):
    return "SUMMARY of it all" if "Summarize this" in body["messages"][0]["content"] else "OK"


async def test_a_small_model_gets_old_turns_summarized_and_a_huge_result_cut(
    world, bot, chat, model
):
    bot.settings["model"]["context_tokens"] = model.context_tokens = 8000
    model.brain = summarizing
    await bot.restart()
    root = await chat.say("bob", "Start")
    for n in range(110):
        await chat.say("bob", f"remark{n} " + "lorem ipsum " * 155, root.thread, deliver=False)
    await bot.ask("read it", root.thread)
    model.script(call("dump"))
    assert (await bot.ask("dump it", root.thread)).text == "OK"
    assert "characters cut" in bot.prompt()
    assert "SUMMARY of it all" in bot.prompt()
    assert "remark0 " not in bot.prompt()


async def test_summaries_are_made_between_turns_and_erased_with_their_source(
    unstarted, chat, model
):
    bot = unstarted
    bot.settings["model"]["context_tokens"] = 4000
    model.brain = summarizing
    await bot.start()
    thread = (await bot.ask("hello")).spot
    said = []
    while not bot.sql("SELECT 1 FROM session WHERE summary != ''"):
        assert len(said) < 10
        said.append(await chat.say("alice", "lorem ipsum " * 80, thread))
        await bot.handled(said[-1])
    await chat.delete(said[0])
    await until(lambda: not bot.sql("SELECT 1 FROM session WHERE summary != ''"))


async def test_retry_is_no_way_round_the_rate(unstarted, chat, model):
    bot = await limited(unstarted, user_turns_per_minute=1)
    await bot.ask("one")
    assert "a minute" in (await chat.click("alice", await bot.ask("two"), "Retry")).text
    assert len(model.requests) == 1


async def test_a_flood_of_other_bots_talk_does_not_use_up_the_asker_s_day(unstarted, chat):
    bot = await limited(unstarted, user_tokens_per_day=100_000)
    root = await chat.say("bob", "Build log")
    for _ in range(200):
        await chat.say("otherbot", "log line " * 200, root.thread, deliver=False)
    assert (await bot.ask("what went wrong?", root.thread)).text == "OK"
    [(spent,)] = bot.sql("SELECT sum(input_tokens) FROM spend")
    assert spent < 50_000


async def test_a_refused_message_leaves_an_approval_open(world, bot, chat, model):
    model.script(call("pay", to="x", amount=1))
    card = await bot.ask("pay")
    bot.service.config.limits.user_turns_per_minute = 1
    await bot.ask("and this", card.spot)
    assert "Approved" in (await chat.click("alice", card, "Approve")).text
