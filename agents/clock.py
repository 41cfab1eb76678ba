"""Time zones, as people and models name them."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from agents.context import Asker
from agents.errors import FuncError
from agents.text import did_you_mean, one_line

_HERE = {"", "local", "here", "now", "none"}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]) ?(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)
# Well-known names that the zone database lacks. It has EST and MST, but without summer time.
_ALSO_CALLED = {
    "America/Los_Angeles": "pacific,pt,pst,pdt,la,california,san francisco,seattle,las vegas",
    "America/Denver": "mountain,mt,mst,mdt",
    "America/Chicago": "central,ct,cst,cdt,austin,dallas,houston",
    "America/New_York": "eastern,et,est,edt,nyc,new york city,boston,miami,atlanta,washington dc",
    "America/Sao_Paulo": "rio de janeiro",
    "Europe/London": "uk,united kingdom,england,scotland,bst,edinburgh",
    "Europe/Berlin": "germany,cest,munich,frankfurt,hamburg",
    "Europe/Paris": "france",
    "Europe/Madrid": "spain,barcelona",
    "Europe/Rome": "italy,milan",
    "Asia/Kolkata": "india,delhi,new delhi,mumbai,bangalore,bengaluru,chennai",
    "Asia/Shanghai": "china,beijing,shenzhen",
    "Asia/Tokyo": "jst,osaka,kyoto",
    "Africa/Johannesburg": "south africa,cape town",
    "Pacific/Auckland": "new zealand,wellington",
}


def now_in(zone: tzinfo) -> str:
    """Such as `Friday June 24 2022 01:55 PM UTC-08:00`."""
    now = datetime.now(zone)
    return f"{now:%A %B %d %Y %I:%M %p} {timezone(now.utcoffset() or timedelta())}"


def asker_zone(asker: Asker) -> tzinfo:
    """UTC where the platform does not tell."""
    try:
        return ZoneInfo(asker.timezone) if asker.timezone else UTC
    except (LookupError, ValueError, OSError):
        return UTC


def find_zone(place: str, asker: Asker) -> tzinfo:
    """The zone of an IANA name, a city or an offset such as `UTC+2`."""
    place = one_line(place, 100)
    if offset := _OFFSET.fullmatch(place):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    name = _plain(place)
    if name in _HERE:
        return asker_zone(asker)
    zones = _zones()
    # "Paris, France" and "Asia/Mumbai" are found, but "Paris, Texas" is not taken for Paris.
    found = zones.get(name) or zones.get(_plain(place.rpartition("/")[2]))
    parts = {zones.get(_plain(part)) for part in place.split(",")}
    if not found and len(parts) == 1:
        found = parts.pop()
    if not found:
        hint = did_you_mean(name, zones)
        raise FuncError(f"Unknown time zone `{place}`. Give an IANA name like Europe/Paris.{hint}")
    return ZoneInfo(found)


@cache
def _zones() -> dict[str, str]:
    # Names such as Etc/GMT+5 are left out: their signs are the wrong way round.
    names = sorted(name for name in available_timezones() if not re.search(r"\d", name))
    return (
        {_plain(name.rpartition("/")[2]): name for name in names}
        | {_plain(name): name for name in names}
        | {other: name for name, others in _ALSO_CALLED.items() for other in others.split(",")}
    )


def _plain(name: str) -> str:
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    return " ".join(re.findall(r"\w+", letters.replace("_", " ").lower())).removesuffix(" time")
