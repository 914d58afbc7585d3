"""Fills one column of the instructor's own gradebook export."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from svmgrade.batch.csv_table import SAVE_AS_UTF8, Table, is_garbled, number, read_table
from svmgrade.batch.gradebook.lms_formats import EXPECTED, Column, Export, Person, recognise
from svmgrade.batch.gradebook.match_rows import Matching, match
from svmgrade.batch.people.identity import Attention, Submitter, normalised
from svmgrade.errors import SvmgradeError
from svmgrade.reports.class_rows import written

_EXCUSED = {"ex", "excused", "exempt", "exempted", "n/a"}


@dataclass(frozen=True)
class Gradebook:
    """`points` is the column's maximum, where the export states one."""

    table: Table
    export: Export
    column: Column
    points: Decimal | None

    def match(self, students: Sequence[Submitter]) -> Matching:
        matching = match(self.export, students)
        garbled = [person for person in matching.without_hand_in if is_garbled(person.name)]
        unplaced = set(matching.without_row)
        if garbled and any(s.name in unplaced and not s.full_name.isascii() for s in students):
            raise self.table.error(
                garbled[0].row, f"a name that is needed is not UTF-8 text. {SAVE_AS_UTF8}."
            )
        return matching

    def filled(
        self, matching: Matching, scores: Mapping[str, Decimal], out_of: int, attention: Attention
    ) -> bytes:
        """`scores` holds the students who have one. Every other cell stays as it is."""
        mark, cells = self._decimal_mark(), {}
        for person, student in matching.pairs:
            old = person.row[self.column.index]
            if student not in scores:
                if number(old) is not None:
                    attention["Ungraded, so the gradebook keeps its mark"].append(
                        f"{person}: {old}"
                    )
            elif self._is_excused(person):
                attention["Excused in the gradebook, but handed in"].append(f"{person}: {old}")
            else:
                new = written(scores[student] * (self.points or out_of) / out_of)
                cells[person.row.line] = new.replace(".", mark)
                if number(old) not in (None, Decimal(new)):
                    attention["Gradebook marks replaced"].append(f"{person}: {old} is now {new}")
        attention["Not filled in: in doubt (roster.csv can settle it)"] += matching.doubts
        attention["Handed in, but not in the gradebook"] += matching.without_row
        attention["In the gradebook, with no hand-in"] += (
            str(person) for person in matching.without_hand_in if not self._is_excused(person)
        )
        if not self.points:
            attention["The export states no points"].append(f"marks are out of {out_of}")
        return self.table.replaced(cells, self.column.index)

    def _is_excused(self, person: Person) -> bool:
        return normalised(person.row[self.column.index]) in _EXCUSED

    def _decimal_mark(self) -> str:
        """The one that the export uses: an LMS reads numbers in the instructor's locale."""
        rows = self.table.rows
        for cell in (
            self.column.points,
            *(row[self.column.index] for row in rows),
            *(cell for row in rows for cell in row.cells[self.column.index :]),
        ):
            if found := re.fullmatch(r"\d[\d.,]*([.,])\d\d?", cell):
                return found[1]
        return "," if self.table.separator == ";" else "."


def read_gradebook(path: Path, wanted: str | int | None, content: bytes | None = None) -> Gradebook:
    """`wanted` is the column's title, its whole heading or its index."""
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
