"""One batch from start to end. Whatever can be refused is refused before grading begins."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from svmgrade.batch import sample_class
from svmgrade.batch.execution.grade_class import ClassGrading
from svmgrade.batch.execution.local_pool import JudgePool, LocalPool
from svmgrade.batch.gradebook.fill import Gradebook, read_gradebook
from svmgrade.batch.intake.group import Intake, Submission, take_in
from svmgrade.batch.marks import adjustments
from svmgrade.batch.output.needs_review import about_class
from svmgrade.batch.output.student_files import result_path, withdraw
from svmgrade.batch.people import roster
from svmgrade.batch.people.across_runs import enrol
from svmgrade.batch.people.identity import Attention, Submitter, normalised
from svmgrade.batch.store import GRADES, FilledExport, Record, Store, open_store, write_if_changed
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError
from svmgrade.reports.class_rows import GradeRow
from svmgrade.reports.grades_csv import grades_csv
from svmgrade.reports.html.overview import overview_page
from svmgrade.submission.files.tree import DiskItem, open_download
from svmgrade.support.processes import cores

GRADEBOOK = "gradebook.csv"
_GLANCE = "Left alone, being for more tasks than --only names (to mark a part, use another --out)"


@dataclass(frozen=True, kw_only=True)
class Batch:
    """With no `path`, the class is a sample made from the course."""

    course: Course
    path: Path | None
    out: Path
    seed: int | None = None
    jobs: int | None = None
    gradebook: Path | None = None
    column: str | None = None
    scheduler: str | None = None
    confine: bool = True


@dataclass(frozen=True)
class Outcome:
    """`judged` counts the students who needed grading this time."""

    platform: str
    totals: list[GradeRow]
    judged: int
    attention: Attention
    filled: bool

    @property
    def faults(self) -> list[GradeRow]:
        return [total for total in self.totals if total.is_grader_fault]


def run_batch(batch: Batch, progress: Callable[[int, int], object] = lambda *_: None) -> Outcome:
    """`progress` is told how many hand-ins are graded, and of how many."""
    attention: Attention = defaultdict(list)
    inputs = [path.resolve() for path in (batch.path, batch.gradebook) if path]
    out = batch.out.resolve()
    gradebook = batch.gradebook and read_gradebook(batch.gradebook, batch.column)
    with ExitStack() as stack:
        if batch.path:
            download = stack.enter_context(open_download(batch.path))
            intake = take_in(download, batch.course, attention, [out, *inputs])
        store = stack.enter_context(open_store(out, inputs))
        if not batch.path:
            intake = sample_class.take_in_sample(store, batch.course)
        stems = enrol(intake.hand_ins, records := store.records())
        present = [student for hand_in in intake.hand_ins for student in hand_in.students]
        absent = _absent(store, records, present)
        students = present + [record.student for record in absent]

        gradebook = gradebook or _earlier_gradebook(store)
        matching = gradebook and gradebook.match(_as_in_rosters(students, intake, out))
        adjusted = adjustments.read_adjustments(
            out / adjustments.FILE, students, matching.pairs if matching else ()
        )
        if not (out / adjustments.FILE).exists():
            write_if_changed(out / adjustments.FILE, adjustments.EMPTY)

        seed = store.seed(batch.seed)
        # Marks for a part must not pass for the whole assignment's.
        is_glance = store.is_glance(batch.course)
        if is_glance:
            attention[_GLANCE] += [GRADEBOOK] * bool(gradebook) + [adjustments.FILE] * bool(
                adjusted
            )
            gradebook = None
        applied = {} if is_glance else adjusted
        grading = ClassGrading(batch.course, store, seed, batch.confine, stems, applied)
        totals = [grading.kept(record) for record in absent]
        changed: list[Submission] = []
        for hand_in in intake.hand_ins:
            if (unchanged := grading.unchanged(hand_in)) is None:
                changed.append(hand_in)
            totals += unchanged or []
        if changed:
            progress(0, len(changed))
            with closing(_panel(batch, store, [out, *inputs])) as pool:
                stream = grading.graded(changed, pool, batch.jobs or pool.capacity)
                with closing(stream):
                    for done, graded in enumerate(stream, 1):
                        totals += graded
                        progress(done, len(changed))

        totals.sort(key=lambda total: (normalised(total.student), total.student))
        attention = about_class(batch.course, totals, intake, adjusted) | attention
        write_if_changed(out / GRADES, grades_csv(batch.course, totals))
        if gradebook and matching:
            scores = {t.student: t.score for t in totals if t.score is not None}
            filled = gradebook.filled(matching, scores, batch.course.max_score, attention)
            store.save_export(FilledExport(gradebook.table.content, gradebook.column.index))
            write_if_changed(out / GRADEBOOK, filled)
        write_if_changed(out / "index.html", overview_page(batch.course, totals, attention))
    judged = sum(len(hand_in.students) for hand_in in changed)
    return Outcome(intake.platform, totals, judged, attention, filled=bool(gradebook))


def _absent(store: Store, records: Sequence[Record], present: Sequence[Submitter]) -> list[Record]:
    """Students of earlier runs stay, until the instructor deletes their result."""
    names = {student.name for student in present}
    absent = []
    for record in records:
        if record.student.name in names:
            continue
        if result_path(store.out, record).exists() and not sample_class.is_sample(record.student):
            absent.append(record)
        else:
            withdraw(store.out, record)
            store.forget(record)
    return absent


def _earlier_gradebook(store: Store) -> Gradebook | None:
    """A filled gradebook must never lag behind grades.csv, so it is filled again."""
    export, path = store.export(), store.out / GRADEBOOK
    return read_gradebook(path, export.column, export.content) if export and path.exists() else None


def _as_in_rosters(students: list[Submitter], intake: Intake, out: Path) -> list[Submitter]:
    own = [DiskItem(out / roster.FILE)] * (out / roster.FILE).exists()
    for item in (*intake.paperwork, *own):
        if item.name in roster.FILES:
            students = roster.with_roster(students, item)
    return students


def _panel(batch: Batch, store: Store, hidden: list[Path]) -> JudgePool:
    if batch.scheduler is None:
        return LocalPool(
            batch.course, store.staging, capacity=cores(), confine=batch.confine, hidden=hidden
        )
    if not find_spec("distributed"):
        raise SvmgradeError('--scheduler needs Dask: pip install "dask[distributed]"')
    from svmgrade.batch.execution.dask_pool import DaskPool

    return DaskPool(batch.scheduler, batch.course, confine=batch.confine, hidden=hidden)
