"""`adjustments.csv`: the instructor's manual marks and late penalties."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from svmgrade.batch.csv_table import SAVE_AS_UTF8, Row, Table, is_garbled, read_table
from svmgrade.batch.gradebook.lms_formats import Person
from svmgrade.batch.people.identity import Submitter, normalised, words

Listed = Sequence[tuple[Person, str]]  # rows of the gradebook, each with its student

FILE = "adjustments.csv"
# The byte-order mark makes Excel save the file as UTF-8 again.
EMPTY = "\ufeffstudent,points,reason\n"


@dataclass(frozen=True)
class Adjustment:
    """Adds `points` to the score or, with `sets`, stands in its place."""

    points: Decimal
    reason: str
    sets: bool = False


def read_adjustments(
    path: Path, students: Sequence[Submitter], listed: Listed = ()
) -> dict[str, list[Adjustment]]:
    """By student. A line that cannot be applied is an error, since a score would be wrong."""
    if not path.exists() or not path.stat().st_size:
        return {}
    table = read_table(path, _has_header, "the columns student, points, reason")
    index = StudentIndex(students, listed)
    adjustments: dict[str, list[Adjustment]] = defaultdict(list)
    for row in table.rows:
        if any(map(is_garbled, row.cells)):
            raise table.error(row, f"this is not UTF-8 text. {SAVE_AS_UTF8}.")
        adjustment = _adjustment(table, row)
        name = index.find(table, row, row[table.column("student")])
        if adjustment.sets and any(earlier.sets for earlier in adjustments[name]):
            raise table.error(row, f"the score of {name} is set twice.")
        adjustments[name].append(adjustment)
    return dict(adjustments)


def applied(
    score: int | None, adjustments: Sequence[Adjustment]
) -> tuple[Decimal | None, list[tuple[Decimal, str]]]:
    """The final score and the steps to it. Only `set` gives an ungraded hand-in a score."""
    steps = [(a.points - (score or 0), a.reason) for a in adjustments if a.sets]
    if score is None and not steps:
        return None, []
    steps += [(a.points, a.reason) for a in adjustments if not a.sets]
    return max(Decimal(0), sum((points for points, _ in steps), Decimal(score or 0))), steps


class StudentIndex:
    """Finds a student by the name in grades.csv or, failing that, by a login, id or full name.

    Those of the download come first, and then those of the gradebook.
    """

    def __init__(self, students: Sequence[Submitter], listed: Listed) -> None:
        self._names = {student.name for student in students}
        self._others: dict[str, set[str]] = defaultdict(set)
        for student in students:
            for other in (student.name, student.number, student.full_name, *student.logins):
                self._others[normalised(other)].add(student.name)
        self._listed: dict[str, set[str]] = defaultdict(set)
        for person, name in listed:
            for other in filter(None, (person.number, *person.logins)):
                self._listed[normalised(other).lstrip("#")].add(name)
            self._listed[_in_any_order(person.name)].add(name)

    def find(self, table: Table, row: Row, text: str) -> str:
        if not text:
            raise table.error(row, "the student is missing.")
        # grades.csv puts an apostrophe before a name that would be read as a formula.
        for name in (text, text.removeprefix("'")):
            if name in self._names:
                return name
        found = sorted(
            self._others.get(normalised(text))
            or self._listed.get(normalised(text).lstrip("#"))
            or self._listed.get(_in_any_order(text) or text, set())
        )
        if len(found) == 1:
            return found[0]
        if found:
            raise table.error(row, f"{text!r} could be {' or '.join(found)}. Write one of these.")
        close = difflib.get_close_matches(text, self._names)
        hint = f"Did you mean {' or '.join(close)}?" if close else "Use a name from grades.csv."
        raise table.error(row, f"there is no student {text!r}. {hint}")


def _in_any_order(name: str) -> str:
    return " ".join(sorted(words(name)))


def _has_header(table: Table) -> bool:
    return table.column("student") is not None and table.column("points") is not None


def _adjustment(table: Table, row: Row) -> Adjustment:
    place, last = table.column("points") or 0, len(table.header.cells) - 1
    text, reason = row[place], row[table.column("reason")]
    spills = any(row.cells[last + 1 :])
    if table.separator == "," and re.fullmatch(r".*\d,\d+", f"{text},{row[place + 1]}"):
        whole = f"{text},{row[place + 1]}"
        raise table.error(row, f"{whole} reads as two cells. Write {whole.replace(',', '.')}.")
    if spills and table.column("reason") != last:
        raise table.error(row, "more cells than the header has. Put quotes around the reason.")
    if spills:
        reason = table.text[row.spans[last][0] : row.spans[-1][1]].strip(f" {table.separator}")
    amount = re.sub(r"^set\s*", "", text, flags=re.IGNORECASE)
    points = table.number(row, amount)
    if points is None:
        raise table.error(row, f"the points are {text!r}. Write a number: 5, -2.5 or set 70.")
    return Adjustment(points, reason, sets=amount != text)
