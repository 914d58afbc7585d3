"""Writes the `assignment.toml` of a release, which needs no other course to be read."""

import msgspec

from svmgrade.course.model import Course
from svmgrade.course.settings import Settings, StageSettings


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
    settings = Settings(
        title=course.title,
        forbidden=course.forbidden,
        follow_through=course.follow_through,
        limits=course.limits,
        stages=stages,
    )
    stand_ins = {task.name: task.stand_ins for task in course.tasks if task.stand_ins}
    return msgspec.toml.encode(msgspec.to_builtins(settings) | {"stand_ins": stand_ins})
