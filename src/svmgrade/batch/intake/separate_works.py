"""Decides whether some files belong to one student or to several."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from svmgrade.course.layout import GRADERS_FOLDER, TEMPLATE_FOLDER
from svmgrade.course.model import Course
from svmgrade.errors import UnreadableSubmission
from svmgrade.submission.files import filenames
from svmgrade.submission.files.tree import Item

_DEFINITION = re.compile(rb"(?:def|class) +(\w+)")
_MOST_BYTES = 5_000_000
_DEEPEST = 4


def has_course_layout(names: set[str], course: Course) -> bool:
    """Whether these are the modules of the template, or a copy of the students' repository."""
    modules = names & {f"{stage.name}.py" for stage in course.all_stages}
    return len(modules) > 1 or {TEMPLATE_FOLDER, GRADERS_FOLDER} <= names


def count_separate_works(items: Mapping[str, Item], course: Course) -> int:
    """Return how many of the items, by name, hold their own answer to one and the same task.

    One student's files share the tasks out among them. `svm.py` and `svm (1).py` count as one.
    """
    code = {
        filenames.import_name(f"{name}.py" if item.is_folder else name): item
        for name, item in items.items()
        if item.is_folder or filenames.kind_of(name)
    }
    stages = {stage.name for stage in course.all_stages}
    if len(code) < 2 or stages & code.keys() or TEMPLATE_FOLDER in items:
        return min(1, len(code))
    tasks = {task.name for task in course.all_tasks}
    answers = Counter(task for item in code.values() for task in _tasks_in(item, tasks, _DEEPEST))
    return max(answers.values(), default=1)


def _tasks_in(item: Item, tasks: set[str], depth: int) -> set[str]:
    with suppress(OSError, UnreadableSubmission):
        if item.is_folder:
            children = [c for c in item.children() if depth and not c.name.startswith(".")]
            return {task for child in children for task in _tasks_in(child, tasks, depth - 1)}
        kind = filenames.kind_of(item.name)
        if kind not in ("py", "ipynb"):
            return tasks if kind else set()  # an archive may hold any task
        text = item.read(min(item.size or 0, _MOST_BYTES))
        return tasks & {name.decode() for name in _DEFINITION.findall(text)}
    return set()
