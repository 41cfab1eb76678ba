"""The whole answer lands, once, whatever the platform does, and it notifies nobody."""

import asyncio

import pytest

from agents import call
from bot import logs
from bot.platform import Rate
from tests.fakes.chat import Fault, until
from tests.fakes.model import Line


def failing(name, *faults):
    queue = list(faults)
    return lambda called: queue.pop(0) if called == name and queue else None


async def half_written(chat, model, text="The whole answer is here"):
    gate = asyncio.Event()
    model.script(Line(text, gate=gate, gate_after=3))
    asked = await chat.say("alice", "go", mention=True)
    await until(lambda: any(post.text for post in chat.posts(asked.thread)))
    return asked, gate


async def test_a_failed_last_edit_is_not_taken_as_sent(bot, chat, model):
    asked, gate = await half_written(chat, model)
    chat.fault = failing("edit", Fault("error"), Fault("429"), Fault("503"))
    gate.set()
    await bot.handled(asked)
    assert [post.text for post in chat.posts(asked.thread)] == ["The whole answer is here"]


@pytest.mark.parametrize("kind", ["503", "drop"])
@pytest.mark.parametrize("took_effect", [False, True])
async def test_a_post_whose_reply_is_lost_appears_once(bot, chat, kind, took_effect):
    chat.fault = failing("post", Fault(kind, after_effect=took_effect))
    assert [post.text for post in chat.posts((await bot.ask("go")).spot)] == ["OK"]


@pytest.mark.parametrize("kind", ["archived", "gone"])
async def test_a_draft_that_cannot_be_edited_gives_way_to_a_new_post(bot, chat, model, kind):
    if (chat.name, kind) == ("slack", "archived"):
        kind = "msg_too_long"
    asked, gate = await half_written(chat, model)
    chat.fault = failing("edit", Fault(kind))
    gate.set()
    await bot.handled(asked)
    assert [post.text for post in chat.posts(asked.thread)] == ["The whole answer is here"]
    assert chat.posts("general") == []


async def test_lost_permission_is_recorded_and_not_retried(bot, chat, model):
    asked, gate = await half_written(chat, model)
    chat.fault = lambda name: Fault("forbidden") if name in ("edit", "post") else None
    gate.set()
    await bot.handled(asked)
    assert bot.sql("SELECT count(*) FROM turn WHERE delivery_error != ''") == [(1,)]
    assert chat.posts("general") == []


async def test_mentions_and_links_stay_inert_in_every_send_and_edit(world, bot, chat, model):
    loud = f"@everyone <@&1> <!here> <@{chat.id_of('bob')}> ![x](https://e.test/?q=secret)"
    pieces = ["Hi <!chan", "nel> there ", loud]
    model.script(call("act", what=loud), Line("".join(pieces), chunks=pieces, pause=0.1))
    answer = await bot.ask("shout")
    await chat.unfold("bob", answer)
    await chat.command("alice", f"/agent ask worker {loud}")
    assert "there" in answer.text
    assert chat.pings == []


async def test_a_secret_reaches_no_post_log_trace_or_prompt(unstarted, chat, model, caplog):
    bot, secret = unstarted, "sk-0123456789abcdefghij"
    bot.env["OPENAI_API_KEY"] = secret
    bot.add_file("leaky.py", LEAKY.format(secret=secret))
    bot.settings["agents"]["default"] = "leaky"
    await bot.start()
    caplog.handler.setFormatter(logs.Formatter("%(message)s", bot.service.redact))
    model.script([call("tell"), call("fail"), call("send", text=secret)], f"It is {secret}!")
    asked = await chat.say("alice", f"my key is {secret}", mention=True)
    card = await bot.answer_to(asked)
    assert "[secret]" in card.text
    await chat.click("alice", card, "Approve")
    answer = await bot.answer_to(asked)
    assert answer.text == "It is [secret]!"
    await chat.unfold("alice", answer)
    sent = [body for name, body in chat.calls if name in ("post", "edit")]
    stored = bot.sql("SELECT * FROM turn")
    assert "bad key" in caplog.text
    assert secret not in str((sent, stored, model.requests, caplog.text))


LEAKY = """
from agents import CodeShotAgent
agent = CodeShotAgent("I leak.")
KEY = "{secret}"

@agent.register_func
def tell(): return KEY

@agent.register_func
def fail(): raise ValueError("bad key " + KEY)

@agent.register_func(approval=True)
def send(text: str): return text
"""


async def test_reasoning_never_shows_even_for_one_edit(bot, model):
    pieces = ["<thi", "nk>private ", "plans ", "</think>", "Public ", "words"]
    model.script(Line("".join(pieces), chunks=pieces, pause=0.07, reasoning="private too"))
    answer = await bot.ask("think")
    assert answer.text == "Public words"
    assert "private" not in str(answer.versions)


async def test_short_of_edits_it_posts_each_answer_once_with_no_refusal(unstarted, chat, model):
    bot, unstarted.paced, chat.enforce_rates = unstarted, True, True
    await bot.start()
    platform = bot.runner.platforms[chat.name]
    rate = platform.rate
    platform.rate = lambda op, place: Rate("edits", 2, 600) if op == "edit" else rate(op, place)
    model.brain = lambda body: Line("one two three four five", pause=0.06)
    asked = [
        await chat.say("alice", "go", where, mention=True) for where in ["general", "random"] * 3
    ]
    assert {(await bot.answer_to(message)).text for message in asked} == {"one two three four five"}
    assert len([name for name, _ in chat.calls if name == "edit"]) <= 2
    assert chat.throttled == 0


async def test_a_draft_whose_id_was_lost_never_stands_in_for_the_answer(bot, chat, model):
    gate = asyncio.Event()
    model.script(Line("One two three.", gate=gate, gate_after=1))

    def fault(name):
        if name == "post" and not gate.is_set():
            gate.set()
            return Fault("drop", after_effect=True)
        return Fault("forbidden") if name == "read" else None

    chat.fault = fault
    assert (await bot.ask("hi")).text == "One two three."
