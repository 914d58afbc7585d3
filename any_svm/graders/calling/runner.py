"""Runs a recipe's lines in the worker."""

from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
import numpy as np

from svmgrade.checks import Failure, Student, TimedOut, Undecided

from ..theory.problems import Problem
from . import in_worker
from .code import Code, Function
from .values import Value

T = TypeVar("T")
_MOST_TIME_OUTS = 2
_MOST_SECONDS = 60
_MOST_FUNCTIONS = 500


@dataclass
class Run:
    """What some lines did on one problem."""

    lines: str
    problem: Problem
    values: list[Value] = field(default_factory=list)
    failure: Failure | None = None
    seconds: float = 0

    def script(self, point: np.ndarray | None = None) -> str:
        """Return the lines with their data, for the student to run."""
        X, y = self.problem.X.tolist(), self.problem.y.astype(int).tolist()
        data = (
            f"import numpy as np\nX = np.array({X})\ny = np.array({y}, float)\nC = {self.problem.C}"
        )
        points = "X" if point is None else f"np.array([{point.tolist()}])"
        return f"{data}\npoints = {points}\n{self.lines}"


class Runner:
    """Runs lines beside one submission, until they have used too much time."""

    def __init__(self, student: Student) -> None:
        self._student = student
        self._time_outs = 0
        self.missing_modules: tuple[str, ...] = ()
        try:
            functions = _checked(student.run_helper(in_worker.describe), list[Function])
        except Failure as failure:
            raise Undecided(f"The code could not be loaded. {failure.seen}") from None
        if len(functions) > _MOST_FUNCTIONS:
            raise Undecided(
                f"The submission is past the limit of {_MOST_FUNCTIONS} functions and methods. "
                "Submit only the files of the SVM."
            )
        self.code = Code(functions)

    @property
    def is_out_of_time(self) -> bool:
        return self._time_outs >= _MOST_TIME_OUTS or self._student.cpu > _MOST_SECONDS

    def run(self, home: int, lines: str, problem: Problem, attempt: int = 0) -> Run:
        """Run lines at the end of a definition's file. Each attempt has other random numbers."""
        run, start = Run(lines, problem), self._student.cpu
        given = {"X": problem.X, "y": problem.y, "C": problem.C, "points": problem.points}
        self._student.about(problem)
        try:
            found = self._student.run_helper(
                in_worker.train_and_predict, home, lines + "\n" * attempt, given
            )
            run.values = _checked(found, list[Value])
        except Failure as failure:
            self._time_outs += isinstance(failure, TimedOut)
            self.missing_modules += failure.missing_modules
            run.failure, failure.call = failure, run.script()
        run.seconds = self._student.cpu - start
        return run


def _checked(data: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError:
        raise Undecided(
            "The code disturbs the grader's own lines, so they give no answer."
        ) from None
