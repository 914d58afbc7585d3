"""Builds a `Course` from its `assignment.toml`."""

from pathlib import Path

import msgspec

from svmgrade.course.layout import (
    DEFAULT_COURSE,
    SETTINGS_FILE,
    built_in_courses,
    checks_file,
    stages_with_checks,
)
from svmgrade.course.model import Course, Stage, Task
from svmgrade.course.settings import Settings
from svmgrade.course.settings_file import SettingsFile


def load_course(source: Path | str | None = None) -> Course:
    """Load the course in a folder, or a built-in course by its name."""
    built_in = built_in_courses()
    source = source or DEFAULT_COURSE
    root = (built_in[str(source)] if source in built_in else Path(source)).resolve()
    file = SettingsFile(root / SETTINGS_FILE)
    settings = msgspec.convert(file.table, Settings)
    if "stand_ins" not in file.table and root != built_in[DEFAULT_COURSE]:
        settings.stand_ins = _usual_stand_ins(settings)
    _check_names(file, settings, root)
    stages = tuple(_stage(file, settings, name) for name in settings.stages)
    chosen = tuple(t.name for stage in stages if stage.enabled for t in stage.tasks if t.points)
    if not chosen:
        raise file.error(("stages",), "no stage that is enabled has a task with points.")
    names = {folder.resolve(): name for name, folder in built_in.items()}
    return Course(
        source=names.get(root, str(root)),
        folder=str(root),
        title=settings.title,
        forbidden=settings.forbidden,
        limits=settings.limits,
        follow_through=settings.follow_through,
        all_stages=stages,
        chosen=chosen,
    )


def _usual_stand_ins(settings: Settings) -> dict[str, tuple[str, ...]]:
    """Give a course that lists no stand-ins the default course's, for the tasks that it has."""
    tasks = {task for stage in settings.stages.values() for task in stage.tasks}
    return {
        task.name: tuple(name for name in task.stand_ins if name in tasks)
        for task in load_course().all_tasks
        if task.name in tasks
    }


def _check_names(file: SettingsFile, settings: Settings, root: Path) -> None:
    """Refuse a stage without checks, two tasks of one name, and a stand-in that is no task."""
    stage_of: dict[str, str] = {}
    for name, stage in settings.stages.items():
        if stage.enabled:
            problem = f"stages.{name} has no {checks_file(name)}"
            file.require(("stages", name), name, sorted(stages_with_checks(root)), problem)
        for task in stage.tasks:
            if task.lower() in stage_of:
                raise file.error(
                    ("stages", name, "tasks", task),
                    f"stages.{name}.tasks.{task} repeats a task of stage {stage_of[task.lower()]}. "
                    "Tasks are found by name, so each needs its own name.",
                )
            stage_of[task.lower()] = name
    tasks = [task for stage in settings.stages.values() for task in stage.tasks]
    for task, helpers in settings.stand_ins.items():
        for name in (task, *helpers):
            file.require(("stand_ins", task), name, tasks, f"there is no task {name}")


def _stage(file: SettingsFile, settings: Settings, name: str) -> Stage:
    stage = settings.stages[name]
    tasks = tuple(
        Task(
            task,
            name,
            points={check: worth for check, worth in points.items() if worth},
            stand_ins=_stand_ins(file, settings, task),
        )
        for task, points in stage.tasks.items()
    )
    return Stage(name, stage.enabled, stage.forbidden, tasks)


def _stand_ins(file: SettingsFile, settings: Settings, task: str) -> tuple[str, ...]:
    """Return the helpers that are listed for a task, and the helpers of those helpers."""
    helpers = list(settings.stand_ins.get(task, ()))
    for helper in helpers:  # the list grows on the way
        helpers += [name for name in settings.stand_ins.get(helper, ()) if name not in helpers]
    if task in helpers:
        raise file.error(("stand_ins", task), f"{task} would stand in for itself.")
    return tuple(helpers)
