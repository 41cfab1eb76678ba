"""What happens with the passing of time: approvals expire, and old data goes."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Collection
from itertools import count
from typing import TYPE_CHECKING

from bot.endings import end
from storage import arrivals, erasing, people, turns
from storage.database import Transaction

if TYPE_CHECKING:
    from bot.service import Service

HOUR = 3_600
DAY = 24 * HOUR


async def keep_house(service: Service) -> None:
    wait = service.config.limits.approval_hours * HOUR
    keep = service.config.storage.keep_days * DAY
    pause = min(60, wait / 4) or 60
    for round_ in count():
        if wait:
            for turn_id in await service.db.write(_expire, service.platforms, time.time() - wait):
                service.dispatcher.handle_now(turn_id)
        if round_ % round(HOUR / pause) == 0:
            await service.db.write(people.drop_forms, time.time() - 7 * DAY)
            if keep and await service.db.write(erasing.erase_older, time.time() - keep):
                await service.db.scrub()
        await service.db.write(arrivals.tidy)
        service.pacer.tidy()
        await asyncio.sleep(pause)


def _expire(tx: Transaction, platforms: Collection[str], before: float) -> list[str]:
    expired = turns.waiting_since(tx, list(platforms), before)
    for turn in expired:
        end(turn, "stopped", "Nobody approved this in time, so it was not run.")
        turns.take_over(tx, turn)
    return [turn.id for turn in expired]
