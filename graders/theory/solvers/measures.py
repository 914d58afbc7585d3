"""Measures a solver's state: its errors, and how much its pairs still have to gain."""

import itertools
from typing import Any

import numpy as np

from graders.theory.problems import Problem

FLAT = 1e-9  # below this, eta is zero but for round-off
NEAR = 2e-6  # a multiplier this close to its right value is right
SKIPPABLE = 2e-5  # a step may leave out a smaller move, even halfway through


def is_close(a: Any, b: Any) -> Any:
    return np.abs(np.subtract(a, b)) <= 1e-8 * (1 + np.abs(b))


def errors_of(p: Problem, alpha: np.ndarray) -> np.ndarray:
    """Return the errors without b."""
    return np.asarray(p.K @ (alpha * p.y) - p.y)


def has_room(p: Problem, alpha: np.ndarray, k: int, way: float, least: float = 1e-7) -> bool:
    """Whether alpha[k] * y[k] can move a little in that direction and stay in the box."""
    return bool(0 <= alpha[k] + way * p.y[k] * least <= p.C)


def steepest_pair(p: Problem, alpha: np.ndarray) -> tuple[float, int, int]:
    """Try every pair. Return the steepest rise of D, which is 0 at the optimum, and that pair."""
    errors = errors_of(p, alpha)
    return max(
        (
            float(errors[b] - errors[a]) * (has_room(p, alpha, a, 1) and has_room(p, alpha, b, -1)),
            a,
            b,
        )
        for a, b in itertools.permutations(range(p.n), 2)
    )


def tracks(values: np.ndarray, wanted: np.ndarray) -> bool:
    """Whether two vectors differ by a constant. Infinite entries only hide points, so they pass."""
    shown = ~np.isinf(values)
    difference = (values - wanted)[shown]
    return bool(shown.any() and np.ptp(difference) <= 1e-7 * (1 + np.abs(wanted).max()))


def holds_errors(values: np.ndarray, p: Problem, alpha: np.ndarray) -> bool:
    """Whether a vector holds the errors in a usual form: with any sign and any b, or times y."""
    errors = errors_of(p, alpha)
    return any(tracks(values * factor, errors) for factor in (1, -1, p.y, -p.y))
