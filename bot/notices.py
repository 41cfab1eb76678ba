"""Saying something unasked. A notice is a turn, so it arrives once whatever fails."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from agents.transcript import Transcript
from bot.events import Place
from bot.sessions import open_session
from storage import turns
from storage.database import Transaction
from storage.spend import day_of
from storage.tables import Turn

if TYPE_CHECKING:
    from bot.service import Service


async def notify(
    service: Service, place: Place, key: str, text: str, ping: str = "", author: str = ""
) -> bool:
    """Post Markdown, unless a notice with this key was posted in the channel before.

    One that quotes an `author` is erased with the rest of their words.
    """
    turn_id = await service.db.write(_add, place, key, service.redact(text), ping, author)
    if turn_id:
        service.dispatcher.handle_now(turn_id)
    return bool(turn_id)


async def alert(service: Service, workspace: str, subject: str, text: str) -> None:
    """Tell the workspace's admin channel, once a day for each subject."""
    channel = (await service.policies.of(workspace)).alerts
    if channel and (platform := workspace.partition(":")[0]) in service.platforms:
        place = Place(platform, workspace, channel, audience="private")
        await notify(service, place, f"{subject} {day_of(time.time())}", text)


def _add(tx: Transaction, place: Place, key: str, text: str, ping: str, author: str) -> str:
    if turns.of_message(tx, place.platform, place.channel, key):
        return ""
    turn = Turn(
        session=open_session(tx, place, time.time()).id,
        platform=place.platform,
        workspace=place.workspace,
        channel=place.channel,
        message_id=key,
        author=author,
        kind="notice",
        transcript=Transcript("", answer=text, outcome="answered"),
        ping=ping,
        sent_at=time.time(),
        state="done",
    )
    turns.add(tx, turn)
    return turn.id
