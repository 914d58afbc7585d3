"""What a `Judge` and its process say to each other, one JSON line each way."""

from msgspec import Struct

from svmgrade.course.model import Course
from svmgrade.results import Result


class Setup(Struct):
    course: Course
    confine: bool
    hidden: list[str]


class Job(Struct):
    """Grades the hand-in at `path`. With `bank_folder`, writes the bank."""

    seed: int
    only: list[str] = []
    fail_fast: bool = False
    path: bytes = b""
    bank_folder: str = ""


class Answer(Struct):
    """`error` is about the course or the machine, never about a hand-in."""

    result: Result | None = None
    sources: dict[str, str] = {}
    confinement: list[str] = []
    error: str | None = None
