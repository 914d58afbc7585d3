"""Notices a mark that a person gave to work which has since been replaced."""

from svmgrade.batch.people.identity import normalised
from svmgrade.batch.records import Memory, digest


class EntryAges:
    """Remembers which version of a submission each line that a person wrote was meant for."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.meant_for: dict[str, str] = {}

    def is_outdated(
        self, student: str, cells: tuple[str, ...], part: str, version: str, *, may_be_unseen: bool
    ) -> bool:
        """Whether `part` of the student's work has another version than the line was meant for.

        Editing any of the line's `cells` makes it a new line. With `may_be_unseen`, a line about
        a student who is new in this run counts as meant for the new work.
        """
        seen = version if may_be_unseen or not self._memory.marks else ""
        if student in self._memory.marks:
            seen = self._memory.marks[student].inputs.get(part, version)
        key = digest(student, *map(normalised, cells))
        self.meant_for[key] = self._memory.entries.get(key, seen)
        return self.meant_for[key] != version
