"""Reads and checks all that a batch needs. Nothing is written until this has succeeded."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

from msgspec.structs import replace

from svmgrade.batch import older_folders, same_assignment, sample_class
from svmgrade.batch.class_list import ClassList, expected_students, read_class_list
from svmgrade.batch.csv_table import LARGEST
from svmgrade.batch.execution.arrivals import without_history
from svmgrade.batch.gradebook.read_export import Gradebook
from svmgrade.batch.intake.clues import Clues
from svmgrade.batch.intake.group import Intake, take_in
from svmgrade.batch.intake.one_student import take_in_one_student
from svmgrade.batch.intake.paperwork import add_platform_times, remember_paperwork
from svmgrade.batch.marks import adjustments
from svmgrade.batch.marks.adjustments import Adjustment, read_adjustments
from svmgrade.batch.people import roster
from svmgrade.batch.people.across_runs import enrol
from svmgrade.batch.people.identity import Submitter
from svmgrade.batch.records import Memory, Record
from svmgrade.batch.store import Store
from svmgrade.batch.written.markers import WrittenMark, read_markers
from svmgrade.course.deadline import Deadline
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError
from svmgrade.reports.review import Review
from svmgrade.submission.files.tree import DiskItem, open_download


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The options of `svmgrade batch` and `regrade`. With no `path`, a batch grades a sample."""

    path: Path | None
    out: Path
    course: str | None = None
    only: Sequence[str] = ()
    milestone: str | None = None
    seed: int | None = None
    jobs: int | None = None
    gradebook: Path | None = None
    column: str | None = None
    replace_marks: bool = False
    add: bool = False
    scheduler: str | None = None
    confine: bool = True
    regrade: str | None = None  # a student. `path` is then their new work, if any

    @property
    def is_sample(self) -> bool:
        return self.path is None and self.regrade is None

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
    is_export_new: bool
    class_list: ClassList
    adjustments: dict[str, list[Adjustment]]
    written_marks: dict[str, list[WrittenMark]]
    review: Review

    @property
    def deadline(self) -> Deadline | None:
        deadline = self.course.deadline
        if deadline and self.memory.lms_takes_late_penalty:
            return replace(deadline, late=replace(deadline.late, taken_by_lms=True))
        return deadline


def make_plan(batch: Batch, store: Store, stack: ExitStack) -> Plan:
    """`stack` keeps the download open."""
    store.require_own_folder(batch.inputs)
    records = store.records()
    real = [record for record in records if not sample_class.is_sample(record.student)]
    known = store.memory() or older_folders.memory_of(store, records)
    # A folder that holds only the sample class is free for any course and any tasks.
    binding = known if real else None
    only, milestone = batch.only, batch.milestone
    if batch.is_sample:
        sample_class.require_no_real_class(store, real)
    elif batch.regrade is not None:
        if binding is None:
            raise SvmgradeError(f"{store.out} holds no graded class. Name its folder with --out.")
        only, milestone = binding.only, binding.milestone
    whole = same_assignment.course_of_folder(store, binding, batch.course)
    course = whole.at_milestone(milestone).select(only)
    is_partial_run = same_assignment.is_partial_run(store, binding, whole, course)
    last_export = same_assignment.last_export(store)
    gradebook = same_assignment.export_of_run(store, last_export, batch.gradebook, batch.column)
    memory = _memory_of_run(known, course, () if course == whole else only)

    def class_list_of(students: list[Submitter], book: Gradebook | None) -> ClassList:
        rows, zone = memory.uploads.row_by_student, course.deadline.zone if course.deadline else UTC
        return read_class_list(students, _rosters(store, memory), book, rows, zone)

    review = Review()
    if batch.regrade is not None:
        before = class_list_of([record.student for record in real], gradebook)
        intake = take_in_one_student(batch.regrade, batch.path, before, real)
    elif batch.path:
        people = [one for book in (gradebook, last_export) if book for one in book.export.people]
        download = stack.enter_context(open_download(batch.path))
        clues = Clues(course, [record.student for record in real], people)
        intake = take_in(download, clues, review, [store.out, *batch.inputs])
        intake.download = str(batch.path.resolve())
    else:
        intake = sample_class.take_in_sample(course, stack)
    remember_paperwork(intake, memory)
    stems = enrol(intake.submissions, records if batch.is_sample else real, memory.uploads)
    earlier, dropped = _sort_records(store, records, memory, intake)
    present = {student.name for student in intake.students}
    students = intake.students + [r.student for name, r in earlier.items() if name not in present]
    absent = set(memory.absent) if batch.regrade is not None else set(earlier)
    memory.absent = sorted(absent - present)

    if known and not known.course and last_export:
        matching = class_list_of(students, last_export).matching
        older_folders.recall_upload(last_export, memory, matching, course.max_score)
    if last_export and gradebook and gradebook.column.key != last_export.column.key:
        memory.uploads.marks_by_row.clear()
    class_list = class_list_of(students, gradebook)
    add_platform_times(intake, class_list)
    if binding and not batch.add and batch.regrade is None:
        expected = expected_students(class_list, last_export)
        same_assignment.require_same_class(store, earlier.keys(), present, expected)
    finder, questions = class_list.finder, course.questions
    return Plan(
        course=course,
        is_partial_run=is_partial_run,
        memory=memory,
        earlier=earlier,
        dropped=dropped,
        intake=intake,
        stems=stems,
        gradebook=gradebook,
        is_export_new=bool(gradebook) and _content(gradebook) != _content(last_export),
        class_list=class_list,
        adjustments={}
        if is_partial_run
        else read_adjustments(store.out / adjustments.FILE, finder),
        written_marks={} if is_partial_run else read_markers(store.out, finder, questions),
        review=review,
    )


def _content(gradebook: Gradebook | None) -> bytes:
    return gradebook.table.content if gradebook else b""


def _memory_of_run(known: Memory | None, course: Course, only: Sequence[str]) -> Memory:
    return replace(
        known or Memory(course="", title=""),
        course=course.source,
        title=course.title,
        only=list(only),
        milestone=course.milestone,
        out_of=course.full_marks,
    )


def _rosters(store: Store, memory: Memory) -> list[tuple[str, bytes, bool]]:
    """The roster in the output folder comes last, and so wins over those of a download."""
    rosters = [(name, content, False) for name, content in memory.rosters.items()]
    if (own := store.out / roster.FILE).is_file() and own.stat().st_size:
        rosters.append((roster.FILE, DiskItem(own).read(LARGEST + 1), True))
    return rosters


def _sort_records(
    store: Store, records: Sequence[Record], memory: Memory, intake: Intake
) -> tuple[dict[str, Record], list[Record]]:
    """Students stay until the instructor deletes their result. The sample class never stays."""
    present = {student.name: student for student in intake.students}
    staying, dropped = {}, []
    for record in records:
        name = record.student.name
        is_deleted = name in memory.marks and not store.result_path(record.stem).exists()
        if sample_class.is_sample(record.student) and present.get(name) != record.student:
            dropped.append(record)
            memory.marks.pop(name, None)
        elif is_deleted and name not in present:
            dropped.append(record)
        else:
            is_forced = (
                is_deleted or name == intake.regraded or (intake.regraded and name in present)
            )
            staying[name] = without_history(record) if is_forced else record
    return staying, dropped
