"""The part of each result that the reports of a class need."""

import hashlib
from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal

from msgspec import Struct

from svmgrade.results import CheckStatus, Result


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


class Mark(Struct, frozen=True):
    """A final mark and how it came about. `points` is None while it waits for a person."""

    points: Decimal | None
    steps: list[MarkStep] = []
    waits_because: str = ""  # in words for the instructor


class GradeRow(Struct, frozen=True, kw_only=True):
    """One student's row in grades.csv and in the class report."""

    student: str
    stem: str
    late: bool | None
    may_be_late: bool
    submitted: str
    mark: Mark
    note: str
    is_grader_fault: bool
    rival_copies: list[str]
    tasks: list[TaskTotal]  # empty if the checks could not run
    mistakes: list[MistakeRow]
    code: str  # the same for submissions with the same code
    origin: str  # the same for all members of a team

    @property
    def status(self) -> str:
        return "ungraded" if self.mark.points is None else "graded"

    @property
    def adjustment(self) -> Decimal | None:
        steps = self.mark.steps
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


def written(points: Decimal) -> str:
    """Write a number with at most two decimals."""
    return f"{points.quantize(Decimal('0.01'), ROUND_HALF_UP).normalize() + 0:f}"
