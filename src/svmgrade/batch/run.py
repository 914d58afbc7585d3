"""One batch from start to end: check the inputs, grade the class, and write the output folder."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from svmgrade.authoring.handout import fitted_page
from svmgrade.batch import sample_class
from svmgrade.batch.execution.arrivals import take_arrivals
from svmgrade.batch.execution.grade_class import ClassGrading, Progress
from svmgrade.batch.execution.local_pool import JudgePool, LocalPool
from svmgrade.batch.gradebook.upload import UploadFile
from svmgrade.batch.marks import adjustments
from svmgrade.batch.marks.marking import Marking
from svmgrade.batch.output.changed_marks import changed_marks
from svmgrade.batch.output.feedback_zip import write_feedback_zip
from svmgrade.batch.output.needs_review import review_of_class
from svmgrade.batch.output.student_files import remove_student_files, write_student_files
from svmgrade.batch.output.typed_cells import edited_files, require_nothing_typed, write_guarded
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.people.members import Member, members_of_class
from svmgrade.batch.plan import Batch, Plan, make_plan
from svmgrade.batch.records import StoredExport, Verdicts, digest
from svmgrade.batch.store import GRADEBOOK, GRADES, SHEET, Store, write_if_changed
from svmgrade.batch.written.answer_pages import marking_sheet, write_answer_pages
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError
from svmgrade.reports.class_rows import GradeRow, Mark, Wait, WaitKind
from svmgrade.reports.grades_csv import grades_csv
from svmgrade.reports.html.handout import Handout
from svmgrade.reports.html.overview import overview_page
from svmgrade.reports.review import Review, ReviewCase
from svmgrade.results import Result
from svmgrade.support.processes import cores


@dataclass(frozen=True)
class BatchOutcome:
    """What a run has to tell the instructor."""

    plan: Plan
    rows: list[GradeRow]
    judged: int  # the submissions that needed grading this time
    review: Review = field(default_factory=Review)
    changes: list[ReviewCase] = field(default_factory=list)
    has_feedback_zip: bool = False
    regraded: Result | None = None

    @property
    def faults(self) -> list[GradeRow]:
        return [row for row in self.rows if row.is_grader_fault]

    def require_no_fault(self) -> None:
        if faults := self.faults:
            raise SvmgradeError(
                f"{len(faults)} of {len(self.rows)} are ungraded because the grader failed. "
                f"Run again to retry them. {faults[0].note}"
            )


def run_batch(batch: Batch, progress: Progress = lambda done, total: None) -> BatchOutcome:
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
        self._regraded: Result | None = None
        store.unfinished.touch()
        store.save_memory(plan.memory)
        older_export = ""
        if book := plan.gradebook:
            store.save_export(StoredExport(book.table.content, book.column.index))
            older_export = "" if plan.is_export_new else plan.class_list.export
        for record in plan.dropped:
            remove_student_files(store, record.stem)
            store.forget(record)
        self._records = take_arrivals(
            store, plan.course, plan.intake, plan.earlier, plan.stems, older_export, plan.review
        )
        given_marks = {*plan.adjustments, *plan.written_marks}
        members = members_of_class(plan.class_list, self._records, given_marks)
        self._members = sorted(members, key=lambda one: (normalised(one.name), one.name))
        self._grading = ClassGrading(
            plan.course, store, store.seed(batch.seed), confine=batch.confine
        )

    def look(self) -> BatchOutcome:
        rows = {}
        for member, verdicts in self._graded():
            result = verdicts.result
            points = None if result.score is None else Decimal(result.score)
            mark = Mark(
                points, result.max_score, waits=[Wait(WaitKind.UNGRADABLE, result.reason or "")]
            )
            rows[member.name] = GradeRow(student=member.name, stem=member.stem, mark=mark)
        return BatchOutcome(
            self._plan, [rows[one.name] for one in self._members], self._grading.judged
        )

    def grade_and_write(self) -> BatchOutcome:
        plan, store, memory = self._plan, self._store, self._plan.memory
        if not (store.out / adjustments.FILE).exists():
            write_if_changed(store.out / adjustments.FILE, adjustments.EMPTY)
        if self._batch.is_sample:
            sample_class.keep_copy(plan.course, store.out)
        inputs = {"checks": self._grading.checks, "seed": digest(self._grading.seed)}
        marking = Marking(plan, store, self._members, inputs)
        handout = Handout(plan.course.root, partial(fitted_page, plan.course))
        # If a person has edited a file, the run may still be refused. Then no page must change.
        may_be_refused = bool(edited_files(store, memory))
        by_name, postponed = {}, []
        for member, verdicts in self._graded():
            row = by_name[member.name] = marking.row(member, verdicts)
            if may_be_refused:
                postponed.append((member, verdicts, row.mark))
            else:
                write_student_files(store, handout, member, verdicts, row.mark)
        rows = [by_name[member.name] for member in self._members]
        review = review_of_class(rows, plan)
        review.extend(plan.review)
        tables = self._tables(rows, review)
        require_nothing_typed(store, memory, tables)
        for student_files in postponed:
            write_student_files(store, handout, *student_files)
        write_guarded(store, memory, tables)
        return self._finish(marking, rows, review)

    def _finish(self, marking: Marking, rows: list[GradeRow], review: Review) -> BatchOutcome:
        """Write the pages about the whole class, and remember this run's marks."""
        plan, store, memory = self._plan, self._store, self._plan.memory
        given = {row.student: marking.given[row.student] for row in rows}
        for stem in {old.stem for old in memory.marks.values()} - {row.stem for row in rows} - {""}:
            remove_student_files(store, stem)
        if plan.course.questions:
            write_answer_pages(store, plan.course, self._members)
        has_zip = write_feedback_zip(store, plan, self._members, self._records, review)
        changes = list(changed_marks(memory.marks, given))
        write_if_changed(
            store.out / "index.html", overview_page(plan.course, rows, review, changes)
        )
        memory.marks, memory.entries = given, marking.ages.meant_for
        store.save_memory(memory)
        store.unfinished.unlink()
        return BatchOutcome(
            plan, rows, self._grading.judged, review, changes, has_zip, self._regraded
        )

    def _graded(self) -> Iterator[tuple[Member, Verdicts]]:
        owned: dict[str, list[Member]] = defaultdict(list)
        nothing = Result.ungraded(self._plan.course, self._grading.seed, "There is no submission.")
        for member in self._members:
            if member.record is None:
                yield member, Verdicts(nothing)
            else:
                owned[member.record.student.name].append(member)
        records, regraded = [self._records[name] for name in owned], self._plan.intake.regraded
        stream = self._grading.verdicts(
            records, regraded, self._open_pool, self._batch.jobs, self._progress
        )
        with closing(stream):
            for record, verdicts in stream:
                if record.student.name == regraded:
                    self._regraded = verdicts.result
                yield from ((member, verdicts) for member in owned[record.student.name])

    def _tables(self, rows: list[GradeRow], review: Review) -> dict[str, bytes]:
        plan = self._plan
        tables = {GRADES: grades_csv(plan.course, rows)}
        if plan.course.questions:
            tables[SHEET] = marking_sheet(plan.course, self._members)
        if plan.gradebook:
            marks = {row.student: row.mark.points for row in rows}
            upload = UploadFile(
                plan.gradebook, plan.memory.uploads, review, self._batch.replace_marks
            )
            tables[GRADEBOOK] = upload.build(
                plan.class_list.matching, marks, plan.course.full_marks
            )
        return tables

    def _open_pool(self) -> JudgePool:
        return _pool(self._batch, self._plan.course, self._store.staging, self._hidden)


def _pool(batch: Batch, course: Course, staging: Path, hidden: list[Path]) -> JudgePool:
    if batch.scheduler is None:
        return LocalPool(course, staging, capacity=cores(), confine=batch.confine, hidden=hidden)
    if not find_spec("distributed"):
        raise SvmgradeError('--scheduler needs Dask: pip install "dask[distributed]"')
    from svmgrade.batch.execution.dask_pool import DaskPool

    return DaskPool(batch.scheduler, course, confine=batch.confine, hidden=hidden)
