"""Letting an admin into the playground."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from bot.commands.call import Call, Refusal
from bot.commands.table import command
from bot.ui import Reply
from bot.web.settings import WEB
from storage import web

if TYPE_CHECKING:
    from bot.web.adapter import Web


@command("agent-admin", "playground", "Get a link that signs you in to the playground")
async def playground(call: Call) -> Reply:
    place, person = call.place, call.person
    if place.platform == WEB:  # Else a token could make others that outlive it.
        raise Refusal("You are signed in already.")
    if WEB not in call.service.platforms:
        raise Refusal(
            "The playground is not hosted here. The operator can set `[web] listen`, or run "
            "`threadshot playground`."
        )
    link = web.Token(
        kind="link",
        workspace=place.workspace,
        person=person.id,
        name=person.name,
        role="admin",
        vouched_by=place.platform,
    )
    secret = await call.service.db.write(web.issue, link)
    await call.audit("took a link to the playground")
    url = cast("Web", call.service.platforms[WEB]).server.url
    return Reply(
        f"[Open the playground]({url}/signin#{secret})\n"
        f"The link signs in as you. It works once, within {web.LINK_SECONDS // 60} minutes."
    )
