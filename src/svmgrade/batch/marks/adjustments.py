"""Reads `adjustments.csv`, which holds the instructor's own marks and penalties."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from svmgrade.batch.csv_table import Row, Table, number, read_table
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.people.student_finder import StudentFinder

FILE = "adjustments.csv"
# The byte-order mark makes Excel save the file as UTF-8 again.
EMPTY = "\ufeffstudent,points,reason\n"

_SET = re.compile(r"^set\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Adjustment:
    """One line of the file. It adds `points` to the score or, with `sets`, replaces the score."""

    points: Decimal
    reason: str
    sets: bool = False
    line: int = field(default=0, compare=False)

    @property
    def key(self) -> str:
        """Stays the same when the file is sorted, or saved by another program."""
        return f"{self.sets} {self.points.normalize():f} {normalised(self.reason)}"

    def __str__(self) -> str:
        amount = (
            f"set {self.points.normalize():f}" if self.sets else f"{self.points.normalize():+f}"
        )
        return f"{amount} ({self.reason})" if self.reason else amount


def read_adjustments(path: Path, finder: StudentFinder) -> dict[str, list[Adjustment]]:
    """Return the lines by student. One that cannot be applied is an error."""
    if not path.exists() or not path.stat().st_size:
        return {}
    table = read_table(path, _has_header, "the columns student, points, reason")
    student, points = table.column("student"), table.column("points")

    def is_entry(row: Row) -> bool:
        return number(_SET.sub("", row[points])) is not None or bool(
            finder.candidates(row[student])
        )

    adjustments: dict[str, list[Adjustment]] = defaultdict(list)
    for row in table.typed_rows(is_entry):
        adjustment = _adjustment(table, row)
        name = finder.one(table, row, row[student])
        for earlier in adjustments[name]:
            if adjustment.sets and earlier.sets:
                raise table.error(row, f"the score of {name} is also set on line {earlier.line}.")
            if adjustment.key == earlier.key:
                raise table.error(
                    row,
                    f"this repeats line {earlier.line}. Delete one of them or, if both count, "
                    "give them different reasons.",
                )
        adjustments[name].append(adjustment)
    return dict(adjustments)


def _has_header(table: Table) -> bool:
    return table.column("student") is not None and table.column("points") is not None


def _adjustment(table: Table, row: Row) -> Adjustment:
    text, reason = table.points_and_text(row, table.column("points") or 0, table.column("reason"))
    amount = _SET.sub("", text)
    points = table.number(row, amount)
    if points is None:
        raise table.error(row, f"the points are {text!r}. Write a number: 5, -2.5 or set 70.")
    return Adjustment(points, reason, sets=amount != text, line=row.line)
