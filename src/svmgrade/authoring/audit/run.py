"""Measures the checks: do they catch and name the known mistakes, and pass the right solutions?"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from svmgrade.authoring.audit import catalogue
from svmgrade.authoring.audit.findings import Audit
from svmgrade.authoring.audit.mutants import mutants
from svmgrade.course.layout import REFERENCE_FOLDER
from svmgrade.course.model import Course
from svmgrade.errors import CourseError
from svmgrade.judge.pool import ThreadJudges
from svmgrade.results import Result
from svmgrade.submission import read_submission

Progress = Callable[[int, int], object]  # is told how many gradings are done, and of how many
_MUTANT_SECONDS = 1.0  # the reference needs far less, and many mutants never end


class _Trial(NamedTuple):
    """One grading, and what to do with its result."""

    write: Callable[[Path], Path]  # is given an empty folder, and returns the submission
    tasks: list[str]
    seed: int
    record: Callable[[Result], None]
    fail_fast: bool = False


def run_audit(
    course: Course,
    seeds: Sequence[int],
    jobs: int,
    *,
    quick: bool = False,
    with_mistakes: bool = True,
    with_mutants: bool = False,
    progress: Progress = lambda done, total: None,
) -> Audit:
    """Audit the chosen tasks. `quick` skips mistakes that hang, and most right solutions."""
    course.require_template("audit")
    if not course.reference.is_dir():
        raise CourseError(f"An audit needs the course's {REFERENCE_FOLDER}/.")
    audit = Audit()
    trials = list(_solution_trials(audit, course, seeds, quick))
    if with_mistakes:
        trials += _mistake_trials(audit, course, seeds, quick)
    # Each task is judged alone here, so that no stand-in can hide a fault.
    alone = replace(course, follow_through=False)
    _run(alone, sorted(trials, key=lambda trial: trial.seed), jobs, progress)
    if with_mistakes:
        audit.remarks += [
            f"No catalogued mistake fails {task.name} / {check}"
            for task in course.tasks
            for check in task.points
            if (task.name, check) not in audit.failed_checks
        ]
    if with_mutants:
        seconds = min(_MUTANT_SECONDS, course.limits.call_seconds)
        hurried = replace(alone, limits=replace(course.limits, call_seconds=seconds))
        _run(hurried, list(_mutant_trials(audit, course, seeds[0])), jobs, progress)
    return audit


def _mistake_trials(
    audit: Audit, course: Course, seeds: Sequence[int], quick: bool
) -> Iterator[_Trial]:
    for mistake in catalogue.mistakes(course):
        slow_seeds = seeds[:0] if quick else seeds[:1]
        for seed in slow_seeds if mistake.hangs else seeds:
            yield _Trial(mistake.write, [mistake.task], seed, partial(audit.add_mistake, mistake))


def _solution_trials(
    audit: Audit, course: Course, seeds: Sequence[int], quick: bool
) -> Iterator[_Trial]:
    """Grade each right solution on the tasks that it solves."""
    solutions = {course.reference: list(course.chosen)}
    alike: Counter[tuple[str, ...]] = Counter()
    for path in catalogue.right_solutions(course):
        findings = read_submission(path, course).findings
        tasks = tuple(name for name in course.chosen if findings[name].state != "missing")
        alike[tasks] += 1
        if tasks and (not quick or alike[tasks] % 4 == 1):
            solutions[path] = list(tasks)
    for path, solved in solutions.items():
        for seed in seeds:
            yield _Trial(partial(_as_it_is, path), solved, seed, partial(audit.add_solution, path))


def _as_it_is(path: Path, _folder: Path) -> Path:
    return path


def _mutant_trials(audit: Audit, course: Course, seed: int) -> Iterator[_Trial]:
    reasons = catalogue.survivor_reasons(course)
    for mutant in mutants(course):
        write = partial(catalogue.write_variant, course.reference, mutant.stage, mutant.source)
        record = partial(audit.add_mutant, mutant, reasons.get(mutant.name))
        yield _Trial(write, mutant.tasks, seed, record, fail_fast=True)


def _run(course: Course, trials: list[_Trial], jobs: int, progress: Progress) -> None:
    def grade(trial: _Trial) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            path = trial.write(Path(folder))
            return judges.mine().grade(path, trial.seed, trial.tasks, fail_fast=trial.fail_fast)

    with closing(ThreadJudges(course)) as judges, ThreadPoolExecutor(jobs) as threads:
        try:
            progress(0, len(trials))
            for done, result in enumerate(threads.map(grade, trials)):
                trials[done].record(result)
                progress(done + 1, len(trials))
        finally:
            threads.shutdown(cancel_futures=True)
