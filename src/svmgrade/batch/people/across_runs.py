"""Keeps a student the same student from one run to the next, also one who has gone missing."""

from collections.abc import Sequence

from msgspec.structs import replace

from svmgrade.batch.intake.group import Submission
from svmgrade.batch.people.identity import Submitter, file_stem, normalised
from svmgrade.batch.store import Record


def enrol(hand_ins: Sequence[Submission], records: Sequence[Record]) -> dict[str, str]:
    """Gives known students their earlier names and ids. Returns everyone's file stem by name."""
    by_name = {record.student.name: record.student for record in records}
    by_number = {(s.platform, s.number): s for s in by_name.values() if s.number}
    present = {student.name for hand_in in hand_ins for student in hand_in.students}
    stems = {record.student.name: record.stem for record in records}
    taken = {normalised(stem) for stem in stems.values()}
    for hand_in in hand_ins:
        for place, student in enumerate(hand_in.students):
            renamed = by_number.get((student.platform, student.number))
            if student.name in by_name:
                student = _known_as(student, by_name[student.name])
            elif renamed and renamed.name not in present:
                student = replace(student, name=renamed.name)
                present.add(student.name)
            else:
                stems[student.name] = file_stem(student.name, taken)
                taken.add(normalised(stems[student.name]))
            hand_in.students[place] = student
    return stems


def _known_as(student: Submitter, earlier: Submitter) -> Submitter:
    """A hand-in that came by e-mail and was given the student's name keeps the LMS's ids."""
    return student if student.platform else replace(earlier, late=None, submitted="")
