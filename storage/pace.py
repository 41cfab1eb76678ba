"""The calls that all the processes have made to a platform, by the database's own clock."""

from sqlalchemy import JSON, Connection, Float, bindparam, extract, func, select
from sqlmodel import Field, SQLModel

from storage.tables import TABLES, upsert


class PaceRow(SQLModel, table=True):
    __tablename__ = "pace"

    key: str = Field(primary_key=True)
    expiries: list[float] = Field(sa_type=JSON)
    """When each recent call stops counting."""
    promised: dict[str, tuple[int, float]] = Field(sa_type=JSON)
    """How many calls each process has set aside, and when that lapses."""
    held_until: float
    idle_at: float


pace = TABLES["pace"]

_NOW = func.cast(extract("epoch", func.clock_timestamp()), Float)
_CLOCK = select(_NOW.label("now")).subquery()
_GET = select(_CLOCK, pace).select_from(_CLOCK.outerjoin(pace, pace.c.key == bindparam("key")))
_PUT = upsert(pace, replace=["expiries", "promised", "held_until", "idle_at"])


class Window:
    """One rate's row, with its times counted from now."""

    def __init__(self, connection: Connection, key: str) -> None:
        row = connection.execute(_GET, {"key": key}).one()
        self._key, self._now = key, row.now
        self.expiries: list[float] = [at - row.now for at in row.expiries or () if at > row.now]
        self.promised: dict[str, tuple[int, float]] = {
            process: (count, at - row.now)
            for process, (count, at) in (row.promised or {}).items()
            if count and at > row.now
        }
        self.held_for: float = max(0, (row.held_until or 0) - row.now)

    def save(self, connection: Connection) -> None:
        now = self._now
        row = {
            "key": self._key,
            "expiries": [now + left for left in self.expiries],
            "promised": {who: (count, now + left) for who, (count, left) in self.promised.items()},
            "held_until": now + self.held_for,
            "idle_at": now + max((self.held_for, *self.expiries)),
        }
        connection.execute(_PUT, row)


def tidy(connection: Connection) -> None:
    connection.execute(pace.delete().where(pace.c.idle_at < _NOW))
