"""Grading on Gradescope. Arguments: the /autograder folder, and `--self-test` to grade nothing.

Gradescope ends a run after ten minutes, and gives that 0. So a submission that is not graded in a
third of the time is graded again, task by task. A stuck task then cannot hold up the others.
"""

import json
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from svmgrade.course.config import load_course
from svmgrade.course.model import PUBLIC_SEED, Course
from svmgrade.errors import ConfinementError, SvmgradeError
from svmgrade.judge.client import Judge
from svmgrade.reports.platforms.gradescope import render
from svmgrade.results import Result, TaskResult
from svmgrade.support.files import write_atomically

SEED_FILE = "seed"
COURSE_FOLDER = "course"
DEADLINE_SECONDS = 480

_OUT_OF_TIME = "Gradescope's time ran out. Look for code that is stuck or very slow."


class _TimeIsUp(BaseException):
    """Stops a grading. It is no Exception, so that no handler takes it for a fault."""


def fallback(course: Course) -> str:
    """Return the results.json that stands if grading never gets to write one."""
    return render(Result.grader_fault(course, PUBLIC_SEED, "it did not finish."))


def grade(root: Path) -> None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    seed = int((root / "source" / SEED_FILE).read_text(encoding="utf-8"))
    results = root / "results" / "results.json"
    with _judge(root) as judge:
        try:
            _start(judge)
            for report in _reports(judge, root / "submission", seed, deadline):
                write_atomically(results, report)
            print(json.loads(report)["output"])  # only the instructor sees what is printed
        except ConfinementError as error:
            write_atomically(results, render(Result.grader_fault(judge.course, seed, error)))


def _judge(root: Path) -> Judge:
    hidden = [root / name for name in ("source", "results")]
    return Judge(load_course(root / "source" / COURSE_FOLDER), hidden=hidden)


def _start(judge: Judge) -> None:
    if "files" not in judge.start():
        raise ConfinementError("student code cannot be kept from the autograder's files here.")


def _reports(judge: Judge, submission: Path, seed: int, deadline: float) -> Iterator[str]:
    """Yield ever more complete versions of results.json."""
    whole = _within((deadline - time.monotonic()) / 3, judge, submission, seed, [])
    if whole and not whole.is_grader_fault:
        yield render(whole)
        return
    graded: dict[str, TaskResult] = {}
    unfinished = {task.name: _OUT_OF_TIME for task in judge.course.tasks}
    so_far = Result.ungraded(judge.course, seed, (whole and whole.reason) or _OUT_OF_TIME)
    yield render(so_far)
    for is_first_round in (True, False):
        waiting = list(unfinished)
        for turn, name in enumerate(waiting):
            shares = len(waiting) - turn if is_first_round else 1
            part = _within((deadline - time.monotonic()) / shares, judge, submission, seed, [name])
            if part and part.status == "graded":
                del unfinished[name]
                graded[name] = part.tasks[0]
                tasks = [graded[task.name] for task in judge.course.tasks if task.name in graded]
                joined = part.with_tasks(tasks)
                # A task that is graded alone is never extra credit, so apply the course's points.
                so_far = joined.rescaled(judge.course) or joined
            elif part:
                unfinished[name] = part.reason or ""
            yield render(so_far, unfinished)


def _within(
    seconds: float, judge: Judge, submission: Path, seed: int, only: list[str]
) -> Result | None:
    def interrupt(*_: object) -> NoReturn:
        raise _TimeIsUp

    if seconds <= 0:
        return None
    judge.start()
    signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            return judge.grade(submission, seed, only)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _TimeIsUp:
        judge.close()
        return None


def self_test(root: Path) -> None:
    with _judge(root) as judge:
        _start(judge)
        print(f"The checks load. Confinement: {', '.join(judge.start())}.")


if __name__ == "__main__":
    try:
        (self_test if "--self-test" in sys.argv else grade)(Path(sys.argv[1]))
    except SvmgradeError as error:
        sys.exit(f"svmgrade: {error}")
