"""What every command shares: `--config`, logging, the event loop and how it ends."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from bot.terminal.text import inert

if TYPE_CHECKING:
    from bot.config import Config
    from bot.platform import Finding

Work = Callable[..., Coroutine[Any, Any, int | None]]

INTERRUPTED = 130
FILE = click.Path(path_type=Path)

_redact: Callable[[str], str] = str


def with_config(work: Work) -> Callable[..., None]:
    """Make a command of `async def work(config, …)`, which may return an exit status."""

    @click.option(
        "--config", "config_file", type=FILE, metavar="FILE", help="In place of config.toml."
    )
    @wraps(work)
    def command(config_file: Path | None, **arguments: Any) -> None:
        run(work, config_file, **arguments)

    return command


def run(work: Work, config_file: Path | None, **arguments: Any) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A locale's encoding cannot hold every answer.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        sys.exit(_status_of(work, config_file, arguments))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _status_of(work: Work, config_file: Path | None, arguments: dict[str, Any]) -> int:
    global _redact
    with importing():
        from agents.errors import ThreadshotError
        from agents.heap import share_one_heap
        from bot.config import Config
        from bot.logs import log_to_stderr
        from bot.redaction import Redactor

    share_one_heap()
    try:
        config = Config.load(config_file)
        os.environ.update(config.env)  # For Python agents. What was set outside has won.
        _redact = Redactor(config)
        log_to_stderr(shown, serving=False)
        return _in_a_loop(work(config, **arguments)) or 0
    except BrokenPipeError:
        raise  # click ends quietly.
    except ThreadshotError as error:
        tell(str(error))
    except OSError as error:
        where = f"Cannot use {error.filename}: " if error.filename else ""
        tell(f"{where}{error.strerror or error}.")
    return 1


def _in_a_loop(work: Coroutine[Any, Any, int | None]) -> int | None:
    sys.setswitchinterval(0.001)  # After each system call, the loop waits this long for the GIL.
    try:
        from uvloop import run
    except ImportError:
        from asyncio import run  # type: ignore[assignment]
    return run(work)


@contextmanager
def importing() -> Iterator[None]:
    """Imports make objects that live for ever, which no later collection need look at."""
    usual = gc.get_threshold()
    gc.set_threshold(20_000)  # Nor is there much to collect meanwhile.
    try:
        yield
    finally:
        gc.set_threshold(*usual)
    gc.freeze()


def shown(text: str) -> str:
    """Fit to print: without secrets or escape sequences."""
    return inert(_redact(text))


def say(text: str = "") -> None:
    """A command's output."""
    click.echo(shown(text))


def tell(text: str) -> None:
    """Progress and faults, which stay out of a pipe."""
    click.echo(shown(text), err=True)


def report(findings: Iterable[Finding]) -> bool:
    """Print each with its fix. Returns whether any is a failure."""
    failed = False
    for each in findings:
        mark = "ok" if not each.fix else "warn" if each.warning else "FAIL"
        colour = {"ok": "green", "warn": "yellow", "FAIL": "red"}[mark]
        click.echo(click.style(f"{mark:6}", fg=colour) + shown(each.text))
        if each.fix:
            say(f"{'':6}{each.fix}")
        failed |= mark == "FAIL"
    return failed


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="threadshot", message="%(prog)s %(version)s")
@click.option("--config", "config_file", type=FILE, metavar="FILE", help="In place of config.toml.")
@click.pass_context
def main(context: click.Context, config_file: Path | None) -> None:
    """Agents in Slack and Discord threads, taught by example.

    With no command, it serves the platforms that have tokens, or else chats in the terminal.
    """
    if context.invoked_subcommand is None:
        run(_serve_or_chat, config_file)
    if config_file:
        raise click.UsageError("Put --config after the command's name.")


async def _serve_or_chat(config: Config) -> None:
    from bot.cli.chatting import run_chat
    from bot.cli.serving import CONNECT, run_service
    from bot.connections import DISCORD_TOKEN, SLACK_TOKENS

    if any(map(config.env.get, (*SLACK_TOKENS, DISCORD_TOKEN))):
        await run_service(config)
    else:
        tell(f"No platform is connected, so this is the terminal.\n{CONNECT}")
        await run_chat(config)
