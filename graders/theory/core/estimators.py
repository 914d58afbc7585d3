"""Helpers for the checks of every class that has a `fit`."""

from collections.abc import Callable
from typing import Any, TypeGuard

import numpy as np

from svmgrade.checks import Mistake, RecordedCall, Student, Watch, expect, vector

SOLVERS = ("solve_smo", "simplified_smo", "solve_qp")
NOT_SELF = Mistake(
    "fit-not-self", "fit has to end with `return self`.", "handout/model.md#the-estimator"
)


def expect_fit_returns_self(model: Any, *data: np.ndarray) -> None:
    expect(model.fit(*data) is model, "fit does not return self.", NOT_SELF)


def first_call(
    student: Student, tasks: tuple[str, ...], run: Callable[[], object]
) -> RecordedCall | None:
    """Return the first call of one of these tasks that the student's code makes during `run`."""
    with student.watching(Watch(tasks=tasks, stop_at_first=True)) as recording:
        run()
    return recording.calls[0] if recording.calls else None


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and abs(value) < 1e100


def decide(model: Any, points: np.ndarray) -> np.ndarray:
    return vector(model.decision_function(points), len(points))


def expect_near(got: np.ndarray, wanted: np.ndarray, name: str, tolerance: float) -> None:
    """Expect each entry to be within `tolerance`, which is absolute even for large entries."""
    worst = np.unravel_index(np.abs(got - wanted).argmax(), wanted.shape)
    expect(
        abs(got[worst] - wanted[worst]) <= tolerance,
        f"{name}[{', '.join(map(str, worst))}] is {got[worst]:.4g}, but it should be within "
        f"{tolerance:g} of {wanted[worst]:.4g}.",
    )
