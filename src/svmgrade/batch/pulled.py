"""`canvas.json`: what `svmgrade canvas pull` tells the batch about the files beside it."""

from datetime import datetime

from msgspec import Struct

PULL_FILE = "canvas.json"


class PulledAttempt(Struct, kw_only=True):
    """One attempt of one student. Each member of a group has their own copy."""

    number: int  # Canvas's own, from 1
    submitted: datetime | None  # None if it is late by a time that Canvas does not state
    # The due time that holds for this attempt. If it differs from the assignment's, a person
    # chose it for this student, and it counts in place of the course's.
    due: datetime | None
    late: bool
    files: dict[str, str]  # the student's name for each file, by its name in the pulled folder
    missing: list[str] = []  # the student's names of files that Canvas would not give
    group: str = ""  # for which it was handed in


class PulledStudent(Struct, kw_only=True):
    """A student of the course, with or without attempts."""

    id: int
    name: str  # as in Canvas's file names, such as "leeann"
    group: str = ""
    attempts: list[PulledAttempt] = []


class Pull(Struct, kw_only=True):
    """The content of canvas.json. A pull of 0.2.0 has no `due` and no `students`."""

    address: str = ""
    takes_late_penalty: bool
    files: list[str] = []  # a later pull removes only these, and none that a person added
    due: datetime | None = None  # the assignment's, for those who have no date of their own
    students: list[PulledStudent] = []
