"""`threadshot chat`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from bot.cli.base import importing, main, with_config

if TYPE_CHECKING:
    from bot.config import Config


@main.command()
@click.option("--continue", "resume", is_flag=True, help="Pick the last conversation up again.")
@with_config
async def chat(config: Config, resume: bool) -> None:
    """Talk to the agents in the terminal."""
    await run_chat(config, resume=resume)


async def run_chat(config: Config, *, resume: bool = False) -> None:
    with importing():
        from bot.terminal.chat import Chat
        from bot.terminal.conversation import local_service

    async with local_service(config) as service:
        await Chat(service, resume=resume).run()
