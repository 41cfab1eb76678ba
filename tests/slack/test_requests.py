import asyncio
from dataclasses import replace

import pytest

from bot.events import Place
from bot.slack import interactions
from bot.ui import Button, Field, File, Form, Menu, Option, Post, Reply
from tests.fakes.chat import Fault, until

MENU = Menu("Agent", "agent use", (Option("dice", "Dice"),))
NAME = Field("name", "Name")
FORM = Form("Register", "agent-admin register", (NAME,))


async def test_a_command_knows_its_audience_and_fresh_rights(fake, adapter, heard):
    fake.add_channel("trio", is_mpim=True)
    assert (await fake.command("admin", "/agent ask a<b", "trio")).text == "ok"
    assert heard.requests[0].line == "agent ask a<b"
    fake.set_admin("admin", False)
    await fake.command("admin", "/agent-admin list", "dm")
    found = [(request.place.audience, request.person.admin) for request in heard.requests]
    assert found == [("private", True), ("direct", False)]


async def test_the_last_of_many_replies_stays(fake, adapter, heard):
    heard.replies = [Reply(f"Step {number}") for number in range(9)]
    response = await fake.command("alice", "/agent test")
    await until(lambda: response.text == "Step 8")


async def test_a_click_is_answered_privately_in_its_thread(fake, adapter, heard):
    root = await fake.say("alice", "hi", deliver=False)
    place = Place("slack", "slack:T0HOME", root.spot.channel, root.id)
    await adapter.post(place, Post(text="Public", controls=(Button("Go", "agent go"),)), "k")
    [post] = fake.posts(root.thread)
    heard.replies = [Reply("One"), Reply("Two"), Reply("Three")]
    response = await fake.click("bob", post, "Go")
    await until(lambda: response.text == "One\nThree")
    assert (post.text, response.messages[0].spot) == ("Public", root.thread)
    assert heard.requests[0].place == place


async def test_a_shortcut_s_menu_acts_in_the_thread_to_be(fake, adapter, heard):
    root = await fake.say("alice", "hi", deliver=False)
    heard.replies = [Reply("Pick", (MENU,))]
    await fake.click("alice", await fake.shortcut("alice", root, "Choose agent"), "Agent", "dice")
    found = [(request.line, request.place.thread) for request in heard.requests]
    assert found == [("agent use", root.id), ("agent use dice", root.id)]


async def test_every_kind_of_field_comes_back(fake, adapter, heard):
    held = {"text": "a <b>\n&amp;", "choice": "dice", "people": "U1,U2", "groups": "S9"}
    held["channels"] = "C1"
    fields = [Field(kind, kind, kind, value, options=MENU.options) for kind, value in held.items()]
    heard.replies = [Reply("", form=replace(FORM, fields=(*fields, Field("f", "File", "file"))))]
    response = await fake.command("admin", "/agent-admin register")
    heard.replies = [Reply("**Saved**", (MENU,))]
    saved = await fake.submit("admin", response, files={"a.md": b"x"})
    request = heard.requests[-1]
    assert (request.values, request.files[0].name, request.submitted) == (held, "a.md", True)
    assert (saved.text, saved.form) == ("*Saved*", None)
    heard.replies = [Reply("Using dice")]
    assert (await fake.click("admin", saved, "Agent", "dice")).text == "Using dice"
    assert heard.requests[-1].place == heard.requests[0].place


@pytest.mark.parametrize("slow", [False, True])
async def test_errors_keep_the_typed_text(monkeypatch, fake, adapter, heard, slow):
    async def refuse(request):
        await asyncio.sleep(0.1 if slow else 0)
        await request.respond(Reply("", form=replace(FORM, fields=(replace(NAME, error="Taken"),))))

    heard.replies = [Reply("", form=FORM)]
    response = await fake.command("admin", "/agent-admin register")
    monkeypatch.setattr(interactions, "ACK_SECONDS", 0.01 if slow else 2)
    heard.answer = refuse
    form = (await fake.submit("admin", response, {"name": "dice"})).form
    assert (form.values, form.errors) == ({"name": "dice"}, {"name": "Taken"})


async def test_a_form_that_cannot_open_leaves_its_button(fake, adapter, heard):
    fake.fault = lambda name: Fault("expired_trigger_id") if name == "views.open" else None
    heard.replies = [Reply("Ready", (Button("Open", FORM.command),), form=FORM)]
    response = await fake.command("admin", "/agent-admin register")
    fake.fault = None
    assert (await fake.click("admin", response, "Open")).form.title == "Register"


async def test_private_files(fake, adapter, heard):
    heard.replies = [Reply("Here", files=(File("b", b"\xff"),))]
    response = await fake.command("alice", "/agent show dice")
    assert "direct message" in response.text
    assert [seen.files for seen in fake.posts("dm")] == [{"b": b"\xff"}]
    assert fake.posts("general") == []


async def test_the_home_tab_takes_clicks_and_is_redrawn(fake, adapter, heard):
    heard.replies = [Reply("# Agents\n- dice", (MENU,))]
    home = await fake.open_home("alice")
    assert home.text == "*Agents*\n• dice"
    heard.replies = [Reply("Using dice")]
    assert (await fake.click("alice", home, "Agent", "dice")).text == "Using dice"
    await until(lambda: home.text == "Using dice")
    assert [r.line for r in heard.requests] == ["agent home", "agent use dice", "agent home"]


async def test_slack_s_stop_button(fake, adapter, heard):
    root = await fake.say("alice", "hi", deliver=False)
    await fake.say("alice", "more", root.thread, deliver=False)
    response = await fake.press_stop("alice", root.thread)
    await until(lambda: response.text == "ok" and fake.statuses)
    assert heard.requests[0].line == "agent stop"
    assert (heard.requests[0].place.thread, fake.statuses[root.thread]) == (root.id, "active")
