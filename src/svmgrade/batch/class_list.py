"""Joins what the download, the rosters and the gradebook export say about the students."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from svmgrade.batch.gradebook.match_rows import Matching, RowFinder
from svmgrade.batch.gradebook.read_export import Gradebook
from svmgrade.batch.people import roster
from svmgrade.batch.people.identity import Submitter
from svmgrade.batch.people.roster import RosterLine, read_roster
from svmgrade.batch.people.student_finder import StudentFinder
from svmgrade.batch.records import UploadHistory
from svmgrade.submission.files.tree import DiskItem, Item


@dataclass(frozen=True)
class ClassList:
    """The students of a run, and each one's line in the roster and row in the export."""

    students: list[Submitter]
    roster: list[RosterLine]
    matching: Matching
    finder: StudentFinder


def read_class_list(
    students: list[Submitter],
    paperwork: Sequence[Item],
    out: Path,
    gradebook: Gradebook | None,
    history: UploadHistory,
) -> ClassList:
    """The roster in the output folder wins over one that came with the download."""
    own = [DiskItem(out / roster.FILE)] if (out / roster.FILE).exists() else []
    files = [item for item in (*paperwork, *own) if item.name in roster.FILES]
    finder = StudentFinder(students)
    lines = {
        line.student: line
        for file in files
        for line in read_roster(file, finder, is_own=file in own)
    }
    listed = list(lines.values())
    matching = Matching()
    if gradebook:
        matching = gradebook.match(students, listed, history.row_by_student)
    return ClassList(students, listed, matching, StudentFinder(students, matching.pairs))


def expected_students(class_list: ClassList, earlier_export: Gradebook | None) -> set[str]:
    """Return the students whom the folder's own roster or its last export already names."""
    expected = {line.student for line in class_list.roster if line.is_in_output_folder}
    if earlier_export:
        rows = RowFinder(earlier_export.export)
        expected |= {s.name for s in class_list.students if rows.team(s) or rows.candidates(s)}
        matching = earlier_export.match(class_list.students, class_list.roster)
        expected |= {name for _, name in matching.pairs}
    return expected
