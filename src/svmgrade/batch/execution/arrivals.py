"""Copies the submissions of a download into the output folder, where grading finds them.

A later run can then grade a student again, even one whom its own download lacks.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from svmgrade.batch import older_folders
from svmgrade.batch.execution.snapshot import Snapshot, pack
from svmgrade.batch.intake.group import Intake, Submission
from svmgrade.batch.people.across_runs import is_outdated, updated
from svmgrade.batch.records import Record, digest
from svmgrade.batch.store import Store
from svmgrade.batch.written.answers import read_written_work
from svmgrade.course.model import Course
from svmgrade.errors import UnreadableSubmission
from svmgrade.reports.review import Review

_OUTDATED = (
    "The download holds an older submission, so the newer one still counts "
    "(to go back, delete the student's file in results/ and run again)"
)


def take_arrivals(
    store: Store,
    course: Course,
    intake: Intake,
    earlier: Mapping[str, Record],
    stems: Mapping[str, str],
    older_export: str,
    review: Review,
) -> dict[str, Record]:
    """Return every student's record, with the submission that now counts.

    `older_export` is the digest of the gradebook export, if an earlier run already had it.
    """
    records = dict(earlier)
    for submission in intake.submissions:
        work, refusal = _keep_files(store, submission)
        written = _keep_written_work(store, submission) if course.questions else ""
        for student in submission.students:
            record = Record(
                student=student,
                stem=stems[student.name],
                origin=submission.students[0].name,
                work=work,
                written=written,
                has_read_answers=bool(course.questions),
                older_export=older_export if submission.is_from_lms else "",
                refusal=refusal,
                download=intake.download,
                is_from_lms=submission.is_from_lms,
                newest_attempt=student.attempt,
            )
            if student.name in earlier:
                before = older_folders.with_known_work(store, earlier[student.name], work)
                if is_outdated(record, before):
                    review.add(_OUTDATED, student.name)
                    record = before
                else:
                    record = updated(record, before)
            store.save_record(record)
            records[student.name] = record
    return records


def without_history(record: Record) -> Record:
    """Clear a record's history, so that an older submission is accepted again."""
    return replace(record, replaced=[], newest_attempt="", grading="")


def _keep_files(store: Store, submission: Submission) -> tuple[str, str]:
    """Return the digest of the files, and the reason if they cannot be read."""
    if submission.refusal:
        return digest(submission.refusal), submission.refusal
    try:
        snapshot = pack(submission.items)
    except UnreadableSubmission as error:
        return digest(error), str(error)
    work = snapshot.digest()
    store.save_work(work, snapshot.files)
    return work, ""


def _keep_written_work(store: Store, submission: Submission) -> str:
    if not (files := read_written_work(submission.items).files):
        return ""
    written = Snapshot(files).digest()
    store.save_work(written, files)
    return written
