"""Creating the Slack app, and checking one that exists."""

import json
from typing import Any
from urllib.parse import quote

from bot.config import SlackConfig
from bot.platform import Finding, PlatformError, Unavailable
from bot.ui import SHORTCUTS

NEEDED_SCOPES = {
    "app_mentions:read": "hear mentions",
    "chat:write": "answer",
    "commands": "take slash commands",
    "users:read": "tell admins, guests and strangers apart",
    "channels:history": "follow threads in public channels",
    "groups:history": "follow threads in private channels",
    "im:history": "hear direct messages",
    "mpim:history": "follow threads in group messages",
    "channels:read": "recognize public channels",
    "groups:read": "recognize private channels",
    "im:read": "recognize direct messages",
    "mpim:read": "recognize group messages",
    "files:read": "read uploaded files",
    "files:write": "send files",
    "im:write": "send files privately",
}
OPTIONAL_SCOPES = {
    "usergroups:read": "know who is in a user group",
    "assistant:write": "show its status in a thread",
}
EVENTS = [
    "app_mention",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "app_home_opened",
    "agent_session_stopped",
]


def manifest(config: SlackConfig) -> dict[str, Any]:
    about = "Agents that answer in threads, and show their steps."
    commands = [
        (
            f"/{config.command}",
            "Pick an agent or ask one",
            "list | use NAME | ask NAME TEXT | help",
        ),
        (f"/{config.command}-admin", "Manage agents", "register | edit NAME | list | help"),
    ]
    return {
        "display_information": {"name": "Threadshot", "description": about},
        "features": {
            "bot_user": {"display_name": "threadshot", "always_online": True},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "agent_view": {"agent_description": about},
            "slash_commands": [
                {"command": name, "description": text, "usage_hint": hint, "should_escape": True}
                for name, text, hint in commands
            ],
            "shortcuts": [
                {
                    "name": s.label,
                    "type": "message",
                    "callback_id": s.command,
                    "description": s.help,
                }
                for s in SHORTCUTS
            ],
        },
        "oauth_config": {"scopes": {"bot": [*NEEDED_SCOPES, *OPTIONAL_SCOPES]}},
        "settings": {
            "socket_mode_enabled": True,
            "interactivity": {"is_enabled": True},
            "event_subscriptions": {"bot_events": EVENTS},
        },
    }


def manifest_link(config: SlackConfig) -> str:
    """Opens Slack's page for a new app, filled in."""
    compact = json.dumps(manifest(config), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"


async def diagnose(config: SlackConfig, bot_token: str, app_token: str) -> list[Finding]:
    from bot.slack.api import Api, persist  # The manifest needs no SDK.

    api, findings = Api(config.api_url, bot_token, app_token), []
    try:
        try:
            me = await persist(api.identify)
            findings.append(Finding(f"The bot token works: @{me['user']} in {me['team']}."))
            findings += _scopes(me.headers.get("x-oauth-scopes"))
        except PlatformError as error:
            findings.append(_failure(error))
        try:
            await persist(api.socket_url)
            findings.append(Finding("The app token works."))
        except PlatformError as error:
            findings.append(_failure(error))
    finally:
        await api.close()
    return findings


def _failure(error: PlatformError) -> Finding:
    if isinstance(error, Unavailable):
        return Finding(str(error), "Check the network and `api_url` under [slack], then try again.")
    cause, _, fix = str(error).partition(": ")
    return Finding(f"{cause}.", fix[:1].upper() + fix[1:])


def _scopes(header: str | None) -> list[Finding]:
    if header is None:
        return []
    granted = {scope.strip() for scope in header.split(",")}
    return [
        Finding(
            f"Without the scope {scope}, the bot cannot {purpose}.",
            f"Add {scope} under OAuth & Permissions, then reinstall the app.",
            warning=scope in OPTIONAL_SCOPES,
        )
        for scope, purpose in (NEEDED_SCOPES | OPTIONAL_SCOPES).items()
        if scope not in granted
    ] or [Finding("The app has every scope that it needs.")]
