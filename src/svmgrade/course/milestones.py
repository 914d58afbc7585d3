"""Reads the parts of the settings that say what is due when: questions, deadlines, milestones."""

import re
from datetime import datetime

from msgspec.structs import replace

from svmgrade.course.adapters import COLUMNS
from svmgrade.course.deadline import Deadline, LateRule, deadline_of
from svmgrade.course.model import Milestone
from svmgrade.course.settings import Key, Settings, SettingsFile
from svmgrade.course.tasks import Points, tasks_named
from svmgrade.errors import CourseError


def check_questions(file: SettingsFile, settings: Settings) -> None:
    taken = {n.lower() for name, stage in settings.stages.items() for n in (name, *stage.tasks)}
    taken |= COLUMNS
    for name in settings.questions:
        _require_plain_name(file, ("questions", name))
        if name.lower() in taken:
            problem = (
                f"a stage, task, question or column of grades.csv is named {name} too. Rename it."
            )
            raise file.error(("questions", name), problem)
        taken.add(name.lower())


def course_deadline(file: SettingsFile, settings: Settings) -> Deadline | None:
    _deadline(file, ("timezone",), settings.timezone, None, None)
    if settings.late and not any([settings.due, *(m.due for m in settings.milestones.values())]):
        raise file.error(("late",), "[late] needs `due`, at the top or in a milestone.")
    return _deadline(file, ("due",), settings.timezone, settings.due, settings.late)


def read_milestones(
    file: SettingsFile, settings: Settings, points: dict[str, Points]
) -> dict[str, Milestone]:
    """A milestone inherits the late rule of the course, but not its `due`."""
    found = {}
    for name, given in settings.milestones.items():
        key = ("milestones", name)
        _require_plain_name(file, key)
        named = tasks_named(file, settings, (*key, "only"), given.only, also=settings.questions)
        if not (tasks := tuple(task for task in points if task in named and points[task])):
            raise file.error(key, f"milestones.{name}.only must list stages or tasks with points.")
        if given.late and not given.due:
            raise file.error((*key, "late"), f"milestones.{name}.late needs the milestone's `due`.")
        late = _late_rule(file, name, settings)
        found[name] = Milestone(
            tasks,
            questions=tuple(question for question in settings.questions if question in named),
            deadline=_deadline(file, (*key, "due"), settings.timezone, given.due, late),
        )
    return found


def _late_rule(file: SettingsFile, name: str, settings: Settings) -> LateRule | None:
    """A milestone's own `late` table changes only the keys that it names."""
    own = settings.milestones[name]
    if own.late is None or own.due is None or settings.late is None:
        return own.late or settings.late
    rule = settings.late
    if rule.last_day and rule.last_day < own.due.date():
        rule = replace(rule, last_day=None)  # the course's last day is past by then
    keys = file.table["milestones"][name]["late"]
    return replace(rule, **{key: getattr(own.late, key) for key in keys})


def _deadline(
    file: SettingsFile, key: Key, timezone: str, due: datetime | None, late: LateRule | None
) -> Deadline | None:
    try:
        return deadline_of(due, timezone, late)
    except CourseError as error:
        raise file.error(key, str(error)) from None


def _require_plain_name(file: SettingsFile, key: Key) -> None:
    """The name becomes part of a file's or a folder's name."""
    if not re.fullmatch(r"[\w-]+", key[-1]):
        raise file.error(key, f"the name is {key[-1]!r}. Allowed: letters, digits, - and _.")
