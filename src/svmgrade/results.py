"""What came of a grading. Every report is rendered from a `Result` and nothing else."""

from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from svmgrade.course.model import Course

CheckStatus = Literal["passed", "failed", "not_started"]
_GRADER_FAULT = "The grader failed, not the hand-in: "


def encodable(text: str) -> str:
    """Student text can hold lone surrogates, which no file can."""
    return text.encode(errors="replace").decode()


class Location(Struct, frozen=True):
    """`file` is relative to the hand-in. In a notebook, `line` counts within `cell`, from 1."""

    file: str
    line: int
    cell: int | None = None

    def __str__(self) -> str:
        cell = "" if self.cell is None else f", cell {self.cell}"
        return f"{self.file}{cell}, line {self.line}"


class Layer(Struct, omit_defaults=True):
    """One series of a figure. Layers that share a label share one entry of the legend.

    `points` and `line` pair x with y. `bars` rise from 0 to y at x. `cells` is a heat map with
    a column for each x, a row for each y, and `values` row by row.
    """

    kind: Literal["points", "line", "bars", "cells"]
    x: list[float]
    y: list[float]
    label: str = ""
    colour: Literal["blue", "orange", "black", "grey", "red", "green"] = "black"
    style: Literal["solid", "dashed", "dot", "disc", "square", "ring"] = "solid"
    values: list[float] = []


class Figure(Struct, omit_defaults=True):
    """A picture as data. With `bounds` (left, right, bottom, top) both axes have one scale."""

    title: str
    layers: list[Layer]
    x_label: str = ""
    y_label: str = ""
    caption: str = ""
    bounds: tuple[float, float, float, float] | None = None


class CheckResult(Struct):
    """`message` is the whole text. The fields from `seen` to `call` hold its parts."""

    name: str
    title: str
    status: CheckStatus
    score: int
    max_score: int
    message: str = ""
    mistake: str | None = None
    seen: str = ""
    cause: str = ""
    reading: str = ""
    call: str = ""
    location: Location | None = None
    printed: str = ""


class TaskResult(Struct):
    """`fix_first` names the tasks that this one uses and that do not pass their own checks."""

    name: str
    stage: str
    score: int
    max_score: int
    checks: list[CheckResult]
    fix_first: list[str] = []
    figures: list[Figure] = []

    @property
    def status(self) -> CheckStatus:
        statuses = {check.status for check in self.checks}
        return statuses.pop() if len(statuses) == 1 else "failed"


class Seconds(Struct):
    """CPU time: inside the student's own code, and for the whole grading with it."""

    student: float = 0
    total: float = 0


class Result(Struct, kw_only=True):
    """`notes` lists what loading skipped. `confinement` lists what was enforced."""

    format: Literal[1] = 1
    status: Literal["graded", "ungraded"]
    score: int | None
    max_score: int
    seed: int
    reason: str | None = None
    title: str = ""
    tasks: list[TaskResult] = []
    notes: list[str] = []
    confinement: list[str] = []
    cpu_seconds: Seconds = msgspec.field(default_factory=Seconds)
    # The grader failed, so the result says nothing about the submission. Grade it again.
    is_grader_fault: bool = False
    # Modules that are not installed here, and whose absence cost points.
    missing_modules: list[str] = []
    # Where rival copies of a task scored differently: a sentence that says which one counts.
    rival_copies: list[str] = []
    # Crashes in the course's diagnoses. They change no score, but they fail the audit.
    diagnosis_errors: list[str] = []

    def to_json(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"

    @classmethod
    def from_json(cls, text: bytes) -> "Result":
        return msgspec.json.decode(text, type=cls)

    @classmethod
    def ungraded(cls, course: Course, seed: int, reason: str) -> "Result":
        return cls(
            status="ungraded",
            score=None,
            max_score=course.max_score,
            seed=seed,
            reason=encodable(reason),
            title=course.title,
        )

    @classmethod
    def grader_fault(cls, course: Course, seed: int, cause: object) -> "Result":
        result = cls.ungraded(course, seed, f"{_GRADER_FAULT}{cause}"[:1000])
        return replace(result, is_grader_fault=True)

    def rescaled(self, course: Course) -> "Result | None":
        """The same verdicts at the course's points, or None if it has a check that never ran."""
        if self.status == "ungraded":
            return replace(self, max_score=course.max_score, title=course.title)
        graded = {task.name: task for task in self.tasks}
        tasks = []
        for task in course.tasks:
            old = graded.get(task.name)
            verdicts = {check.name: check for check in old.checks} if old else {}
            if old is None or not task.points.keys() <= verdicts.keys():
                return None
            checks = [
                replace(verdicts[name], max_score=worth, score=worth * passed)
                for name, worth in task.points.items()
                for passed in [verdicts[name].status == "passed"]
            ]
            score = sum(check.score for check in checks)
            tasks.append(replace(old, checks=checks, score=score, max_score=task.max_score))
        score = sum(task.score for task in tasks)
        return replace(
            self, tasks=tasks, score=score, max_score=course.max_score, title=course.title
        )
