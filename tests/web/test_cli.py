import asyncio
import socket
from types import SimpleNamespace

import pytest

from tests.cli.test_serving import logged
from tests.fakes.model import Line
from tests.fakes.slack import FakeSlack
from tests.web.site import Client


async def test_tokens_are_made_listed_and_revoked(site, shell):
    made = await shell.run("token", "new", "--name", "billing", "--workspace", "Slack:t0123")
    [token] = made.stdout.splitlines()
    client = Client(site, token)
    me = await client("/api/me")
    assert (me["name"], me["workspace"], me["admin"]) == ("billing", "slack:T0123", False)
    assert token not in str(site.sql("SELECT * FROM token"))
    token_id, *facts = (await shell.run("token", "list")).stdout.split()
    assert facts[-1] == "billing"
    assert (await shell.run("token", "revoke", token_id)).exit_code == 0
    assert (await client.send("/api/me")).status == 401
    assert "token list" in (await shell.run("token", "revoke", token)).stderr


@pytest.mark.further
async def test_an_address_in_use_is_one_sentence(shell):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        shell.settings["web"] = {"listen": f"127.0.0.1:{taken.getsockname()[1]}"}
        shell.write_config()
        process = await shell.spawn("playground")
        [line] = (await process.communicate())[1].decode().splitlines()
    assert (process.returncode, "`[web] listen`" in line) == (1, True)


@pytest.mark.further
@pytest.mark.sqlite
async def test_one_process_at_a_time_runs_the_webs_turns(shell, model):
    shell.settings["web"] = {"listen": "127.0.0.1:0"}
    shell.write_config()
    token = (await shell.run("token", "new")).stdout.strip()
    playground = await shell.spawn("playground")
    url = (await playground.stdout.readline()).decode().partition("/signin#")[0]
    api = Client(SimpleNamespace(url=url), token)
    model.script(stuck := Line("Never.", gate=asyncio.Event()), "Resumed.")
    session = await api.session()
    async for _ in api.events(f"{session}/messages", {"text": "Slow one"}):
        break
    await stuck.started.wait()

    assert "`threadshot playground` is using" in (await shell.run("serve")).stderr
    assert (await shell.run("playground")).stdout.startswith(f"{url}/signin#tsk_")
    async with FakeSlack() as slack:  # A server that does not host the web leaves its turns alone.
        hosting = shell.settings.pop("web")
        shell.connect(slack)
        beside = await shell.spawn("serve")
        await logged(beside, "Answering with")
        beside.terminate()
        assert (await beside.wait(), len(model.requests)) == (0, 1)

    playground.kill()
    await playground.wait()
    shell.settings["web"] = hosting
    shell.write_config()
    shell.write_env({})
    server = await shell.spawn("serve")
    await logged(server, "The playground and the API are at")
    await shell.idle()
    assert shell.sql("SELECT outcome FROM turn") == [("answered",)]
    server.terminate()
    assert await server.wait() == 0
