"""Reads `adjustments.csv`, which holds the instructor's own marks, penalties and comments."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path

from svmgrade.batch.csv_table import Row, Table, number, read_table
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.people.student_finder import StudentFinder

FILE = "adjustments.csv"
# The byte-order mark makes Excel save the file as UTF-8 again.
EMPTY = "\ufeffstudent,points,reason\n"

_POINTS = re.compile(
    r"(?P<set>set\s*)?(?P<amount>.*?)\s*(?P<percent>%)?", re.IGNORECASE | re.DOTALL
)


@dataclass(frozen=True)
class Adjustment:
    """One line of the file. It adds to the mark or, with `sets`, replaces it."""

    points: Decimal  # 0 for a comment
    reason: str
    sets: bool = False
    is_percentage: bool = False
    line: int = field(default=0, compare=False)

    @property
    def key(self) -> str:
        """Stays the same when the file is sorted, or saved by another program."""
        return normalised(str(self))

    def amount(self, *, of: Decimal) -> Decimal:
        """Return the points. `of` is what a percentage is taken of."""
        return self.points * of / 100 if self.is_percentage else self.points

    def __str__(self) -> str:
        amount = (
            f"set {self.points.normalize():f}" if self.sets else f"{self.points.normalize():+f}"
        )
        amount += "%" * self.is_percentage
        return f"{amount} ({self.reason})" if self.reason else amount


def read_adjustments(path: Path, finder: StudentFinder) -> dict[str, list[Adjustment]]:
    """Return the lines by student. One that cannot be applied is an error."""
    if not path.exists() or not path.stat().st_size:
        return {}
    table = read_table(path, _has_header, "the columns student, points, reason")
    student, points = table.column("student"), table.column("points")

    def is_entry(row: Row) -> bool:
        return number(_parts(row[points])["amount"]) is not None or bool(
            finder.candidates(row[student])
        )

    adjustments: dict[str, list[Adjustment]] = defaultdict(list)
    for row in table.typed_rows(is_entry):
        adjustment = _adjustment(table, row)
        for name in finder.students(row[student], partial(table.error, row)):
            _refuse_repeat(table, row, adjustment, adjustments[name])
            adjustments[name].append(adjustment)
    return dict(adjustments)


def _refuse_repeat(table: Table, row: Row, new: Adjustment, earlier: list[Adjustment]) -> None:
    for line in earlier:
        if new.sets and line.sets:
            raise table.error(row, f"this student's mark is also set on line {line.line}.")
        if new.key == line.key:
            raise table.error(
                row,
                f"this repeats line {line.line}. Delete one of them or, if both count, "
                "give them different reasons.",
            )


def _has_header(table: Table) -> bool:
    return table.column("student") is not None and table.column("points") is not None


def _parts(text: str) -> re.Match[str]:
    parts = _POINTS.fullmatch(text)
    assert parts  # the pattern fits any text
    return parts


def _adjustment(table: Table, row: Row) -> Adjustment:
    text, reason = table.points_and_text(row, table.column("points") or 0, table.column("reason"))
    parts = _parts(text)
    is_comment = bool(reason) and not text
    points = Decimal(0) if is_comment else table.number(row, parts["amount"])
    if points is None:
        raise table.error(row, f"the points are {text!r}. Write 5, -2.5, -10% or set 70.")
    return Adjustment(points, reason, bool(parts["set"]), bool(parts["percent"]), row.line)
