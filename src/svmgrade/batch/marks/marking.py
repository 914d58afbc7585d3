"""Gives each student of a class their mark and their row, and notes who needs a person."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from svmgrade.batch.class_list import ClassList
from svmgrade.batch.gradebook.moodle_status import statuses
from svmgrade.batch.marks.adjustments import Adjustment
from svmgrade.batch.marks.final_mark import Circumstances, final_mark
from svmgrade.batch.records import GivenMark, Record, Verdicts, digest
from svmgrade.course.model import Course
from svmgrade.reports import class_rows
from svmgrade.reports.class_rows import GradeRow, written

_ABSENT = "Not in this download, so the earlier submission counts."
_NOT_REGRADED = "An older svmgrade graded it, and did not keep its files."


def bind_set_lines(
    bound: Mapping[str, int],
    adjustments: Mapping[str, list[Adjustment]],
    earlier: Mapping[str, Record],
) -> dict[str, int]:
    """Return the revision that each `set` line is meant for: the one there when it was written."""
    return {
        key: bound.get(key, earlier[name].revision if name in earlier else 0)
        for name, lines in adjustments.items()
        for key in (_set_key(name, line) for line in lines if line.sets)
    }


def _set_key(student: str, line: Adjustment) -> str:
    return digest(student, line.key)


@dataclass
class Marking:
    """Holds all that the marks of one run depend on, apart from the verdicts."""

    course: Course
    class_list: ClassList
    records: Mapping[str, Record]
    present: set[str]
    adjustments: Mapping[str, list[Adjustment]]
    set_lines: Mapping[str, int]
    grading_inputs: dict[str, str]
    given: dict[str, GivenMark] = field(default_factory=dict)

    def __post_init__(self) -> None:
        from_moodle = [
            (person, name)
            for person, name in self.class_list.matching.pairs
            if self.records[name].is_from_lms
        ]
        self._statuses = dict(statuses(from_moodle))
        self._points = digest([(task.name, task.points) for task in self.course.tasks])

    def row(self, record: Record, verdicts: Verdicts) -> GradeRow:
        student, result = record.student, verdicts.result
        status = self._statuses.get(student.name)
        lines = self.adjustments.get(student.name, [])
        meant_for = [self.set_lines[_set_key(student.name, line)] for line in lines if line.sets]
        circumstances = Circumstances(
            adjustments=lines,
            is_set_outdated=any(revision != record.revision for revision in meant_for),
            doubt=status.doubt if status else "",
        )
        mark = final_mark(result, circumstances)
        inputs = self.grading_inputs | {
            "submission": str(record.revision),
            "points": self._points,
            "adjustments": digest(sorted(line.key for line in lines)),
            "doubt": digest(circumstances.doubt),
        }
        shown = "" if mark.points is None else written(mark.points)
        self.given[student.name] = GivenMark(shown, result.score, inputs)
        notes = [mark.waits_because]
        if result.score is None and mark.points is not None:
            notes = ["Marked in adjustments.csv.", result.reason or ""]
        if student.name not in self.present:
            notes += [_ABSENT, "" if record.work else _NOT_REGRADED]
        if status and status.is_late is not False and not mark.waits_because:
            notes.append(f'Moodle\'s worksheet says "{status.text}".')
        return GradeRow(
            student=student.name,
            stem=record.stem,
            late=status.is_late if status else student.late,
            may_be_late=bool(status and status.is_late is None),
            submitted=student.submitted,
            mark=mark,
            note=" ".join(" ".join(notes).split()),
            is_grader_fault=result.is_grader_fault and mark.points is None,
            rival_copies=result.rival_copies,
            tasks=class_rows.task_totals(result),
            mistakes=class_rows.mistakes(result),
            code=class_rows.code_digest(result, verdicts.sources),
            origin=record.origin,
        )
