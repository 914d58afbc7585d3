"""Times as people, spreadsheets and each LMS write them."""

from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from svmgrade.batch.times import moments, readings

ZONE = ZoneInfo("America/Los_Angeles")


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2026-10-27 23:59", "23:59"),
        ("2026-10-27T23:59:30", "23:59:30"),
        ("2026-10-28T06:59:00.250Z", "23:59"),
        ("2026-10-27 23.59", "23:59"),
        ("27.10.2026 23.59", "23:59"),
        ("27.10.26 23.59", "23:59"),
        ("27.10.2026, 23.59 Uhr", "23:59"),
        ("27/10/2026 23h59", "23:59"),
        ("10/27/26 11:59 PM", "23:59"),
        ("2026/10/27 9:05", "09:05"),
        ("2026-10-27 noon", "12:00"),
        ("noon on 27 October 2026", "12:00"),
        ("27 Oct 2026 12 am", "00:00"),
        ("27-Oct-2026 5pm", "17:00"),
        ("Oct 27th, 2026 at 11.59 p.m.", "23:59"),
        ("Tue 10/27/2026 5:00 pm", "17:00"),
        ("2026-10-27 24:00", "23:59:59"),
        ("2026-10-27 23:59 PT", "23:59"),
        ("2026-10-27 11:59pm Pacific time", "23:59"),
        ("2026-10-27 23:59 ET", "20:59"),
        ("2026-10-27 23:59 (PDT)", "23:59"),
        ("2026-10-28 07:59 Europe/Paris", "23:59"),
        ("2026-10-28 08:59 UTC+2", "23:59"),
        ("2026-10-27 22:59:00.000000000 -08:00", "23:59"),
        ("Tuesday, October 27, 2026 11:59:00 PM EDT", "20:59"),
        ("Tuesday, 27 October 2026 23:59:00 o'clock BST", "15:59"),
        ("Dienstag, 27. Oktober 2026, 23:59", "23:59"),
        ("martes, 27 de octubre de 2026, 11:59 p. m.", "23:59"),
        ("2026年10月27日 星期二 下午11:59", "23:59"),
    ],
)
def test_a_time_is_read_whole(text, time):
    meant = datetime.fromisoformat(f"2026-10-27 {time}").replace(tzinfo=ZONE)
    assert meant in readings(text, ZONE)
    assert len(readings(text, ZONE)) == 1 + text.endswith("BST")


@pytest.mark.parametrize(
    "text", ["2026-10-27", "27.10.2026", "10/27/2026", "27 Oct 2026", "27-Oct-26"]
)
def test_a_date_alone_stays_a_date(text):
    assert readings(text, ZONE) == (date(2026, 10, 27),)


@pytest.mark.parametrize(
    "text",
    [
        "2026-10-27 midnight",
        "27 October 2026 evening",
        "2026-10-27 2359",
        "2026-10-27 23",
        "27 October 2026 17",
        "2026-10-27 25:00",
        "2026-10-27 23:59 XYZ",
        "2026-10-27 23:59 or later",
        "2026-10-27 +2 days",
        "Monday 2026-10-27 9:00 10:00",
        "Oct 27",
        "tomorrow",
        "46322.5",
        "2026-02-30",
    ],
)
def test_what_cannot_be_read_whole_is_not_read(text):
    assert readings(text, ZONE) == ()


@pytest.mark.parametrize("text", ["10/11/2026 12:00", "2026-10-27 23:59 PST"])
def test_what_could_mean_two_times_has_two_readings(text):
    assert len({moment.astimezone(UTC) for moment in moments(text, ZONE)}) == 2


@pytest.mark.parametrize(
    ("name", "course_offset", "offset"),
    [
        ("CST", 8, 8),
        ("CST", -5, -6),
        ("IST", 5.5, 5.5),
        ("EST", 1, -5),
        ("AST", 3, 3),
        ("AST", -4, -4),
    ],
)
def test_a_short_zone_name_is_the_courses_own_if_it_can_be(name, course_offset, offset):
    (found,) = moments(
        f"November 24, 2026 8:00:00 PM {name}", timezone(timedelta(hours=course_offset))
    )
    assert (found.hour, found.utcoffset()) == (20, timedelta(hours=offset))
