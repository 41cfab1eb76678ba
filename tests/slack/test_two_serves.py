"""Slack deals each payload to one of the sockets."""

import asyncio

from bot.slack import messages
from bot.ui import Button, Field, Form, Reply
from tests.fakes.chat import until

FORM = Form("Register", "agent-admin register", (Field("name", "Name"),))


def watch_follows(listener):
    """The places that it is asked about."""
    asked, follows = [], listener.follows

    async def watched(place):
        asked.append(place)
        return await follows(place)

    listener.follows = watched
    return asked


async def test_a_command_is_run_once(fake, both):
    for number in range(6):
        assert (await fake.command("alice", f"/agent ask {number}")).text == "ok"
    lines = sorted(request.line for listener in both for request in listener.requests)
    assert lines == [f"agent ask {number}" for number in range(6)]


async def test_each_step_of_a_form_may_reach_another_serve(fake, connect, heard):
    first = await connect()
    heard.replies = [Reply("", form=FORM)]
    opened = await fake.command("admin", "/agent-admin register", "secret")
    second = await connect(peer := heard.peer())
    await first.close()
    peer.replies = [Reply("Saved", (Button("Publish", "agent-admin publish"),))]
    saved = await fake.submit("admin", opened, {"name": "dice"})
    await connect(third := heard.peer())
    await second.close()
    assert (await fake.click("admin", saved, "Publish")).text == "ok"
    [command], [form], [click] = heard.requests, peer.requests, third.requests
    assert command.place == form.place == click.place
    assert (form.values, click.line) == ({"name": "dice"}, "agent-admin publish")


async def test_follow_ups_wait_for_a_mention_that_the_other_is_storing(
    fake, connect, heard, monkeypatch
):
    monkeypatch.setattr(messages, "YOUNG_SECONDS", 60)
    storing, stored = asyncio.Event(), asyncio.Event()

    async def slowly(message):
        storing.set()
        await stored.wait()
        heard.followed.add(message.id)

    heard.receive = slowly
    await connect()
    root = await fake.say("alice", "hi", mention=True)
    await storing.wait()
    await fake.drop_sockets(silently=True)  # So that the rest goes to the second.
    asked = watch_follows(peer := heard.peer())
    await connect(peer)
    for text in ("one", "two"):
        await fake.say("alice", text, root.thread)
    await until(lambda: len(asked) > 1)
    stored.set()
    await fake.settled()
    assert [m.text for m in peer.messages if m.place.thread] == ["one", "two"]


async def test_a_waiting_follow_up_lets_its_own_mention_by(fake, adapter, heard, monkeypatch):
    monkeypatch.setattr(messages, "YOUNG_SECONDS", 60)
    asked = watch_follows(heard)
    root = await fake.say("alice", "hi", mention=True, deliver=False)
    await fake.say("alice", "more", root.thread)
    await until(lambda: asked)
    await fake.redeliver(root)
    await until(lambda: heard.messages)
    heard.followed.add(root.id)
    await fake.settled()
    assert heard.messages[-1].text == "more"


async def test_a_later_mention_is_not_kept_waiting(fake, adapter, heard, monkeypatch):
    monkeypatch.setattr(messages, "YOUNG_SECONDS", 60)
    root = await fake.say("alice", "lunch?")
    await fake.say("bob", "yes", root.thread)
    await fake.say("alice", "where?", root.thread, mention=True)
    await fake.settled()
    assert {message.text for message in heard.messages} == {"where?"}


async def test_the_wait_ends_with_the_thread_s_youth(fake, adapter, heard):
    asked = watch_follows(heard)
    old, young = [await fake.say("alice", "hi", deliver=False, age=age) for age in (3, 2.2)]
    for root in (old, young):
        await fake.say("bob", "talk", root.thread)
    await fake.settled()
    assert [place.thread for place in asked].count(old.id) == 1
    assert heard.messages == []


async def test_closing_sees_an_acknowledged_command_through(fake, adapter, heard):
    go = heard.hold_commands()
    command = asyncio.create_task(fake.command("alice", "/agent list"))
    await until(lambda: heard.requests)
    closing = asyncio.create_task(adapter.close())
    await until(lambda: not fake.sockets)
    go.set()
    assert (await command).text == "ok"
    await closing


async def test_closing_acknowledges_a_form_that_it_is_working_on(fake, adapter, heard):
    heard.replies = [Reply("", form=FORM)]
    opened = await fake.command("admin", "/agent-admin register")
    heard.replies, go = [Reply("Saved")], heard.hold_commands()
    submitting = asyncio.create_task(fake.submit("admin", opened))
    await until(lambda: len(heard.requests) == 2)
    asyncio.get_running_loop().call_later(0.1, go.set)
    await adapter.close()
    assert (await submitting).text == "Saved"


async def test_a_message_that_a_closing_serve_did_not_store_goes_to_the_next(
    fake, adapter, connect, heard, monkeypatch
):
    monkeypatch.setattr("bot.slack.connection.ACK_LIMIT_SECONDS", 0)
    storing, given_up = asyncio.Event(), asyncio.Event()

    async def stuck(message):
        storing.set()
        try:
            await asyncio.Event().wait()
        finally:
            given_up.set()

    heard.receive = stuck
    await fake.say("alice", "keep me", "dm")
    await storing.wait()
    await adapter.close()
    assert given_up.is_set()  # Or it would outlive the database.
    await connect(peer := heard.peer())
    await fake.settled()
    assert [message.text for message in peer.messages] == ["keep me"]
