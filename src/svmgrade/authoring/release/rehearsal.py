"""Tries a release before it goes out: the reference must get every point, and the stubs none."""

from pathlib import Path
from tempfile import TemporaryDirectory

from svmgrade.course.config import load_course
from svmgrade.course.layout import TEMPLATE_FOLDER
from svmgrade.course.model import Course
from svmgrade.errors import CourseError
from svmgrade.judge.client import Judge
from svmgrade.results import Result
from svmgrade.support.files import Files, write_tree


def rehearse(course: Course, files: Files, seed: int) -> None:
    """Grade with the released checks themselves, which also shows that the bank is complete."""
    with TemporaryDirectory() as scratch:
        write_tree(Path(scratch), files)
        with Judge(load_course(Path(scratch)), at_home=True) as judge:
            solved = _graded(judge.grade(course.reference, seed), "reference")
            blank = _graded(judge.grade(Path(scratch, TEMPLATE_FOLDER), seed), "stubs")
    for task in solved.tasks:
        for check in task.checks:
            if check.status != "passed":
                raise CourseError(
                    f"Not released, because the reference scores {solved.score}/{solved.max_score}."
                    f" It fails {task.name}.{check.name}: {' '.join(check.message.split())}"
                )
    if earning := [task.name for task in blank.tasks if task.score]:
        raise CourseError(f"Not released, because the stubs earn points in {', '.join(earning)}.")


def _graded(result: Result, what: str) -> Result:
    if result.status != "graded":
        raise CourseError(f"Not released, because the {what} cannot be graded. {result.reason}")
    return result
