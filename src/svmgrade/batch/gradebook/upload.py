"""Builds `gradebook.csv`, the file that the instructor uploads to the LMS.

An LMS takes every cell of an upload, even a stale one. So the file holds only the columns that
identify a student, the assignment's column, and the rows that get a mark from us.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from svmgrade.batch.csv_table import number
from svmgrade.batch.gradebook.lms_formats import Person
from svmgrade.batch.gradebook.match_rows import Matching
from svmgrade.batch.gradebook.read_export import Gradebook
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.records import UploadHistory
from svmgrade.reports.review import Review

# What an LMS shows in a cell that has no mark yet.
_NO_MARK = {"", "-", "needs grading", "needs marking", "in progress"}

_KEPT = "Not filled in: the gradebook has another mark (--replace-marks writes over it)"
_CAPPED = "Moodle skips a mark above the maximum, so gradebook.csv has the maximum"
_UPLOAD_AGAIN = (
    "Moodle skips a row that was graded after the export. If you have uploaded before, tick "
    '"Allow updating records that have been modified more recently in Moodle than in the '
    'spreadsheet", or give --gradebook a new worksheet. These marks have changed'
)


@dataclass
class UploadFile:
    """Decides row by row what goes into the upload, and tells the review what does not."""

    gradebook: Gradebook
    history: UploadHistory
    review: Review
    replace_marks: bool = False

    def build(self, matching: Matching, marks: Mapping[str, Decimal | None], out_of: int) -> bytes:
        """`marks` has every student with a row in grades.csv. None is a mark that waits."""
        cells = {}
        for person, student in matching.pairs:
            if student not in marks:
                if not self.gradebook.is_excused(person):
                    self.review.add("In the gradebook, with no submission", text=person)
                continue
            self.history.row_by_student[student] = person.key
            if (mark := marks[student]) is None:
                self._note_earlier_mark(person, student)
            elif self._may_write(person, student, cell := self._cell(student, mark, out_of)):
                cells[person.row.line] = cell
                self._remember(person, student, cell)
        self._note_unmatched(matching)
        if not self.gradebook.points:
            self.review.add("The export states no points", text=f"marks are out of {out_of}")
        table, export, column = self.gradebook.table, self.gradebook.export, self.gradebook.column
        rows = [*export.leading_rows, *(row for row in table.rows if row.line in cells)]
        return table.extract(rows, sorted({*export.identity, column.index}), cells, column.index)

    def _cell(self, student: str, mark: Decimal, out_of: int) -> str:
        cell = self.gradebook.cell_for(mark, out_of)
        if mark <= out_of or not self.gradebook.export.is_moodle_worksheet:
            return cell
        most = self.gradebook.cell_for(Decimal(out_of), out_of)
        self.review.add(_CAPPED, student, f"{most}, not {cell}")
        return most

    def _may_write(self, person: Person, student: str, new: str) -> bool:
        old = self.gradebook.cell(person)
        if self.gradebook.is_excused(person):
            self.review.add("Excused in the gradebook, but has a submission", student, old)
            return False
        ours = self.history.marks_by_row.setdefault(person.key, [])
        if normalised(old) in _NO_MARK or any(_is_same(old, cell) for cell in (new, *ours)):
            return True
        if not self.replace_marks:
            self.review.add(_KEPT, student, f"{old} stays, and ours is {new}")
            return False
        self.review.add("Marks in the gradebook that are replaced", student, f"{old} is now {new}")
        ours.append(old)  # so that the next run may replace it too
        return True

    def _remember(self, person: Person, student: str, new: str) -> None:
        earlier = [
            cell for cell in self.history.marks_by_row[person.key] if not _is_same(cell, new)
        ]
        self.history.marks_by_row[person.key] = [*earlier, new]
        old = self.gradebook.cell(person)
        is_export_stale = earlier and not any(_is_same(old, cell) for cell in (earlier[-1], new))
        if is_export_stale and self.gradebook.export.is_moodle_worksheet:
            self.review.add(_UPLOAD_AGAIN, student, f"{earlier[-1]} -> {new}")

    def _note_earlier_mark(self, person: Person, student: str) -> None:
        old = self.gradebook.cell(person)
        if normalised(old) not in _NO_MARK:
            self.review.add("Ungraded, so the gradebook keeps its mark", student, old)
        elif ours := self.history.marks_by_row.get(person.key):
            self.review.add(
                "Ungraded now, but an earlier upload file had a mark", student, ours[-1]
            )

    def _note_unmatched(self, matching: Matching) -> None:
        for doubt in matching.doubts:
            self.review.add(
                "Not filled in: which row? (roster.csv can settle it)", doubt.student, doubt.text
            )
        for student in matching.without_row:
            self.review.add("Has a submission, but is not in the gradebook", student)


def _is_same(one: str, other: str) -> bool:
    return one == other or (number(one) is not None and number(one) == number(other))
