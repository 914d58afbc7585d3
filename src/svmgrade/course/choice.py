"""Which course a command uses: the one that `--course` names, or the built-in one.

A course's *source* is the name of a built-in course, or the absolute path of a course's folder.
"""

from pathlib import Path

from msgspec.structs import replace

from svmgrade.course.config import load_course
from svmgrade.course.layout import BANK_FOLDER, SETTINGS_FILE, built_in_course_folder
from svmgrade.course.model import Course
from svmgrade.errors import CourseError

BUILT_IN = "svm"


def course_source(option: str | None) -> str:
    """Return the source that the value of `--course` stands for."""
    if option is None:
        _refuse_inside_another_course()
        return BUILT_IN
    if option == BUILT_IN and not Path(option, SETTINGS_FILE).is_file():
        return BUILT_IN
    folder = Path(option).resolve()
    return BUILT_IN if folder == built_in_course_folder() else str(folder)


def open_course(source: str) -> Course:
    return load_course(None if source == BUILT_IN else Path(source))


def describe_source(source: str) -> str:
    return f"the built-in course {source}" if source == BUILT_IN else f"the course in {source}"


def course_line(source: str, course: Course) -> str:
    """Return the line with which every command names its course."""
    return f"Course: {course.title} ({describe_source(source)})"


def _refuse_inside_another_course() -> None:
    """A person who stands in their own course may mean it, or may mean the built-in one."""
    here = Path.cwd()
    folder = next((f for f in (here, *here.parents) if (f / SETTINGS_FILE).is_file()), None)
    if folder is None or folder == built_in_course_folder():
        return
    is_students_copy = (folder / BANK_FOLDER).is_dir()
    if not is_students_copy and not _equals_built_in(folder):
        raise CourseError(
            f"You are inside the course in {folder}, and did not say which course to use. "
            f"Add --course {folder}, or --course {BUILT_IN} for the built-in course."
        )


def _equals_built_in(folder: Path) -> bool:
    try:
        own, built_in = load_course(folder), load_course()
    except CourseError:
        return False
    return (
        replace(own, source=built_in.source, folder=built_in.folder) == built_in
        and own.sources() == built_in.sources()
    )
