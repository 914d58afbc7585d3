"""The marks of an output folder's last run, for a program that sends them to an LMS."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from svmgrade.batch.output.student_files import feedback_path
from svmgrade.batch.output.typed_cells import require_nothing_typed
from svmgrade.batch.same_assignment import last_export
from svmgrade.batch.store import Store
from svmgrade.errors import SvmgradeError
from svmgrade.reports.class_rows import Wait


@dataclass(frozen=True, kw_only=True)
class FinalMark:
    """One student's mark and feedback page."""

    student: str
    canvas_id: str  # empty if neither the download nor the export gives one
    points: Decimal | None  # None while the mark waits for a person
    out_of: int
    late_penalty: Decimal  # the points that svmgrade has taken for lateness
    page: Path
    earlier_uploads: list[str]  # the marks that earlier versions of gradebook.csv held
    newest_file: int = 0  # the highest Canvas file id in the latest attempt
    newest_attempt: int = 0  # the highest Canvas attempt that the batch has seen
    attempt: int = 0  # Canvas's number for the attempt that counts
    waits: tuple[Wait, ...] = ()


def read_final_marks(out: Path) -> list[FinalMark]:
    store = Store(out.resolve())
    memory = store.memory()
    if memory is None or store.unfinished.exists():
        raise SvmgradeError(f"{out} holds no finished batch. Run `svmgrade batch` first.")
    as_written = {name: versions[-1] for name, versions in memory.written.items()}
    require_nothing_typed(store, memory, as_written)
    ids = {
        r.student.name: r.student.number for r in store.records() if r.student.platform == "Canvas"
    }
    files = {r.student.name: r.student.attempt for r in store.records() if r.student.name in ids}
    export = last_export(store)
    if export and export.export.platform == "Canvas":
        ids = memory.uploads.row_by_student | ids
    return [
        FinalMark(
            student=name,
            newest_file=int(files.get(name) or 0),
            canvas_id=ids.get(name, ""),
            points=Decimal(given.mark) if given.mark else None,
            out_of=memory.out_of,
            late_penalty=given.late_penalty,
            page=feedback_path(store, given.stem),
            earlier_uploads=memory.uploads.marks_by_row.get(ids.get(name, ""), []),
        )
        for name, given in memory.marks.items()
    ]
