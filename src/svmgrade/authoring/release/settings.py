"""Writes the `assignment.toml` of a release, which needs no other course to be read."""

import msgspec
from msgspec.structs import replace

from svmgrade.course.model import Course, Task
from svmgrade.course.settings import ReleaseFacts, Settings, StageSettings
from svmgrade.errors import CourseError


def without_hidden_checks(course: Course) -> Course:
    """Return the course as students have it. It knows only how many points are hidden."""

    def visible(task: Task) -> Task:
        points = {check: n for check, n in task.points.items() if check not in task.hidden}
        absent = task.hidden_points if task.name in course.chosen else 0
        return replace(task, points=points, hidden=(), absent_points=absent)

    stages = tuple(replace(s, tasks=tuple(map(visible, s.tasks))) for s in course.all_stages)
    chosen = tuple(task.name for task in course.tasks if visible(task).points)
    if not chosen:
        raise CourseError(
            "Not released, because every check is hidden. Students need at least one."
        )
    return replace(course, all_stages=stages, chosen=chosen)


def released_settings(course: Course) -> bytes:
    """Give points to the chosen tasks only. The others stay known, as possible helpers."""
    stages = {
        stage.name: StageSettings(
            enabled=stage in course.stages,
            forbidden=stage.forbidden,
            tasks={t.name: t.points if t.name in course.chosen else {} for t in stage.tasks},
        )
        for stage in course.all_stages
    }
    absent = {task.name: task.absent_points for task in course.all_tasks if task.absent_points}
    settings = Settings(
        title=course.title,
        forbidden=course.forbidden,
        follow_through=course.follow_through,
        extra_credit=course.extra_credit,
        hidden=tuple(f"{task.name}.{check}" for task in course.tasks for check in task.hidden),
        limits=course.limits,
        options=course.options,
        stages=stages,
        release=ReleaseFacts(course.revision, absent),
    )
    stand_ins = {task.name: task.stand_ins for task in course.tasks if task.stand_ins}
    return msgspec.toml.encode(msgspec.to_builtins(settings) | {"stand_ins": stand_ins})
