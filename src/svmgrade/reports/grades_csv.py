"""`grades.csv`: a row a student and a column a task."""

import csv
import io
from collections.abc import Sequence

from svmgrade.course.model import Course
from svmgrade.reports.class_rows import GradeRow, written
from svmgrade.reports.escaping import spelled_out


def grades_csv(course: Course, totals: Sequence[GradeRow]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    tasks = [task.name for task in course.tasks]
    after = ["adjustment", "late", "submitted", "note"]
    writer.writerow(["student", "score", "max_score", "status", *tasks, *after])
    for total in totals:
        writer.writerow(
            [
                as_text(total.student),
                "" if total.score is None else written(total.score),
                course.max_score,
                total.status,
                *([str(task.score) for task in total.tasks] or [""] * len(tasks)),
                "" if total.adjustment is None else written(total.adjustment),
                {None: "", False: "no", True: "yes"}[total.late],
                as_text(total.submitted),
                as_text(total.note),
            ]
        )
    return text.getvalue()


def as_text(text: str) -> str:
    """One line that no spreadsheet takes for a formula, even one that splits it at semicolons."""
    line = "".join(c if c.isprintable() else spelled_out(c) for c in text)
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part
        for part in line.split(";")
    )
