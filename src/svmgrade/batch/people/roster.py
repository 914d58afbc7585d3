"""A roster tells the gradebook's id for a student whom the download calls something else."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from svmgrade.batch.csv_table import LARGEST, Table, read_table
from svmgrade.batch.people.identity import Submitter, normalised
from svmgrade.submission.files.tree import Item

FILE = "roster.csv"
FILES = (FILE, "classroom_roster.csv")
_EXPECTED = "the columns student, identifier"
_STUDENT = ("student", "github username", "username")
_IDENTIFIER = ("identifier", "email")


def with_roster(students: Sequence[Submitter], file: Item) -> list[Submitter]:
    """The same students. Those in the roster are known by its identifier and nothing else."""
    table = read_table(Path(file.name), _has_header, _EXPECTED, file.read(LARGEST + 1))
    student, identifier = table.column(*_STUDENT), table.column(*_IDENTIFIER)
    known: dict[str, str] = {}
    for row in table.rows:
        name, login = normalised(row[student]), row[identifier]
        if name and login and known.setdefault(name, login) != login:
            raise table.error(row, f"{row[student]} is {known[name]} on an earlier line.")
    return [
        replace(one, platform="", number="", full_name=login, logins=(login,))
        if (login := known.get(normalised(one.name), ""))
        else one
        for one in students
    ]


def _has_header(table: Table) -> bool:
    return table.column(*_STUDENT) is not None and table.column(*_IDENTIFIER) is not None
