"""One submission on its way through the checks: a verdict for each, then the result."""

import time
import traceback
from collections.abc import Callable, Collection
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np
import pytest

from svmgrade.checks import Bank, Failure, Student, Unanswered
from svmgrade.checks.failures import NEVER_ENDS
from svmgrade.course.layout import ENGINE
from svmgrade.course.model import Course, Task
from svmgrade.errors import SvmgradeError
from svmgrade.grading.diagnose import consult, look_up, message, point_upstream
from svmgrade.results import CheckResult, Figure, Result, Seconds, TaskResult, encodable
from svmgrade.submission.program import Program
from svmgrade.worker.host.client import Worker


class Grading:
    """`started` is the process time before the hand-in was read."""

    def __init__(
        self,
        course: Course,
        program: Program,
        worker: Worker,
        bank: Bank,
        started: float,
        *,
        explain: bool,
    ) -> None:
        self.course, self.bank, self.worker, self._program = course, bank, worker, program
        self.student = Student(course, worker, bank, shrink=explain)
        self.fault: str | None = None
        self.last_traceback: TracebackType | None = None  # where --pdb should open
        self._explains = explain
        self._verdicts: dict[tuple[str, str], CheckResult] = {}
        self._figures: dict[str, list[Figure]] = {}
        self._started = started
        self._diagnosis_errors: list[str] = []

    def run(
        self, task: Task, check: str, title: str, marks: Collection[str], body: Callable[[], object]
    ) -> CheckResult:
        """Run one check. An exception that is no failure is raised: it is the grader's fault."""
        worth = task.points[check]
        verdict = CheckResult(check, title, "passed", worth, worth)
        finding = self._program.findings[task.name]
        if finding.state != "found":
            verdict.status = "failed" if finding.state == "broken" else "not_started"
            verdict.score, verdict.seen, verdict.location = 0, finding.message, finding.location
        elif failure := self._attempt(task, marks, body):
            verdict.status, verdict.score = "failed", 0
            self._describe(task, failure, verdict)
        verdict.message = message(verdict)
        earlier = self._verdicts.get((task.name, check))  # a parametrized check runs many times
        if earlier is None or earlier.status == "passed":
            self._verdicts[task.name, check] = verdict
        return verdict

    def blame_grader(self, where: str, error: BaseException) -> None:
        text = str(error) if isinstance(error, SvmgradeError) else repr(error)
        self.fault = self.fault or f"{where}: {text}"

    def finish(self) -> Result:
        """The result of the checks that ran."""
        self.worker.stop()
        if self.fault:
            return Result.grader_fault(self.course, self.bank.seed, self.fault)
        tasks: dict[str, TaskResult] = {}
        for task in self.course.tasks:
            keys = [(task.name, check) for check in task.points]
            if checks := [self._verdicts[key] for key in keys if key in self._verdicts]:
                score, worth = sum(c.score for c in checks), sum(c.max_score for c in checks)
                tasks[task.name] = TaskResult(task.name, task.stage, score, worth, checks)
                drawn = self.student.figures[task.name]
                tasks[task.name].figures = self._figures.get(task.name) or drawn
        for outcome in tasks.values():
            if outcome.status == "failed":
                point_upstream(outcome, tasks, self._program.findings)
        total = time.process_time() - self._started + self.worker.cpu
        return Result(
            status="graded",
            score=sum(task.score for task in tasks.values()),
            max_score=sum(task.max_score for task in tasks.values()),
            seed=self.bank.seed,
            title=self.course.title,
            tasks=list(tasks.values()),
            notes=[encodable(note) for note in (*self._program.notes, *self.worker.notes)],
            diagnosis_errors=self._diagnosis_errors,
            confinement=self.worker.confinement,
            cpu_seconds=Seconds(round(self.student.cpu, 3), round(total, 3)),
        )

    def _attempt(
        self, task: Task, marks: Collection[str], body: Callable[[], object]
    ) -> Failure | None:
        try:
            self.student.begin_check(
                task,
                is_large="large" in marks,
                arguments_may_change="arguments_may_change" in marks,
            )
            with np.errstate(all="ignore"):
                body()
        except Failure as failure:
            return self.student.explain(failure)
        except TypeError as error:
            if misuse := self.student.not_a_method(error):
                return misuse
            raise
        except (AssertionError, pytest.fail.Exception) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if Path(frame.filename).is_relative_to(ENGINE):
                raise
            return self.student.explain(Failure(str(error) or f"This does not hold: {frame.line}"))
        return None

    def _consult(self, table: str, task: Task, failure: Failure) -> Any:
        """A crash in an explanation must not cost a score. It is recorded, for the audit."""
        try:
            return consult(table, task, self.student, failure)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            self._diagnosis_errors.append(encodable(f"{table}[{task.name!r}]: {error!r} ({place})"))
            return None

    def _describe(self, task: Task, failure: Failure, verdict: CheckResult) -> None:
        error = self.worker.last_error or failure
        self.last_traceback = error.__traceback__
        if failure.mistake is NEVER_ENDS:
            failure.mistake = look_up("WHEN_STUCK", task) or NEVER_ENDS
        if self._explains and not isinstance(failure, Unanswered):
            if failure.mistake is None:
                failure.mistake = self._consult("DIAGNOSES", task, failure)
            if not self._figures.get(task.name):
                self._figures[task.name] = self._consult("PICTURES", task, failure) or []
        verdict.seen, verdict.printed = encodable(failure.seen), encodable(failure.printed)
        verdict.call, verdict.location = encodable(failure.call or ""), failure.location
        verdict.location = verdict.location or self._program.findings[task.name].location
        if failure.mistake is not None:
            verdict.mistake = failure.mistake.name
            verdict.cause, verdict.reading = failure.mistake.cause, failure.mistake.reading
