"""`threadshot setup slack|discord`: from no app to saved tokens."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from bot.cli.base import main, report, say, with_config

if TYPE_CHECKING:
    from bot.config import Config

POLL_SECONDS = 3


@main.group()
def setup() -> None:
    """Connect Slack or Discord."""


@setup.command()
@with_config
async def slack(config: Config) -> int:
    """Create the Slack app, then check and save its tokens."""
    from bot.connections import SLACK_TOKENS
    from bot.slack.setup import diagnose, manifest_link

    say("1. Open this link, pick your workspace and create the app. It is all filled in.\n")
    say(f"{manifest_link(config.slack)}\n")
    say("2. Under Install App, install it and copy the bot token.")
    say("3. Under Basic Information, App-Level Tokens, make one with connections:write.\n")
    labels = ("Bot token (xoxb-…)", "App token (xapp-…)")
    tokens = {
        name: await _token(config, name, label)
        for name, label in zip(SLACK_TOKENS, labels, strict=True)
    }
    if report(await diagnose(config.slack, *tokens.values())):
        say("Nothing was saved. Put that right, and run this again.")
        return 1
    _save(config, tokens)
    say("Run `threadshot serve`. In a channel, type /invite @threadshot, then mention it.")
    return 0


@setup.command()
@with_config
async def discord(config: Config) -> int:
    """Check and save the Discord token, invite the bot, and record its server."""
    import asyncio

    from bot.cli.saving import add_to_list
    from bot.connections import DISCORD_TOKEN
    from bot.discord.setup import PORTAL, application, diagnose
    from bot.terminal.stdin import is_yes, prompt

    say(f"1. Create an application at {PORTAL}")
    say("2. Under Bot, turn on Message Content Intent, press Reset Token and copy the token.\n")
    token = await _token(config, DISCORD_TOKEN, "Token")
    app = await application(config.discord, token)
    _save(config, {DISCORD_TOKEN: token})
    say(f"\n3. Open this link to add {app.name} to a server.\n\n{app.invite}\n")
    if not app.servers and not sys.stdin.isatty():
        say("Then run this again, to record the server.")
        return 0
    if not app.servers:
        say("Waiting for it to join. Ctrl-C leaves, and the token stays saved.")
    while not app.servers:
        await asyncio.sleep(POLL_SECONDS)
        app = await application(config.discord, token)

    for server in app.servers:
        # Anyone can invite a public bot, so a server of someone else's needs a yes.
        question = f"The bot is in {server.name}, which the app's owner does not own. Serve it?"
        if server.id not in config.discord.guilds and (
            server.served or is_yes(await prompt(f"{question} [y/N] "))
        ):
            add_to_list(config, "discord", "guilds", [server.id])
            config.discord.guilds.append(server.id)
            say(f"Recorded {server.name} in {config.file}.")
    if report(await diagnose(config.discord, token)):
        return 1
    say("Run `threadshot serve`, then mention the bot in a channel.")
    return 0


async def _token(config: Config, name: str, label: str) -> str:
    from agents.errors import ThreadshotError
    from bot.terminal.stdin import prompt

    saved = config.env.get(name, "")
    typed = await prompt(f"{label}{', or Enter to keep it' if saved else ''}: ", hidden=True)
    if not (token := typed.removeprefix(f"{name}=").strip("\"'“”‘’ ") or saved):
        raise ThreadshotError(f"No {name} was given, so nothing was saved.")
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise ThreadshotError("That holds a character that no token has. Copy it again.")
    return token


def _save(config: Config, tokens: Mapping[str, str]) -> None:
    from bot.cli.saving import save_secrets
    from bot.config import Config

    in_file = Config.load(config.file if config.file.exists() else None, {}).env
    save_secrets(config, tokens)
    say(f"Saved in {config.env_file}, which only you can read.")
    for name, token in tokens.items():
        if config.env.get(name) not in (None, token, in_file.get(name)):
            say(f"The environment holds another {name}, which wins. Unset it.")
