"""Writes `grades.csv`, with a row for each student and a column for each task."""

import csv
import io
from collections.abc import Sequence

from svmgrade.course.model import Course
from svmgrade.reports.class_rows import GradeRow, written
from svmgrade.reports.escaping import spelled_out


def grades_csv(course: Course, rows: Sequence[GradeRow]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    tasks = [task.name for task in course.tasks]
    after = ["adjustment", "late", "submitted", "note"]
    writer.writerow(["student", "score", "max_score", "status", *tasks, *course.questions, *after])
    for row in rows:
        writer.writerow(
            [
                as_text(row.student),
                "" if row.mark.points is None else written(row.mark.points),
                course.full_marks,
                row.status,
                *([str(task.score) for task in row.tasks] or [""] * len(tasks)),
                *(written(row.answers[q]) if q in row.answers else "" for q in course.questions),
                "" if row.adjustment is None else written(row.adjustment),
                {None: "", False: "no", True: "yes"}[row.late],
                " ".join(row.submitted.split()[:2]),  # without its zone, a spreadsheet can sort it
                as_text(row.note),
            ]
        )
    # Without the byte-order mark, Excel garbles every name that is not ASCII.
    return text.getvalue().encode("utf-8-sig", errors="replace")


def as_text(text: str) -> str:
    """Return one line that no spreadsheet runs as a formula, even if it splits at semicolons."""
    line = "".join(c if c.isprintable() else spelled_out(c) for c in text)
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part
        for part in line.split(";")
    )
