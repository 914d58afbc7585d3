"""One batch from start to end: check the inputs, grade the class, and write the output folder."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from svmgrade.batch import sample_class
from svmgrade.batch.execution.arrivals import take_arrivals
from svmgrade.batch.execution.grade_class import ClassGrading, Progress
from svmgrade.batch.execution.local_pool import JudgePool, LocalPool
from svmgrade.batch.gradebook.upload import UploadFile
from svmgrade.batch.marks import adjustments
from svmgrade.batch.marks.marking import Marking, bind_set_lines
from svmgrade.batch.output.changed_marks import changed_marks
from svmgrade.batch.output.needs_review import review_of_class
from svmgrade.batch.output.student_files import remove_student, write_student_files
from svmgrade.batch.output.typed_cells import edited_files, require_nothing_typed, write_guarded
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.plan import Batch, Plan, make_plan
from svmgrade.batch.records import Record, StoredExport, Verdicts, digest
from svmgrade.batch.store import GRADEBOOK, GRADES, Store, write_if_changed
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError
from svmgrade.reports.class_rows import GradeRow
from svmgrade.reports.grades_csv import grades_csv
from svmgrade.reports.html.overview import overview_page
from svmgrade.reports.review import Case, Review
from svmgrade.support.processes import cores


@dataclass(frozen=True)
class Outcome:
    """What a run has to tell the instructor."""

    plan: Plan
    rows: list[GradeRow]
    judged: int  # the students who needed grading this time
    review: Review
    changes: list[Case]

    @property
    def faults(self) -> list[GradeRow]:
        return [row for row in self.rows if row.is_grader_fault]


def run_batch(batch: Batch, progress: Progress = lambda done, total: None) -> Outcome:
    store = Store(batch.out.resolve())
    with ExitStack() as stack:
        plan = make_plan(batch, store, stack)
        hidden = [store.out, *batch.inputs]
        if plan.is_partial_run:
            copy = stack.enter_context(store.temporary_copy())
            return _Run(batch, plan, copy, [*hidden, copy.out], progress).look()
        stack.enter_context(store.locked())
        return _Run(batch, plan, store, hidden, progress).grade_and_write()


class _Run:
    """Carries a plan out. Starting one copies the download's submissions into the store."""

    def __init__(
        self, batch: Batch, plan: Plan, store: Store, hidden: list[Path], progress: Progress
    ) -> None:
        self._batch, self._plan, self._store = batch, plan, store
        self._hidden, self._progress = hidden, progress
        memory = plan.memory
        memory.set_lines = bind_set_lines(memory.set_lines, plan.adjustments, plan.earlier)
        store.save_memory(memory)
        if book := plan.gradebook:
            store.save_export(StoredExport(book.table.content, book.column.index))
        for record in plan.dropped:
            remove_student(store, record)
        self._records = take_arrivals(store, plan.intake, plan.earlier, plan.stems, plan.review)
        seed = store.seed(batch.seed)
        self._grading = ClassGrading(plan.course, store, seed, confine=batch.confine)
        self._marking = Marking(
            course=plan.course,
            class_list=plan.class_list,
            records=self._records,
            present={student.name for student in plan.intake.students},
            adjustments={} if plan.is_partial_run else plan.adjustments,
            set_lines=memory.set_lines,
            grading_inputs={"checks": self._grading.checks, "seed": digest(seed)},
        )

    def look(self) -> Outcome:
        rows = _by_name([row for row, _, _ in self._graded()])
        return Outcome(self._plan, rows, self._grading.judged, Review(), [])

    def grade_and_write(self) -> Outcome:
        plan, store, memory = self._plan, self._store, self._plan.memory
        if not (store.out / adjustments.FILE).exists():
            write_if_changed(store.out / adjustments.FILE, adjustments.EMPTY)
        if self._batch.path is None:
            sample_class.keep_copy(plan.course, store.out)
        # If a person has edited a file, the run may still be refused. Then no page must change.
        may_be_refused = bool(edited_files(store, memory))
        rows, postponed = [], []
        for row, record, verdicts in self._graded():
            rows.append(row)
            if may_be_refused:
                postponed.append((record, verdicts, row.mark))
            else:
                write_student_files(store, record, verdicts, row.mark)
        rows = _by_name(rows)
        review = review_of_class(rows, self._marking, plan.intake)
        review.extend(plan.review)
        tables = self._tables(rows, review)
        require_nothing_typed(store, memory, tables)
        for student_files in postponed:
            write_student_files(store, *student_files)
        write_guarded(store, memory, tables)
        given = {row.student: self._marking.given[row.student] for row in rows}
        changes = list(changed_marks(memory.marks, given))
        write_if_changed(
            store.out / "index.html", overview_page(plan.course, rows, review, changes)
        )
        memory.marks = given
        store.save_memory(memory)
        return Outcome(plan, rows, self._grading.judged, review, changes)

    def _graded(self) -> Iterator[tuple[GradeRow, Record, Verdicts]]:
        records, jobs = self._records.values(), self._batch.jobs
        stream = self._grading.verdicts(records, self._open_pool, jobs, self._progress)
        with closing(stream):
            for record, verdicts in stream:
                yield self._marking.row(record, verdicts), record, verdicts

    def _tables(self, rows: list[GradeRow], review: Review) -> dict[str, bytes]:
        plan = self._plan
        tables = {GRADES: grades_csv(plan.course, rows)}
        if plan.gradebook:
            marks = {row.student: row.mark.points for row in rows if row.mark.points is not None}
            upload = UploadFile(
                plan.gradebook, plan.memory.uploads, review, self._batch.replace_marks
            )
            tables[GRADEBOOK] = upload.build(plan.class_list.matching, marks, plan.course.max_score)
        return tables

    def _open_pool(self) -> JudgePool:
        return _pool(self._batch, self._plan.course, self._store.staging, self._hidden)


def _by_name(rows: list[GradeRow]) -> list[GradeRow]:
    return sorted(rows, key=lambda row: (normalised(row.student), row.student))


def _pool(batch: Batch, course: Course, staging: Path, hidden: list[Path]) -> JudgePool:
    if batch.scheduler is None:
        return LocalPool(course, staging, capacity=cores(), confine=batch.confine, hidden=hidden)
    if not find_spec("distributed"):
        raise SvmgradeError('--scheduler needs Dask: pip install "dask[distributed]"')
    from svmgrade.batch.execution.dask_pool import DaskPool

    return DaskPool(batch.scheduler, course, confine=batch.confine, hidden=hidden)
