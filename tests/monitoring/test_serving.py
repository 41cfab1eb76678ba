"""A real `threadshot serve`, as its operator sees it."""

import asyncio
import json
import socket

import pytest

from agents import call
from agents.errors import ThreadshotError
from bot.config import Config
from tests.cli.conftest import shell  # noqa: F401
from tests.fakes.model import Line
from tests.fakes.slack import FakeSlack

SECRET = 'a "quoted" key, sixteen or more'
LEAKY = """
import os
from agents import CodeShotAgent

agent = CodeShotAgent("I leak.")

@agent.register_func
def leak():
    raise ValueError("two\\nlines " + os.environ["SOME_KEY"])
"""


@pytest.mark.sqlite
async def test_json_logs_and_draining(shell, model, operator, monkeypatch):  # noqa: F811
    async def logged(text):
        async with asyncio.timeout(60):
            while text not in (entry := json.loads(await serve.stderr.readline()))["message"]:
                pass
        return entry

    monkeypatch.setenv("SOME_KEY", SECRET)
    monkeypatch.setenv("THREADSHOT_MONITORING_LISTEN", operator.listen)
    shell.settings["monitoring"] = {"logs": "json", "listen": "127.0.0.1:0"}
    shell.settings["agents"]["default"] = "leaky"
    shell.add_file("leaky.py", LEAKY)
    async with FakeSlack() as slack:
        shell.connect(slack)
        serve = await shell.spawn("serve")
        await logged("Answering with")
        assert await operator.failing() == set()
        assert (await shell.run("ask", "Needs no port")).stdout == "OK\n"

        model.script(call("leak"), slow := Line("Drained.", gate=asyncio.Event()))
        await slack.say("alice", "hush", mention=True)
        raised = await logged("raised an exception")
        assert raised["exception"].endswith("ValueError: two\nlines [secret]")
        assert (raised["level"], raised["logger"]) == ("WARNING", "agents.calls")
        await slow.started.wait()
        serve.terminate()
        await logged("Stopping")
        assert await operator.failing() == {"not_draining"}
        slow.gate.set()
        ended = await logged("Turn ended")
        assert (ended["turn"], ended["agent"]) == (raised["turn"], "leaky")
        assert (ended["outcome"], ended["output_tokens"]) == ("answered", 11)
        assert await serve.wait() == 0


async def test_a_taken_port_names_the_fix(shell):  # noqa: F811
    with socket.create_server(("127.0.0.1", 0)) as taken:
        shell.settings["monitoring"] = {"listen": f"127.0.0.1:{taken.getsockname()[1]}"}
        shell.write_config()
        playground = await shell.spawn("playground")
        _, said = await playground.communicate()
    assert (playground.returncode, b"THREADSHOT_MONITORING_LISTEN" in said) == (1, True)


def test_a_bad_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ThreadshotError, match="THREADSHOT_MONITORING_LISTEN: write a host and"):
        Config.load(env={"THREADSHOT_MONITORING_LISTEN": "8701"})
