"""The process may die at any moment."""

import asyncio
import random
import threading
from itertools import count
from unittest.mock import patch

import pytest

from agents import call
from storage import turns
from tests.fakes.chat import until
from tests.fakes.model import Line


class Fuse:
    """Kills a service at its nth write or post: from then on it changes nothing, anywhere."""

    def __init__(self, service, platform, nth, before):
        self.blown = False
        self._left, self._before = nth, before
        service.db.write = self._guarded(service.db.write)
        for name in "post", "edit", "delete", "open_thread":
            setattr(platform, name, self._guarded(getattr(platform, name)))

    def _guarded(self, act):
        def guarded(*args, **kwargs):
            self._left -= 1
            if self._left > 0:
                return act(*args, **kwargs)
            last = self._left == 0 and not self._before
            return asyncio.ensure_future(self._die(act(*args, **kwargs) if last else None))

        return guarded

    async def _die(self, last_act):
        if last_act:
            await last_act
        self.blown = True
        raise asyncio.CancelledError


def chores(body):
    results = [m["content"] for m in body["messages"] if m["role"] == "tool"]
    script = [[call("calculate", expression="6 * 7"), call("calculate", expression="1 + 1")]]
    script += [None, call("pay", to="baker", amount=42), Line("All done now", pause=0.03)]
    return script[len(results)]


@pytest.mark.further
async def test_a_crash_at_any_write_or_post_leaves_the_same_thread(world, bot, chat, model):
    model.brain = chores
    seeded = random.Random(7)
    for nth in count(1):
        chat.add_channel(channel := f"room{nth}")
        await bot.ask("help", channel)
        await bot.idle()
        world.done.clear()
        fuse = Fuse(bot.service, bot.service.platforms[chat.name], nth, seeded.random() < 0.3)
        asked = await chat.say("alice", "do the chores", channel, mention=True)
        crashed = False
        state = "SELECT state FROM turn WHERE message_id = ? AND NOT pending"
        while True:
            await until(lambda: (fuse.blown and not crashed) or bot.sql(state, asked.id))  # noqa: B023
            if fuse.blown and not crashed:
                crashed = True
                await bot.restart()
            elif bot.sql(state, asked.id) == [("waiting",)]:
                click = asyncio.ensure_future(
                    chat.click("alice", chat.posts(asked.thread)[-1], "Approve")
                )
                await until(lambda: click.done() or (fuse.blown and not crashed))  # noqa: B023
                click.cancel()
            else:
                break

        [answer] = chat.posts(asked.thread)
        assert (answer.text, "Stop" in answer.controls) == ("All done now", False), nth
        assert answer.steps.startswith("3 steps · calculate ×2, pay"), nth
        # Between a call's start and its stored result, nobody can know whether it acted.
        unknown = "outcome is unknown" in answer.footer
        assert world.done == ["pay baker 42"] or (unknown and not world.done), nth
        if not crashed:
            break
    assert nth > 20


async def test_a_call_cut_short_is_not_repeated_and_everyone_is_told(world, bot, chat, model):
    model.script(call("act", what="count", hold=True))
    asked = await chat.say("alice", "count", mention=True)
    [draft] = await until(lambda: world.done and chat.posts(asked.thread))
    await bot.restart()
    assert await bot.answer_to(asked) is draft
    assert world.done == ["count"]
    assert "outcome is unknown" in draft.footer
    assert "outcome is unknown" in bot.prompt()


async def test_a_save_that_lands_after_a_shutdown_leaves_the_turn_to_resume(
    world, bot, chat, model, monkeypatch
):
    saving, disk, save = threading.Event(), threading.Event(), turns.save

    def save_late(connection, turn):
        if turn.transcript.steps:
            saving.set()
            disk.wait(30)
        return save(connection, turn)

    monkeypatch.setattr(turns, "save", save_late)
    model.script(call("calculate", expression="6 * 7"))
    asked = await chat.say("alice", "work it out", mention=True)
    await until(saving.is_set)
    await bot.runner.dispatcher.drain(0)
    disk.set()
    await bot.restart()
    await bot.handled(asked)
    assert model.requests[-1]["messages"][-1]["content"] == "42"


async def test_a_turn_that_keeps_killing_us_is_given_up_but_not_its_neighbour(bot, chat, model):
    held = asyncio.Event()
    model.brain = lambda body: Line("OK", gate=held if "poison" in str(body) or calm else None)
    calm = True
    poison = await chat.say("alice", "poison", mention=True)
    neighbour = await chat.say("bob", "innocent", mention=True)
    await until(lambda: len(model.requests) == 2)
    given_up = "SELECT 1 FROM turn WHERE question = 'poison' AND state = 'done'"
    for restarts in count():
        assert restarts < 10
        seen, calm = len(model.requests), restarts < 1
        await bot.restart()
        await until(lambda: "poison" in str(model.requests[seen:]) or bot.sql(given_up))  # noqa: B023
        if bot.sql(given_up):
            break
    assert "gave up" in (await bot.answer_to(poison)).text
    assert (await bot.answer_to(neighbour)).text == "OK"


async def test_a_reconnect_while_closing_leaves_the_reading_to_the_next_start(bot, chat):
    thread = (await bot.ask("hi")).spot
    missed = await chat.say("alice", "anyone?", thread, deliver=False)
    await bot.service.dispatcher.drain(0)
    with patch("bot.service.sweep") as sweep:
        bot.service.reconnected(chat.name)
    assert not sweep.called
    await bot.restart()
    assert (await bot.answer_to(missed)).text == "OK"


async def test_closing_lets_a_running_turn_finish(bot, chat, model):
    model.script(slow := Line("Finished", gate=asyncio.Event()))
    asked = await chat.say("alice", "go", mention=True)
    await slow.started.wait()
    closing = asyncio.create_task(bot.stop_one(bot.runner, drain_seconds=25))
    await asyncio.sleep(0)
    slow.gate.set()
    await closing
    assert [post.text for post in chat.posts(asked.thread)] == ["Finished"]
