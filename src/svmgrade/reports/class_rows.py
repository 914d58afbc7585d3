"""The part of each result that the reports of a class need."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Literal

from msgspec import Struct

from svmgrade.results import CheckStatus, Result

_ALL_CODE = "all code"


class TaskTotal(Struct, frozen=True, gc=False):
    """One student's outcome in one task."""

    score: int
    status: CheckStatus


class MistakeRow(Struct, frozen=True, gc=False):
    """A mistake that was recognised in a submission."""

    name: str
    task: str
    cause: str


class MarkStep(Struct, frozen=True):
    """One thing that raises or lowers the score on its way to the final mark."""

    points: Decimal
    reason: str
    kind: Literal["answer", "late", "adjustment"] = "adjustment"
    question: str = ""


class Mark(Struct, frozen=True):
    """A final mark and how it came about. `points` is None while it waits for a person."""

    points: Decimal | None
    out_of: int
    steps: list[MarkStep] = []
    waits_because: str = ""  # in words for the instructor


class GradeRow(Struct, frozen=True, kw_only=True):
    """One student's row in grades.csv and in the class report."""

    student: str
    stem: str
    mark: Mark
    late: bool | None = None
    days_late: int = 0
    may_be_late: bool = False
    submitted: str = ""
    note: str = ""
    is_grader_fault: bool = False
    rival_copies: list[str] = []
    tasks: list[TaskTotal] = []  # empty if the checks could not run
    answers: dict[str, Decimal] = {}  # the points for each written question
    mistakes: list[MistakeRow] = []
    has_code: bool = False
    code: str = ""  # the same for submissions with the same code
    solvers: dict[str, str] = {}  # the names of its long functions, by their fingerprints
    origin: str = ""  # the same for all members of a team

    @property
    def status(self) -> str:
        return "ungraded" if self.mark.points is None else "graded"

    @property
    def adjustment(self) -> Decimal | None:
        steps = [step for step in self.mark.steps if step.kind == "adjustment"]
        return sum((step.points for step in steps), Decimal(0)) if steps else None


def task_totals(result: Result) -> list[TaskTotal]:
    return [TaskTotal(task.score, task.status) for task in result.tasks]


def mistakes(result: Result) -> list[MistakeRow]:
    """List each mistake once, under the first task that shows it."""
    found = {
        check.mistake: MistakeRow(check.mistake, task.name, check.cause)
        for task in reversed(result.tasks)
        for check in task.checks
        if check.mistake
    }
    return list(found.values())


def code_digest(result: Result, sources: Mapping[str, str]) -> str:
    """Hash the code without file names, blank lines and comment lines. Stubs alone give ""."""
    if not sources or all(task.status == "not_started" for task in result.tasks):
        return ""
    files = (
        [line.rstrip() for line in source.splitlines() if line.strip()[:1] not in ("", "#")]
        for source in sources.values()
    )
    return hashlib.sha256(ascii(sorted(filter(None, files))).encode()).hexdigest()


def copies(rows: Sequence[GradeRow]) -> list[tuple[list[GradeRow], str]]:
    """Return each set of students who have the same code, and what it is that they share.

    A team is not a set of copies.
    """
    sharing: dict[str, list[GradeRow]] = defaultdict(list)
    for row in rows:
        for fingerprint in filter(None, (row.code, *row.solvers)):
            sharing[fingerprint].append(row)
    found: dict[tuple[str, ...], tuple[list[GradeRow], list[str]]] = {}
    for fingerprint, group in sharing.items():
        if len({row.origin for row in group}) > 1:
            shared = found.setdefault(tuple(row.student for row in group), (group, []))[1]
            shared.append(group[0].solvers.get(fingerprint, _ALL_CODE))
    return [
        (group, _ALL_CODE if _ALL_CODE in names else ", ".join(names))
        for group, names in found.values()
    ]


def written(points: Decimal) -> str:
    """Write a number with at most two decimals."""
    return f"{points.quantize(Decimal('0.01'), ROUND_HALF_UP).normalize() + 0:f}"
