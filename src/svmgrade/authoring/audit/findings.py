"""What an audit found: the counts for its table, and a sentence for each miss."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from svmgrade.authoring.audit.catalogue import CataloguedMistake
from svmgrade.authoring.audit.grafts import Host
from svmgrade.authoring.audit.mutants import Mutant
from svmgrade.errors import CourseError
from svmgrade.results import Result


@dataclass
class Audit:
    """Collects the results of an audit's gradings."""

    counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by task
    misses: list[str] = field(default_factory=list)  # any entry here fails the audit
    remarks: list[str] = field(default_factory=list)
    failed_checks: set[tuple[str, str]] = field(default_factory=set)

    @property
    def total(self) -> Counter[str]:
        return sum(self.counts.values(), Counter())

    def add_mistake(self, mistake: CataloguedMistake, result: Result) -> None:
        self._inspect(result)
        task, counts = result.tasks[0], self.counts[mistake.task]
        names = {check.mistake for check in task.checks if check.mistake}
        self.failed_checks |= {(task.name, c.name) for c in task.checks if c.status == "failed"}
        which = f"{mistake.name} (seed {result.seed})"
        is_caught = task.score < task.max_score
        counts.update(mistakes=1, caught=is_caught, named=names == {mistake.named})
        if not is_caught:
            self.misses.append(f"Not caught: {which}")
        elif wrong := names - {mistake.named}:
            counts["misnamed"] += 1
            self.misses.append(f"Misnamed: {which} as {', '.join(sorted(wrong))}")
        elif mistake.named and not names:
            counts["unnamed"] += 1
            self.remarks.append(f"Caught, but not named: {which}")

    def add_solution(self, path: Path, result: Result) -> None:
        self._inspect(result)
        for task in result.tasks:
            self.counts[task.name].update(right=1, failed=task.score < task.max_score)
            for check in task.checks:
                if check.status != "passed":
                    which = f"{path.name} (seed {result.seed}), {task.name} / {check.name}"
                    self.misses.append(f"Right solution failed: {which}: {check.seen}")

    def callers_that_fit(self, host: Host, result: Result) -> list[str]:
        """Return the callers that pass when the reference's task is put into their solution."""
        self._inspect(result)
        self.remarks += [
            f"Not measured: {task.name} of {host.path.name} needs its own {host.task.name}"
            for task in result.tasks
            if task.status != "passed"
        ]
        return [task.name for task in result.tasks if task.status == "passed"]

    def add_graft(self, mistake: CataloguedMistake, host: Host, result: Result) -> None:
        self._inspect(result)
        lost = {t.name: t.max_score - t.score for t in result.tasks if t.score < t.max_score}
        self.counts[mistake.task].update(grafts=1, lost_elsewhere=sum(lost.values()))
        if lost:
            where = ", ".join(f"{points} in {task}" for task, points in lost.items())
            self.misses.append(
                f"Costs points elsewhere: {mistake.name} in {host.path.name}: {where}"
            )

    def add_mutant(self, mutant: Mutant, reason: str | None, result: Result) -> None:
        self._inspect(result)
        is_caught = any(task.score < task.max_score for task in result.tasks)
        counts = self.counts[mutant.tasks[0]]
        counts.update(mutants=1, killed=is_caught, listed=not is_caught and bool(reason))
        if not is_caught and reason:
            self.remarks.append(f"Survives: {mutant.name}\n    {reason}")
        elif not is_caught:
            self.misses.append(f"Survives with no reason in survivors.toml: {mutant.name}")

    def _inspect(self, result: Result) -> None:
        """Report what went wrong in the grader itself."""
        if result.status != "graded":
            raise CourseError(f"The audit cannot go on: {result.reason}")
        for error in result.diagnosis_errors:
            if (miss := f"A diagnosis crashed: {error}") not in self.misses:
                self.misses.append(miss)
