"""Daily caps on tokens and money, which hold while many turns run at once."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agents.context import Budget
from agents.errors import LimitReached
from agents.models.base import Model
from agents.transcript import Usage
from bot.events import Person, Place
from bot.markdown import escape
from bot.notices import alert
from bot.policy import Cap
from storage import spend
from storage.database import Database

if TYPE_CHECKING:
    from bot.service import Service

REPLY_TOKENS = 500
"""Held for a reply, whose real length is charged when it is known."""
WARN_AT = 0.8


@dataclass
class Meter:
    """Today's spend in one scope, kept in memory so that checking and holding are one step."""

    earlier: asyncio.Future[tuple[int, float]]
    charged: Cap = field(default_factory=Cap)
    held: Cap = field(default_factory=Cap)

    def share(self, cap: Cap, *more: Cap) -> float:
        """How much of a cap is spent, with `more` added."""
        tokens, dollars = self.earlier.result()
        tokens += sum(amount.tokens for amount in (self.charged, *more))
        dollars += sum(amount.dollars for amount in (self.charged, *more))
        return max(cap.tokens and tokens / cap.tokens, cap.dollars and dollars / cap.dollars)


Limit = tuple[str, Meter, list[Cap]]
"""A scope's name, its meter, and the caps of the operator and the admins on it."""


class Ledger:
    counts_uncapped = True
    """A meter in memory must miss no charge, since a cap can be set at any time."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._meters: dict[tuple[str, ...], Meter] = {}
        self._day = ""
        self.checking = asyncio.Lock()
        """Requests that were advanced together would all see the others, and all be refused."""

    def advance(self, most: Usage, dollars: float, **key: str) -> AbstractAsyncContextManager[None]:
        """Let other processes see what a request may cost, for as long as it runs."""
        return nullcontext()

    async def meter(self, advanced: Cap, day: str, **scope: str) -> Meter:
        """A scope's spend, leaving out what was `advanced` for the request that asks."""
        if day > self._day:
            self._day, self._meters = day, {}
        key = (day, *scope, *scope.values())
        if key not in self._meters:
            # As a write, it comes after every charge that was made before this meter was.
            self._meters[key] = Meter(self._db.write(spend.total, day=day, **scope))
        meter = self._meters[key]
        await asyncio.shield(meter.earlier)
        return meter


@dataclass
class Allowance(Budget):
    """What one person may spend in one place."""

    service: Service
    place: Place
    person: Person
    agent: str
    models_used: set[Model] = field(default_factory=set)

    @asynccontextmanager
    async def spend(
        self, model: Model, estimate: int, usage: Usage, agent: str
    ) -> AsyncIterator[None]:
        ledger, day = self.service.ledger, spend.day_of(time.time())
        who = {
            "person": self.person.id,
            "channel": self.place.channel,
            "agent": agent or self.agent,
        }
        key = {"workspace": self.place.workspace, "day": day, "model": model.name, **who}
        hold = self._cost(model, most := Usage(estimate, REPLY_TOKENS))
        async with AsyncExitStack() as request:
            async with ledger.checking:
                await request.enter_async_context(ledger.advance(most, hold.dollars, **key))
                limits = await self._limits(day, who, hold)
                _check(limits, self._cost(model, Usage(estimate)))
            for _, meter, _ in limits:
                meter.held.add(hold)
            try:
                yield
            finally:
                cost = self._cost(model, usage)
                for label, meter, caps in limits:
                    meter.held.add(hold, -1)
                    meter.charged.add(cost)
                    self._warn(label, meter, caps)
                if usage.total:
                    self.models_used.add(model)
                    self.service.db.write(spend.charge, usage, cost.dollars, **key)

    async def _limits(self, day: str, who: dict[str, str], hold: Cap) -> list[Limit]:
        workspace, config = self.place.workspace, self.service.config.limits
        caps = (await self.service.policies.of(workspace)).caps
        scopes = (
            (f"{self.person.name or 'You'} has", "person", "user", config.user_tokens_per_day),
            ("This channel has", "channel", f"channel:{who['channel']}", 0),
            (f"The agent {who['agent']} has", "agent", f"agent:{who['agent']}", 0),
            ("This workspace has", "", "workspace", config.workspace_tokens_per_day),
        )
        ledger, limits = self.service.ledger, []
        for label, column, name, ceiling in scopes:
            if ceiling or name in caps or ledger.counts_uncapped:
                scope = {column: who[column]} if column else {}
                meter = await ledger.meter(hold, day, workspace=workspace, **scope)
                limits.append((label, meter, [Cap(tokens=ceiling), caps.get(name, Cap())]))
        return limits

    def _cost(self, model: Model, usage: Usage) -> Cap:
        price = self.service.config.prices.get(model.name)
        dollars = price and price.input * usage.input_tokens + price.output * usage.output_tokens
        return Cap(tokens=usage.total, dollars=(dollars or 0) / 1e6)

    def _warn(self, label: str, meter: Meter, caps: list[Cap]) -> None:
        for cap in caps:
            if meter.share(cap) >= WARN_AT:
                self.service.background.start(self._alert(label, cap))

    async def _alert(self, label: str, cap: Cap) -> None:
        service, place = self.service, self.place
        if label.startswith("This channel"):
            name = await service.platforms[place.platform].name_of(place.workspace, place.channel)
            label = f"The channel {name} has"
        text = escape(f"{label} used {WARN_AT:.0%} of {in_words(cap)}.")
        await alert(service, place.workspace, text, text)


def _check(limits: Sequence[Limit], more: Cap) -> None:
    for label, meter, caps in limits:
        for cap in caps:
            if meter.share(cap, meter.held, more) > 1:
                raise LimitReached(f"{label} reached {in_words(cap)}. It resets at 00:00 UTC.")


def in_words(cap: Cap) -> str:
    amount = f"${cap.dollars:,.2f}" if cap.dollars else f"{cap.tokens:,} tokens"
    return f"the limit of {amount} a day"
