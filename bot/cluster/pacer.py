"""A pacer whose rates hold over all the processes."""

from collections import deque
from time import monotonic

from bot.pacer import Pacer
from bot.platform import Rate
from storage import pace
from storage.database import Database, Transaction
from storage.tables import new_id


class SharedPacer(Pacer):
    """The database grants each call. Our own windows are what it last said, to plan by."""

    def __init__(self, db: Database) -> None:
        super().__init__()
        self._db = db
        self._process = new_id()

    def hold(self, rate: Rate | None, seconds: float) -> None:
        super().hold(rate, seconds)
        if rate:
            self._db.write(_hold, rate, seconds)

    def tidy(self) -> None:
        super().tidy()
        self._db.write(pace.tidy)

    async def _spend(self, rate: Rate, *, spare: bool) -> bool:
        promised = self._window(rate).promised - (not spare)  # A call that waits counts itself.
        granted, shared = await self._db.write(_ask, rate, self._process, promised, spare)
        window, now = self._window(rate), monotonic()
        window.expiries = deque(now + left for left in shared.expiries)
        window.held_until = now + shared.held_for
        window.promised_elsewhere = _promised(shared) - promised
        return granted


def _ask(
    tx: Transaction, rate: Rate, process: str, promised: int, spare: bool
) -> tuple[bool, pace.Window]:
    window = pace.Window(tx, rate.key)
    window.promised[process] = promised, rate.seconds
    taken = len(window.expiries) + (_promised(window) if spare else 0)
    if granted := taken < rate.count and not window.held_for:
        window.expiries.append(rate.seconds)
    window.save(tx)
    return granted, window


def _hold(tx: Transaction, rate: Rate, seconds: float) -> None:
    window = pace.Window(tx, rate.key)
    window.held_for = max(window.held_for, seconds)
    window.save(tx)


def _promised(window: pace.Window) -> int:
    return sum(count for count, _ in window.promised.values())
