"""The little of each result that the class's reports need."""

import hashlib
from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal

from msgspec import Struct

from svmgrade.results import CheckStatus, Result


class TaskTotal(Struct, frozen=True, gc=False):
    score: int
    status: CheckStatus


class MistakeRow(Struct, frozen=True, gc=False):
    name: str
    task: str
    cause: str


class GradeRow(Struct, frozen=True, kw_only=True):
    """One row of the class. `score` has the adjustments in it. `tasks` is empty if ungraded.

    `code` is the same for hand-ins with the same code. `origin` is the same within a team.
    """

    student: str
    stem: str
    late: bool | None
    submitted: str
    score: Decimal | None
    adjustment: Decimal | None
    note: str
    is_grader_fault: bool
    tasks: list[TaskTotal]
    mistakes: list[MistakeRow]
    code: str
    origin: str

    @property
    def status(self) -> str:
        return "ungraded" if self.score is None else "graded"


def task_totals(result: Result) -> list[TaskTotal]:
    return [TaskTotal(task.score, task.status) for task in result.tasks]


def mistakes(result: Result) -> list[MistakeRow]:
    """Each once. A task that fails through another has not made the mistake again."""
    found = {
        check.mistake: MistakeRow(check.mistake, task.name, check.cause)
        for task in reversed(result.tasks)
        for check in task.checks
        if check.mistake
    }
    return list(found.values())


def code_digest(result: Result, sources: Mapping[str, str]) -> str:
    """Blind to file names, blank lines and comment lines. Empty where nothing was attempted."""
    if not sources or all(task.status == "not_started" for task in result.tasks):
        return ""
    files = (
        [line.rstrip() for line in source.splitlines() if line.strip()[:1] not in ("", "#")]
        for source in sources.values()
    )
    return hashlib.sha256(ascii(sorted(filter(None, files))).encode()).hexdigest()


def written(points: Decimal) -> str:
    """To two decimals at most."""
    return f"{points.quantize(Decimal('0.01'), ROUND_HALF_UP).normalize() + 0:f}"
