"""Compares a student's answers with what each known wrong formula would give."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from svmgrade.checks import Failure, Mistake, Student
from svmgrade.checks.failures import TRANSPOSED

T = TypeVar("T")
Suspects = dict[Mistake, list[Callable[[T], Any]]]


def recognise(
    student: Student,
    probes: Sequence[T],
    ask: Callable[[T], Any],
    right: Callable[[T], Any],
    suspects: Suspects[T],
    tolerance: float = 1e-6,
) -> Mistake | None:
    """Return the one mistake whose formula gives the student's answer on every probe.

    Students can read these formulas. Where they would give a task away, use `slips.probes`.
    """
    try:
        answers = [ask(probe) for probe in student.each(probes)]
    except Failure as failure:
        return TRANSPOSED if failure.mistake is TRANSPOSED else None
    return match(probes, answers, right, suspects, tolerance)


def match(
    probes: Sequence[T],
    answers: Sequence[Any],
    right: Callable[[T], Any],
    suspects: Suspects[T],
    tolerance: float = 1e-6,
) -> Mistake | None:
    def explains(formula: Callable[[T], Any]) -> bool:
        pairs = zip(probes, answers, strict=True)
        return all(agree(answer, formula(probe), tolerance) for probe, answer in pairs)

    if explains(right):
        return None
    found = [mistake for mistake, formulas in suspects.items() if any(map(explains, formulas))]
    return found[0] if len(found) == 1 else None


def agree(answer: Any, wanted: Any, tolerance: float = 1e-6) -> bool:
    if np.shape(answer) != np.shape(wanted):
        return False
    return bool(np.all(np.abs(np.subtract(answer, wanted)) <= tolerance * (1 + np.abs(wanted))))


def holds(student: Student, probes: Iterable[T], check: Callable[[T], object]) -> bool:
    """Whether `check` passes on every probe: it neither fails nor returns False."""
    try:
        return all(check(probe) is not False for probe in student.each(probes))
    except Failure:
        return False
