"""Finds the student whom a line of the instructor's own files names."""

import difflib
from collections.abc import Sequence

from svmgrade.batch.csv_table import Row, Table
from svmgrade.batch.gradebook.lms_formats import Person
from svmgrade.batch.people.identity import Submitter
from svmgrade.batch.people.name_index import NameIndex


class StudentFinder:
    """Tries the name in grades.csv, then the download's ids and names, then the export's."""

    def __init__(
        self, students: Sequence[Submitter], rows: Sequence[tuple[Person, str]] = ()
    ) -> None:
        self._names = {student.name for student in students}
        self._in_download: NameIndex[str] = NameIndex()
        for one in students:
            self._in_download.add(one.name, (one.name, one.number, *one.logins), [one.full_name])
        self._in_export: NameIndex[str] = NameIndex()
        for person, name in rows:
            self._in_export.add(name, person.ids, [person.name])

    def candidates(self, text: str) -> list[str]:
        # grades.csv puts an apostrophe before a name that a spreadsheet would run as a formula.
        exact = [name for name in (text, text.removeprefix("'")) if name in self._names]
        return exact[:1] or self._in_download.find(text) or self._in_export.find(text)

    def one_or_none(self, table: Table, row: Row, text: str) -> str | None:
        found = sorted(self.candidates(text))
        if len(found) > 1:
            raise table.error(row, f"{text!r} could be {' or '.join(found)}. Write one of these.")
        return found[0] if found else None

    def one(self, table: Table, row: Row, text: str) -> str:
        if not text:
            raise table.error(row, "the student is missing.")
        if found := self.one_or_none(table, row, text):
            return found
        close = difflib.get_close_matches(text, self._names)
        hint = f"Did you mean {' or '.join(close)}?" if close else "Use a name from grades.csv."
        raise table.error(row, f"there is no student {text!r}. {hint}")
