"""Reads a time as an LMS shows it or a person types it, in any language."""

import re
from contextlib import suppress
from datetime import date, datetime, tzinfo
from functools import cache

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
    # A short name such as CST stands for several zones. If it fits the course's own, it is that.
    return local if found.tzinfo is None or text.endswith(f" {local.tzname()}") else found
