"""Turns a failure into what the student reads: the cause, pictures, and the task to fix first."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from msgspec.structs import replace

from svmgrade.checks import Failure, Student
from svmgrade.course.layout import DIAGNOSES_PACKAGE
from svmgrade.course.model import Task
from svmgrade.results import CheckResult, TaskResult
from svmgrade.submission.program import Finding


def diagnoses_of(stage: str) -> object:
    """The course's module of diagnoses for a stage, or None. Only a failure imports it."""
    name = f"{DIAGNOSES_PACKAGE}.{stage}"
    return import_module(name) if find_spec(DIAGNOSES_PACKAGE) and find_spec(name) else None


def look_up(table: str, task: Task) -> Any:
    return getattr(diagnoses_of(task.stage), table, {}).get(task.name)


def consult(table: str, task: Task, student: Student, failure: Failure) -> Any:
    """Ask the course to explain a failure. None if it cannot, or if the student's code fails."""
    if (explain := look_up(table, task)) is not None:
        with student.probing(), np.errstate(all="ignore"), suppress(Failure):
            return explain(student, failure)
    return None


def point_upstream(
    outcome: TaskResult, tasks: Mapping[str, TaskResult], findings: Mapping[str, Finding]
) -> None:
    """A task that stands on a faulty one gets no diagnosis: it would name the wrong code."""
    outcome.fix_first = [
        name
        for name in findings[outcome.name].uses
        if findings[name].state in ("stub", "broken")
        or (name in tasks and tasks[name].status != "passed")
    ]
    if not outcome.fix_first:
        return
    names = " and ".join(outcome.fix_first)
    cause = f"{outcome.name} uses {names}, which is not right yet. Fix that first."
    if len(outcome.fix_first) > 1:
        cause = f"{outcome.name} uses {names}, which are not right yet. Fix those first."
    for position, check in enumerate(outcome.checks):
        if check.status == "failed":
            check = replace(check, mistake=None, cause=cause, reading="")
            outcome.checks[position] = replace(check, message=message(check))


def message(verdict: CheckResult) -> str:
    lines = [verdict.seen]
    if verdict.cause:
        lines.append(f"Likely cause: {verdict.cause}")
    if verdict.reading:
        lines.append(f"Read:    {verdict.reading}")
    if verdict.call:
        # On one line, because Python refuses a pasted line that is indented.
        lines.append("Try it:  " + verdict.call.replace("\n", "; "))
    return "\n".join(lines)
