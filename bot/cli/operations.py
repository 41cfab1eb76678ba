"""`threadshot doctor` and `threadshot backup`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.base import FILE, main, report, say, with_config

if TYPE_CHECKING:
    from bot.config import Config


@main.command()
@with_config
async def doctor(config: Config) -> int:
    """Check the config, database, agents, model and platforms."""
    from agents.errors import ThreadshotError
    from bot.cli.checkups import CHECKUPS
    from bot.platform import Finding

    failed = False
    for checkup in CHECKUPS:
        try:
            findings = await checkup(config)
        except ThreadshotError as error:
            findings = [Finding(str(error), "Put that right, and run this again.")]
        failed |= report(findings)
    return int(failed)


@main.command()
@click.argument("file", type=FILE)
@with_config
async def backup(config: Config, file: Path) -> None:
    """Copy the database to a new file. Safe while serving."""
    from storage.sqlite import back_up

    back_up(config.database, file)
    say(f"Copied {config.database} to {file}.")
