"""The slash and message commands that Discord lists."""

import logging
from collections.abc import Sequence
from typing import Any

from bot.discord.client import Client, Json
from bot.discord.drawing import clip
from bot.ui import SHORTCUTS, Param, Signature

log = logging.getLogger(__name__)

SLASH, ON_MESSAGE = 1, 3
SUBCOMMAND, STRING, ATTACHMENT = 1, 3, 11
_IN_SERVERS, _IN_DIRECT = 0, 1
_MAX_SUBCOMMANDS = 25
_GROUPS = {
    "agent": ("Pick an agent and talk to it", [_IN_SERVERS, _IN_DIRECT]),
    "agent-admin": ("Register and manage agents", [_IN_SERVERS]),
}


def definitions(signatures: Sequence[Signature]) -> list[Json]:
    commands: list[Json] = []
    for group, (description, contexts) in _GROUPS.items():
        options = [_subcommand(signature) for signature in signatures if signature.group == group]
        for extra in options[_MAX_SUBCOMMANDS:]:
            log.warning("Discord has no room to list /%s %s.", group, extra["name"])
        if options:
            commands.append(
                {
                    "type": SLASH,
                    "name": group,
                    "description": description,
                    "contexts": contexts,
                    "options": options[:_MAX_SUBCOMMANDS],
                }
            )
    everywhere = [_IN_SERVERS, _IN_DIRECT]
    return commands + [
        {"type": ON_MESSAGE, "name": shortcut.label, "contexts": everywhere}
        for shortcut in SHORTCUTS
    ]


async def sync(client: Client, signatures: Sequence[Signature]) -> None:
    """Write the commands only if they changed: Discord rations that by the day."""
    path = f"/applications/{client.application_id}/commands"
    wanted = definitions(signatures)
    if _essence(await client.call("GET", path)) != _essence(wanted):
        await client.call("PUT", path, wanted)


def _subcommand(signature: Signature) -> Json:
    # Discord wants the required options first.
    params = sorted(signature.params, key=lambda param: not param.required)
    return {
        "type": SUBCOMMAND,
        "name": signature.name,
        "description": clip(signature.help, 100),
        "options": [_option(param) for param in params],
    }


def _option(param: Param) -> Json:
    return {
        "type": ATTACHMENT if param.kind == "file" else STRING,
        "name": param.name,
        "description": clip(param.help, 100),
        "required": param.required,
    } | ({"autocomplete": True} if param.kind == "agent" else {})


def _essence(commands: Sequence[Json]) -> dict[str, Any]:
    """What we set. Discord adds fields, and leaves out those that are false or empty."""
    keys = ("type", "description", "contexts", "required", "autocomplete")
    return {
        command["name"]: (
            [command.get(key) or None for key in keys],
            list(_essence(command.get("options") or []).items()),
        )
        for command in commands
    }
