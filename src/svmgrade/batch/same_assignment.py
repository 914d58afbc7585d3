"""An output folder is one assignment of one class. This module refuses anything else."""

from collections.abc import Set
from pathlib import Path

from svmgrade.batch import older_folders
from svmgrade.batch.gradebook.read_export import Gradebook, read_gradebook
from svmgrade.batch.records import Memory
from svmgrade.batch.store import GRADEBOOK, Store
from svmgrade.course.choice import course_source, describe_source
from svmgrade.course.config import load_course
from svmgrade.course.layout import SETTINGS_FILE
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError

_NEW_FOLDER = "Give --out a new folder"


def course_of_folder(store: Store, memory: Memory | None, option: str | None) -> Course:
    """Return the course of this run. `option` is the value of --course."""
    if memory and memory.course and option is None:
        if _has_moved(memory.course):
            raise SvmgradeError(
                f"{store.out} was graded with {describe_source(memory.course)}, which is no "
                "longer there. Say where it is now with --course DIR."
            )
        return load_course(memory.course)
    course = load_course(course_source(option))
    if memory is None or course.source == memory.course:
        return course
    if not memory.course and option is None and not older_folders.fits(store, course):
        raise SvmgradeError(
            f"{store.out} was made by an older svmgrade, and its results do not fit "
            f"{describe_source(course.source)}. Name its course once, with --course DIR."
        )
    is_elsewhere = memory.course and not _has_moved(memory.course)
    if is_elsewhere or memory.title not in ("", course.title):
        earlier = describe_source(memory.course) if memory.course else f'"{memory.title}"'
        raise SvmgradeError(
            f"{store.out} was graded with {earlier}, not with {describe_source(course.source)}. "
            f"{_NEW_FOLDER} for another course."
        )
    return course


def _has_moved(source: str) -> bool:
    return Path(source).is_absolute() and not Path(source, SETTINGS_FILE).is_file()


def is_partial_run(store: Store, memory: Memory | None, whole: Course, chosen: Course) -> bool:
    """Whether --only selects just some of the folder's tasks. Such a run only prints scores."""
    if memory is None:
        return False
    own = _tasks_of_folder(memory, whole)
    asked = {*chosen.chosen, *chosen.questions}
    is_whole = not memory.milestone and own == {*whole.chosen, *whole.questions}
    if (asked == own and chosen.milestone != memory.milestone) or not (is_whole or asked <= own):
        options = [f"--milestone {memory.milestone}"] * bool(memory.milestone)
        options += [f"--only {name}" for name in memory.only if not is_whole]
        held = (
            f"{' '.join(options)}. Add that to the command" if options else "the whole assignment"
        )
        raise SvmgradeError(
            f"{store.out} holds the marks for {held}. {_NEW_FOLDER} for other tasks."
        )
    return asked != own


def _tasks_of_folder(memory: Memory, whole: Course) -> set[str]:
    """Return the folder's tasks and questions. The course may have dropped some since."""
    part = whole.at_milestone(memory.milestone)
    names = {name.lower() for name in memory.only}
    tasks = {
        t.name for t in whole.all_tasks if t.points and names & {t.name.lower(), t.stage.lower()}
    }
    # An older folder lists its tasks, even if they are the whole course.
    if not names or (not memory.course and tasks == set(whole.chosen)):
        return {*part.chosen, *part.questions}
    return tasks | {name for name in whole.all_questions if name.lower() in names}


def last_export(store: Store) -> Gradebook | None:
    if (stored := store.export()) is None:
        return None
    return read_gradebook(Path("the last export"), stored.column, stored.content)


def export_of_run(
    store: Store, last: Gradebook | None, path: Path | None, column: str | None
) -> Gradebook | None:
    """Return the export that is given, or else the last one. A folder keeps to one column."""
    if last is None:
        if column is not None and path is None:
            raise SvmgradeError("--column chooses a column of --gradebook, which is missing.")
        return read_gradebook(path, column) if path else None
    if path is None and column is None:
        return last
    upload = store.out / GRADEBOOK
    content = None if path else last.table.content
    given = read_gradebook(path or last.table.path, column, content, usual=last.column)
    if given.column.key != last.column.key and upload.exists():
        raise SvmgradeError(
            f'{store.out} holds the marks for the column "{last.heading}", not "{given.heading}". '
            f"{_NEW_FOLDER} for another assignment. If the first column was a mistake, delete "
            f"{upload} and run again."
        )
    return given


def require_same_class(
    store: Store, earlier: Set[str], present: Set[str], expected: Set[str]
) -> None:
    """Refuse a download that lacks most of the folder's students and brings strangers."""
    absent, strangers = earlier - present, sorted(present - earlier - expected)
    if strangers and 2 * len(absent) > len(earlier):
        raise SvmgradeError(
            f"This download looks like another class. It lacks {len(absent)} of the "
            f"{len(earlier)} students in {store.out}, and brings {len(strangers)} unknown "
            f"there, such as {strangers[0]}. {_NEW_FOLDER}, or add --add if they belong."
        )
