"""Measures the checks: do they catch and name the known mistakes, and pass the right solutions?"""

import queue
import tempfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from svmgrade.authoring.audit import catalogue
from svmgrade.authoring.audit.catalogue import CataloguedMistake
from svmgrade.authoring.audit.mutants import Mutant, mutants
from svmgrade.course.model import Course
from svmgrade.errors import CourseError
from svmgrade.judge.client import Judge
from svmgrade.results import Result
from svmgrade.submission import read_submission

Progress = Callable[[int, int], object]  # told how many gradings are done, and of how many
Work = list[tuple[Callable[[Judge], Result], Callable[[Result], None]]]  # to grade, and to record
_MUTANT_SECONDS = 1.0  # the reference needs a fraction of it, and many mutants never end


@dataclass
class Audit:
    """`counts[task]` has the columns of the table. Any entry in `misses` fails the audit."""

    counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    misses: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    failed_checks: set[tuple[str, str]] = field(default_factory=set)

    @property
    def total(self) -> Counter[str]:
        return sum(self.counts.values(), Counter())

    def add_mistake(self, mistake: CataloguedMistake, result: Result) -> None:
        task, counts = _graded(result).tasks[0], self.counts[mistake.task]
        names = {check.mistake for check in task.checks if check.mistake}
        self.failed_checks |= {(task.name, c.name) for c in task.checks if c.status == "failed"}
        which = f"{mistake.name} (seed {result.seed})"
        counts.update(
            mistakes=1, caught=task.score < task.max_score, named=names == {mistake.named}
        )
        if task.score == task.max_score:
            self.misses.append(f"Not caught: {which}")
        elif wrong := names - {mistake.named}:
            counts["misnamed"] += 1
            self.misses.append(f"Misnamed: {which} as {', '.join(sorted(wrong))}")
        elif mistake.named and not names:
            self.remarks.append(f"Caught, but not named: {which}")

    def add_solution(self, path: Path, result: Result) -> None:
        for task in _graded(result).tasks:
            self.counts[task.name].update(right=1, failed=task.score < task.max_score)
            for check in task.checks:
                if check.status != "passed":
                    which = f"{path.name} (seed {result.seed}), {task.name} / {check.name}"
                    self.misses.append(f"Right solution failed: {which}: {check.seen}")

    def add_mutant(self, mutant: Mutant, result: Result, reason: str | None) -> None:
        is_caught = _graded(result).score != result.max_score
        counts = self.counts[mutant.tasks[0]]
        counts.update(mutants=1, killed=is_caught, listed=not is_caught and bool(reason))
        if not is_caught and reason:
            self.remarks.append(f"Survives: {mutant.name}\n    {reason}")
        elif not is_caught:
            self.misses.append(f"Survives with no reason in survivors.toml: {mutant.name}")


def run_audit(
    course: Course,
    seeds: Sequence[int],
    jobs: int,
    *,
    quick: bool = False,
    with_mutants: bool = False,
    progress: Progress = lambda done, total: None,
) -> Audit:
    """Mistakes that hang get one seed, and `quick` leaves them out with most right solutions."""
    if not (course.root / "reference").is_dir():
        raise CourseError("An audit needs the course's reference/.")
    audit = Audit()
    known = catalogue.mistakes(course)
    work: Work = []
    solutions = list(_solutions(course, quick))
    for seed in seeds:
        for mistake in known:
            if mistake.hangs and (quick or seed != seeds[0]):
                continue
            grade = partial(
                _grade_variant, mistake.stage, mistake.source, [mistake.task], seed, False
            )
            work.append((grade, partial(audit.add_mistake, mistake)))
        for path, tasks in solutions:
            grade = partial(Judge.grade, path=path, seed=seed, only=tasks)
            work.append((grade, partial(audit.add_solution, path)))
    _run(course, work, jobs, progress)
    for task in course.tasks:
        for check in task.points:
            if (task.name, check) not in audit.failed_checks:
                audit.remarks.append(f"No catalogued mistake fails {task.name} / {check}")
    if with_mutants:
        reasons, work = _survivor_reasons(course), []
        for mutant in mutants(course):
            grade = partial(
                _grade_variant, mutant.stage, mutant.source, mutant.tasks, seeds[0], True
            )
            work.append((grade, partial(audit.add_mutant, mutant, reason=reasons.get(mutant.name))))
        seconds = min(_MUTANT_SECONDS, course.limits.call_seconds)
        _run(
            replace(course, limits=replace(course.limits, call_seconds=seconds)),
            work,
            jobs,
            progress,
        )
    return audit


def _solutions(course: Course, quick: bool) -> Iterator[tuple[Path, list[str]]]:
    """Each with the tasks that it solves."""
    yield course.root / "reference", list(course.chosen)
    times: Counter[tuple[str, ...]] = Counter()
    for path in catalogue.right_solutions(course):
        findings = read_submission(path, course).findings
        tasks = tuple(name for name in course.chosen if findings[name].state != "missing")
        times[tasks] += 1
        if tasks and not (quick and times[tasks] % 4 != 1):
            yield path, list(tasks)


def _grade_variant(
    stage: str, source: str, tasks: list[str], seed: int, fail_fast: bool, judge: Judge
) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        path = catalogue.write_variant(judge.course.root / "reference", stage, source, Path(folder))
        return judge.grade(path, seed, tasks, fail_fast=fail_fast)


def _run(course: Course, work: Work, jobs: int, progress: Progress) -> None:
    with _judges(course, jobs) as idle, ThreadPoolExecutor(jobs) as pool:

        def do(grade: Callable[[Judge], Result]) -> Result:
            judge = idle.get()
            try:
                return grade(judge)
            finally:
                idle.put(judge)

        try:
            progress(0, len(work))
            for done, result in enumerate(pool.map(do, [grade for grade, _ in work])):
                _, record = work[done]
                record(result)
                progress(done + 1, len(work))
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _judges(course: Course, count: int) -> Iterator["queue.Queue[Judge]"]:
    idle: queue.Queue[Judge] = queue.Queue()
    with ExitStack() as stack:
        for _ in range(count):
            idle.put(stack.enter_context(Judge(course)))
        yield idle


def _survivor_reasons(course: Course) -> dict[str, str]:
    path = course.root / "reference" / "_audit" / "survivors.toml"
    try:
        groups = tomllib.loads(path.read_text("utf-8-sig"))["survivor"] if path.is_file() else []
        return {name: group["reason"] for group in groups for name in group["mutants"]}
    except (ValueError, KeyError, TypeError) as error:
        raise CourseError(f"{path} needs [[survivor]] with reason and mutants: {error}") from None


def _graded(result: Result) -> Result:
    if result.status != "graded":
        raise CourseError(f"The audit cannot go on: {result.reason}")
    return result
