"""`threadshot serve` and `threadshot worker`."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from bot.cli.base import importing, main, with_config

if TYPE_CHECKING:
    from bot.config import Config

CONNECT = "To connect one, run `threadshot setup slack` or `threadshot setup discord`."


@main.command()
@with_config
async def serve(config: Config) -> None:
    """Answer in Slack and Discord, and over HTTP if `[web] listen` is set."""
    await run_service(config)


async def run_service(config: Config) -> None:
    with importing():
        from bot.config import ConfigError
        from bot.connections import configured_platforms

        if not (platforms := configured_platforms(config)):
            raise ConfigError(
                f"There is nothing to serve: no platform has its tokens. {CONNECT} "
                "For the HTTP API alone, set `[web] listen`."
            )
        from bot.cli.daemon import serve_until_stopped, sole_host, sole_server
        from bot.service import Service

    hosting = sole_host(config.database) if config.web.listen else nullcontext()
    with sole_server(config.database), hosting:
        await serve_until_stopped(Service(config, platforms, concurrency=0))


@main.command()
@click.option(
    "--concurrency",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many threads to answer at once (200).",
)
@with_config
async def worker(config: Config, concurrency: int | None) -> None:
    """Run the turns that `serve` receives. Needs PostgreSQL."""
    with importing():
        from bot.config import ConfigError

        if not config.shared:
            raise ConfigError(
                "Workers need PostgreSQL as `storage.url`. On SQLite, `threadshot serve` runs "
                "the turns itself. `threadshot copy` moves an installation over."
            )
        from bot.cli.daemon import serve_until_stopped
        from bot.connections import configured_platforms
        from bot.dispatcher import CONCURRENCY
        from bot.service import Service

        if not (platforms := configured_platforms(config)):
            raise ConfigError("A worker needs the same tokens and config as `threadshot serve`.")

    service = Service(config, platforms, receives=False, concurrency=concurrency or CONCURRENCY)
    await serve_until_stopped(service)
