"""`threadshot agent serve`."""

from __future__ import annotations

import signal
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.authoring import group
from bot.cli.base import FILE, shown, tell, with_config

if TYPE_CHECKING:
    from bot.config import Config

TOKEN = "THREADSHOT_AGENT_TOKEN"


@group.command("serve")
@click.argument("file", type=FILE)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen at.")
@click.option("--port", default=8181, show_default=True, type=click.IntRange(0, 65535))
@with_config
async def serve_agent(config: Config, file: Path, host: str, port: int) -> None:
    """Host an agent's Funcs for a bot that runs elsewhere."""
    import asyncio
    from secrets import token_urlsafe

    from aiohttp import web

    from agents import sandbox
    from agents.authoring.links import Link
    from agents.authoring.loading import load_file
    from agents.builtins import BUILTINS
    from agents.context import Context
    from agents.errors import ThreadshotError
    from agents.models.settings import connect
    from bot.features.systems.hosting import agent_app
    from storage.database import Database

    agent, *others = load_file(file, BUILTINS)
    if others:
        raise ThreadshotError(f"{file} holds several agents. Serve a file with one.")
    if any(isinstance(func.call, Link) for func in agent.funcs.values()):
        raise ThreadshotError(f"{file} calls other systems. Register it with the bot instead.")
    token = config.env.get(TOKEN, "")
    if len(token) < 16:
        raise ThreadshotError(
            f"Set {TOKEN} in .env to 16 or more random characters, such as {token_urlsafe(24)}"
        )

    stop = asyncio.Event()
    with suppress(NotImplementedError):  # Windows
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with AsyncExitStack() as stack:
        db, model = Database(config.database), connect(config.model, config.env)
        context = Context(model, limits=config.limits.of_a_run(), redact=shown)
        runner = web.AppRunner(agent_app(agent, token, context, db), access_log=None)
        await runner.setup()
        for close in (db.close, model.close, sandbox.close, runner.cleanup):
            stack.push_async_callback(close)
        await web.TCPSite(runner, host, port).start()
        tell(f"Serving {agent.name} at http://{host}:{runner.addresses[0][1]}/")
        tell("In chat, store the token with /agent-admin secret, then run /agent-admin connect.")
        await stop.wait()
