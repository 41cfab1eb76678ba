"""What `threadshot setup discord` and `threadshot doctor` need to know."""

from dataclasses import dataclass

import discord

from bot.config import DiscordConfig
from bot.discord.client import Client, translated
from bot.discord.servers import serves
from bot.platform import Finding, PlatformError, Unavailable

PORTAL = "https://discord.com/developers/applications"
PERMISSIONS = {
    "view_channel": "View Channels",
    "send_messages": "Send Messages",
    "send_messages_in_threads": "Send Messages in Threads",
    "create_public_threads": "Create Public Threads",
    "read_message_history": "Read Message History",
    "attach_files": "Attach Files",
}


@dataclass(frozen=True, slots=True)
class Server:
    id: str
    name: str
    served: bool
    missing: tuple[str, ...]
    """The permissions that the bot lacks there, as Discord's settings name them."""


@dataclass(frozen=True, slots=True)
class Application:
    id: str
    name: str
    invite: str
    content_intent: bool
    servers: tuple[Server, ...]
    interactions_url: str
    """If set, Discord sends commands and clicks there and not to us."""


async def application(config: DiscordConfig, token: str) -> Application:
    """Uses HTTP alone, so it spends none of the day's gateway connections."""
    async with Client(config) as client:
        await client.sign_in(token)
        with translated():
            app = client.application or await client.application_info()
            servers = [
                await _server(client, guild) async for guild in client.fetch_guilds(limit=None)
            ]
        permissions = discord.Permissions(**dict.fromkeys(PERMISSIONS, True))
        return Application(
            str(app.id),
            app.name,
            discord.utils.oauth_url(app.id, permissions=permissions),
            client.wanted.message_content,
            tuple(servers),
            app.interactions_endpoint_url or "",
        )


async def _server(client: Client, listed: discord.Guild) -> Server:
    guild = await client.fetch_guild(listed.id, with_counts=False)
    ours = (await guild.fetch_member(client.me)).guild_permissions
    missing = tuple(label for name, label in PERMISSIONS.items() if not getattr(ours, name))
    return Server(str(guild.id), guild.name, serves(client, guild), missing)


async def diagnose(config: DiscordConfig, token: str) -> list[Finding]:
    try:
        app = await application(config, token)
    except Unavailable as error:
        return [Finding(str(error), "Check the network, and `api_url` under [discord].")]
    except PlatformError as error:
        return [Finding(str(error), f"Get a token at {PORTAL}, under Bot, Reset Token.")]
    findings = [Finding(f"Discord accepts the token of {app.name}."), _intent(app)]
    if app.interactions_url:
        text = f"Discord sends commands and clicks to {app.interactions_url}, not to this bot."
        fix = f"Clear Interactions Endpoint URL at {PORTAL}/{app.id}/information."
        findings.append(Finding(text, fix))
    if not app.servers:
        findings.append(Finding("The bot is in no Discord server.", f"Invite it: {app.invite}"))
    findings += (_standing(app, server) for server in app.servers)
    joined = {server.id for server in app.servers}
    return findings + [
        Finding(
            f"`guilds` lists {guild}, but the bot is not in that server.",
            f"Correct the id, or invite the bot: {app.invite}",
            warning=True,
        )
        for guild in config.guilds
        if guild not in joined
    ]


def _intent(app: Application) -> Finding:
    if app.content_intent:
        return Finding("The message content intent is on.")
    return Finding(
        "The message content intent is off, so follow-ups in a thread need a mention.",
        f"Turn on Message Content Intent at {PORTAL}/{app.id}/bot, and restart.",
        warning=True,
    )


def _standing(app: Application, server: Server) -> Finding:
    if not server.served:
        return Finding(
            f"The bot is in {server.name}, but does not serve it.",
            f'To serve it, add "{server.id}" to `guilds` under [discord].',
            warning=any(other.served for other in app.servers),
        )
    if server.missing:
        return Finding(
            f"In {server.name} the bot lacks: {', '.join(server.missing)}.",
            f"Give them to its role, or invite it again: {app.invite}",
        )
    return Finding(f"{server.name} is served, and the bot has its permissions there.")
