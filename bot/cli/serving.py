"""`threadshot serve`."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

from bot.cli.base import importing, main, shown, with_config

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
        from bot.logs import log_to_stderr

        if not (platforms := configured_platforms(config)):
            raise ConfigError(
                f"There is nothing to serve: no platform has its tokens. {CONNECT} "
                "For the HTTP API alone, set `[web] listen`."
            )
        from bot.cli.daemon import serve_until_stopped, sole_host, sole_server
        from bot.service import Service

    log_to_stderr(shown, serving=True, as_json=config.monitoring.logs == "json")
    hosting = sole_host(config.database) if config.web.listen else nullcontext()
    with sole_server(config.database), hosting:
        await serve_until_stopped(Service(config, platforms))
