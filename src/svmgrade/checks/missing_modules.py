"""Decides which failed imports are this machine's lack, and not the student's mistake."""

from collections.abc import Iterable

from svmgrade.course.model import Course

_COURSE_MODULES = {"graders", "reference", "svmgrade", "student_template", "handout"}
_MOST_MODULES = 5
_LONGEST_NAME = 80


def installable(names: Iterable[str], course: Course, stage: str) -> tuple[str, ...]:
    """Keep the names of modules that the task could use if they were installed.

    A name with a dot is dropped: its package is installed, so the rest is misspelt.
    """
    never = _COURSE_MODULES | set(course.forbidden) | {each.name for each in course.all_stages}
    never |= {ban for each in course.all_stages if each.name == stage for ban in each.forbidden}
    kept = {name for name in names if name.isidentifier() and name not in never}
    return tuple(name[:_LONGEST_NAME] for name in sorted(kept)[:_MOST_MODULES])
