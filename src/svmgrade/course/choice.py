"""Which course a command uses: the one that `--course` names, or the default one.

A course's *source* is the name of a built-in course, or the absolute path of a course's folder.
"""

from pathlib import Path

from svmgrade.course.config import load_course
from svmgrade.course.layout import BANK_FOLDER, DEFAULT_COURSE, SETTINGS_FILE, built_in_courses
from svmgrade.course.model import Course
from svmgrade.errors import CourseError


def course_source(option: str | None) -> str:
    """Return the source that the value of `--course` stands for."""
    built_in = built_in_courses()
    if option is None:
        _refuse_inside_another_course()
        return DEFAULT_COURSE
    if option in built_in and not Path(option, SETTINGS_FILE).is_file():
        return option
    folder = Path(option).resolve()
    return next((name for name in built_in if built_in[name] == folder), str(folder))


def describe_source(source: str) -> str:
    is_built_in = source in built_in_courses()
    return f"the built-in course {source}" if is_built_in else f"the course in {source}"


def course_line(course: Course) -> str:
    """Return the line with which every command names its course."""
    part = f", milestone {course.milestone}" if course.milestone else ""
    where = describe_source(course.source)
    return f"Course: {course.title}{part} ({where}, revision {course.revision})"


def _refuse_inside_another_course() -> None:
    """Require --course when the working folder is inside an instructor's own course."""
    here = Path.cwd()
    folder = next((f for f in (here, *here.parents) if (f / SETTINGS_FILE).is_file()), None)
    if folder is None or folder in built_in_courses().values():
        return
    is_students_copy = (folder / BANK_FOLDER).is_dir()
    if not is_students_copy and not _equals_default(folder):
        raise CourseError(
            f"You are inside the course in {folder}, and did not say which course to use. "
            f"Add --course {folder}, or --course {DEFAULT_COURSE} for the built-in course."
        )


def _equals_default(folder: Path) -> bool:
    try:
        own = load_course(folder)
    except CourseError:
        return False
    return not own.extends and own.revision == load_course().revision
