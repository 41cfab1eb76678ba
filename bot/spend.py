"""Daily caps on tokens, which hold while many turns run at once."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from agents.context import Budget
from agents.errors import LimitReached
from agents.models.base import Model
from agents.transcript import Usage
from bot.config import LimitsConfig
from storage import spend
from storage.database import Database

REPLY_TOKENS = 500
"""Held for a reply, whose real length is charged when it is known."""

Scope = tuple[tuple[str, str], ...]


class Ledger:
    """Today's totals, kept in memory so that checking and holding are one step."""

    def __init__(self, db: Database, limits: LimitsConfig) -> None:
        self.db = db
        self.limits = limits
        self.held: Counter[Scope] = Counter()
        self.charged: Counter[Scope] = Counter()
        self._earlier: dict[Scope, asyncio.Future[int]] = {}
        self._day = ""

    def today(self) -> str:
        day = datetime.now(UTC).date().isoformat()
        if day != self._day:
            self._day, self._earlier, self.charged, self.held = day, {}, Counter(), +self.held
        return day

    async def earlier(self, scope: Scope) -> int:
        """What was spent before this process first looked."""
        if scope not in self._earlier:
            self._earlier[scope] = self.db.write(spend.total, **dict(scope))
        return await asyncio.shield(self._earlier[scope])


@dataclass
class Allowance(Budget):
    """What one person may spend, in one place, with one agent."""

    ledger: Ledger
    workspace: str
    channel: str
    person: str
    agent: str

    @asynccontextmanager
    async def spend(self, model: Model, estimate: int, usage: Usage) -> AsyncIterator[None]:
        ledger, limits = self.ledger, self.ledger.limits
        everyone: Scope = (("workspace", self.workspace), ("day", ledger.today()))
        caps = {
            (*everyone, ("person", self.person)): (limits.user_tokens_per_day, "You have"),
            everyone: (limits.workspace_tokens_per_day, "This workspace has"),
        }
        earlier = {scope: await ledger.earlier(scope) for scope in caps}
        hold = estimate + REPLY_TOKENS
        for scope, (cap, who) in caps.items():
            if 0 < cap < earlier[scope] + ledger.charged[scope] + ledger.held[scope] + estimate:
                raise LimitReached(
                    f"{who} reached the limit of {cap:,} tokens a day. It resets at midnight UTC."
                )
        ledger.held.update(dict.fromkeys(caps, hold))
        try:
            yield
        finally:
            ledger.held.subtract(dict.fromkeys(caps, hold))
            if usage.total:
                ledger.charged.update(dict.fromkeys(caps, usage.total))
                who_spent = {"person": self.person, "channel": self.channel, "agent": self.agent}
                ledger.db.write(
                    spend.charge, usage, **dict(everyone), **who_spent, model=model.name
                )
