"""Writes the roster and the gradebook export that `svmgrade batch` reads beside the files."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from svmgrade.canvas.records import CanvasClass, CanvasSubmission
from svmgrade.reports.class_rows import written
from svmgrade.reports.grades_csv import as_text


def export_csv(canvas: CanvasClass) -> bytes:
    points = canvas.assignment.points_possible
    heading = f"{canvas.assignment.name} ({canvas.address.assignment})"
    rows = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", heading],
        ["    Points Possible", "", "", "", "", written(points) if points else ""],
    ]
    for user in canvas.students.values():
        ids = [str(user.id), user.sis_user_id or "", user.login_id or ""]
        own = canvas.submissions.get(user.id)
        mark = "N/A" if own is None else "EX" if own.excused else own.mark
        rows.append([*map(as_text, [user.sortable_name, *ids]), "", mark])
    return _csv(rows)


def roster_csv(canvas: CanvasClass, work: Mapping[int, CanvasSubmission]) -> bytes:
    """`work` holds the submission that counts for each student who has one."""
    rows = [["student", "identifier", "group", "due", "submitted"]]
    for user in canvas.students:
        submission = work.get(user) or canvas.submissions.get(user)
        # A student who has changed groups since submitting stays with the work's authors.
        group = work[user].group if user in work else canvas.groups.get(user)
        name = as_text(f"{group.name} ({group.id})") if group and group.id else ""
        times = _times(submission, canvas.assignment.due_at) if submission else (None, None)
        rows.append([str(user), str(user), name, *(t.isoformat() if t else "" for t in times)])
    return _csv(rows)


def _times(
    submission: CanvasSubmission, usual_due: datetime | None
) -> tuple[datetime | None, datetime | None]:
    """Return the student's own due time, if any, and the time of the submission.

    A late status that an instructor set or cleared becomes the due time that has the same effect.
    """
    submitted, due = submission.submitted_at, submission.cached_due_date
    if submitted and submission.late and submission.late_policy_status:
        if not submission.seconds_late:
            return None, None  # late by an unknown time, which a person must settle
        return submitted - timedelta(seconds=submission.seconds_late), submitted
    if submitted and not submission.late:
        deadline = due or usual_due  # an override can also remove the due date
        if submission.late_policy_status or (deadline and submitted > deadline):
            return submitted, submitted
    return (None if due == usual_due else due), submitted


def _csv(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")
