"""Recognises a student from one run to the next, and decides which of their submissions counts."""

from collections.abc import Sequence

from msgspec.structs import replace

from svmgrade.batch.intake.group import Submission
from svmgrade.batch.people.identity import Submitter, file_stem, normalised
from svmgrade.batch.records import Record


def enrol(submissions: Sequence[Submission], records: Sequence[Record]) -> dict[str, str]:
    """Give known students their earlier names and ids. Return everyone's file stem by name."""
    by_name = {record.student.name: record.student for record in records}
    by_number = {(s.platform, s.number): s for s in by_name.values() if s.number}
    present = {student.name for submission in submissions for student in submission.students}
    stems = {record.student.name: record.stem for record in records}
    taken = {normalised(stem) for stem in stems.values()}
    for submission in submissions:
        for place, student in enumerate(submission.students):
            renamed = by_number.get((student.platform, student.number))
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
    """Work that came by e-mail under the student's name keeps the ids from the LMS."""
    return student if student.platform else replace(earlier, late=None, submitted="", attempt="")


def is_outdated(arrival: Record, earlier: Record) -> bool:
    """Whether a download brings a submission that a newer one has replaced."""
    attempt = arrival.student.attempt
    if attempt and earlier.newest_attempt and attempt != earlier.newest_attempt:
        return attempt < earlier.newest_attempt
    # If the very download that brought the newer work now holds the older, a person put it back.
    return arrival.work in earlier.replaced and arrival.download != earlier.download


def updated(arrival: Record, earlier: Record) -> Record:
    """Return the student's record with the arriving submission as the one that counts."""
    attempt = arrival.student.attempt
    is_new_attempt = bool(earlier.newest_attempt) and attempt > earlier.newest_attempt
    is_new = arrival.work != earlier.work or is_new_attempt
    if not is_new and not arrival.is_from_lms:
        return earlier
    return replace(
        arrival,
        revision=earlier.revision + is_new,
        replaced=sorted({*earlier.replaced, earlier.work} - {arrival.work, ""}),
        newest_attempt=max(attempt, earlier.newest_attempt),
    )
