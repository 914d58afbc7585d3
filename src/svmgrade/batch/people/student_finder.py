"""Finds the student or the group that a line of the instructor's own files names."""

import difflib
from collections.abc import Callable, Mapping, Sequence

from svmgrade.batch.gradebook.lms_formats import Person
from svmgrade.batch.people.identity import Submitter
from svmgrade.batch.people.name_index import NameIndex, group_key

Error = Callable[[str], Exception]  # makes the error for a problem, with the file and the line


class StudentFinder:
    """Finds whom a typed name means: in grades.csv, then in the download, then in the export."""

    def __init__(
        self,
        students: Sequence[Submitter],
        rows: Sequence[tuple[Person, str]] = (),
        groups: Mapping[str, list[str]] | None = None,
    ) -> None:
        self._names = {student.name for student in students} | {name for _, name in rows}
        self._in_download: NameIndex[str] = NameIndex()
        for one in students:
            self._in_download.add(one.name, (one.name, one.number, *one.logins), [one.full_name])
        self._in_export: NameIndex[str] = NameIndex()
        for person, name in rows:
            self._in_export.add(name, person.ids, [person.name])
        self._members = groups or {}
        self._groups = {group_key(group): names for group, names in self._members.items()}

    def candidates(self, text: str) -> list[str]:
        # grades.csv puts an apostrophe before a name that a spreadsheet would run as a formula.
        exact = [name for name in (text, text.removeprefix("'")) if name in self._names]
        return exact[:1] or self._in_download.find(text) or self._in_export.find(text)

    def one_or_none(self, text: str, error: Error) -> str | None:
        found = sorted(self.candidates(text))
        if len(found) > 1:
            raise error(f"{text!r} could be {' or '.join(found)}. Write one of these.")
        return found[0] if found else None

    def students(self, text: str, error: Error) -> list[str]:
        """Return one student, or all members of a group."""
        if not text:
            raise error("the student is missing.")
        if text not in self._names and group_key(text) in self._groups:
            return self._groups[group_key(text)]
        if found := self.one_or_none(text, error):
            return [found]
        close = difflib.get_close_matches(text, [*self._names, *self._members])
        hint = f"Did you mean {' or '.join(close)}?" if close else "Use a name from grades.csv."
        raise error(f"there is no student {text!r}. {hint}")
