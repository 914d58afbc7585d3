"""Takes one submission through all its tries, and builds its Result."""

import time
from pathlib import Path

from msgspec.structs import replace

from svmgrade.course.model import Task
from svmgrade.errors import SvmgradeError, UnreadableSubmission
from svmgrade.grading import holds
from svmgrade.grading.diagnose import point_upstream
from svmgrade.grading.tries import Tries, Try, best_of, counted, missing_modules
from svmgrade.results import Result, Seconds, encodable
from svmgrade.submission import Versions
from svmgrade.submission.packages import unlisted_imports


class Grading:
    """Grades one submission. The caller runs the checks in `first`, and then calls `finish`.

    `at_home` means that a student is looking, and not an instructor. Without `thorough`, nothing
    is explained and no task gets a second try. Raises `UnreadableSubmission`.
    """

    def __init__(self, path: Path, tries: Tries, *, at_home: bool, thorough: bool) -> None:
        self._started = time.process_time()
        self._course, self._tries, self._at_home = tries.course, tries, at_home
        self._fault: str | None = None
        self.thorough = thorough
        self.versions = Versions(path, self._course)
        self.first = tries.start(self.versions.first, explain=thorough)

    def blame_grader(self, where: str, error: BaseException) -> None:
        text = str(error) if isinstance(error, SvmgradeError) else repr(error)
        self._fault = self._fault or f"{where}: {text}"

    def finish(self, *, list_not_run: bool = True) -> Result:
        """The result of the checks that ran. `list_not_run` adds notes on the code left out."""
        seed = self._tries.bank.seed
        try:
            graded = [task for task in self._course.tasks if self.first.outcome(task).checks]
            tries = {task.name: self._all_tries(task) for task in graded}
        except UnreadableSubmission as error:
            return Result.ungraded(self._course, seed, str(error))
        finally:
            self._tries.stop()
        if self._fault:
            return Result.grader_fault(self._course, seed, self._fault)
        result, unread = self._result(tries, list_not_run), self.versions.unread
        missing = sorted({name for own in tries.values() for name in missing_modules(own)})
        if self._at_home:
            result.notes += unlisted_imports(self.versions.first, self._course)
        elif reason := holds.reason(result, unread, missing):
            return replace(Result.ungraded(self._course, seed, reason), missing_modules=missing)
        result.notes += holds.warnings(unread, missing)
        return result

    def _all_tries(self, task: Task) -> list[Try]:
        first = Try(self.first, self.first.outcome(task))
        if self._fault or not self.thorough:
            return [first]
        return self._tries.with_rivals(task, first, self.versions)

    def _result(self, tries: dict[str, list[Try]], list_not_run: bool) -> Result:
        best = {name: best_of(own) for name, own in tries.items()}
        outcomes = {name: one.outcome for name, one in best.items()}
        for one in best.values():
            if one.outcome.status == "failed":
                point_upstream(one.outcome, outcomes, one.trial.version.program.findings)
        version, trials = self.versions.first, self._tries.trials
        notes = [n for n in version.program.notes if list_not_run or n not in version.not_run]
        notes += self.first.worker.notes
        notes += [note for one in best.values() for note in (*one.trial.worker.notes, one.note)]
        total = time.process_time() - self._started + sum(trial.worker.cpu for trial in trials)
        result = Result(
            status="graded",
            score=0,
            max_score=0,
            seed=self._tries.bank.seed,
            title=self._course.title,
            notes=[encodable(note) for note in dict.fromkeys(notes) if note],
            confinement=self.first.worker.confinement,
            cpu_seconds=Seconds(round(sum(t.student.cpu for t in trials), 3), round(total, 3)),
            diagnosis_errors=[error for trial in trials for error in trial.diagnosis_errors],
        )
        return result.with_tasks([counted(own) for own in tries.values()])
