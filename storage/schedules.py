"""Tasks and reminders that are due at set times."""

from collections.abc import Collection
from typing import Any, Literal

from sqlalchemy import Connection, Index, Select, String, select
from sqlmodel import Field, SQLModel

from storage.tables import PERSONAL, TABLES


class Schedule(SQLModel):
    id: str = Field(primary_key=True)
    platform: str
    workspace: str
    channel: str
    thread: str
    """Where it was asked for. Empty at a channel's top level."""
    audience: Literal["public", "private", "direct"] = Field(sa_type=String)
    closed: bool
    """Whether that thread has fewer readers than its channel."""
    person: str
    agent: str
    """Empty for a reminder, which is only posted."""
    task: str
    cron: str
    """Empty if it is due only once."""
    zone: str
    due: float
    paused: bool = False


class ScheduleRow(Schedule, table=True):
    __tablename__ = "schedule"
    __table_args__ = (Index("schedule_due", "due"), *PERSONAL)


schedules = TABLES["schedule"]
c = schedules.c


def find(connection: Connection, /, **which: Any) -> list[Schedule]:
    return _load(connection, select(schedules).filter_by(**which))


def due(connection: Connection, platforms: Collection[str], now: float) -> list[Schedule]:
    ready = select(schedules).where(c.due <= now, ~c.paused, c.platform.in_(platforms))
    return _load(connection, ready)


def fits(connection: Connection, schedule: Schedule, most: int) -> bool:
    theirs = find(connection, workspace=schedule.workspace, person=schedule.person)
    return sum(each.id != schedule.id for each in theirs) < most


def add(connection: Connection, schedule: Schedule, most: int) -> bool:
    """False if its owner has no room left. One that is there already is not added again."""
    if (room := fits(connection, schedule, most)) and not find(connection, id=schedule.id):
        connection.execute(schedules.insert(), vars(schedule))
    return room


def change(connection: Connection, read: Schedule, /, **values: Any) -> None:
    """Does nothing if another process has moved it on since it was read."""
    connection.execute(schedules.update().filter_by(id=read.id, due=read.due).values(values))


def delete(connection: Connection, schedule_id: str) -> None:
    connection.execute(schedules.delete().filter_by(id=schedule_id))


def _load(connection: Connection, query: Select[Any]) -> list[Schedule]:
    rows = connection.execute(query.order_by(c.due, c.id)).mappings()
    return [Schedule.model_construct(**row) for row in rows]
