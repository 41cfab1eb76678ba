"""MCP over HTTP from chat, and over stdio from the config, with the makers' own time server."""

import json
import sys

import psutil
import pytest

from agents import call
from bot.commands.servers import _digest
from tests.fakes.chat import until
from tests.fakes.desk import Desk
from tests.fakes.site import TOKEN, decide, fill, last_result, on_slack, register, store_secret

AGENT = """\
---
name: clerk
mcp: {desk: [look, wipe]}
---
I look tickets up.

## Tests

Q: How is ticket 7?
Ask Func[look]: id=7
Func[look] says: Ticket 7 is shut.
A: shut
"""
CLOCK = "---\nmcp:\n  time: convert_time\n---\nI convert times."


@pytest.fixture
async def desk():
    await (desk := Desk()).start()
    yield desk
    await desk.stop()


async def waive(bot, shown, name):
    [(tools,)] = bot.sql("SELECT tools FROM server")
    [tool] = (tool for tool in json.loads(tools) if tool["name"] == name)
    return await bot.chat.click("admin", shown, "Waive approval for", _digest(tool))


@on_slack
async def test_a_tool_needs_approval_until_an_admin_waives_it(unstarted, desk, chat, model):
    bot = unstarted
    bot.settings["network"] = {"allow_hosts": [desk.host]}
    await bot.start()
    assert "no MCP server" in (await register(chat, AGENT)).text
    await store_secret(chat, desk.host)
    shown = await fill(
        chat, "/agent-admin connect", {"name": "desk", "url": desk.url, "secret": "tracker"}
    )
    assert "`look` needs approval. The server says that it only reads" in shown.text
    assert "`wipe` needs approval. The server does not say" in shown.text
    assert "has no `lok`" in (await register(chat, AGENT.replace("wipe]", "lok]"))).text
    model.script(call("look", id=7), "It is shut.")
    assert "is live" in (await register(chat, AGENT)).text
    await chat.command("alice", "/agent use clerk")

    model.script([call("look", id=1), call("wipe")], "Done.")
    wipe = await bot.ask("both")
    assert desk.calls == []
    await chat.click("alice", chat.posts(wipe.spot)[1], "Decline")
    await decide(bot, wipe)
    assert last_result(model).startswith("Error")
    shown = await waive(bot, shown, "look")
    model.script(call("look", id=2), "Open.")
    assert (await bot.ask("look")).text == "Open."
    assert (desk.calls, desk.tokens) == (["wipe", "look 2"], {f"Bearer {TOKEN}"})

    await desk.stop()
    model.script(call("look", id=3), "It is down.")
    await bot.ask("look")
    assert "`desk` failed. Cannot connect" in last_result(model)
    desk.about = "Look a ticket up, and wipe it."
    await desk.start()
    model.script(call("look", id=4), "Open.")
    await bot.ask("look")
    assert last_result(model) == "Ticket 4 is open."
    again = await chat.click("admin", shown, "Read it again")
    await until(lambda: "`look` needs approval" in again.text)


@on_slack
async def test_an_address_from_chat_passes_the_guard(bot, desk, chat):
    refused = await fill(chat, "/agent-admin connect", {"name": "desk", "url": desk.url})
    assert "not a public address" in refused.text
    assert (desk.tokens, bot.sql("SELECT * FROM server")) == (set(), [])


@on_slack
@pytest.mark.further
async def test_the_operator_s_servers_are_restarted_and_fail_alone(unstarted, desk, chat, model):
    bot = unstarted
    bot.settings["mcp"] = {
        "time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]},
        "gone": {"command": str(bot.folder / "no-such-server")},
        "desk": {"url": desk.url, "token_env": "DESK", "shared": True},
    }
    bot.env["DESK"] = TOKEN
    bot.add_file("clock.md", CLOCK.replace("mcp:", "mcp:\n  gone: lost"))
    bot.settings["agents"]["default"] = "clock"
    await bot.start()
    assert "shared = true" in (await register(chat, CLOCK)).text
    assert "is live" in (await register(chat, AGENT.partition("## Tests")[0])).text
    assert desk.tokens == {f"Bearer {TOKEN}"}
    shown = await chat.click(
        "admin", await chat.command("admin", "/agent-admin connect"), "Open", "time"
    )
    await until(lambda: "`convert_time` needs approval. The server says" in shown.text)
    await waive(bot, shown, "convert_time")

    async def convert():
        zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
        model.script(call("lost"), call("convert_time", time="12:00", **zones), "OK")
        await bot.ask("noon in Tokyo?")
        assert "`gone` failed" in bot.prompt()
        return last_result(model)

    def running():
        children = psutil.Process().children()
        return [c for c in children if c.status() != "zombie" and "mcp_server_time" in c.cmdline()]

    assert "T21:00:00+09:00" in await convert()
    [server] = running()
    assert not {*bot.env} & {*server.environ()}
    server.kill()
    await until(lambda: not running())
    assert "`time` failed" in await convert()
    assert "T21:00:00+09:00" in await convert()
    await bot.stop()
    assert running() == []
