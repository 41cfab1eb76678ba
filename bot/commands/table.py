"""How a command is declared."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from bot.commands.call import Call
from bot.ui import Param, Reply, Signature

AGENT = Param("name", "The agent", "agent")

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Reply]])


@dataclass(frozen=True)
class Command:
    signature: Signature
    handler: Callable[..., Awaitable[Reply]]
    editors: bool
    """Whether it is an admins' command that agents' editors may use too, on those agents."""

    def allows(self, call: Call) -> bool:
        if self.signature.group == "agent":
            return True
        return call.policy.has_editor(call.person) if self.editors else call.person.admin

    @property
    def usage(self) -> str:
        words = (
            param.name.upper() if param.required else f"[{param.name.upper()}]"
            for param in self.signature.params
            if param.kind != "file" and param.help
        )
        return " ".join((self.signature.group, self.signature.name, *words))


COMMANDS: dict[tuple[str, str], Command] = {}


def command(
    group: Literal["agent", "agent-admin"],
    name: str,
    help: str = "",
    *params: Param,
    editors: bool = False,
) -> Callable[[Handler], Handler]:
    """Declare a command. Without `help`, it or a parameter is only for buttons and forms to use."""

    def declare(handler: Handler) -> Handler:
        COMMANDS[group, name] = Command(Signature(group, name, help, params), handler, editors)
        return handler

    return declare


def hidden(name: str, *, required: bool = True) -> Param:
    return Param(name, "", required=required)


TURN = hidden("turn")
PAGE = hidden("page", required=False)


def signatures() -> list[Signature]:
    listed = (command.signature for command in COMMANDS.values() if command.signature.help)
    return [replace(each, params=tuple(p for p in each.params if p.help)) for each in listed]
