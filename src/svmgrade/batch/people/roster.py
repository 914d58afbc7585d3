"""Reads `roster.csv`, in which the instructor says which row of the gradebook is whose."""

from dataclasses import dataclass
from pathlib import Path

from svmgrade.batch.csv_table import LARGEST, Table, read_table
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.people.student_finder import StudentFinder
from svmgrade.submission.files.tree import Item

FILE = "roster.csv"
FILES = (FILE, "classroom_roster.csv")
_EXPECTED = "the columns student, identifier"
_STUDENT = ("student", "github username", "username")
_IDENTIFIER = ("identifier", "email")


@dataclass(frozen=True)
class RosterLine:
    """What a roster says about one student."""

    student: str  # the name in grades.csv, or what the roster wrote if nobody fits it
    has_submission: bool
    identifier: str
    place: str  # the file and the line
    is_in_output_folder: bool  # and not part of the download


def read_roster(file: Item, finder: StudentFinder, *, is_own: bool) -> list[RosterLine]:
    table = read_table(Path(file.name), _has_header, _EXPECTED, file.read(LARGEST + 1))
    student, identifier = table.column(*_STUDENT), table.column(*_IDENTIFIER)
    lines: dict[str, RosterLine] = {}
    for row in table.typed_rows(lambda row: bool(row[identifier])):
        if not row[student]:  # GitHub Classroom lists students who have no account yet
            continue
        found = finder.one_or_none(table, row, row[student])
        place = f"{file.name}, line {row.line}"
        line = RosterLine(found or row[student], bool(found), row[identifier], place, is_own)
        earlier = lines.setdefault(found or normalised(row[student]), line)
        if earlier.identifier != line.identifier:
            raise table.error(row, f"{row[student]} is {earlier.identifier} on an earlier line.")
    return list(lines.values())


def _has_header(table: Table) -> bool:
    return table.column(*_STUDENT) is not None and table.column(*_IDENTIFIER) is not None
