"""Discord sends every event to every connection."""

import asyncio
from functools import partial

import pytest

from bot.discord import inbox
from bot.ui import Button, Field, Form, Menu, Option, Reply
from tests.fakes.chat import Fault, until

FORM = Form("Register", "agent-admin register", (Field("name", "Name"),))
CONTROLS = (Button("Open", FORM.command), Menu("Agent", "agent use", (Option("dice", "Dice"),)))


@pytest.fixture(autouse=True)
def one_quiet_period(monkeypatch):
    monkeypatch.setattr(inbox, "_QUIET_SECONDS", 10**10)


def count(fake, call):
    return [name for name, _ in fake.calls].count(call)


async def test_each_interaction_is_taken_once_though_its_steps_alternate(fake, both):
    order = {}

    async def in_turn(number, event):
        return order.setdefault(event, len(order)) % 2 == number

    for number, listener in enumerate(both):
        listener.first_to_hear = partial(in_turn, number)
        listener.replies = [Reply("Pick", CONTROLS, form=FORM)]
    opened = await fake.command("admin", "/agent-admin register")
    saved = await fake.submit("admin", opened, {"name": "dice"})
    await fake.click("admin", saved, "Open")
    await fake.click("admin", saved, "Agent", "dice")
    assert await fake.autocomplete("alice", "/agent use d") == ["dice"]
    assert [[(r.line, r.submitted) for r in listener.requests] for listener in both] == [
        [(FORM.command, False), (FORM.command, False)],
        [(FORM.command, True), ("agent use dice", False)],
    ]
    assert count(fake, "callback") == 5


async def test_both_pass_on_a_message_and_one_runs_a_command(fake, both):
    await fake.say("alice", "hi", mention=True)
    await until(lambda: all(listener.messages for listener in both))
    assert (await fake.command("alice", "/agent use")).text == "ok"
    assert sum(len(listener.requests) for listener in both) == count(fake, "callback") == 1


async def test_one_asks_for_a_server_and_the_other_takes_the_choice(fake, connect, heard):
    fake.add_person("alice", "elsewhere")
    first = await connect()
    await fake.say("alice", "one", "dm")
    [menu] = await until(lambda: fake.posts("dm"))
    await connect(peer := heard.peer())
    await fake.say("alice", "two", "dm")
    await first.close()
    await fake.click("alice", menu, "Choose a server", f"discord:{fake.home.id}")
    assert {message.text for message in peer.messages} == {"one", "two"}
    assert count(fake, "post") == 1


async def test_a_notice_is_sent_by_one_who_tries_again(fake, adapter, connect, heard, monkeypatch):
    monkeypatch.setattr(inbox, "_RETRY_SECONDS", (0,))
    second = await connect(heard.peer())
    faults = iter([Fault("503")])
    fake.fault = lambda name: next(faults, None) if name == "post" else None
    await fake.say("stranger", "hi", "unserved", mention=True)
    await until(lambda: fake.posts("unserved"))
    await asyncio.gather(adapter.close(), second.close())
    assert count(fake, "post") == 2


async def test_a_closing_serve_finishes_its_command_and_takes_no_more(
    fake, adapter, connect, heard
):
    go = heard.hold_commands()
    command = asyncio.create_task(fake.command("alice", "/agent use"))
    await until(lambda: heard.requests)
    await connect(peer := heard.peer())
    closing = asyncio.create_task(adapter.close())
    await until(lambda: not adapter.healthy)
    assert (await fake.command("bob", "/agent use")).text == "ok"
    go.set()
    assert (await command).text == "ok"
    await closing
    [finished], [left] = heard.requests, peer.requests
    assert (finished.person.name, left.person.name) == ("alice", "bob")
