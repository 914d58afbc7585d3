"""Reads the files in `marks/`, in which each marker gives points for written answers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path

from svmgrade.batch.csv_table import SAVE_AS_UTF8, Row, Table, number, read_table
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.people.student_finder import StudentFinder
from svmgrade.course.questions import Question
from svmgrade.errors import SvmgradeError

FOLDER = "marks"
COLUMNS = ("student", "question", "points", "comment")
_NOT_A_MARKERS_FILE = (".", "~$", "desktop.ini", "Thumbs.db")


@dataclass(frozen=True)
class WrittenMark:
    """One line of a marker's file."""

    question: str
    points: Decimal | None  # None while the line has only a comment
    comment: str
    place: str  # the file and the line


def read_markers(
    out: Path, finder: StudentFinder, questions: Mapping[str, Question]
) -> dict[str, list[WrittenMark]]:
    """Return the lines of all markers by student. One that cannot be applied is an error."""
    marks: dict[str, list[WrittenMark]] = defaultdict(list)
    for path in sorted((out / FOLDER).rglob("*")):
        if path.is_dir() or path.name.startswith(_NOT_A_MARKERS_FILE) or not path.stat().st_size:
            continue
        if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
            raise SvmgradeError(f"{path} is not a CSV file. {SAVE_AS_UTF8}, or move it away.")
        for names, mark in _read(path, finder, questions):
            for name in names:
                marks[name].append(mark)
    return dict(marks)


def _read(
    path: Path, finder: StudentFinder, questions: Mapping[str, Question]
) -> Iterator[tuple[list[str], WrittenMark]]:
    table = read_table(path, _has_header, f"the columns {', '.join(COLUMNS)}")
    student, question, points, comment = (table.column(title) for title in COLUMNS)
    by_spelling = {normalised(name): name for name in questions}

    def is_entry(row: Row) -> bool:
        return normalised(row[question]) in by_spelling or number(row[points]) is not None

    for row in table.typed_rows(is_entry):
        text, remark = table.points_and_text(row, points or 0, comment)
        if not text and not remark:
            continue  # a line of the prepared sheet that this marker has left to another
        if (name := by_spelling.get(normalised(row[question]))) is None:
            allowed = ", ".join(questions) or "none, since these tasks have no questions"
            raise table.error(row, f"there is no question {row[question]!r}. Allowed: {allowed}.")
        given, most = table.number(row, text), questions[name].points
        if text and (given is None or not 0 <= given <= most):
            raise table.error(row, f"the points are {text!r}. Write a number from 0 to {most}.")
        mark = WrittenMark(name, given, remark, f"{FOLDER}/{path.name}, line {row.line}")
        yield finder.students(row[student], partial(table.error, row)), mark


def _has_header(table: Table) -> bool:
    return all(table.column(title) is not None for title in COLUMNS[:3])
