"""The real command, in a folder of its own, pointed at fakes."""

import asyncio
import logging
import os
import signal
import sys
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from bot.cli import main
from tests.harness import Bot

WIPER = """
from pathlib import Path
from agents import CodeShotAgent

agent = CodeShotAgent("I wipe things.")

@agent.register_func(approval=True)
def wipe(what: str) -> str:
    Path("wiped").write_text(what)
    return "done"
"""


class Shell(Bot):
    def __init__(self, folder, model):
        super().__init__(folder, model)
        self.processes = []
        self.write_config()

    def connect(self, chat, env=None):
        self.settings[chat.name] = chat.config
        self.write_config()
        self.write_env(chat.env if env is None else env)

    def write_env(self, values):
        (self.folder / ".env").touch(mode=0o600)
        (self.folder / ".env").write_text("".join(f"{k}={v}\n" for k, v in values.items()))

    async def run(self, *arguments, input=None):
        """In this process, on a thread, so that the fakes go on answering."""
        with patch.dict(os.environ), patch.object(logging.root, "handlers", []), patch("gc.freeze"):
            return await asyncio.to_thread(
                CliRunner().invoke, main, arguments, input, catch_exceptions=False
            )

    async def spawn(self, *arguments, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        # A shell's background job ignores SIGINT, and so would our children, unless it is handled.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "bot", *arguments, **pipes | streams
        )
        self.processes.append(process)
        return process


@pytest.fixture
async def shell(tmp_path, database, model, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    shell = Shell(tmp_path, model)
    yield shell
    for process in shell.processes:
        if process.returncode is None:
            process.kill()
        await process.wait()
    await shell.stop()


@pytest.fixture
def wiper(shell):
    """An agent whose Func needs approval. Returns the file that the Func writes."""
    shell.add_file("wiper.py", WIPER)
    return shell.folder / "wiped"
