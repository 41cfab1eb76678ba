"""Spends the platforms' rate limits. Answers wait their turn; drafts only use what is spare."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

from bot.platform import Rate


@dataclass(slots=True)
class _Window:
    expiries: deque[float] = field(default_factory=deque)
    """When each recent call stops counting."""
    promised: int = 0
    """Calls that are waiting, or set aside for the last edit of a draft."""
    promised_elsewhere: int = 0
    held_until: float = 0.0
    line: asyncio.Lock = field(default_factory=asyncio.Lock)


class Pacer:
    def __init__(self) -> None:
        self._windows: dict[str, _Window] = {}

    def share_left(self, rate: Rate | None) -> float:
        """How much of the rate is spare, from 0 to 1."""
        if rate is None:
            return 1
        window = self._window(rate)
        if window.held_until > monotonic():
            return 0
        return 1 - (len(window.expiries) + window.promised + window.promised_elsewhere) / rate.count

    async def take(self, rate: Rate | None) -> bool:
        """Spend a call if one is spare."""
        return rate is None or (self.share_left(rate) > 0 and await self._spend(rate, spare=True))

    async def wait_for(self, rate: Rate | None) -> None:
        """Spend a call as soon as the limit allows, ahead of everything that can do without."""
        if rate is None:
            return
        window = self._window(rate)
        with self.set_aside(rate):
            async with window.line:
                while True:
                    if (wait := self._free_at(rate) - monotonic()) > 0:
                        await asyncio.sleep(wait)
                    elif await self._spend(rate, spare=False):
                        return

    @contextmanager
    def set_aside(self, rate: Rate | None) -> Iterator[None]:
        """Keep one call from being taken as spare."""
        window = self._window(rate) if rate else _Window()
        window.promised += 1
        try:
            yield
        finally:
            window.promised -= 1

    def hold(self, rate: Rate | None, seconds: float) -> None:
        """The platform said to wait, which goes for every call that shares the rate."""
        if rate:
            self._window(rate).held_until = monotonic() + seconds

    def tidy(self) -> None:
        now = monotonic()
        self._windows = {
            key: window
            for key, window in self._windows.items()
            if window.promised or max((window.held_until, *window.expiries)) > now
        }

    async def _spend(self, rate: Rate, *, spare: bool) -> bool:
        """Count a call that our own window has room for. Only other processes can refuse it."""
        self._window(rate).expiries.append(monotonic() + rate.seconds)
        return True

    def _free_at(self, rate: Rate) -> float:
        window = self._window(rate)
        full = len(window.expiries) >= rate.count
        return max(window.held_until, window.expiries[0] if full else 0)

    def _window(self, rate: Rate) -> _Window:
        window = self._windows.get(rate.key) or self._windows.setdefault(rate.key, _Window())
        now = monotonic()
        while window.expiries and window.expiries[0] <= now:
            window.expiries.popleft()
            window.promised_elsewhere = 0  # That is old news by now.
        return window
