"""Judges G, h, A and b by the set that they describe, with points just inside and just outside."""

from collections.abc import Callable

import numpy as np

from graders.theory.formulas import class_sizes
from graders.theory.problems import Problem
from svmgrade.checks import Failure, array, matrix, parts, show, vector

_ROUND_OFF = 1e-9
_JUST_OUTSIDE = 1e-6
_HUGE = 1e15


class Programme:
    """An answer of `build_qp`. Each part is read only when a check asks for it."""

    def __init__(self, answer: object, n: int) -> None:
        self.parts = dict(zip("PqGhAb", parts(answer, *"PqGhAb"), strict=True))
        self.n = n

    def objective(self) -> tuple[np.ndarray, np.ndarray]:
        P = matrix(self.parts["P"], (self.n, self.n), "P")
        if not np.triu(P, 1).any():  # CVXOPT reads the lower triangle alone
            P = P + np.tril(P, -1).T
        return P, vector(self.parts["q"], self.n, "q")

    def rows(self, left: str, right: str) -> tuple[np.ndarray, np.ndarray]:
        """Return these constraints with rows of length 1, so that a residual is a distance."""
        if self.parts[left] is None or array(self.parts[left], left).size == 0:
            return np.zeros((0, self.n)), np.zeros(0)
        rows = matrix(self.parts[left], (None, self.n), left)
        lengths = np.linalg.norm(rows, axis=1)
        lengths[lengths == 0] = 1
        return rows / lengths[:, None], vector(self.parts[right], len(rows), right) / lengths

    def meets_inequalities(self, points: np.ndarray) -> np.ndarray:
        G, h = self.rows("G", "h")
        return np.asarray(np.all(points @ G.T - h <= _allowed(points), axis=1))

    def meets_equalities(self, points: np.ndarray) -> np.ndarray:
        A, b = self.rows("A", "b")
        return np.asarray(np.all(np.abs(points @ A.T - b) <= _allowed(points), axis=1))


def expect_box(programme: Programme, problem: Problem) -> None:
    top = problem.C if np.isfinite(problem.C) else 1.0
    inside, outside = (
        [_corners(problem.y, top)],
        [_with_one_at(-_JUST_OUTSIDE * top, problem.y, top)],
    )
    if np.isfinite(problem.C):
        outside.append(_with_one_at((1 + _JUST_OUTSIDE) * top, problem.y, top))
    else:
        inside.append(_corners(problem.y, _HUGE))
    seen = "G alpha <= h refuses the feasible {}."
    _expect(programme.meets_inequalities, np.vstack(inside), True, seen)
    seen = f"G alpha <= h allows {{}}, which leaves [0, {problem.C:g}]."
    _expect(programme.meets_inequalities, np.vstack(outside), False, seen)


def expect_balance(programme: Programme, problem: Problem) -> None:
    corners = _corners(problem.y, problem.C)
    _expect(programme.meets_equalities, corners, True, "A alpha = b refuses the balanced {}.")
    centre = corners.mean(axis=0, keepdims=True)
    tilted = centre + np.outer([1, -1], 1e-3 * problem.C * problem.y)
    # The equality may also be written as two rows of G.
    if programme.meets_equalities(tilted).any():
        seen = "The constraints allow {}, whose sum(alpha * y) is not 0."
        _expect(programme.meets_inequalities, tilted, False, seen)
        seen = "A alpha = b does not ask for balance, and G alpha <= h refuses the feasible {}."
        _expect(programme.meets_inequalities, centre, True, seen)


def _expect(
    meets: Callable[[np.ndarray], np.ndarray], points: np.ndarray, wanted: bool, seen: str
) -> None:
    if (wrong := meets(points) != wanted).any():
        point = points[int(wrong.argmax())]
        shown = show(point) if wanted else f"[{', '.join(f'{value:.7g}' for value in point)}]"
        raise Failure(seen.format(f"alpha = {shown}"))


def _corners(y: np.ndarray, top: float) -> np.ndarray:
    """Return feasible extremes: 0, each pair of opposite labels at `top`, and a whole class."""
    units, sizes = np.eye(len(y)), class_sizes(y)
    pairs = (units[y > 0, None] + units[y < 0]).reshape(-1, len(y))
    return top * np.vstack([np.zeros(len(y)), pairs, sizes.min() / sizes])


def _with_one_at(value: float, y: np.ndarray, top: float) -> np.ndarray:
    """Return balanced points in which one entry has this value, and the others are in the box."""
    units, rivals = np.eye(len(y)), y[:, None] != y
    points = value * units
    if value < 0:
        mates = ~rivals - units
        points += top / 2 * mates / np.maximum(1, mates.sum(axis=1, keepdims=True))
    shares = points.sum(axis=1) / rivals.sum(axis=1)
    return np.asarray((points + shares[:, None] * rivals)[(shares >= 0) & (shares <= top)])


def _allowed(points: np.ndarray) -> np.ndarray:
    return np.asarray(_ROUND_OFF * np.abs(points).max(axis=1, keepdims=True) + 1e-15)
