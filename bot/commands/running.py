"""From a line to a reply: finding the command, checking rights and reading its arguments."""

from __future__ import annotations

import logging
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from agents.errors import ThreadshotError
from agents.text import nearest, storable
from bot.commands.call import Call, Refusal
from bot.commands.table import COMMANDS, Command
from bot.events import Person, Place, Request
from bot.markdown import code
from bot.platform import PlatformError
from bot.render import CONTROLS
from bot.ui import Reply
from storage import files
from storage.tables import Turn

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

_TYPED = re.compile(r"(?:/agent )?((?:use|show) [\w-]+|use|stop|reset|leave|list|help|forget)[.!]?")


def typed_command(text: str) -> str | None:
    """The line for a message that is exactly a command, as Slack's threads need."""
    exact = _TYPED.fullmatch(" ".join(text.casefold().split())) if len(text) < 100 else None
    return f"agent {exact[1]}" if exact else None


async def act(service: Service, request: Request) -> None:
    try:
        await request.respond(await _reply(service, request))
    except PlatformError as error:
        log.warning("Could not answer a command: %s", error)


async def answer_typed_command(service: Service, place: Place, person: Person, turn: Turn) -> None:
    """The reply becomes the turn's answer, and so reaches the thread as surely as any other."""

    async def respond(reply: Reply) -> None:
        turn.transcript.answer, turn.transcript.outcome = reply.text, "answered"
        turn.controls = list(CONTROLS.dump_python(reply.controls, mode="json"))
        for file in reply.files:
            await service.db.write(files.add_made, turn, file.name, file.content)
            turn.has_files = True

    line = typed_command(turn.transcript.question) or "agent help"
    await act(service, Request(place, person, line, respond, sent_at=turn.sent_at))


async def _reply(service: Service, request: Request) -> Reply:
    values = {name: storable(value) for name, value in request.values.items()}
    policy = await service.policies.of(request.place.workspace)
    call = Call(service, replace(request, line=storable(request.line), values=values), policy)
    try:
        command, rest = _find(call)
        reply = await command.handler(call, **_arguments(call, command, rest))
    except ThreadshotError as error:
        reply = Reply(str(error))
    except Exception:
        log.exception("The command %s failed", " ".join(request.line.split()[:2]))
        reply = Reply("Something went wrong on our side. The operator's log says what.")
    return replace(reply, text=service.redact(reply.text))


def _find(call: Call) -> tuple[Command, str]:
    if call.person.stranger or call.person.bot:
        raise Refusal("I only work for members of this workspace.")
    group, name, rest, *_ = (*call.request.line.split(maxsplit=2), "", "")
    command = COMMANDS.get((group.casefold(), name.casefold() or "help"))
    if command is None:
        listed = {c.signature.name: c for c in COMMANDS.values() if c.signature.help}
        near = nearest(name, [name for name, c in listed.items() if c.allows(call)])
        hint = f"Did you mean {call.spelled(listed[near].usage)}?" if near else ""
        hint = hint or f"See {call.spelled(f'{group} help')}."
        raise Refusal(f"There is no command {code(name[:40])}. {hint}")
    if call.policy.blocks(call.person) and command.signature.name != "forget":
        raise Refusal("An admin has blocked you from using me.")
    if not command.allows(call):
        raise Refusal(f"Only admins{' and editors' if command.editors else ''} can do that.")
    return command, rest


def _arguments(call: Call, command: Command, rest: str) -> dict[str, str]:
    arguments = {}
    for param in command.signature.params:
        if param.kind == "file":
            continue
        if param.kind == "text":
            value, rest = rest.strip(), ""
        else:
            value, rest, *_ = (*rest.split(maxsplit=1), "", "")
        if not value and not call.request.submitted:
            value = call.request.values.get(param.name, "").strip()
        if value:
            arguments[param.name] = value
        elif param.required:
            raise Refusal(f"{param.name.upper()} is missing. Use {call.spelled(command.usage)}")
    if rest:
        raise Refusal(f"I did not expect {code(rest[:40])}. Use {call.spelled(command.usage)}")
    return arguments
