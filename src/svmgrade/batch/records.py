"""What an output folder remembers from one run to the next. `store.py` reads and writes it."""

import hashlib
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from svmgrade.batch.people.identity import Submitter
from svmgrade.results import Result


class Verdicts(Struct):
    """Every check that has run on one piece of work with one seed, and that work as Python."""

    result: Result
    sources: dict[str, str] = {}
    format: Literal[1] = 1

    def merged(self, older: "Verdicts | None") -> "Verdicts":
        """Add the checks that only `older` has, so that dropping a check loses no verdict."""
        tasks = {task.name: task for task in older.result.tasks} if older else {}
        for task in self.result.tasks:
            checks = {check.name: check for check in tasks.get(task.name, task).checks}
            checks |= {check.name: check for check in task.checks}
            tasks[task.name] = replace(task, checks=list(checks.values()))
        return replace(self, result=replace(self.result, tasks=list(tasks.values())))


class Record(Struct, kw_only=True, omit_defaults=True):
    """A student, and the submission that counts for them."""

    student: Submitter
    stem: str  # names the student's files
    origin: str  # the same for all members of a team
    work: str = ""  # the digest under which the submission's files are kept
    refusal: str = ""  # why the files could not be taken from the download
    download: str = ""  # the path of the download that brought it
    is_from_lms: bool = False
    revision: int = 0  # goes up with each new submission
    replaced: list[str] = []  # digests of the student's earlier submissions
    newest_attempt: str = ""
    # Up to 0.1.1 the files were not kept: only the key of their verdicts, and of the checks.
    verdicts: str = ""
    grading: str = ""
    format: Literal[1] = 1


class StoredExport(Struct):
    """The gradebook export that was given last, and the column that is filled."""

    content: bytes
    column: int
    format: Literal[1] = 1


class GivenMark(Struct):
    """A student's mark at the end of a run, and a digest of each thing that it depends on."""

    mark: str
    score: int | None
    inputs: dict[str, str]


class UploadHistory(Struct):
    """What went into earlier upload files. A row of the export is known by its first id."""

    marks_by_row: dict[str, list[str]] = {}  # the oldest first
    row_by_student: dict[str, str] = {}


class Memory(Struct, kw_only=True):
    """The assignment that the folder is for, and what its last run gave."""

    course: str  # as `--course` takes it. Empty in a folder of 0.1.1 or earlier
    title: str
    only: list[str] = []  # empty for the whole course
    marks: dict[str, GivenMark] = {}
    # For each `set` line of adjustments.csv: the revision of the submission that it was meant for.
    set_lines: dict[str, int] = {}
    uploads: UploadHistory = field(default_factory=UploadHistory)
    # grades.csv and gradebook.csv as they were written. There are two while one is replaced.
    written: dict[str, list[bytes]] = {}
    format: Literal[1] = 1


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(list(map(str, parts))).encode()).hexdigest()[:32]
