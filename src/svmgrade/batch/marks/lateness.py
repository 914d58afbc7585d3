"""Works out, afresh on every run, whether a submission is late and what that costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from svmgrade.batch.gradebook.moodle_status import Status
from svmgrade.batch.people.identity import Submitter
from svmgrade.batch.people.roster import RosterLine
from svmgrade.batch.times import read_moment, read_time
from svmgrade.course.deadline import Deadline

_GIVE_TIME = "Give the time in the column submitted of roster.csv."


@dataclass(frozen=True)
class Lateness:
    """What is known of a submission's time, and the penalty for it."""

    late: bool | None  # None if it is unknown
    submitted: str
    days: int = 0
    share_lost: Decimal = Decimal(0)
    explanation: str = ""  # for the student
    doubt: str = ""  # why the mark has to wait


def lateness(
    deadline: Deadline | None,
    student: Submitter,
    lines: Sequence[RosterLine],
    status: Status | None,
) -> Lateness:
    """`student` made the submission. `lines` are the roster's lines of all who share it."""
    is_flagged = status.is_late if status else student.late
    if deadline is None:
        return Lateness(is_flagged, student.submitted)
    extensions = [_due(deadline, line.due) for line in lines if line.due]
    is_unclear = False
    if not extensions and status:
        extensions = [t for t in _moments(deadline, *status.due_times) if t > deadline.due]
        is_unclear = len(_moments(deadline, *status.due_times)) < len(status.due_times)
    due = max(extensions, default=deadline.due)

    times = _moments(deadline, *(line.submitted for line in lines))
    if not times:
        shown = (student.exact_time, status.submitted if status else "", student.submitted)
        times = _moments(deadline, *shown)[:1]
        # The student's own clock can show that work is late, but not that it is on time.
        times += [t for t in _moments(deadline, student.committed) if deadline.days_late(t, due)]
    if not times:
        return _without_time(deadline, student, status, is_flagged)

    submitted = max(times)
    days, share = deadline.days_late(submitted, due), deadline.share_lost(submitted, due)
    explanation = (
        f"{days} day{'s' * (days != 1)} late: submitted {_shown(deadline, submitted)}, "
        f"due {_shown(deadline, due)}."
    )
    if deadline.late.taken_by_lms:
        explanation += " Any penalty is taken in the LMS."
    doubt = ""
    if share and is_unclear:
        doubt = "It seems late, but its due time in Moodle cannot be read. Give that in roster.csv."
    return Lateness(bool(days), _shown(deadline, submitted), days, share, explanation, doubt)


def _without_time(
    deadline: Deadline, student: Submitter, status: Status | None, is_flagged: bool | None
) -> Lateness:
    committed = _moments(deadline, student.committed)
    if any(deadline.days_late(time, deadline.due) for time in committed):
        is_flagged = False  # that commit explains the flag, and an extension covers it
    doubt = ""
    if deadline.has_penalty:
        if is_flagged:
            doubt = f"It is late, but by how much is not known. {_GIVE_TIME}"
        elif status and status.is_stale:
            doubt = "It came after Moodle's worksheet was exported. Give --gradebook a new one."
        elif unread := student.submitted or (status and is_flagged is None and status.text):
            doubt = f'Its time cannot be read from "{unread}". {_GIVE_TIME}'
    if (
        status
        and not student.platform
        and not is_flagged
        and not any(map(str.isdigit, status.submitted))
    ):
        is_flagged = None  # Moodle has no submission, so it knows nothing of this one
    return Lateness(is_flagged, _shown(deadline, *committed) if committed else "", doubt=doubt)


def _due(deadline: Deadline, text: str) -> datetime:
    """An extension to a date lasts until the end of that day."""
    day = read_time(text)
    assert day is not None  # the roster was checked when it was read
    return read_moment(text, deadline.zone) or deadline.end_of(day)


def _moments(deadline: Deadline, *texts: str) -> list[datetime]:
    return [moment for text in texts if (moment := read_moment(text, deadline.zone))]


def _shown(deadline: Deadline, moment: datetime) -> str:
    return f"{moment.astimezone(deadline.zone):%Y-%m-%d %H:%M:%S}"
