"""What the two entry points that run inside GitHub Actions share."""

import os
from pathlib import Path

from svmgrade.course.config import load_course
from svmgrade.course.model import PUBLIC_SEED
from svmgrade.judge.client import Judge
from svmgrade.reports import terminal
from svmgrade.reports.platforms import github
from svmgrade.results import Result


def grade_checkout(course_folder: Path, checkout: Path) -> Result:
    """Grade with the public seed, and write the log and the job summary."""
    with Judge(load_course(course_folder), at_home=True) as judge:
        result = judge.grade(checkout, PUBLIC_SEED)
        if result.is_grader_fault:
            result = judge.grade(checkout, PUBLIC_SEED)
    print(terminal.render(result))
    append("GITHUB_STEP_SUMMARY", github.markdown(result))
    return result


def append(variable: str, text: str) -> None:
    """Add to the file that Actions names in this environment variable."""
    if name := os.environ.get(variable):
        with Path(name).open("a", encoding="utf-8") as file:
            file.write(text)
