"""A secret goes in by a form, and comes out only at its host."""

import pytest

from agents import call
from bot.features.systems.feature import Systems
from bot.features.systems.secrets import SecretError
from tests.fakes.site import TOKEN, on_slack, store_secret

LEAKY = f"""
from agents import CodeShotAgent

agent = CodeShotAgent("I know too much.")

@agent.register_func
async def leak():
    return {TOKEN!r}
"""


@on_slack
async def test_a_secret_is_sealed_and_redacted_even_after_a_restart(unstarted, chat, model):
    bot = unstarted
    bot.add_file("leaky.py", LEAKY)
    bot.settings["agents"]["default"] = "leaky"
    await bot.start()
    assert "Only admins" in (await chat.command("alice", "/agent-admin secret")).text
    assert "Stored" in (await store_secret(chat, "https://API.example.com/v1")).text
    assert bot.storage or (bot.folder / "bot.db-key").stat().st_mode & 0o077 == 0
    await bot.restart()

    model.script(call("leak"), f"It is {TOKEN}")
    answer = await bot.ask(f"Is it {TOKEN}?")
    listed = await chat.command("admin", "/agent-admin secret")
    assert "api.example.com" in listed.text
    seen = [model.requests, answer, listed, await chat.unfold("alice", answer), bot.stored()]
    assert "s3cr3t" not in str(seen)
    await chat.click("admin", listed, "Remove", "tracker")
    assert bot.sql("SELECT * FROM secret") == []


async def test_a_refused_form_keeps_no_secret(bot, chat):
    for values, said in [
        ({"host": "*.example.com"}, "one host"),
        ({"name": TOKEN, "value": "tracker"}, "8 or more"),
        ({"sent_as": f"Authorization: Bearer {TOKEN}"}, "this field alone"),
    ]:
        refused = await store_secret(chat, **{"host": "a.example"} | values)
        assert said in refused.text
    assert bot.sql("SELECT * FROM secret") == []
    assert b"s3cr3t" not in bot.stored()


@on_slack
async def test_a_secret_opens_only_for_its_workspace_host_and_key(bot, chat):
    await store_secret(chat, "a.example")
    [(workspace,)] = bot.sql("SELECT workspace FROM secret")

    async def opened(workspace=workspace):
        return await bot.service.feature(Systems).vault.get(workspace, "Tracker")

    assert (await opened()).value == TOKEN
    with pytest.raises(SecretError, match="no secret"):
        await opened("local")
    bot.sql("UPDATE secret SET host = 'b.example'")
    with pytest.raises(SecretError):
        await opened()
    bot.sql("UPDATE secret SET host = 'a.example'")
    bot.env["THREADSHOT_SECRETS_KEY"] = "k" * 32
    await bot.restart()
    with pytest.raises(SecretError, match="another key"):
        await opened()
