"""Reads `roster.csv`: who is who in the gradebook, groups, extensions and submission times."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from svmgrade.batch.csv_table import Row, Table, read_table
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.people.student_finder import StudentFinder
from svmgrade.batch.times import read_time

FILE = "roster.csv"
FILES = (FILE, "classroom_roster.csv")
_EXPECTED = "the column student, and any of identifier, group, due and submitted"
_STUDENT = ("student", "github username", "username")
_COLUMNS = {
    "identifier": ("identifier", "email"),
    "group": ("group", "group name"),
    "due": ("due",),
    "submitted": ("submitted",),
}


@dataclass(frozen=True, kw_only=True)
class RosterLine:
    """What a roster says about one student."""

    student: str  # the name in grades.csv, or what the roster wrote if nobody fits it
    has_submission: bool
    place: str  # the file and the line
    is_in_output_folder: bool  # and not part of a download
    identifier: str = ""
    group: str = ""
    due: str = ""
    submitted: str = ""
    platform_time: str = ""  # the column submitted, in a roster that came with a download

    def over(self, earlier: "RosterLine") -> "RosterLine":
        """Return this line, with its empty cells filled from an earlier one."""
        return replace(
            self,
            **{c: getattr(self, c) or getattr(earlier, c) for c in (*_COLUMNS, "platform_time")},
        )


def read_roster(
    name: str, content: bytes, finder: StudentFinder, *, is_own: bool
) -> list[RosterLine]:
    table = read_table(Path(name), _has_header, _EXPECTED, content, may_have_one_column=True)
    student = table.column(*_STUDENT)
    columns = {key: table.column(*titles) for key, titles in _COLUMNS.items()}

    def is_entry(row: Row) -> bool:
        return any(row[column] for column in columns.values()) or bool(
            finder.candidates(row[student])
        )

    lines: dict[str, RosterLine] = {}
    for row in table.typed_rows(is_entry):
        cells = {key: row[column] for key, column in columns.items()}
        if not row[student] and not (cells["due"] or cells["submitted"]):
            continue  # GitHub Classroom lists students who have no account yet
        _check(table, row, row[student], cells)
        if not is_own:
            cells["platform_time"] = cells.pop("submitted")
        found = finder.one_or_none(row[student], partial(table.error, row))
        line = RosterLine(
            student=found or row[student],
            has_submission=bool(found),
            place=f"{name}, line {row.line}",
            is_in_output_folder=is_own,
            **cells,
        )
        key = found or normalised(row[student])
        earlier = lines.get(key, line)
        for column, cell in cells.items():
            if cell and getattr(earlier, column) not in ("", cell):
                raise table.error(row, f"{row[student]} has another {column} in {earlier.place}.")
        lines[key] = line.over(earlier)
    return list(lines.values())


def _check(table: Table, row: Row, student: str, cells: dict[str, str]) -> None:
    if not student:
        raise table.error(row, "the student is missing.")
    if any(row.cells[len(table.header.cells) :]):
        raise table.error(row, "more cells than the header has. Put quotes around a long cell.")
    for column in ("due", "submitted"):
        time = read_time(cells[column])
        if cells[column] and not (time if column == "due" else isinstance(time, datetime)):
            raise table.error(
                row,
                f"{column} is {cells[column]!r}, which is no clear date and time. "
                "Write it as 2026-10-26 23:59.",
            )


def _has_header(table: Table) -> bool:
    return table.column(*_STUDENT) is not None
