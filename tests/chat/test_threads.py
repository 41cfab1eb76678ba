"""Talking to agents in threads, on each platform through its real SDK."""

import asyncio

from agents import call
from tests.fakes.chat import until
from tests.fakes.model import Line


async def test_mention_steps_answer_follow_up_and_history_after_a_restart(bot, chat, model):
    model.script(call("calculate", expression="1234 * 5678"), "It is **7006652**.")
    answer = await bot.ask("what is 1234 * 5678?")
    assert answer.text == "It is **7006652**."
    assert answer.spot.thread
    assert answer.steps.startswith('calculate(expression="1234 * 5678") · ')
    assert answer.footer == "assistant"
    assert "Stop" not in answer.controls
    assert chat.posts("general") == []

    model.script("You are welcome.")
    assert (await bot.ask("thanks", answer.spot, mention=False)).text == "You are welcome."

    await bot.restart()
    details = await chat.unfold("bob", answer)
    assert "1234 * 5678" in details
    assert "Result: 7006652" in details
    await bot.ask("what did I ask first?", answer.spot, mention=False)
    assert "[Conversation with alice]\nwhat is 1234 * 5678?\n\n7006652" in bot.prompt()
    assert "thanks\nYou are welcome.\nwhat did I ask first?" in bot.prompt()
    assert len(chat.posts(answer.spot)) == 3


async def test_there_is_a_sign_of_life_and_then_the_answer_grows(bot, chat, model):
    thinking, writing = asyncio.Event(), asyncio.Event()
    model.script(
        Line(calls=[call("clock")], gate=thinking),
        Line("One two three four", gate=writing, gate_after=3),
    )
    asked = await chat.say("alice", "count", mention=True)
    [draft] = await until(lambda: chat.posts(asked.thread))
    assert "thinking" in draft.footer.lower()
    thinking.set()
    await until(lambda: draft.text == "One two")
    assert draft.steps.startswith("clock(")
    assert "Stop" in draft.controls
    writing.set()
    assert await bot.answer_to(asked) is draft
    assert draft.text == "One two three four"


async def test_a_slow_answer_is_a_new_message_under_its_steps(bot, chat, model, monkeypatch):
    monkeypatch.setattr("bot.render.SLOW_SECONDS", -1)
    gate = asyncio.Event()
    model.script(call("clock"), Line("It is late now", gate=gate, gate_after=3))
    asked = await chat.say("alice", "time?", mention=True)
    await until(lambda: any(post.text for post in chat.posts(asked.thread)))
    gate.set()
    await bot.handled(asked)
    draft, answer = chat.posts(asked.thread)
    assert (draft.text, draft.steps[:6]) == ("", "clock(")
    assert (answer.versions, answer.steps) == (["It is late now"], "")


async def test_once_someone_else_speaks_it_reads_along_and_knows_who_said_what(bot, chat, model):
    thread = (await bot.ask("plan lunch")).spot
    for person, text in ("bob", "I like soup"), ("alice", "me too"):
        await bot.handled(await chat.say(person, text, thread))
    assert len(model.requests) == 1
    await bot.ask("so what?", thread, person="bob")
    assert "[bob] I like soup\n\n[alice] me too\n\n[bob] so what?" in bot.prompt()
    assert bot.sql("SELECT count(*) FROM session WHERE thread != ''") == [(1,)]


async def test_addressing_someone_else_or_leave_ends_the_follow_ups(bot, chat, model):
    first, second = (await bot.ask("one")).spot, (await bot.ask("two")).spot
    await bot.handled(await chat.say("alice", "@bob what do you think?", first))
    assert "only answer" in (await bot.ask("Leave", second)).text
    for thread in first, second:
        await bot.handled(await chat.say("alice", "hm", thread))
    assert len(model.requests) == 2


async def test_called_into_a_thread_it_first_reads_what_was_said(bot, chat, model):
    root = await chat.say("bob", "The deploy failed")
    await chat.say("otherbot", "Alert: disk full", root.thread)
    await chat.say("alice", "I freed some space", root.thread)
    await bot.ask("summarize this thread", root.thread)
    assert (
        "[bob] The deploy failed\n\n[otherbot] Alert: disk full\n\n"
        "[alice] I freed some space\n\n[alice] summarize this thread"
    ) in bot.prompt()
    assert len(model.requests) == 1


async def test_direct_messages_are_one_conversation_until_reset(bot, chat):
    await bot.ask("I am in Lisbon", "dm", mention=False)
    await bot.ask("where am I?", "dm", mention=False)
    assert "I am in Lisbon" in bot.prompt()
    assert "afresh" in (await chat.command("alice", "/agent reset", "dm")).text
    await bot.ask("and now?", "dm", mention=False)
    assert "I am in Lisbon" not in bot.prompt()


async def test_bots_strangers_and_other_talk_cost_nothing_and_are_not_stored(bot, chat, model):
    await chat.say("otherbot", "hello", mention=True)
    await chat.say("stranger", "hello", "dm")
    await chat.say("alice", "just chatting")
    await bot.ask("real question")
    assert len(model.requests) == 1
    assert bot.sql("SELECT question FROM turn") == [("real question",)]


async def test_thirty_steps_fold_to_one_line(bot, chat, model):
    model.script(*(call("calculate", expression=f"{n} + 1000") for n in range(30)), "Done")
    answer = await bot.ask("add them")
    assert chat.posts(answer.spot) == [answer]
    assert (answer.steps, answer.text) == ("30 steps · calculate ×30", "Done")
    reply = await chat.click("alice", answer, "Details")
    await until(lambda: "Result: 1029" in reply.text)  # The details take several messages.
    assert all(f"Result: {n + 1000}" in reply.text for n in range(30))


async def test_a_long_answer_is_split_and_a_very_long_one_is_also_a_file(bot, chat, model):
    lines = [f"print({n}, 'line of some length')" for n in range(220)]
    model.script(Line("```python\n" + "\n".join(lines) + "\n```", chunks=3))
    parts = chat.posts((await bot.ask("code")).spot)
    assert len(parts) > 1
    assert all(p.text.startswith("```python\n") and p.text.endswith("```") for p in parts)
    assert [line for p in parts for line in p.text.splitlines()[1:-1]] == lines

    essay = " ".join(["word"] * 20_000)
    model.script(Line(essay, chunks=3))
    assert (await bot.ask("essay")).files == {"answer.md": essay.encode()}
