"""Reads and checks all that a batch needs. Nothing is written until this has succeeded."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from svmgrade.batch import older_folders, same_assignment, sample_class
from svmgrade.batch.class_list import ClassList, expected_students, read_class_list
from svmgrade.batch.execution.arrivals import without_history
from svmgrade.batch.gradebook.read_export import Gradebook
from svmgrade.batch.intake.clues import Clues
from svmgrade.batch.intake.group import Intake, take_in
from svmgrade.batch.marks import adjustments
from svmgrade.batch.marks.adjustments import Adjustment, read_adjustments
from svmgrade.batch.people.across_runs import enrol
from svmgrade.batch.records import Memory, Record, UploadHistory
from svmgrade.batch.store import Store
from svmgrade.course.model import Course
from svmgrade.reports.review import Review
from svmgrade.submission.files.tree import open_download


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The options of `svmgrade batch`. With no `path`, it grades a sample class."""

    path: Path | None
    out: Path
    course: str | None = None
    only: Sequence[str] = ()
    seed: int | None = None
    jobs: int | None = None
    gradebook: Path | None = None
    column: str | None = None
    replace_marks: bool = False
    add: bool = False
    scheduler: str | None = None
    confine: bool = True

    @property
    def inputs(self) -> list[Path]:
        return [path.resolve() for path in (self.path, self.gradebook) if path]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What one run will grade, and with what."""

    course: Course
    is_partial_run: bool  # a look at some tasks, which changes no file
    memory: Memory
    earlier: dict[str, Record]  # the students of earlier runs who stay
    dropped: list[Record]
    intake: Intake
    stems: dict[str, str]
    gradebook: Gradebook | None
    class_list: ClassList
    adjustments: dict[str, list[Adjustment]]
    review: Review


def make_plan(batch: Batch, store: Store, stack: ExitStack) -> Plan:
    """`stack` keeps the download open."""
    store.require_own_folder(batch.inputs)
    records = store.records()
    real = [record for record in records if not sample_class.is_sample(record.student)]
    if batch.path is None:
        sample_class.require_no_real_class(store, real)
    known = store.memory() or older_folders.memory_of(store, records)
    # A folder that holds only the sample class is free for any course and any tasks.
    binding = known if real else None
    whole = same_assignment.course_of_folder(store, binding, batch.course)
    course = whole.select(batch.only)
    is_partial_run = same_assignment.is_partial_run(store, binding, whole, course)
    last_export = same_assignment.last_export(store)
    gradebook = same_assignment.export_of_run(store, last_export, batch.gradebook, batch.column)

    review = Review()
    if batch.path:
        exports = [book.export for book in (gradebook, last_export) if book]
        clues = Clues(course, [r.student for r in real], [p for e in exports for p in e.people])
        download = stack.enter_context(open_download(batch.path))
        intake = take_in(download, clues, review, [store.out, *batch.inputs])
        intake.download = str(batch.path.resolve())
    else:
        intake = sample_class.take_in_sample(course, stack)
    stems = enrol(intake.submissions, real if batch.path else records)
    memory = _memory_of_run(known, course, [] if course.chosen == whole.chosen else batch.only)
    earlier, dropped = _sort_records(store, records, memory, intake)
    if last_export and gradebook and gradebook.column.key != last_export.column.key:
        memory.uploads.marks_by_row.clear()

    present = {student.name for student in intake.students}
    students = intake.students + [r.student for name, r in earlier.items() if name not in present]
    class_list = read_class_list(students, intake.paperwork, store.out, gradebook, memory.uploads)
    if binding and not batch.add:
        expected = expected_students(class_list, last_export)
        same_assignment.require_same_class(store, earlier.keys(), present, expected)
    if known and not known.course and last_export:
        older = read_class_list(students, intake.paperwork, store.out, last_export, UploadHistory())
        older_folders.recall_upload(last_export, memory, older.matching, course.max_score)
    return Plan(
        course=course,
        is_partial_run=is_partial_run,
        memory=memory,
        earlier=earlier,
        dropped=dropped,
        intake=intake,
        stems=stems,
        gradebook=gradebook,
        class_list=class_list,
        adjustments=read_adjustments(store.out / adjustments.FILE, class_list.finder),
        review=review,
    )


def _memory_of_run(known: Memory | None, course: Course, only: Sequence[str]) -> Memory:
    memory = Memory(course=course.source, title=course.title, only=list(only))
    if known:
        memory.marks, memory.set_lines = known.marks, known.set_lines
        memory.uploads, memory.written = known.uploads, known.written
    return memory


def _sort_records(
    store: Store, records: Sequence[Record], memory: Memory, intake: Intake
) -> tuple[dict[str, Record], list[Record]]:
    """Students stay until the instructor deletes their result. The sample class never stays."""
    present = {student.name: student for student in intake.students}
    staying, dropped = {}, []
    for record in records:
        name = record.student.name
        is_deleted = name in memory.marks and not store.result_path(record).exists()
        if sample_class.is_sample(record.student) and present.get(name) != record.student:
            dropped.append(record)
            memory.marks.pop(name, None)
        elif is_deleted and name not in present:
            dropped.append(record)
        else:
            staying[name] = without_history(record) if is_deleted else record
    return staying, dropped
