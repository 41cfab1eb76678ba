"""What every command shares: `--config`, logging, the event loop and how it ends."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bot.terminal.text import inert

if TYPE_CHECKING:
    from bot.config import Config

Work = Callable[..., Coroutine[Any, Any, int | None]]

INTERRUPTED = 130
FILE = click.Path(path_type=Path)


def with_config(work: Work) -> Callable[..., None]:
    """Make a command of `async def work(config, …)`, which may return an exit status."""

    @click.option(
        "--config", "config_file", type=FILE, metavar="FILE", help="In place of config.toml."
    )
    @wraps(work)
    def command(config_file: Path | None, **arguments: Any) -> None:
        sys.exit(run(work, config_file, **arguments))

    return command


def run(work: Work, config_file: Path | None, **arguments: Any) -> int:
    try:
        with importing():
            from agents.errors import ThreadshotError
            from bot.config import Config
            from bot.logs import log_to_stderr
            from bot.redaction import Redactor

        redact: Callable[[str], str] = str
        try:
            config = Config.load(config_file)
            os.environ.update(config.env)  # For Python agents. What was set outside has won.
            redact = Redactor(config)
            log_to_stderr(lambda line: inert(redact(line)), serving=False)
            return _in_a_loop(work(config, **arguments)) or 0
        except ThreadshotError as error:
            tell(redact(str(error)))
            return 1
    except (KeyboardInterrupt, click.Abort):
        return INTERRUPTED


def _in_a_loop(work: Coroutine[Any, Any, int | None]) -> int | None:
    try:
        from uvloop import run
    except ImportError:
        from asyncio import run  # type: ignore[assignment]
    return run(work)


@contextmanager
def importing() -> Iterator[None]:
    """Imports make objects that live for ever, so looking for garbage among them is wasted time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def say(text: str = "") -> None:
    """A command's output."""
    click.echo(inert(text))


def tell(text: str) -> None:
    """Progress and faults, which stay out of a pipe."""
    click.echo(inert(text), err=True)


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="threadshot", message="%(prog)s %(version)s")
@click.option("--config", "config_file", type=FILE, metavar="FILE", help="In place of config.toml.")
@click.pass_context
def main(context: click.Context, config_file: Path | None) -> None:
    """Agents in Slack and Discord threads, taught by example.

    With no command, it serves the platforms that have tokens, or else chats in the terminal.
    """
    if context.invoked_subcommand is None:
        sys.exit(run(_serve_or_chat, config_file))
    if config_file:
        raise click.UsageError("Put --config after the command's name.")


async def _serve_or_chat(config: Config) -> None:
    from bot.cli.serving import CONNECT, run_service
    from bot.connections import DISCORD_TOKEN, SLACK_TOKENS

    if any(map(config.env.get, (*SLACK_TOKENS, DISCORD_TOKEN))):
        await run_service(config)
    else:
        tell(CONNECT)
