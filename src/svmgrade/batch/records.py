"""What an output folder remembers from one run to the next. `store.py` reads and writes it."""

import hashlib
from decimal import Decimal
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from svmgrade.batch.people.identity import Submitter
from svmgrade.results import Result


class Verdicts(Struct):
    """The stored result of one submission with one seed, and its code as plain Python."""

    result: Result
    sources: dict[str, str] = {}
    solvers: dict[str, str] = {}  # the names of its long functions, by their fingerprints
    format: Literal[1] = 1

    def merged(self, older: "Verdicts | None") -> "Verdicts":
        """Add the tasks that only `older` has, so that dropping a task loses no verdict."""
        tasks = {task.name: task for each in (older, self) if each for task in each.result.tasks}
        return replace(self, result=replace(self.result, tasks=list(tasks.values())))


class Record(Struct, kw_only=True, omit_defaults=True):
    """A student, and the submission that counts for them."""

    student: Submitter
    stem: str  # names the student's files
    origin: str  # the same for all members of a team
    work: str = ""  # the digest under which the submission's files are kept
    written: str = ""  # the same for its written answers and reports
    has_read_answers: bool = False  # they are read only if the course has questions
    older_export: str = ""  # the digest of a gradebook export that is older than the submission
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
    stem: str = ""
    late_penalty: Decimal = Decimal(0)


class UploadHistory(Struct):
    """What went into earlier upload files. A row of the export is known by its first id."""

    marks_by_row: dict[str, list[str]] = {}  # the oldest first
    row_by_student: dict[str, str] = {}


class Memory(Struct, kw_only=True):
    """The assignment that the folder is for, and what its last run gave."""

    course: str  # as `--course` takes it. Empty in a folder of 0.1.1 or earlier
    title: str
    only: list[str] = []  # empty for the whole course
    milestone: str = ""
    out_of: int = 0
    marks: dict[str, GivenMark] = {}
    # For each mark that a person gave: the version of the work that it was meant for.
    entries: dict[str, str] = {}
    absent: list[str] = []  # the students whom the last download lacked
    rosters: dict[str, bytes] = {}  # those that came with a download
    lms_takes_late_penalty: bool = False
    uploads: UploadHistory = field(default_factory=UploadHistory)
    # The tables as they were written. A table has two versions while it is being replaced.
    written: dict[str, list[bytes]] = {}
    format: Literal[1] = 1


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(list(map(str, parts))).encode()).hexdigest()[:32]
