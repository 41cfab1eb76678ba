"""Caps set from chat, reports and alerts."""

import csv

import pytest

from agents import call
from tests.chat.test_access import fill
from tests.fakes.chat import until
from tests.fakes.model import Line


@pytest.mark.parametrize(
    ("scope", "spared"),
    [
        ("user", {"person": "bob"}),
        ("channel", {"where": "random"}),
        ("assistant", None),
        ("workspace", None),
    ],
)
async def test_a_cap_holds_for_its_scope_alone(bot, chat, model, scope, spared):
    assert "5,000 tokens" in (await chat.command("admin", f"/agent-admin cap {scope} 5k")).text
    model.script(Line("OK", prompt_tokens=4990))
    await bot.ask("big")
    assert "the limit of 5,000 tokens a day" in (await bot.ask("more")).text
    if spared:
        assert (await bot.ask("mine", **spared)).text == "OK"
    await chat.command("admin", f"/agent-admin cap {scope} none")
    assert (await bot.ask("more")).text == "OK"


async def test_an_agent_s_cap_covers_its_sub_queries(bot, chat, model):
    await chat.command("admin", "/agent-admin cap dice 10")
    model.script(call("ask_agent", agent="dice", question="d6"), "Sorry")
    await bot.ask("roll for me")
    assert "The agent dice has reached" in bot.prompt()


async def test_money_needs_a_price_and_caps_stay_under_the_ceiling(bot, chat, model):
    for amount, why in (
        ("$1", "no price"),
        ("2m", "ceiling"),
        ("1.000", "cannot read"),
        ("0", "pause"),
    ):
        assert why in (await chat.command("admin", f"/agent-admin cap user {amount}")).text
    bot.settings["prices"] = {"fake": {"input": 100, "output": 0}}
    await bot.restart()
    await chat.command("admin", "/agent-admin cap user $1")
    model.script(Line("OK", prompt_tokens=10_000))
    await bot.ask("big")
    assert "the limit of $1.00 a day" in (await bot.ask("more")).text.replace("\\", "")
    assert "($1.00)" in (await chat.command("alice", "/agent usage")).text.replace("\\", "")
    assert "0 questions" in (await chat.command("bob", "/agent usage")).text


async def test_usage_has_figures_a_chart_and_a_csv(bot, chat, model):
    await chat.click("bob", await bot.ask("one"), "👍")
    await chat.click("bob", await bot.ask("two"), "👎")
    model.script(Line(status=401))
    await bot.ask("three")
    reply = await chat.command("admin", "/agent-admin usage")
    assert all(fact in reply.text for fact in ("3 turns", "1 failed", "👍 1", "👎 1", "█ 3"))
    [sheet, *_] = [m.files["usage.csv"] for m in [*reply.messages, *chat.posts("dm")] if m.files]
    [row] = csv.DictReader(sheet.decode("utf-8-sig").splitlines())
    assert (row["agent"], row["turns"], row["failures"]) == ("assistant", "3", "1")


async def test_admins_hear_once_of_a_cap_a_fallback_and_a_dead_model(unstarted, chat, model):
    bot = unstarted
    bot.settings["model"]["fallback"] = "spare"
    bot.settings["models"] = {"spare": {"base_url": model.url, "name": "spare", "dialect": "tools"}}
    await bot.start()
    await fill(chat, "/agent-admin rules", alerts=chat.id_of("secret"))
    await chat.command("admin", "/agent-admin cap workspace 100k")
    model.script(Line("OK", prompt_tokens=81_000))
    for brain in (
        lambda body: "OK",
        lambda body: "OK" if body["model"] == "spare" else Line(status=401),
        lambda body: Line(status=401),
    ):
        model.brain = brain
        await bot.ask("one")
        await bot.restart()
        await bot.ask("two")
    await until(lambda: len(chat.posts("secret")) >= 3)
    await bot.idle()
    cap, fallback, dead = (post.text for post in chat.posts("secret"))
    assert cap == "This workspace has used 80% of the limit of 100,000 tokens a day."
    assert fallback == "The model fake failed, and spare took over."
    assert dead.startswith("The model fake is failing")


async def test_caps_and_the_audit_give_names_and_no_ids(bot, chat):
    ids = {name: chat.id_of(name) for name in ("general", "secret", "bob", "helpers")}
    await chat.command("admin", "/agent-admin cap channel 5k")
    await chat.command("admin", "/agent-admin default dice")
    await fill(chat, "/agent-admin channel", helpers=ids["helpers"])
    await fill(chat, "/agent-admin access dice", editors=ids["bob"], groups=ids["helpers"])
    await fill(chat, "/agent-admin rules", blocked=ids["bob"], alerts=ids["secret"])
    caps, audit = [
        (await chat.command("admin", f"/agent-admin {name}")).text.replace("\\", "")
        for name in ("cap", "audit")
    ]
    assert "the channel #general has the limit of 5,000 tokens a day" in caps
    assert "edited by bob; only for helpers; closed to guests" in audit
    assert "blocked bob; alerts go to #secret; direct messages on" in audit
    assert not any(key in audit for key in ids.values())
    assert "how much" in (await chat.command("admin", "/agent-admin cap 5k")).text
