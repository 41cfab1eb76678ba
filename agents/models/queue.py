"""A limit on a model's parallel requests, shared fairly among those who wait."""

import asyncio
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count


@dataclass(order=True)
class _Waiter:
    background: bool
    round: int
    arrival: int
    owner: str = field(compare=False)
    on_place: Callable[[int], None] = field(compare=False)
    admitted: asyncio.Future[None] = field(compare=False)


class FairQueue:
    """People go before background work, and take turns, so that no one's burst blocks the rest."""

    def __init__(self, parallel: int) -> None:
        self.parallel = parallel
        self._running = 0
        self._waiters: list[_Waiter] = []
        self._arrivals = count()
        self._round = 0
        """The round being served. Nobody joins it, or those in the next could wait for ever."""

    @property
    def full(self) -> bool:
        return self._running >= self.parallel

    async def enter(self, owner: str, background: bool, on_place: Callable[[int], None]) -> None:
        """Wait for a slot. `on_place` hears each place in line, from 1."""
        if not self.full:
            self._running += 1
            return
        own = (w.round for w in self._waiters if (w.owner, w.background) == (owner, background))
        next_round = max([self._round, *own]) + 1
        admitted = asyncio.get_running_loop().create_future()
        waiter = _Waiter(background, next_round, next(self._arrivals), owner, on_place, admitted)
        insort(self._waiters, waiter)
        self._announce()
        try:
            await asyncio.shield(admitted)
        except asyncio.CancelledError:
            if admitted.done():
                self.leave()
            else:
                self._waiters.remove(waiter)
                self._announce()
            raise

    def leave(self) -> None:
        if self._waiters:
            waiter = self._waiters.pop(0)
            self._round = max(self._round, waiter.round)
            waiter.admitted.set_result(None)
            self._announce()
        else:
            self._running -= 1

    def _announce(self) -> None:
        for place, waiter in enumerate(self._waiters, 1):
            waiter.on_place(place)
