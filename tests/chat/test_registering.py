"""Admins adding and changing agents from chat."""

from agents import call

FORM = {
    "name": "Ferry",
    "description": "Sailing times",
    "instructions": "I help passengers.",
    "examples": "Q: To Bute?\nAsk Func[sailings]: port=Bute\nFunc[sailings] says: 9:15\nA: 9:15",
    "funcs": 'def sailings(port: str) -> str:\n    return {"Bute": "09:15, 13:30"}[port]',
}


async def register(chat, values=None, person="admin"):
    form = await chat.command(person, "/agent-admin register")
    return await chat.submit(person, form, FORM | (values or {}))


async def upload(chat, name, content):
    if chat.name == "discord":
        return await chat.command("admin", "/agent-admin register", files={name: content})
    form = await chat.command("admin", "/agent-admin register")
    return await chat.submit("admin", form, files={name: content})


async def form_of(chat, response, label):
    """Slack shows errors in the open form. Discord needs a click to open it again."""
    return response if response.form else await chat.click("admin", response, label)


async def test_an_agent_registered_by_form_answers_at_once_and_after_a_restart(bot, chat, model):
    assert "is live" in (await register(chat)).text
    await chat.command("bob", "/agent use ferry")
    for _ in range(2):
        model.script(call("sailings", port="Bute"), "At 09:15")
        assert (await bot.ask("Bute?", person="bob")).footer == "ferry"
        assert bot.prompt().startswith("I help passengers.")
        assert bot.prompt().endswith("09:15, 13:30")
        await bot.restart()


async def test_register_by_file_as_windows_saves_it(bot, chat):
    reply = await upload(chat, "Poet.md", "\ufeffI answer in verse.\r\n".encode())
    assert "is live" in reply.text
    await chat.command("bob", "/agent use poet")
    await bot.ask("hi", person="bob")
    assert bot.prompt().startswith("I answer in verse.")


async def test_a_broken_file_is_reported_by_name_and_line(bot, chat):
    source = b"Hi\n\n## Examples\n\nQ: x\nAsk Func[nope]: 1\nFunc[nope] says: 2\nA: 2\n"
    assert "bad.md:6" in (await upload(chat, "bad.md", source)).text


async def test_errors_come_back_by_line_with_the_typed_text_kept(bot, chat):
    broken = "import socket\n" + FORM["funcs"]
    refused = await register(chat, {"funcs": broken})
    assert "line 1" in refused.text
    again = await form_of(chat, refused, "Fix it")
    assert (again.form.values["funcs"], again.form.values["examples"]) == (broken, FORM["examples"])
    assert "is live" in (await chat.submit("admin", again, {"funcs": FORM["funcs"]})).text


async def test_rights_are_checked_on_the_command_and_again_on_submit(bot, chat):
    refused = await chat.command("alice", "/agent-admin register")
    assert (refused.text, refused.form) == ("Only admins can do that.", None)
    form = await chat.command("admin", "/agent-admin register")
    chat.set_admin("admin", False)
    assert "Only admins" in (await chat.submit("admin", form, FORM)).text
    assert bot.sql("SELECT * FROM agent") == []


async def test_names_in_use_are_refused(bot, chat):
    await register(chat)
    assert "already an agent" in (await register(chat)).text
    assert "operator's" in (await register(chat, {"name": "dice"})).text
    assert "operator's" in (await chat.command("admin", "/agent-admin remove dice")).text


async def test_two_people_editing_at_once_lose_nothing(bot, chat):
    await register(chat)
    chat.set_admin("bob", True)
    first, second = [await chat.command(who, "/agent-admin edit ferry") for who in ("admin", "bob")]
    assert first.form.values["funcs"] == FORM["funcs"]
    await chat.submit("bob", second, {"instructions": "Bob's"})
    clash = await chat.submit("admin", first, {"instructions": "Mine"})
    assert "while you were editing" in clash.text
    assert (await form_of(chat, clash, "Fix it")).form.values["instructions"] == "Mine"
    assert "Bob's" in (await chat.command("alice", "/agent show ferry")).text


async def test_what_outgrows_a_field_is_edited_as_a_file(bot, chat):
    source = b"Be thorough. " * 500 + b"\n"
    await upload(chat, "long.md", source)
    offered = await chat.command("admin", "/agent-admin edit long")
    assert "outgrown" in offered.text
    shown = offered.messages if chat.name == "discord" else chat.posts("dm")
    assert {"long.md": source} in [message.files for message in shown]
    form = await chat.click("admin", offered, "Upload")
    assert "is live" in (await chat.submit("admin", form, files={"x.md": b"Be brief."})).text
    assert "version 2" in (await chat.command("admin", "/agent-admin list")).text


async def test_a_removed_agent_s_thread_falls_back_to_the_default(bot, chat):
    await register(chat)
    await chat.command("alice", "/agent use ferry")
    thread = (await bot.ask("hi")).spot
    await chat.command("admin", "/agent-admin remove ferry")
    assert (await bot.ask("hi", thread)).footer == "assistant"


async def test_a_greedy_func_is_stopped_and_the_model_told(bot, chat, model):
    await register(chat, {"funcs": "def sailings(port: str):\n    return 'x' * 10**10"})
    await chat.command("alice", "/agent use ferry")
    model.script(call("sailings", port="Bute"), "Sorry")
    assert (await bot.ask("Bute?")).steps.endswith("failed")
    assert "memory" in bot.prompt().splitlines()[-1].lower()
