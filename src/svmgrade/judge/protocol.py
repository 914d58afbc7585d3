"""What a `Judge` and its process say to each other, one JSON line each way."""

from msgspec import Struct

from svmgrade.course.model import Course
from svmgrade.results import Result


class Setup(Struct):
    """The first message. It holds what stays the same for all submissions."""

    course: Course
    confine: bool
    hidden: list[str]
    at_home: bool


class Job(Struct):
    """Asks to grade the submission at `path` or, with `bank_folder`, to write the bank."""

    seed: int
    only: list[str] = []
    fail_fast: bool = False
    in_notebook: bool = False
    path: bytes = b""
    bank_folder: str = ""
    adapters: str = ""  # the source of adapters for this submission alone


class Answer(Struct):
    """The reply to any message. `error` is about the course or the machine, not a submission."""

    result: Result | None = None
    sources: dict[str, str] = {}
    confinement: list[str] = []
    error: str | None = None
