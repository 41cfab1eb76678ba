"""Daily caps that hold over all the processes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agents.transcript import Usage
from bot.policy import Cap
from bot.spend import Ledger, Meter
from storage import spend


class SharedLedger(Ledger):
    """Each request is charged in advance, and only then are the totals read. So of two requests
    that race for the last of a budget, at least one sees the other."""

    counts_uncapped = False

    @asynccontextmanager
    async def advance(self, most: Usage, dollars: float, **key: str) -> AsyncIterator[None]:
        try:
            await self._db.write(spend.charge, most, dollars, **key)
            yield
        finally:
            refund = Usage(-most.input_tokens, -most.output_tokens)
            self._db.write(spend.charge, refund, -dollars, **key)

    async def meter(self, advanced: Cap, day: str, **scope: str) -> Meter:
        meter = Meter(self._db.read(spend.total, day=day, **scope))
        meter.charged.add(advanced, -1)
        await meter.earlier
        return meter
