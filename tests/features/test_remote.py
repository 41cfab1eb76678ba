"""Remote agents: ours, hosted by `agent serve`, and one that speaks as Fixie's did."""

import asyncio
import json
import os
import re
import sys

import pytest
from aiohttp import web

from agents import call
from agents.authoring.markdown import read_agent
from bot.features.systems.remote import Handshake
from tests.fakes.chat import until
from tests.fakes.site import TOKEN, Site, decide, fill, last_result, on_slack, store_secret

LOCKER = '''
from agents import CodeShotAgent, UserStorage

agent = CodeShotAgent("I keep things.", """
Q: Keep two hats
Ask Func[keep]: what=hat count=2
Func[keep] says: hat, hat
A: Kept.
""")

@agent.register_func(approval=True)
def keep(what: str, storage: UserStorage, count: int = 1) -> str:
    storage["things"] = storage.get("things", []) + [what] * count
    return ", ".join(storage["things"])
'''
FIXIE = """\
type: code_shot
base_prompt: I toss coins.
few_shots:
- "Q: Toss one\\nAsk Func[toss]: 1\\nFunc[toss] says: tails\\nA: Tails."
corpora: null
"""


@pytest.fixture
async def hosted(tmp_path, request):
    (folder := tmp_path / "owner").mkdir()
    (folder / "locker.py").write_text(LOCKER)
    env = os.environ | {"THREADSHOT_AGENT_TOKEN": TOKEN, "PYTHONPATH": str(request.config.rootpath)}
    line = [sys.executable, "-m", "bot", "agent", "serve", "locker.py", "--port", "0"]
    process = await asyncio.create_subprocess_exec(
        *line, cwd=folder, env=env, stderr=asyncio.subprocess.PIPE
    )
    try:
        yield re.search(r"http://(\S+)/", (await process.stderr.readline()).decode())[1]
    finally:
        process.terminate()
        assert await process.wait() == 0


async def connect(chat, **values):
    return await fill(chat, "/agent-admin connect", {"kind": "agent"} | values)


@pytest.mark.further
@on_slack
async def test_a_hosted_agent_keeps_its_token_approvals_and_storage(unstarted, hosted, chat, model):
    bot, where = unstarted, {"name": "locker", "url": f"http://{hosted}"}
    bot.settings["network"] = {"allow_hosts": [hosted]}
    await bot.start()
    assert "refused the token" in (await connect(chat, **where)).text
    await store_secret(chat, hosted)
    assert "is live" in (await connect(chat, **where, secret="tracker")).text
    await chat.command("admin", "/agent-admin default locker")
    for person, text, result in [
        ("alice", "what=cup count=2", "cup, cup"),
        ("bob", "pen", "pen"),
        ("alice", "what=map", "cup, cup, map"),
        ("alice", "what=map count=many", "Error: bad arguments"),
    ]:
        model.script(call("keep", input=text), "OK")
        answer = await decide(bot, await bot.ask("keep it", person=person), person)
        assert last_result(model).startswith(result)
    assert "Keep two hats" in bot.prompt()
    assert "Only the person who asked" in await chat.unfold("bob", answer)


@on_slack
async def test_a_fixie_agent_is_read_from_its_yaml_and_called(unstarted, chat, model):
    async def handshake(request):
        return web.Response(text=said, content_type="application/yaml")

    bot, said = unstarted, FIXIE
    async with Site() as site:
        site.pages = {"/": handshake, "/toss": {"message": {"text": "heads"}, "error": None}}
        bot.settings["network"] = {"allow_hosts": [site.host]}
        await bot.start()
        assert "operator's" in (await connect(chat, name="dice", url=site.url)).text
        assert "is live" in (await connect(chat, name="coin", url=site.url)).text
        await chat.command("alice", "/agent use coin")
        model.script(call("toss", input="1"), "Heads.")
        await bot.ask("toss")
        assert last_result(model) == "heads"
        assert json.loads(site.visits[-1].body)["message"] == {"text": "1"}

        said = FIXIE.replace("I toss coins", "I toss pennies")
        site.pages["/toss"] = {"message": {"text": "Sorry."}, "error": {"details": "Traceback"}}
        listed = await chat.command("admin", "/agent-admin connect")
        shown = await chat.click("admin", listed, "Open", "coin")
        again = await chat.click("admin", shown, "Read it again")
        await until(lambda: "version 2" in again.text)
        model.script(call("toss", input="1"), "No luck.")
        await bot.ask("toss")
        assert (last_result(model), "pennies" in bot.prompt()) == ("Error: Sorry.", True)


def test_reading_it_again_keeps_what_editors_added():
    toss, spin = (f"Q: Go\nAsk Func[{n}]: 1\nFunc[{n}] says: 2\nA: 2" for n in ("toss", "spin"))
    first = Handshake(base_prompt="I toss.", few_shots=[toss]).source("coin")
    edited = first.replace("remote:", "approval:\n  toss: editor\nremote:") + f"## Tests\n{toss}"
    source = Handshake(base_prompt="I spin.", few_shots=[toss, spin]).source("coin", edited)
    agent = read_agent(source, funcs={})
    assert {name: f.approval for name, f in agent.funcs.items()} == {"toss": "editor", "spin": None}
    assert (agent.instructions, len(agent.examples), len(agent.tests)) == ("I spin.", 2, 1)
