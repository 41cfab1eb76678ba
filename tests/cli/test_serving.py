import asyncio
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.fakes.chat import until
from tests.fakes.model import Line
from tests.fakes.slack import FakeSlack


async def logged(process, text):
    async with asyncio.timeout(60):
        while text not in (line := (await process.stderr.readline()).decode()):
            assert line, f"It ended before it said: {text}"


async def test_help_imports_nothing_heavy(shell, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    _, imports = await (await shell.spawn("--help")).communicate()
    names = {line.rpartition("|")[2].strip() for line in imports.decode().splitlines()}
    assert "click" in names
    assert not names & {"asyncio", "pydantic", "rich", "sqlalchemy"}


async def test_with_nothing_to_serve_it_names_the_fix(shell):
    served = await shell.run("serve")
    assert (served.exit_code, "threadshot setup slack" in served.stderr) == (1, True)
    bare = await shell.run(input="hello\n")
    assert (bare.stdout, "threadshot setup slack" in bare.stderr) == ("OK\n", True)


async def test_a_wrong_token_is_one_sentence(shell, chat):
    shell.connect(chat, {name: f"{token}x" for name, token in chat.env.items()})
    process = await shell.spawn()
    _, said = await process.communicate()
    [line] = said.decode().splitlines()
    assert (process.returncode, "TOKEN" in line) == (1, True)


@pytest.mark.sqlite
async def test_one_server_at_a_time_and_signals(shell, model):
    async with FakeSlack() as slack:
        shell.connect(slack)
        first = await shell.spawn("serve")
        await logged(first, "Connected to Slack.")
        await logged(first, "Answering with fake")
        second = await shell.run("serve")
        assert (second.exit_code, "Another `threadshot serve`" in second.stderr) == (1, True)

        model.script(stuck := Line("Never.", gate=asyncio.Event()))
        asked = await slack.say("alice", "Slow one", mention=True)
        await stuck.started.wait()
        await shell.run("backup", "copy.db")
        with closing(sqlite3.connect("copy.db")) as copy:
            assert copy.execute("SELECT question FROM turn").fetchall() == [("Slow one",)]
        first.send_signal(signal.SIGINT)
        await logged(first, "Stopping")
        first.send_signal(signal.SIGINT)
        assert await first.wait() == 130

        # That exit ran no clean-up, yet the lock is free, and the turn is resumed.
        model.script(slow := Line("Drained.", gate=asyncio.Event()))
        third = await shell.spawn("serve")
        await until(slow.started.is_set)
        third.terminate()
        await logged(third, "Stopping")
        slow.gate.set()
        assert await third.wait() == 0
        assert [post.text for post in slack.posts(asked.thread)] == ["Drained."]
