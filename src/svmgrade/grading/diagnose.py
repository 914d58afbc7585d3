"""Turns a failure into what the student reads: its cause, and pictures."""

from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from msgspec.structs import replace

from svmgrade.checks import Failure, Student
from svmgrade.checks.failures import NEVER_ENDS
from svmgrade.course.layout import DIAGNOSES_PACKAGE
from svmgrade.course.model import Task
from svmgrade.results import CheckResult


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


def with_one_cause(checks: list[CheckResult]) -> list[CheckResult]:
    """Keep a task's first cause, and drop the others. That a loop never ends says the least."""
    explained = [check for check in checks if check.cause]
    first = min(explained, key=lambda check: check.mistake == NEVER_ENDS.name, default=None)
    kept = []
    for check in checks:
        if first and check.cause not in ("", first.cause):
            check = replace(check, cause="", reading="")
            check.message = message(check)
        kept.append(check)
    return kept


def message(verdict: CheckResult) -> str:
    lines = [verdict.seen]
    if verdict.cause:
        lines.append(f"Likely cause: {verdict.cause}")
    lines += [f"Look at {suspect}:   {suspect.text}" for suspect in verdict.suspects]
    if verdict.reading:
        lines.append(f"Read:    {verdict.reading}")
    if verdict.call:
        # On one line, because Python refuses a pasted line that is indented.
        lines.append("Try it:  " + verdict.call.replace("\n", "; "))
    return "\n".join(lines)
