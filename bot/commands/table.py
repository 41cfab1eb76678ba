"""How a command is declared, and what it is given."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, TypeVar

from pydantic import TypeAdapter

from agents.agent import Agent
from agents.errors import ThreadshotError
from agents.text import did_you_mean
from bot.events import Person, Place, Request
from bot.markdown import code
from bot.platform import Platform
from bot.sessions import session_id
from bot.ui import Button, Form, Param, Reply, Signature
from storage import people, turns
from storage.tables import Turn

if TYPE_CHECKING:
    from bot.service import Service

FORM = TypeAdapter(Form)
AGENT = Param("name", "The agent", "agent")


class Refusal(ThreadshotError):
    """A command cannot be done. The message, in Markdown, is its reply."""


@dataclass(frozen=True)
class Call:
    service: Service
    request: Request

    @property
    def place(self) -> Place:
        return self.request.place

    @property
    def person(self) -> Person:
        return self.request.person

    @property
    def platform(self) -> Platform:
        return self.service.platforms[self.place.platform]

    @property
    def in_conversation(self) -> bool:
        return bool(self.place.thread) or self.place.audience == "direct"

    def spelled(self, line: str) -> str:
        """A command line as it is typed on this platform, in a code span."""
        return code(self.platform.slash + line.removeprefix("agent"))

    async def agents(self) -> Mapping[str, Agent]:
        return await self.service.registry.agents(self.place.workspace)

    async def agent(self, name: str) -> Agent:
        agents, name = await self.agents(), name.casefold().strip("`*_\"'“”‘’@")
        if name not in agents:
            hint = did_you_mean(name, agents) or f" See {self.spelled('agent list')}."
            raise Refusal(f"There is no agent called {code(name[:60])}.{hint}")
        return agents[name]

    async def turn(self, turn_id: str) -> Turn:
        """A turn of the conversation that the click came from, whatever id it carried."""
        turn = await self.service.db.read(turns.get, turn_id)
        if turn is None or turn.session != session_id(self.place) or turn.kind == "erased":
            raise Refusal("That is no longer stored.")
        return turn

    async def offer(self, form: Form, text: str, label: str = "Open the form") -> Reply:
        """A form, and for where none can open just now, a button that opens it as it stands."""
        kept = FORM.dump_json(form).decode()
        owner = (self.place.workspace, self.person.id)
        form_id = await self.service.db.write(people.keep_form, *owner, kept)
        return Reply(text, (Button(label, f"agent form {form_id}", "primary"),), form=form)


Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Reply]])


@dataclass(frozen=True)
class Command:
    signature: Signature
    handler: Callable[..., Awaitable[Reply]]

    def allows(self, person: Person) -> bool:
        return person.admin or self.signature.group == "agent"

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
    group: Literal["agent", "agent-admin"], name: str, help: str = "", *params: Param
) -> Callable[[Handler], Handler]:
    """Declare a command. Without `help`, it or a parameter is only for buttons and forms to use."""

    def declare(handler: Handler) -> Handler:
        COMMANDS[group, name] = Command(Signature(group, name, help, params), handler)
        return handler

    return declare


def hidden(name: str, *, required: bool = True) -> Param:
    return Param(name, "", required=required)


def signatures() -> list[Signature]:
    listed = (command.signature for command in COMMANDS.values() if command.signature.help)
    return [replace(each, params=tuple(p for p in each.params if p.help)) for each in listed]
