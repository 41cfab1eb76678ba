"""Slash commands, clicks and forms, each answered privately and within Discord's three seconds."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import discord
from discord import InteractionType

from bot.discord import commands, drawing
from bot.discord.client import Client, Json, call_back, ignoring, translated
from bot.discord.inbox import CHOOSE_SERVER, NO_SERVER, WHICH_SERVER, Inbox, server_menu
from bot.discord.servers import (
    NAME,
    Channel,
    Servers,
    how_to_add,
    is_threadless,
    place_of,
    require_available,
    serves,
)
from bot.events import Attachment, Person, Place, Request
from bot.platform import Listener, PlatformError
from bot.ui import SHORTCUTS, File, Option, Reply

log = logging.getLogger(__name__)

PATIENCE = 1.5
"""Seconds before we defer. A form can open only until then."""
_HEAD_START = 1.0
"""Seconds that a `serve` which is still connecting leaves to one that is ready."""
_MESSAGE, _DEFER, _CHOICES, _MODAL = 4, 5, 8, 9
_ALREADY_ANSWERED = 40060


class Responder:
    """An interaction takes one response. Later replies edit it."""

    def __init__(self, interaction: discord.Interaction) -> None:
        self._interaction = interaction
        self._lock = asyncio.Lock()
        self._response: int | None = None
        self._followups: list[str] = []

    async def defer(self) -> None:
        async with self._lock:
            if self._response is None:
                with suppress(PlatformError), translated():
                    await self._answer(_DEFER, {"flags": drawing.EPHEMERAL})

    async def suggest(self, options: Sequence[Option]) -> None:
        labels = (f"{o.label}: {o.description}" if o.description else o.label for o in options)
        choices = [
            {"name": drawing.clip(label, 100), "value": option.value}
            for label, option in zip(labels, options, strict=True)
        ]
        with translated():
            await self._answer(_CHOICES, {"choices": choices[:25]})

    async def respond(self, reply: Reply) -> None:
        async with self._lock:
            with translated():
                is_form = self._interaction.type is InteractionType.modal_submit
                if reply.form and self._response is None and not is_form:
                    await self._answer(_MODAL, drawing.draw_form(reply.form))
                else:
                    await self._show(drawing.draw_reply(reply))

    async def _show(self, messages: list[tuple[Json, list[File]]]) -> None:
        private = {"flags": drawing.EPHEMERAL | drawing.NO_EMBEDS}
        while self._followups:
            await self._webhook("DELETE", f"/messages/{self._followups.pop()}")
        if self._response != _MODAL:
            body, files = messages.pop(0)
            if self._response is None:
                await self._answer(_MESSAGE, body | private, files)
            else:
                await self._webhook("PATCH", "/messages/@original", body, files)
        for body, files in messages:
            self._followups.append((await self._webhook("POST", "", body | private, files))["id"])

    async def _answer(self, kind: int, data: Json, files: Sequence[File] = ()) -> None:
        path = "/interactions/{webhook_id}/{webhook_token}/callback"
        with ignoring(_ALREADY_ANSWERED):  # By a try whose outcome we never heard.
            await call_back(self._interaction, "POST", path, {"type": kind, "data": data}, files)
        self._response = kind

    async def _webhook(
        self, method: str, tail: str, body: Json | None = None, files: Sequence[File] = ()
    ) -> Any:
        path = f"/webhooks/{self._interaction.application_id}/{{webhook_token}}{tail}"
        return await call_back(self._interaction, method, path, body, files)


class Interactions:
    def __init__(self, client: Client, servers: Servers, inbox: Inbox, listener: Listener) -> None:
        self._client, self._servers, self._inbox, self._listener = client, servers, inbox, listener

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        deadline = asyncio.get_running_loop().time() + PATIENCE
        if not await self._is_ours(interaction):
            return
        responder = Responder(interaction)
        try:
            if interaction.type is InteractionType.autocomplete:
                await responder.suggest(await self._suggestions(interaction, deadline))
                return
            work = asyncio.create_task(self._run(interaction, responder))
            await asyncio.wait([work], timeout=deadline - asyncio.get_running_loop().time())
            await responder.defer()
            await work
        except PlatformError as error:
            log.warning("A Discord command was not answered: %s", error)

    async def _is_ours(self, interaction: discord.Interaction) -> bool:
        """Discord sends it to every `serve`, and takes an answer from one."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_HEAD_START):
                await self._client.connected.wait()
        return await self._listener.first_to_hear(f"{NAME}:interaction:{interaction.id}")

    async def _suggestions(
        self, interaction: discord.Interaction, deadline: float
    ) -> Sequence[Option]:
        options = cast(Json, interaction.data)["options"][0].get("options", [])
        typed = next((str(option["value"]) for option in options if option.get("focused")), "")
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                if not isinstance(found := await self._locate(interaction), Reply):
                    return await self._listener.suggest(*found, typed)
        return []

    async def _run(self, interaction: discord.Interaction, responder: Responder) -> None:
        data = cast(Json, interaction.data)
        line, values = _command(interaction.type, data)
        if line.startswith(f"{CHOOSE_SERVER} "):
            return await self._choose_server(interaction, responder, *line.split()[1:])
        found = await self._locate(interaction)
        if isinstance(found, Reply):
            return await responder.respond(found)
        place, person = found
        if "target_id" in data and place.audience != "direct" and not place.thread:
            threadless = is_threadless(cast(Channel, interaction.channel))
            place = place if threadless else replace(place, thread=str(data["target_id"]))
        files = [
            Attachment(file["filename"], file["size"], file["url"], file.get("content_type", ""))
            for file in data.get("resolved", {}).get("attachments", {}).values()
        ]
        submitted = interaction.type is InteractionType.modal_submit
        request = Request(place, person, line, responder.respond, values, files, submitted)
        return await self._listener.act(request)

    async def _locate(self, interaction: discord.Interaction) -> tuple[Place, Person] | Reply:
        """Where this happened and who did it, or what to say instead."""
        await self._client.connected.wait()
        user = interaction.user
        try:
            with translated():
                if guild := interaction.guild:
                    require_available(guild)
                    if not serves(self._client, guild):
                        return Reply(how_to_add(guild))
                    place = place_of(cast(Channel, interaction.channel))
                    return place, await self._servers.person(guild, user)
                homes = await self._servers.homes(user)
                if not (workspace := await self._inbox.home(user, homes)):
                    menu = server_menu(homes, interaction.id)
                    return Reply(WHICH_SERVER, (menu,)) if homes else Reply(NO_SERVER)
                place = Place(NAME, workspace, str(interaction.channel_id), audience="direct")
                # Afresh, so that rights just taken away do not count.
                person = await self._servers.look_up(homes[workspace], user.id)
                return Reply(NO_SERVER) if person.stranger else (place, person)
        except PlatformError as error:
            return Reply(f"{error} Please try again.")

    async def _choose_server(
        self, interaction: discord.Interaction, responder: Responder, waiting: str, workspace: str
    ) -> None:
        with translated():
            homes = await self._servers.homes(interaction.user)
        if workspace not in homes or interaction.channel_id is None:
            return await responder.respond(Reply(NO_SERVER))
        person = str(interaction.user.id)
        is_first = await self._listener.choose_workspace(person, list(homes)) is None
        await self._listener.remember_workspace(person, workspace)
        if is_first:
            await self._inbox.take_waiting(interaction.channel_id, int(waiting))
        name = drawing.escape(homes[workspace].name)
        return await responder.respond(Reply(f"The agents of **{name}** now answer you here."))


def _command(kind: InteractionType, data: Json) -> tuple[str, dict[str, str]]:
    """The command's line, and its values by name."""
    if kind is InteractionType.component:
        return f"{drawing.command_in(data['custom_id'])} {_value(data)}".rstrip(), {}
    if kind is InteractionType.modal_submit:
        fields = [label["component"] for label in data["components"] if "component" in label]
        values = {f["custom_id"]: _value(f) for f in fields if f["type"] != drawing.UPLOAD}
        return drawing.command_in(data["custom_id"]), values
    if data["type"] == commands.ON_MESSAGE:
        return next((s.command for s in SHORTCUTS if s.label == data["name"]), "agent help"), {}
    subcommand = data["options"][0]
    options = [o for o in subcommand.get("options", []) if o["type"] != commands.ATTACHMENT]
    return f"{data['name']} {subcommand['name']}", {o["name"]: str(o["value"]) for o in options}


def _value(control: Json) -> str:
    chosen = (value for value in control.get("values") or [] if value != drawing.NOTHING)
    return control.get("value") or ",".join(chosen)
