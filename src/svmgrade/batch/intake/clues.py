"""What helps to read a download's file names, and what reading one name gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from svmgrade.batch.gradebook.lms_formats import Person
from svmgrade.batch.people.identity import Submitter
from svmgrade.batch.people.name_index import NameIndex
from svmgrade.course.model import Course
from svmgrade.submission.files.tree import Item


@dataclass(frozen=True)
class Upload:
    """One file or folder of one attempt, under the name that the student gave it.

    If the name is empty, the item is a folder that holds the student's files.
    """

    student: Submitter
    name: str
    item: Item


class Clues:
    """The course, and the people whom the output folder or the export already knows."""

    def __init__(
        self, course: Course, students: Sequence[Submitter] = (), people: Sequence[Person] = ()
    ) -> None:
        self.course = course
        self._numbers = {one.number for one in students} | {one.number for one in people}
        self._known: NameIndex[bool] = NameIndex()
        for student in students:
            self._known.add(True, [student.name, *student.logins], [student.full_name])
        for person in people:
            self._known.add(True, person.logins, [person.name])

    def knows_number(self, number: str) -> bool:
        return number in self._numbers

    def knows_name(self, name: str) -> bool:
        return bool(self._known.find(name))
