"""`threadshot doctor`, `backup` and `copy`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.base import FILE, main, report, say, tell, with_config

if TYPE_CHECKING:
    from bot.config import Config


@main.command()
@with_config
async def doctor(config: Config) -> int:
    """Check the config, database, agents, model and platforms."""
    from agents.errors import ThreadshotError
    from bot.cli.checkups import CHECKUPS
    from bot.platform import Finding

    failed, said = False, set()
    for checkup in CHECKUPS:
        try:
            findings = await checkup(config)
        except ThreadshotError as error:
            if str(error) in said:  # Several check-ups need the database.
                continue
            said.add(str(error))
            findings = [Finding(str(error), "Put that right, and run this again.")]
        failed |= report(findings)
    return int(failed)


@main.command()
@click.argument("file", type=FILE)
@with_config
async def backup(config: Config, file: Path) -> None:
    """Copy the database to a new file. Safe while serving."""
    from storage.database import back_up

    back_up(config.database, file)
    say(f"Copied the database to {file}.")


@main.command()
@click.argument("url")
@with_config
async def copy(config: Config, url: str) -> None:
    """Copy the SQLite database to an empty PostgreSQL one, and check the copy."""
    from agents.text import plural
    from bot.cli.daemon import sole_host, sole_server
    from bot.config import STORAGE_VARIABLE, ConfigError, postgres_url
    from bot.features.systems.secrets import KEY_VARIABLE
    from storage import copying

    if not isinstance(path := config.database, Path):
        raise ConfigError(
            f"The database in use is PostgreSQL already. Unset {STORAGE_VARIABLE}, "
            "and have `storage.url` name the SQLite file to copy."
        )
    with sole_server(path), sole_host(path):
        copying.copy(
            path, postgres_url(url), lambda table, rows: tell(f"{table}: {plural(rows, 'row')}")
        )
    say("Every table was copied, and read back the same. In .env, on every machine:")
    say(f"- Set {STORAGE_VARIABLE} to that URL.")
    if KEY_VARIABLE in config.env:
        say(f"- Keep {KEY_VARIABLE} as it is here.")
    elif (key := config.beside("key")).exists():
        say(f"- Set {KEY_VARIABLE} to the line in {key}.")
    else:
        say(f"- Set {KEY_VARIABLE} to the same 32 or more random characters.")
    say("Then start `threadshot serve` and at least one `threadshot worker`.")
