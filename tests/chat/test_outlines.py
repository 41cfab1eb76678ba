"""A stored agent is listed from its outline, and read only when it is used."""

from agents import call
from tests.chat.test_registering import register
from tests.fakes.site import on_slack


@on_slack
async def test_one_that_no_longer_loads_says_why_and_leaves_the_list(bot, chat):
    await register(chat)
    bot.sql("UPDATE agent_version SET source = '---\nfuncs: [gone]\n---\nI help.'")
    await bot.restart()
    assert "Sailing times" in (await chat.command("bob", "/agent list")).text

    await chat.command("bob", "/agent use ferry")
    assert "no longer loads" in (await bot.ask("Bute?", person="bob")).text
    assert "ferry" not in await bot.runner.registry.agents(
        *bot.sql("SELECT workspace FROM agent")[0]
    )
    assert (await bot.ask("Bute?", person="bob")).footer == "assistant"


@on_slack
async def test_a_sub_query_and_show_get_the_whole_agent(bot, chat, model):
    await register(chat)
    await bot.restart()
    asking = call("ask_agent", agent="ferry", question="Bute?")
    model.script(asking, call("sailings", port="Bute"), "At 09:15", "Early.")
    await bot.ask("Bute?")
    assert bot.prompt(-2).endswith("09:15, 13:30")
    assert "def sailings" in (await chat.command("bob", "/agent show ferry")).text
