"""Reading what was said while we were away, or before we were called into a thread."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from bot.platform import PlatformError, Throttled, Unavailable
from bot.sessions import place_of
from storage import sessions
from storage.tables import Session

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)

MESSAGES = 500
ACTIVE_DAYS = 14
"""Quieter threads are caught up when someone next speaks in them."""
PATIENCE = 5


async def catch_up(service: Service, session: Session) -> bool:
    """Fetch a session's unread messages. False if that has to be tried again later."""
    assert session.unread_since is not None
    platform, place = service.platforms[session.platform], place_of(session)
    rate = platform.rate("read", place)
    if not await service.pacer.take(rate):
        return False
    gap = await service.db.write(sessions.last_gap, session.platform)
    try:
        async with asyncio.timeout(PATIENCE):
            since = max(session.unread_since, session.reset_at)
            missed = await platform.read(place, since, MESSAGES)
    except (Unavailable, TimeoutError) as error:
        if isinstance(error, Throttled):
            service.pacer.hold(rate, error.retry_after)
        return False
    except PlatformError as error:
        log.info("Cannot read %s: %s", session.id, error)
        missed = []
    await asyncio.gather(*(service.inbox.receive(message, fetched=True) for message in missed))
    return await service.db.write(sessions.mark_read, session, gap)


async def sweep(service: Service, platform: str, marked: Awaitable[None]) -> None:
    """Catch up every recently active session, leaving some of the rate for people's turns."""
    connection = service.connections[platform]
    await marked
    pause = 0.25
    while unread := await service.db.read(
        sessions.unread, platform, time.time() - ACTIVE_DAYS * 86_400
    ):
        for session_id in unread:
            if connection != service.connections[platform]:
                return  # The new connection has a sweep of its own.
            session = await service.db.read(sessions.get, session_id)
            if session is None or session.unread_since is None:
                continue
            rate = service.platforms[platform].rate("read", place_of(session))
            while service.pacer.share_left(rate) <= 0.2:
                await asyncio.sleep(1)
            if await catch_up(service, session):
                pause = 0.25
            else:
                await asyncio.sleep(pause := min(pause * 2, 60))
