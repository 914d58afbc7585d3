"""Reads `assignment.toml`. A slip gets a message with the key and what is allowed."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from svmgrade.course.layout import SETTINGS_FILE, built_in_course_folder, stages_with_checks
from svmgrade.course.model import Course, Limits, Stage, Task
from svmgrade.errors import CourseError

_Kind = tuple[Any, str]
_TABLE: _Kind = (dict[str, Any], "a table")
_NAMES: _Kind = (tuple[str, ...], 'a list of names, such as ["sklearn"]')
_SECONDS: _Kind = (Annotated[float, Meta(ge=0.1, le=3600)], "a number from 0.1 to 3600")
_POINTS: _Kind = (Annotated[int, Meta(ge=0, le=10_000)], "a whole number from 0 to 10000")
_CHECKS: _Kind = (dict[str, Any], "a table of points by check, such as { values = 2 }")
_TOP: dict[str, _Kind] = {
    "format": (Literal[1], "1"),
    "title": (str, "text in quotes"),
    "forbidden": _NAMES,
    "limits": _TABLE,
    "stages": _TABLE,
}
_LIMITS: dict[str, _Kind] = {
    "call_seconds": _SECONDS,
    "check_seconds": _SECONDS,
    "memory_mb": (Annotated[int, Meta(ge=64, le=1_000_000)], "a whole number from 64 to 1000000"),
}
_STAGE: dict[str, _Kind] = {
    "enabled": (bool, "true or false"),
    "forbidden": _NAMES,
    "tasks": _TABLE,
}


def load_course(folder: Path | None = None) -> Course:
    """The course in `folder`, or the one that comes with svmgrade."""
    root = (folder or built_in_course_folder()).resolve()
    try:
        top = _table(
            tomllib.loads((root / SETTINGS_FILE).read_text(encoding="utf-8-sig")), "", _TOP
        )
    except OSError as error:
        raise CourseError(
            f"Cannot read {root / SETTINGS_FILE}: {error.strerror}. "
            "`svmgrade init DIR` makes a course."
        ) from None
    except UnicodeDecodeError:
        raise CourseError(f"{root / SETTINGS_FILE} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f"{root / SETTINGS_FILE} is not valid TOML: {error}.") from None

    stages = tuple(_stage(root, name, table) for name, table in top.get("stages", {}).items())
    _refuse_twins(task for stage in stages for task in stage.tasks)
    chosen = tuple(t.name for stage in stages if stage.enabled for t in stage.tasks if t.points)
    if not chosen:
        raise CourseError(f"{SETTINGS_FILE}: no stage that is enabled has a task with points.")
    return Course(
        folder=str(root),
        title=top.get("title", "Assignment"),
        forbidden=top.get("forbidden", ()),
        limits=Limits(**_table(top.get("limits", {}), "limits.", _LIMITS)),
        all_stages=stages,
        chosen=chosen,
    )


def _stage(root: Path, name: str, value: object) -> Stage:
    key = f"stages.{name}"
    table = _table(_value(value, key, _TABLE), f"{key}.", _STAGE)
    enabled = table.get("enabled", True)
    if enabled and name not in (with_checks := stages_with_checks(root)):
        raise CourseError(
            f"{SETTINGS_FILE}: {key} has no graders/test_{name}.py. "
            f"Allowed: {', '.join(sorted(with_checks))}."
        )
    tasks = []
    for task, checks in table.get("tasks", {}).items():
        points = {
            check: _value(worth, f"{key}.tasks.{task}.{check}", _POINTS)
            for check, worth in _value(checks, f"{key}.tasks.{task}", _CHECKS).items()
        }
        tasks.append(Task(task, name, {check: worth for check, worth in points.items() if worth}))
    return Stage(name, enabled, table.get("forbidden", ()), tuple(tasks))


def _refuse_twins(tasks: Iterable[Task]) -> None:
    seen: dict[str, Task] = {}
    for task in tasks:
        if (first := seen.setdefault(task.name.lower(), task)) is not task:
            raise CourseError(
                f"{SETTINGS_FILE}: stages.{task.stage}.tasks.{task.name} repeats a task of stage "
                f"{first.stage}. Tasks are found by name, so each needs its own."
            )


def _table(table: dict[str, Any], prefix: str, kinds: dict[str, _Kind]) -> dict[str, Any]:
    for key in table:
        if key not in kinds:
            raise CourseError(
                f"{SETTINGS_FILE}: unknown key {prefix}{key}. Allowed: {', '.join(kinds)}."
            )
    return {key: _value(value, prefix + key, kinds[key]) for key, value in table.items()}


def _value(value: object, key: str, kind: _Kind) -> Any:
    try:
        return msgspec.convert(value, kind[0])
    except msgspec.ValidationError:
        raise CourseError(f"{SETTINGS_FILE}: {key} is {value!r}. Allowed: {kind[1]}.") from None
