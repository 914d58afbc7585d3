"""Builds a `Course` from its `assignment.toml`."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from svmgrade.course.assembly import assemble, extended
from svmgrade.course.layout import DEFAULT_COURSE, SETTINGS_FILE, built_in_courses
from svmgrade.course.milestones import check_questions, course_deadline, read_milestones
from svmgrade.course.model import Course, Stage, Task
from svmgrade.course.settings import Settings, SettingsFile
from svmgrade.course.tasks import check_stages, hidden_checks, stand_ins, task_points, tasks_named


def load_course(source: Path | str | None = None) -> Course:
    """Load the course in a folder, or a built-in course by its name."""
    built_in = built_in_courses()
    source = source or DEFAULT_COURSE
    folder = (built_in[str(source)] if source in built_in else Path(source)).resolve()
    file = SettingsFile(folder / SETTINGS_FILE)
    table, root, base = file.table, folder, None
    if name := table.get("extends"):
        file.require(("extends",), name, built_in, f"there is no built-in course {name}")
        base_table = SettingsFile(built_in[name] / SETTINGS_FILE).table
        base = msgspec.convert(base_table, Settings)
        table, root = extended(base_table, file), assemble(built_in[name], folder)
    settings = file.settings(table)
    if "stand_ins" not in table and folder not in built_in.values():
        settings.stand_ins = _usual_stand_ins(settings)
    check_stages(file, settings, root)
    check_questions(file, settings)
    points = task_points(file, settings, base, root)
    stages = _stages(file, settings, points)
    assigned = tuple(
        task.name
        for stage in stages
        for task in stage.tasks
        if task.points and (stage.enabled or task.is_extra_credit)
    )
    if not assigned:
        raise file.error(("stages",), "no stage that is enabled has a task with points.")
    course = Course(
        source=next((name for name in built_in if built_in[name] == folder), str(folder)),
        folder=str(root),
        extends=settings.extends,
        title=settings.title,
        release_url=settings.release_url,
        forbidden=_banned(settings, settings.forbidden),
        limits=settings.limits,
        follow_through=settings.follow_through,
        whole_submission=settings.whole_submission,
        options=settings.options,
        all_stages=stages,
        assigned=assigned,
        chosen=assigned,
        all_questions=settings.questions,
        chosen_questions=tuple(name for name, q in settings.questions.items() if q.enabled),
        deadline=course_deadline(file, settings),
        milestones=read_milestones(file, settings, points),
    )
    return replace(course, revision=settings.release.revision or course.content_digest())


def _usual_stand_ins(settings: Settings) -> dict[str, tuple[str, ...]]:
    """Give a course that lists no stand-ins the default course's, for the tasks that it has."""
    tasks = {task for stage in settings.stages.values() for task in stage.tasks}
    return {
        task.name: tuple(name for name in task.stand_ins if name in tasks)
        for task in load_course().all_tasks
        if task.name in tasks
    }


def _stages(
    file: SettingsFile, settings: Settings, points: dict[str, dict[str, int]]
) -> tuple[Stage, ...]:
    extra_credit = tasks_named(file, settings, ("extra_credit",), settings.extra_credit)
    hidden = hidden_checks(file, settings, points)

    def task(name: str, stage: str) -> Task:
        return Task(
            name,
            stage,
            points[name],
            stand_ins=stand_ins(file, settings, name),
            is_extra_credit=name in extra_credit,
            hidden=tuple(check for check in points[name] if (name, check) in hidden),
            absent_points=settings.release.hidden_points.get(name, 0),
        )

    return tuple(
        Stage(
            name, s.enabled, _banned(settings, s.forbidden), tuple(task(t, name) for t in s.tasks)
        )
        for name, s in settings.stages.items()
    )


def _banned(settings: Settings, forbidden: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in forbidden if name not in settings.allowed)
