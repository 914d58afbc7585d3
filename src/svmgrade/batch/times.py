"""Reads a time as an LMS shows it or a person types it, in any language."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

_CLOCK = re.compile(r"\d[:h]\d\d|\d\.\d\d\s*(?:[ap]m)?$|\d\s*[ap]m\b", re.IGNORECASE)
_LONGEST = 100


@cache
def read_time(text: str) -> datetime | date | None:
    """Return None for a text that is no date, or that could mean two, such as 10/11/2026."""
    for kind in (date, datetime):
        with suppress(ValueError):
            return kind.fromisoformat(text)
    if len(text) > _LONGEST or len(re.findall(r"\d+", text)) < 2:
        return None
    import dateparser

    orders = ("YMD",) if re.match(r"\d{4}", text) else ("DMY", "MDY")
    readings = {
        dateparser.parse(
            text.replace("o'clock", ""),
            settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": order},
        )
        for order in orders
    } - {None}
    if len(readings) != 1 or (found := readings.pop()) is None:
        return None
    return found if _CLOCK.search(text) and not re.fullmatch(r"[\d.]+", text) else found.date()


def read_moment(text: str, zone: tzinfo) -> datetime | None:
    """Read a date with a time of day. One that names no zone is in `zone`."""
    found = read_time(text)
    if not isinstance(found, datetime):
        return None
    local = found.replace(tzinfo=zone)
    name = text.rpartition(" ")[2]
    if found.tzinfo is None or name == local.tzname():
        return local
    # A short name such as CST stands for several zones. If one fits the course's offset, it is
    # that one, unless the name is that of the course's winter time.
    is_winter_time = found - local == timedelta(hours=1)
    fits = name.isalpha() and local.utcoffset() in _offsets_by_name(found.date()).get(name, ())
    return local if fits and not is_winter_time else found


@cache
def _offsets_by_name(day: date) -> dict[str | None, set[timedelta | None]]:
    offsets = defaultdict(set)
    for zone in _all_zones():
        noon = datetime.combine(day, time(12), zone)
        offsets[noon.tzname()].add(noon.utcoffset())
    return offsets


@cache
def _all_zones() -> list[ZoneInfo]:
    return list(map(ZoneInfo, available_timezones()))
