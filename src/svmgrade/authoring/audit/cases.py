"""Runs an audit's gradings, several at a time."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from svmgrade.course.model import Course
from svmgrade.judge.pool import ThreadJudges
from svmgrade.results import Result

Progress = Callable[[int, int], object]  # is told how many gradings are done, and of how many


class AuditCase(NamedTuple):
    """One grading, and what to do with its result."""

    write: Callable[[Path], Path]  # is given an empty folder, and returns the submission
    tasks: list[str]
    seed: int
    record: Callable[[Result], None]
    fail_fast: bool = False


def run_cases(course: Course, cases: list[AuditCase], jobs: int, progress: Progress) -> None:
    def grade(case: AuditCase) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            path = case.write(Path(folder))
            return judges.mine().grade(path, case.seed, case.tasks, fail_fast=case.fail_fast)

    with closing(ThreadJudges(course)) as judges, ThreadPoolExecutor(jobs) as threads:
        try:
            progress(0, len(cases))
            for done, result in enumerate(threads.map(grade, cases)):
                cases[done].record(result)
                progress(done + 1, len(cases))
        finally:
            threads.shutdown(cancel_futures=True)
