"""When the assignment is due, and what lateness costs."""

import math
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from typing import Annotated
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

from svmgrade.errors import CourseError

_Percent = Annotated[float, Meta(ge=0, le=100, description="a number from 0 to 100")]
_Minutes = Annotated[int, Meta(ge=0, le=100_000, description="a whole number of minutes")]
_Day = Annotated[date, Meta(description="a date without quotes, such as 2026-10-28")]
_Switch = Annotated[bool, Meta(description="true or false")]
DueTime = Annotated[
    datetime, Meta(description="a date and time without quotes, such as 2026-10-24T23:59:00-07:00")
]
ZoneName = Annotated[str, Meta(description='a time zone in quotes, such as "Europe/Paris"')]


class LateRule(Struct, frozen=True, omit_defaults=True):
    """The `[late]` table of `assignment.toml`."""

    percent_per_day: _Percent = 0
    grace_minutes: _Minutes = 0
    last_day: _Day | None = None  # work that comes after this day earns nothing
    taken_by_lms: _Switch = False  # the LMS takes the penalty itself, so svmgrade must not


class Deadline(Struct, frozen=True):
    """A due time with its rule for late work. Make one with `deadline_of`."""

    due: datetime
    timezone: str = ""
    late: LateRule = LateRule()

    @property
    def zone(self) -> tzinfo:
        """The zone of any time that does not name its own."""
        return ZoneInfo(self.timezone) if self.timezone else self.due.tzinfo or UTC

    @property
    def has_penalty(self) -> bool:
        return bool(self.late.percent_per_day or self.late.last_day) and not self.late.taken_by_lms

    def end_of(self, day: date) -> datetime:
        return datetime.combine(day, time.max, self.zone)

    def days_late(self, submitted: datetime, due: datetime) -> int:
        """Count the days begun since `due`, on the course's clock. A day may have 23 or 25 hours.

        The deadline includes its own minute, and work within the grace period is on time.
        """
        minute = submitted.astimezone(UTC).replace(second=0, microsecond=0)
        if minute - due.astimezone(UTC) <= timedelta(minutes=self.late.grace_minutes):
            return 0
        return max(1, math.ceil((self._clock(minute) - self._clock(due)) / timedelta(days=1)))

    def share_lost(self, submitted: datetime, due: datetime) -> Decimal:
        """Return the part of the mark that lateness costs. An extension moves the last day."""
        days, last_day = self.days_late(submitted, due), self.late.last_day
        if not days or not self.has_penalty:
            return Decimal(0)
        extension = max(self._clock(due) - self._clock(self.due), timedelta(0))
        if last_day and (self._clock(submitted) - extension).date() > last_day:
            return Decimal(1)
        return min(Decimal(1), days * Decimal(str(self.late.percent_per_day)) / 100)

    def _clock(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone).replace(second=0, microsecond=0, tzinfo=None)


def deadline_of(due: datetime | None, timezone: str, late: LateRule | None) -> Deadline | None:
    """Check the three settings against each other."""
    try:
        zone = ZoneInfo(timezone) if timezone else None
    except (KeyError, ValueError, OSError):
        raise CourseError(
            f'timezone is {timezone!r}. Allowed: a name such as "America/Los_Angeles".'
        ) from None
    if due is None:
        return None
    if due.tzinfo is None:
        if zone is None:
            raise CourseError(
                "due has no time zone. End it with one such as -07:00, or set timezone."
            )
        due = due.replace(tzinfo=zone)
    deadline = Deadline(due, timezone, late or LateRule())
    if deadline.late.last_day and deadline.end_of(deadline.late.last_day) < due:
        raise CourseError("late.last_day is before due.")
    return deadline
