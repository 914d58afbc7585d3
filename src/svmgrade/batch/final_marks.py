"""The marks of an output folder's last run, for a program that sends them to an LMS."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from svmgrade.batch.guards import require_nothing_typed
from svmgrade.batch.ledger import Attempt, UploadCell
from svmgrade.batch.migrate import open_ledger
from svmgrade.batch.store import Store
from svmgrade.errors import SvmgradeError


@dataclass(frozen=True, kw_only=True)
class FinalMark:
    """One student's mark and feedback page."""

    student: str
    canvas_id: str  # empty if neither the download nor the export gives one
    address: str  # of the assignment that was pulled. Empty for a zip
    points: Decimal | None  # None while the mark waits for a person
    out_of: int
    late_penalty: Decimal  # the points that svmgrade has taken for lateness
    page: Path
    earlier_uploads: list[str]  # the marks in Canvas that may have come from gradebook.csv
    newest_attempt: int  # the highest Canvas attempt that a pull has brought
    newest_file: int  # the highest Canvas file id in the latest attempt, if that came in a zip


def read_final_marks(out: Path) -> list[FinalMark]:
    store = Store(out.resolve())
    ledger = open_ledger(store)
    if ledger is None or not ledger.course or store.unfinished.exists():
        raise SvmgradeError(f"{out} holds no finished batch. Run `svmgrade batch` first.")
    require_nothing_typed(store, ledger, {name: old[-1] for name, old in ledger.written.items()})
    students = {name: s for name, s in ledger.students.items() if s.platform == "Canvas"}
    ids = {name: student.number for name, student in students.items()}
    if (export := store.last_export()) and export.export.platform == "Canvas":
        ids = ledger.rows | ids
    marks = []
    for name, given in ledger.marks.items():
        cell = ledger.cells.get(ids.get(name, ""), UploadCell())
        attempts = students[name].attempts if name in students else []
        latest = next((one for one in reversed(attempts) if one.source), Attempt())
        mark = FinalMark(
            student=name,
            canvas_id=ids.get(name, ""),
            address=ledger.lms_address,
            points=Decimal(given.mark) if given.mark else None,
            out_of=ledger.out_of,
            late_penalty=given.late_penalty,
            page=store.page_path(given.stem),
            earlier_uploads=[cell.offered, cell.seen] if cell.is_ours else [cell.offered],
            newest_attempt=int(latest.order or 0),
            newest_file=latest.file_id,
        )
        marks.append(mark)
    return marks
