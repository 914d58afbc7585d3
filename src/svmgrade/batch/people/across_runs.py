"""Recognises a student from one run to the next, and decides which of their submissions counts."""

from collections.abc import Sequence

from msgspec.structs import replace

from svmgrade.batch.intake.group import Submission
from svmgrade.batch.people.identity import Submitter, file_stem, normalised
from svmgrade.batch.people.name_index import id_key
from svmgrade.batch.records import Record, UploadHistory


def enrol(
    submissions: Sequence[Submission], records: Sequence[Record], uploads: UploadHistory
) -> dict[str, str]:
    """Give known students their earlier names and ids. Return everyone's file stem by name."""
    by_name = {record.student.name: record.student for record in records}
    by_number = {(s.platform, s.number): s for s in by_name.values() if s.number}
    # Work that came by e-mail has no id of the LMS, but it may have filled a row of the export.
    by_row = {
        uploads.row_by_student[name]: student
        for name, student in by_name.items()
        if name in uploads.row_by_student and not student.platform
    }
    present = {student.name for submission in submissions for student in submission.students}
    stems = {record.student.name: record.stem for record in records}
    taken = {normalised(stem) for stem in stems.values()}
    for submission in submissions:
        for place, student in enumerate(submission.students):
            renamed = by_number.get((student.platform, student.number))
            for text in (student.number, *student.logins) if student.platform else ():
                renamed = renamed or by_row.get(id_key(text))
            if student.name in by_name:
                student = _known_as(student, by_name[student.name])
            elif renamed and renamed.name not in present:
                student = replace(student, name=renamed.name)
                present.add(student.name)
            else:
                stems[student.name] = file_stem(student.name, taken)
                taken.add(normalised(stems[student.name]))
            submission.students[place] = student
    return stems


def _known_as(student: Submitter, earlier: Submitter) -> Submitter:
    """Work that came by e-mail keeps the LMS's ids, and is at least as late as what it replaces."""
    if student.platform:
        return student
    late = earlier.late if student.late is None else student.late
    return replace(earlier, late=late, committed=max(student.committed, earlier.committed))


def is_outdated(arrival: Record, earlier: Record) -> bool:
    """Whether a download brings a submission that a newer one has replaced."""
    attempt = arrival.student.attempt
    if attempt and earlier.newest_attempt and attempt != earlier.newest_attempt:
        return attempt < earlier.newest_attempt
    # If the older work comes from the same path as the newer did, it was put back on purpose.
    is_old = arrival.work in earlier.replaced or (
        arrival.work == earlier.work and arrival.written in earlier.replaced
    )
    return is_old and arrival.download != earlier.download


def updated(arrival: Record, earlier: Record) -> Record:
    """Return the student's record with the arriving submission as the one that counts."""
    attempt = arrival.student.attempt
    is_new_attempt = bool(earlier.newest_attempt) and attempt > earlier.newest_attempt
    if not arrival.is_from_lms:  # keep the earlier written answers if the new work has none
        arrival = replace(arrival, written=arrival.written or earlier.written)
    are_both_read = arrival.has_read_answers and earlier.has_read_answers
    has_new_answers = are_both_read and arrival.written != earlier.written
    is_new = arrival.work != earlier.work or is_new_attempt or has_new_answers
    if not is_new and arrival.written == earlier.written and not arrival.is_from_lms:
        return earlier if earlier.is_from_lms else replace(earlier, student=arrival.student)
    return replace(
        arrival,
        older_export=arrival.older_export if is_new else earlier.older_export,
        revision=earlier.revision + is_new,
        replaced=sorted(
            {*earlier.replaced, earlier.work, earlier.written} - {arrival.work, arrival.written, ""}
        ),
        newest_attempt=max(attempt, earlier.newest_attempt),
    )
