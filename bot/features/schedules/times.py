"""When a schedule is due. Moments are timestamps, since local times can repeat or not exist."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, pairwise

from agents.clock import find_zone
from agents.context import Asker
from agents.errors import FuncError
from storage.schedules import Schedule

LEAST_MINUTES = 15
MOST_YEARS = 5

DELAY = re.compile(r"in (\d{1,6}) ?(m|min|minute|h|hour|d|day|week)s?", re.IGNORECASE)
_UNIT_SECONDS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_DAILY = re.compile(r"(tomorrow )?([01]?\d|2[0-3]):([0-5]\d)", re.IGNORECASE)
_FORMS = 'Give cron ("0 9 * * 1-5"), "2031-12-24 09:00", "tomorrow 09:00" or "in 20 minutes".'


def read_when(when: str, zone: tzinfo, now: float) -> tuple[str, float]:
    """The cron expression, if it repeats, and the first time that it is due."""
    if len(when.split()) == 5:
        return when, _first(when, zone, now)
    due = _once(when, datetime.fromtimestamp(now, zone))
    if due <= now:
        raise FuncError(f"that time has passed. It is {spelled(now, zone)} now.")
    if due > now + MOST_YEARS * 366 * 86_400:
        raise FuncError(f"that is over {MOST_YEARS} years away. It is {spelled(now, zone)} now.")
    return "", due


def following(cron: str, zone: tzinfo, after: float) -> Iterator[float]:
    from cronsim import CronSim

    for local in CronSim(cron, datetime.fromtimestamp(after, zone)):
        if local.timestamp() > after:  # Within a repeated hour, it may name the first pass.
            yield (after := local.timestamp())


def zone_of(schedule: Schedule) -> tzinfo:
    return find_zone(schedule.zone, Asker())


def spelled(moment: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%a %d %b %Y, %H:%M}"


def rhythm(schedule: Schedule) -> str:
    """Such as `At 09:00 on Monday through Friday (Europe/Lisbon)`."""
    from cronsim import CronSim

    how = CronSim(schedule.cron, datetime.now()).explain() if schedule.cron else "Once"
    return f"{how} ({schedule.zone})"


def _first(cron: str, zone: tzinfo, now: float) -> float:
    from cronsim import CronSimError

    try:
        # Two days at the least rate, in a zone whose days are all alike.
        times = list(islice(following(cron, UTC, now), 200))
    except CronSimError as error:
        raise FuncError(f"`{cron}` is no cron expression: {error}. {_FORMS}") from None
    if not times:
        raise FuncError(f"`{cron}` is never due.")
    if any(later - earlier < LEAST_MINUTES * 60 for earlier, later in pairwise(times)):
        raise FuncError(f"runs must be at least {LEAST_MINUTES} minutes apart.")
    return next(following(cron, zone, now))


def _once(when: str, now: datetime) -> float:
    if delay := DELAY.fullmatch(when):
        return now.timestamp() + int(delay[1]) * _UNIT_SECONDS[delay[2][0].lower()]
    if daily := _DAILY.fullmatch(when):
        today = now.replace(hour=int(daily[2]), minute=int(daily[3]), second=0, microsecond=0)
        return (today + timedelta(days=bool(daily[1] or today <= now))).timestamp()
    try:
        if ":" not in when:  # A date alone would pass for midnight.
            raise ValueError(when)
        given = datetime.fromisoformat(when)
        return given.replace(tzinfo=given.tzinfo or now.tzinfo).timestamp()
    except ValueError:
        raise FuncError(f"I cannot read `{when}` as a time. {_FORMS}") from None
