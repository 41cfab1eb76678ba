import asyncio

from bot.discord import interactions
from bot.ui import Button, Field, File, Form, Menu, Option, Reply
from tests.fakes.chat import until

FORM = Form(
    "New agent",
    "agent-admin register",
    (
        Field("name", "Name", value="ferry", required=True),
        Field("examples", "Examples", "text"),
        Field("model", "Model", "choice", options=(Option("", "Default"), Option("big", "Big"))),
        Field("editors", "Editors", "people", value="1,2"),
        Field("file", "File", "file"),
    ),
)


async def test_a_command_passes_its_options_and_files(fake, adapter, heard):
    assert (await fake.command("alice", "/agent ask dice roll 3d8", "dm")).text == "ok"
    await fake.command("admin", "/agent-admin register", files={"a.md": b"hi"})
    ask, register = heard.requests
    assert (ask.line, ask.values) == ("agent ask", {"name": "dice", "text": "roll 3d8"})
    assert ask.place.audience == "direct"
    assert (register.values, register.person.admin) == ({}, True)
    assert await adapter.download(register.files[0], 10) == b"hi"
    assert await fake.autocomplete("alice", "/agent use d") == ["dice"]


async def test_a_shortcut_runs_in_the_thread_that_its_message_would_start(fake, adapter, heard):
    message = await fake.say("bob", "hi")
    await fake.shortcut("alice", message, "Choose agent")
    assert (heard.requests[0].line, heard.requests[0].place.thread) == ("agent use", message.id)


async def test_a_menu_works_after_a_restart_which_syncs_nothing(fake, connect, heard):
    before = await connect()
    heard.replies = [Reply("Pick", (Menu("Agent", "agent use", (Option("dice", "Dice"),)),))]
    response = await fake.command("alice", "/agent use")
    await before.close()
    after = await connect()
    await fake.click("alice", response, "Agent", "dice")
    assert heard.requests[-1].line == "agent use dice"
    await after.sync_commands(heard)
    assert [name for name, _ in fake.calls].count("sync") == 1


async def test_a_form_goes_out_and_comes_back(fake, adapter, heard):
    heard.replies = [Reply("Fill it in", (Button("Open", FORM.command),), form=FORM)]
    opened = await fake.command("admin", "/agent-admin register")
    fake.set_admin("admin", False)
    again = await fake.submit("admin", opened, {"examples": "Q: x"}, {"a.md": b"hi"})
    request = heard.requests[-1]
    assert request.values == {"name": "ferry", "examples": "Q: x", "model": "", "editors": "1,2"}
    assert (request.line, request.submitted, request.person.admin) == (FORM.command, True, False)
    assert request.files[0].name == "a.md"
    assert (again.form, again.text) == (None, "Fill it in")
    assert (await fake.click("admin", again, "Open")).form.title == "New agent"


async def test_a_slow_command_is_deferred(fake, adapter, heard, monkeypatch):
    monkeypatch.setattr(interactions, "PATIENCE", 0.01)

    async def slow(request):
        await until(lambda: any(name == "callback" for name, _ in fake.calls))
        await asyncio.sleep(0)
        await request.respond(Reply("Late", form=FORM))

    heard.act = slow
    response = await fake.command("alice", "/agent use")
    assert (response.form, response.text) == (None, "Late")


async def test_each_reply_replaces_the_last(fake, adapter, heard):
    long = Reply("word " * 1000, (Button("A", "a"),), (File("a.md", b"a"),))
    heard.replies = [long, Reply("Short", files=(File("b.md", b"b"),))]
    response = await fake.command("alice", "/agent use")
    await until(lambda: response.text == "Short")
    assert [(m.controls, m.files) for m in response.messages] == [([], {"b.md": b"b"})]
