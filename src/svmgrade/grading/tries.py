"""Tries a task again with another program. The best try counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from svmgrade.checks import Bank
from svmgrade.course.model import Course, Task
from svmgrade.errors import UnreadableSubmission
from svmgrade.grading.trial import Trial
from svmgrade.results import TaskResult
from svmgrade.submission import Program, Version, Versions, limits
from svmgrade.worker.host.client import Worker


class RunChecks(Protocol):
    """Runs some checks of a task in a trial, without any report to pytest."""

    def __call__(
        self, trial: Trial, task: Task, checks: Sequence[str], *, until_failure: bool = False
    ) -> None: ...


@dataclass
class Try:
    """What came of one task in one trial. `note` is shown if this try counts."""

    trial: Trial
    outcome: TaskResult
    note: str = ""

    @property
    def checks(self) -> list[str]:
        return [check.name for check in self.outcome.checks]


@dataclass
class Tries:
    """Starts the trials of one submission, one after another, and keeps them all."""

    course: Course
    bank: Bank
    start_worker: Callable[[Program], Worker]
    run_checks: RunChecks
    trials: list[Trial] = field(default_factory=list)

    def start(self, version: Version, *, explain: bool) -> Trial:
        self.stop()
        worker = self.start_worker(version.program)
        self.trials.append(Trial(self.course, version, worker, self.bank, explain=explain))
        return self.trials[-1]

    def stop(self) -> None:
        if self.trials:
            self.trials[-1].worker.stop()

    def with_rivals(self, task: Task, first: Try, versions: Versions) -> list[Try]:
        """The first try, and one for each other version that could change what is reported."""
        rivals = list(versions.rivals(task.name))
        copies = [rival for rival in rivals if rival.is_copy]
        others = [rival for rival in rivals if not rival.is_copy]
        tries = [first]
        for rival in copies[: limits.COPIES - 1] + others[: limits.COPIES]:
            # After full marks, it only matters whether another copy scores the same.
            is_settled = has_passed(tries)
            if rival.is_copy or not is_settled:
                trial = self.start(rival.version, explain=not is_settled)
                self.run_checks(trial, task, first.checks, until_failure=is_settled)
                tries.append(Try(trial, trial.outcome(task), rival.note))
        if len(copies) >= limits.COPIES and not has_passed(tries):
            raise UnreadableSubmission(
                f"{task.name} has more than {limits.COPIES} different copies, and the first "
                f"{limits.COPIES} are not right. Remove the copies that are not meant."
            )
        if (best := best_of(tries)) is not first:
            versions.prefer(best.trial.version)
        return tries


def best_of(tries: Sequence[Try]) -> Try:
    """The try with the highest score. Among equals it is the first."""
    return max(tries, key=lambda one: one.outcome.score)


def has_passed(tries: Sequence[Try]) -> bool:
    return any(one.outcome.status == "passed" for one in tries)


def missing_modules(tries: Sequence[Try]) -> set[str]:
    """The modules that are not installed, where that may have cost the task points."""
    failed = [] if has_passed(tries) else tries
    return {name for one in failed for name in one.trial.missing_modules[one.outcome.name]}


def counted(tries: Sequence[Try]) -> TaskResult:
    """The best try's outcome. It keeps the tries that would win if the points were changed."""
    best = best_of(tries)
    passed = {check.name for check in best.outcome.checks if check.status == "passed"}
    others = [
        _with_origin(one, tries)
        for one in tries
        if any(c.status == "passed" and c.name not in passed for c in one.outcome.checks)
    ]
    return replace(_with_origin(best, tries), other_tries=others)


def _with_origin(winner: Try, tries: Sequence[Try]) -> TaskResult:
    """The outcome, with a sentence on the rival copies whose verdicts differ from it."""
    task, verdicts = winner.outcome.name, [check.status for check in winner.outcome.checks]
    differing = [one for one in tries if [c.status for c in one.outcome.checks] != verdicts]
    if not differing:
        return winner.outcome
    own = winner.trial.version.origin(task)
    origins = dict.fromkeys(one.trial.version.origin(task) for one in differing)
    if not (others := [origin for origin in origins if origin != own]):
        return winner.outcome
    sentence = (
        f"{task} has copies that score differently. The best one counts: {own}. "
        f"Not counted: {'; '.join(others)}."
    )
    return replace(winner.outcome, rival_copies=sentence)
