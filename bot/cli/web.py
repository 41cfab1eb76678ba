"""`threadshot playground` and `threadshot token`."""

from __future__ import annotations

import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Literal

import click

from bot.cli.base import importing, main, say, tell, with_config

if TYPE_CHECKING:
    from bot.config import Config
    from storage.database import Database


def _workspace(context: click.Context, option: click.Parameter, typed: str) -> str:
    if not re.fullmatch(r"local|slack:[TE][A-Z0-9]+|discord:[0-9]+", typed, re.IGNORECASE):
        raise click.BadParameter("write `local`, `slack:TEAM_ID` or `discord:SERVER_ID`.")
    platform, colon, key = typed.partition(":")
    return f"{platform.lower()}{colon}{key.upper()}"


in_workspace = click.option(
    "--workspace",
    default="local",
    callback=_workspace,
    metavar="ID",
    help="local (the default), slack:TEAM_ID or discord:SERVER_ID.",
)


@main.command()
@in_workspace
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@with_config
async def playground(config: Config, workspace: str, no_browser: bool) -> None:
    """Write, try and look inside agents in a browser, and serve the HTTP API."""
    with importing():
        from bot.cli.daemon import Taken, serve_until_stopped, sole_host
        from bot.listening import CannotListen
        from bot.service import Service
        from bot.web.adapter import Web
        from bot.web.settings import WEB
        from storage import settings, web
        from storage.versions import EVERYWHERE

    async def invite(db: Database) -> None:
        who = "operator"  # As in the terminal.
        token = web.Token(kind="link", workspace=workspace, person=who, name=who, role="admin")
        secret = await db.write(web.issue, token)
        if not (hosted_at := await db.read(settings.applying, EVERYWHERE, WEB)):
            raise Taken("Another process is about to host the playground. Try again shortly.")
        tell(f"This link signs you in, once, within {web.LINK_SECONDS // 60} minutes:")
        say(link := f"{hosted_at[0]}/signin#{secret}")
        if not no_browser and sys.stdout.isatty():
            click.launch(link)

    try:
        with sole_host(config.database):
            service = Service(config, [Web(config.web)])
            await serve_until_stopped(service, lambda: invite(service.db))
    except (Taken, CannotListen) as error:
        # PostgreSQL has no lock, but a `serve` with this config holds the address.
        if isinstance(error, CannotListen) and not (config.shared and config.web.listen):
            raise
        tell("The playground is already running on this database.")
        async with _database(config) as db:
            await invite(db)


@main.group()
def token() -> None:
    """Tokens for the HTTP API."""


@token.command()
@click.option("--name", default="api", help="What agents and the audit log call its holder.")
@click.option(
    "--role",
    type=click.Choice(["member", "admin"], case_sensitive=False),
    default="member",
    help="A member (the default) can only ask. An admin can also change agents and rules.",
)
@in_workspace
@with_config
async def new(config: Config, name: str, role: Literal["member", "admin"], workspace: str) -> None:
    """Print a new token. It is shown only this once."""
    from agents.text import one_line, storable
    from storage import web

    name = one_line(storable(name), 60) or "api"
    made = web.Token(kind="api", workspace=workspace, person="", name=name, role=role)
    made.person = f"token:{made.id}"
    async with _database(config) as db:
        say(await db.write(web.issue, made))
    tell(f"Made token {made.id}: {role} of {workspace}. It is not shown again.")


@token.command("list")
@with_config
async def list_tokens(config: Config) -> None:
    """List the tokens, links and signed-in browsers."""
    from bot.commands.wording import when
    from storage import web

    async with _database(config) as db:
        found = await db.read(web.valid_tokens)
    for each in found:
        facts = f"{each.id}  {each.kind:7}  {each.role:6}  {when(each.created_at)}"
        say(f"{facts}  {each.workspace}  {each.name}")
    if not found:
        tell("There are no tokens. `threadshot token new` makes one.")


@token.command()
@click.argument("which", metavar="ID")
@with_config
async def revoke(config: Config, which: str) -> None:
    """End a token from its next request. Give its id, or the token itself."""
    from agents.errors import ThreadshotError
    from storage import web

    async with _database(config) as db:
        held = await db.read(web.token_for, which)
        if not await db.write(web.revoke, held.id if held else which.lower()):
            raise ThreadshotError("There is no such token. See `threadshot token list`.")
    tell("Revoked.")


@asynccontextmanager
async def _database(config: Config) -> AsyncIterator[Database]:
    from storage.database import Database

    db = Database(config.database)
    try:
        yield db
    finally:
        await db.close()
