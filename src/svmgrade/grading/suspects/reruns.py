"""Runs a task's checks again, or single examples of them, with an edit in the student's code."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pytest

from svmgrade.checks import Failure, Student, Undecided
from svmgrade.course.model import Course, Task
from svmgrade.grading.trial import CheckRun, Trial
from svmgrade.worker.host.client import WorkerLost
from svmgrade.worker.host.watchdog import CallTimer
from svmgrade.worker.protocol import CallRequest, Edit, EditableLine, Reply, Rerun, RerunReport

T = TypeVar("T")
_CALL_SECONDS = 0.5
_WALL_FACTOR = 5  # code that sleeps uses no CPU time, so the clock ends its search
_LINES_A_CALL = 100  # the trip to the worker takes about as long as this many lines


class OutOfTime(BaseException):
    """Ends the search. It is no `Exception`, so that no check catches it."""


class _Stop(BaseException):
    """Leaves a check early."""


@dataclass(frozen=True)
class Case:
    """One example of a check, counted from 0. Without `example`, the check from its start."""

    check: CheckRun
    example: int | None = None


@dataclass
class Outcome:
    """What came of one run of a case."""

    # The example that it ended in, or else the whole check.
    case: Case
    failure: BaseException | None = None
    # Whether a call was ended because it ran too many lines.
    is_cut_short: bool = False
    work: int = 0
    longest_call: int = 0
    # The attribute that the check read last, such as `self.b`, unless it has made a call since.
    attribute: str = ""
    editable: list[EditableLine] = field(default_factory=list)

    @property
    def has_passed(self) -> bool:
        return self.failure is None and not self.is_cut_short


class Reruns:
    """Stands between the checks and the trial's worker, and adds the edit to each call.

    It raises `OutOfTime` when the judge and the worker together have used `seconds` of CPU time.
    """

    def __init__(
        self, course: Course, trial: Trial, task: Task, trusted: list[str], seconds: float
    ) -> None:
        self._course, self._trial, self._task, self._trusted = course, trial, task, trusted
        self._end = time.process_time() + seconds
        self._wall_end = time.monotonic() + seconds * _WALL_FACTOR
        self.notes: list[str] = []
        self.confinement: list[str] = []
        self.cpu = 0.0
        self.last_error: BaseException | None = None

    @property
    def seconds_left(self) -> float:
        return self._end - time.process_time() - self.cpu

    def run(
        self,
        case: Case,
        edit: Edit | None,
        most_lines: int,
        *,
        enough_work: float = np.inf,
        is_survey: bool = False,
    ) -> Outcome:
        """Run a case. After `enough_work` lines without a failure, it counts as passed."""
        self._rerun = Rerun(edit, most_lines, self._trusted, is_survey)
        self._outcome = outcome = Outcome(case)
        self._enough_work = enough_work
        student = _Selective(self._course, self, self._trial.student.bank, shrink=False)
        student.wanted, student.original = case.example, self._trial.student
        changes = "arguments_may_change" in case.check.marks
        student.begin_check(self._task, is_large=False, arguments_may_change=changes)
        try:
            with np.errstate(all="ignore"):
                case.check.body(student)
        except _Stop:
            pass
        except (Exception, Undecided, pytest.fail.Exception) as error:
            outcome.failure = error  # an edit may give answers that the check never expected
        outcome.case = Case(case.check, student.current)
        return outcome

    def request(self, request: CallRequest, timer: CallTimer) -> Reply:
        outcome = self._outcome
        if self.seconds_left <= 0 or time.monotonic() > self._wall_end:
            raise OutOfTime
        if outcome.work > self._enough_work:
            raise _Stop
        request.rerun = self._rerun
        outcome.attribute = "" if request.is_call else f"self.{request.name}"
        try:
            reply = self._trial.worker.request(request, CallTimer(_CALL_SECONDS))
        except WorkerLost as lost:
            reply = Reply(rerun=RerunReport(self._rerun.most_lines, lost.timer.spent))
        report = reply.rerun or RerunReport()
        self.cpu += report.cpu
        outcome.work += report.lines_run + _LINES_A_CALL
        outcome.longest_call = max(outcome.longest_call, report.lines_run)
        outcome.editable += report.editable
        if report.lines_run >= self._rerun.most_lines:
            outcome.is_cut_short = True
            raise _Stop
        return reply

    def stop(self) -> None:
        self._trial.worker.stop()


class _Selective(Student):
    """Counts the examples of a check, and skips all but the `wanted` one if that is given."""

    original: Student
    wanted: int | None = None
    current: int | None = None
    _count = 0

    def each(self, subjects: Iterable[T]) -> Iterator[T]:
        if self.current is not None:  # a loop inside an example
            yield from super().each(subjects)
            return
        for subject in subjects:
            self._count += 1
            if self.wanted in (None, self._count - 1):
                self.current = self._count - 1
                self.about(subject)
                yield subject
                if self.wanted is not None:
                    raise _Stop
                self.current = None

    def once(self, find: Callable[..., T], *args: str) -> T:
        """What was worth keeping is too slow to work out again for each edit."""
        return self.original.once(find, *args)

    def explain(self, failure: Failure) -> Failure:
        return failure
