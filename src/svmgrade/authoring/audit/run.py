"""Measures the checks: do they catch and name the known mistakes, and pass the right solutions?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from svmgrade.authoring.audit import catalogue
from svmgrade.authoring.audit.cases import AuditCase, Progress, run_cases
from svmgrade.authoring.audit.findings import Audit
from svmgrade.authoring.audit.follow_through import audit_follow_through
from svmgrade.authoring.audit.mutants import mutants
from svmgrade.course.layout import REFERENCE_FOLDER
from svmgrade.course.model import Course
from svmgrade.errors import CourseError
from svmgrade.submission import read_submission

_MUTANT_SECONDS = 1.0  # the reference needs far less, and many mutants never end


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
    # The audit does not judge the search for a faulty line, so it saves that time.
    course = replace(course, limits=replace(course.limits, search_seconds=0))
    audit = Audit()
    cases = list(_solution_cases(audit, course, seeds, quick))
    if with_mistakes:
        cases += _mistake_cases(audit, course, seeds, quick)
    # Each task is judged alone here, so that no stand-in can hide a fault.
    alone = replace(course, follow_through=False)
    run_cases(alone, sorted(cases, key=lambda case: case.seed), jobs, progress)
    if with_mistakes:
        audit.remarks += [
            f"No catalogued mistake fails {task.name} / {check}"
            for task in course.tasks
            for check in task.points
            if (task.name, check) not in audit.failed_checks
        ]
    if with_mistakes and course.follow_through:
        audit_follow_through(
            audit, course, seeds[0], quick, partial(run_cases, jobs=jobs, progress=progress)
        )
    if with_mutants:
        seconds = min(_MUTANT_SECONDS, course.limits.call_seconds)
        hurried = replace(alone, limits=replace(course.limits, call_seconds=seconds))
        run_cases(hurried, list(_mutant_cases(audit, course, seeds[0])), jobs, progress)
    return audit


def _mistake_cases(
    audit: Audit, course: Course, seeds: Sequence[int], quick: bool
) -> Iterator[AuditCase]:
    for mistake in catalogue.mistakes(course):
        slow_seeds = seeds[:0] if quick else seeds[:1]
        for seed in slow_seeds if mistake.hangs else seeds:
            yield AuditCase(
                mistake.write, [mistake.task], seed, partial(audit.add_mistake, mistake)
            )


def _solution_cases(
    audit: Audit, course: Course, seeds: Sequence[int], quick: bool
) -> Iterator[AuditCase]:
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
            yield AuditCase(
                partial(_as_it_is, path), solved, seed, partial(audit.add_solution, path)
            )


def _as_it_is(path: Path, _folder: Path) -> Path:
    return path


def _mutant_cases(audit: Audit, course: Course, seed: int) -> Iterator[AuditCase]:
    reasons = catalogue.survivor_reasons(course)
    for mutant in mutants(course):
        write = partial(catalogue.write_variant, course.reference, mutant.stage, mutant.source)
        record = partial(audit.add_mutant, mutant, reasons.get(mutant.name))
        yield AuditCase(write, mutant.tasks, seed, record, fail_fast=True)
