"""Opens output folders of 0.1.0 and 0.1.1, which kept neither their course nor the work."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from svmgrade.batch.csv_table import Table, number, read_table
from svmgrade.batch.execution.snapshot import Snapshot
from svmgrade.batch.gradebook.match_rows import Matching
from svmgrade.batch.gradebook.read_export import Gradebook
from svmgrade.batch.records import GivenMark, Memory, Record, digest
from svmgrade.batch.store import GRADEBOOK, GRADES, Store, load
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError
from svmgrade.reports.class_rows import written
from svmgrade.reports.grades_csv import as_text
from svmgrade.results import Result
from svmgrade.submission.files.filenames import kind_of


class _Tasks(Struct):
    """The tasks that a folder of 0.1.1 was made for."""

    names: list[str]


def memory_of(store: Store, records: list[Record]) -> Memory | None:
    """Work out from an older folder's files what a newer folder would remember."""
    if not records:
        return None
    results = dict(_results(store, records))
    title = next((result.title for result in results.values()), "")
    memory = Memory(course="", title=title)
    graded = [task.name for result in results.values() for task in result.tasks]
    tasks = load(store.state / "tasks.json", _Tasks)
    memory.only = tasks.names if tasks else list(dict.fromkeys(graded))
    with suppress(OSError, SvmgradeError):
        table = read_table(store.out / GRADES, lambda t: t.column("student") == 0, "")
        _recall_marks(memory, table, results)
    return memory


def _results(store: Store, records: list[Record]) -> Iterator[tuple[str, Result]]:
    for record in records:
        with suppress(SvmgradeError):
            if result := load(store.result_path(record.stem), Result):
                yield record.student.name, result


def _recall_marks(memory: Memory, table: Table, results: dict[str, Result]) -> None:
    """The marks are computed again, so that one which a person typed over is noticed."""
    names = {as_text(name): name for name in results}
    cells = {}
    for row in table.rows:
        if name := names.get(row[0]):
            score, change = results[name].score, number(row[table.column("adjustment")])
            has_mark = score is not None or change is not None
            mark = written(max(Decimal(0), (score or 0) + (change or Decimal(0))))
            cells[row.line] = mark if has_mark else ""
            memory.marks[name] = GivenMark(
                cells[row.line], score, {"submission": "0", "checks": ""}
            )
    memory.written[GRADES] = [table.replaced(cells, table.column("score") or 1)]


def recall_upload(export: Gradebook, memory: Memory, matching: Matching, out_of: int) -> None:
    """Add to the memory the marks that the older svmgrade wrote into its copy of the export."""
    student_by_row = {person.key: name for person, name in matching.pairs}
    cells = {}
    for person in export.export.people:
        given = memory.marks.get(student_by_row.get(person.key, ""))
        if given and given.mark and not export.is_excused(person):
            cells[person.row.line] = export.cell_for(Decimal(given.mark), out_of)
            memory.uploads.marks_by_row[person.key] = [cells[person.row.line]]
    memory.written[GRADEBOOK] = [export.table.replaced(cells, export.column.index)]


def fits(store: Store, course: Course) -> bool:
    """Whether the stored results have this course's title and points."""
    points = {task.name: task.points for task in course.all_tasks}
    return all(
        result.title == course.title
        and all(
            points.get(task.name) == {check.name: check.max_score for check in task.checks}
            for task in result.tasks
        )
        for _, result in _results(store, store.records())
    )


def with_known_work(store: Store, record: Record, work: str) -> Record:
    """Tell an older record whether `work` is its submission, or one that it has replaced."""
    if record.work:
        return record
    code = {name: file for name, file in (store.work(work) or {}).items() if kind_of(name)}
    keys = [digest(record.grading, each) for each in (work, Snapshot(code).digest())]
    if record.verdicts in (*keys, work):
        return replace(record, work=work)
    return replace(record, replaced=[work]) if any(map(store.verdicts, keys)) else record
