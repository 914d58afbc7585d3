"""Writes one student's files: the result, the feedback page and the code as plain Python."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from svmgrade.batch.marks.adjustments import Adjustment, applied
from svmgrade.batch.people.identity import file_stem, normalised
from svmgrade.batch.store import Record, Verdicts, write_if_changed
from svmgrade.reports import class_rows
from svmgrade.reports.class_rows import GradeRow
from svmgrade.reports.html.feedback import feedback_page


def publish(
    out: Path, record: Record, verdicts: Verdicts, adjustments: Sequence[Adjustment], note: str = ""
) -> GradeRow:
    result = shown = verdicts.result
    score, steps = applied(result.score, adjustments)
    if result.score is None and score is not None:
        note = f"Marked in adjustments.csv. {note}"
        shown = replace(result, status="graded", score=0, notes=[result.reason or ""])
    page = feedback_page(
        shown,
        student=record.student.name,
        adjustments=[(float(points), reason) for points, reason in steps],
    )
    write_if_changed(result_path(out, record), result.to_json())
    write_if_changed(_feedback_path(out, record), page)
    _write_code(out / "code" / record.stem, verdicts.sources)
    return GradeRow(
        student=record.student.name,
        stem=record.stem,
        late=record.student.late,
        submitted=record.student.submitted,
        score=score,
        adjustment=sum((points for points, _ in steps), Decimal(0)) if steps else None,
        note=" ".join(f"{note} {result.reason or ''}".split()),
        is_grader_fault=result.is_grader_fault and score is None,
        tasks=class_rows.task_totals(result),
        mistakes=class_rows.mistakes(result),
        code=class_rows.code_digest(result, verdicts.sources),
        origin=record.origin,
    )


def withdraw(out: Path, record: Record) -> None:
    result_path(out, record).unlink(missing_ok=True)
    _feedback_path(out, record).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(out / "code" / record.stem)


def result_path(out: Path, record: Record) -> Path:
    return out / "results" / f"{record.stem}.json"


def _feedback_path(out: Path, record: Record) -> Path:
    return out / "feedback" / f"{record.stem}.html"


def _write_code(folder: Path, sources: Mapping[str, str]) -> None:
    """One flat folder a student, which is what MOSS, JPlag and Dolos all take."""
    files: dict[str, str] = {}
    taken: set[str] = set()
    for name, source in sources.items():
        stem = file_stem(name.removesuffix(".py").replace("/", "_"), taken)
        taken.add(normalised(stem))
        files[f"{stem}.py"] = source
    for old in folder.glob("*.py"):
        if old.name not in files:
            old.unlink()
    for name, source in files.items():
        write_if_changed(folder / name, source)
