"""Reads the instructor's gradebook export, and chooses the column that takes our marks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path

from svmgrade.batch.csv_table import SAVE_AS_UTF8, Table, is_garbled, read_table
from svmgrade.batch.gradebook.lms_formats import EXPECTED, Column, Export, Person, recognise
from svmgrade.batch.gradebook.match_rows import Matching, match
from svmgrade.batch.people.identity import Submitter, normalised
from svmgrade.batch.people.roster import RosterLine
from svmgrade.errors import SvmgradeError
from svmgrade.reports.class_rows import written

_EXCUSED = {"ex", "excused", "exempt", "exempted", "n/a"}


@dataclass(frozen=True)
class Gradebook:
    """An export with one assignment's column chosen."""

    table: Table
    export: Export
    column: Column
    points: Decimal | None  # the column's maximum, where the export states one

    @property
    def heading(self) -> str:
        return self.table.header[self.column.index]

    def match(
        self,
        students: Sequence[Submitter],
        roster: Sequence[RosterLine] = (),
        earlier_rows: Mapping[str, str] | None = None,
    ) -> Matching:
        matching = match(self.export, students, roster, earlier_rows)
        garbled = [person for person in matching.without_submission if is_garbled(person.name)]
        unplaced = set(matching.without_row)
        if garbled and any(s.name in unplaced and not s.full_name.isascii() for s in students):
            raise self.table.error(
                garbled[0].row, f"a name that is needed is not UTF-8 text. {SAVE_AS_UTF8}."
            )
        return matching

    def cell(self, person: Person) -> str:
        return person.row[self.column.index]

    def is_excused(self, person: Person) -> bool:
        return normalised(self.cell(person)) in _EXCUSED

    def cell_for(self, mark: Decimal, out_of: int) -> str:
        """Return a mark as the column takes it: scaled, and with the export's decimal mark."""
        return written(mark * (self.points or out_of) / out_of).replace(".", self._decimal_mark)

    @cached_property
    def _decimal_mark(self) -> str:
        """An LMS reads numbers in the instructor's locale, so write them as the export does."""
        rows = self.table.rows
        for cell in (
            self.column.points,
            *(row[self.column.index] for row in rows),
            *(cell for row in rows for cell in row.cells[self.column.index :]),
        ):
            if found := re.fullmatch(r"\d[\d.,]*([.,])\d\d?", cell):
                return found[1]
        return "," if self.table.separator == ";" else "."


def read_gradebook(
    path: Path,
    wanted: str | int | None,
    content: bytes | None = None,
    usual: Column | None = None,
) -> Gradebook:
    """`wanted` is the column's title, whole heading or index. Without it, `usual` is looked for."""
    table = read_table(path, recognise, EXPECTED, content)
    export = recognise(table)
    if export is None:
        raise table.error(table.header, f"not every row fits this header. Expected {EXPECTED}.")
    for person in export.people:
        if any(person.row.cells[len(table.header.cells) :]):
            raise table.error(
                person.row,
                f"more cells than the header has. Put quotes around a cell that holds "
                f"{table.separator!r}.",
            )
    if wanted is None and usual:
        wanted = next((column.index for column in export.columns if column.key == usual.key), None)
    column = _chosen(table, export.columns, wanted)
    points = table.number(column.stated_on, column.points)
    if column.points and (points is None or points < 0):
        raise table.error(
            column.stated_on, f"the points of {column.title} are {column.points!r}, not a number."
        )
    return Gradebook(table, export, column, points)


def _chosen(table: Table, columns: list[Column], wanted: str | int | None) -> Column:
    if not columns:
        raise SvmgradeError(
            f"{table.path} has no column that takes points. "
            "Make the assignment in the LMS, shown as a score, and export again."
        )
    fitting = columns
    if isinstance(wanted, int):
        fitting = [column for column in columns if column.index == wanted]
    elif wanted is not None:
        name = normalised(wanted)
        fitting = [c for c in columns if normalised(table.header[c.index]) == name] or [
            c for c in columns if normalised(c.title) == name
        ]
    if len(fitting) == 1:
        return fitting[0]
    problem = "has several assignments" if fitting else f"has no assignment {wanted!r}"
    listed = ", ".join(f'"{table.header[column.index]}"' for column in fitting or columns)
    raise SvmgradeError(f"{table.path} {problem}. Choose with --column: {listed}.")
