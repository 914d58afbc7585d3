"""The problems on which an SVM is judged.

All have the same size, so that a sum and a mean of losses differ by one factor everywhere. All
have mean 0 and deviation 1, so that code which standardises its data solves the same problem.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

N = 24
_NEW_POINTS = 400

# The number of each shape, and its C. The largest C comes first.
_OVERLAPPING = [(176, 3.0), (467, 0.25), (410, 1.0), (672, 1.0)]
_SEPARABLE = [(154, 1.0), (253, 1.0), (205, 1.0)]
_CURVED = [(575, 3.0), (460, 1.0), (499, 0.5), (605, 1.0)]


@dataclass(frozen=True, eq=False)
class Problem:
    """Training data and C. Predictions are asked for at `points`, whose first rows are X."""

    about: str
    X: np.ndarray
    y: np.ndarray
    C: float
    points: np.ndarray
    n: int = N

    @property
    def summary(self) -> str:
        return f"{self.n} points {self.about} (C = {self.C:g})"


class Problems:
    """The problems for one seed, which turns and mirrors the plane.

    The shapes themselves are fixed. Their numbers were chosen so that the optimum is well
    determined, and so that a wrong b, a perceptron, least squares and logistic regression all
    land far from it.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        easy = self._made(_far_apart, 0, 1.0)
        # Its points are fewer than its rows, so that predictions are not taken for anything else.
        self.easy = Problem(easy.about, easy.X, easy.y, easy.C, easy.X[:17])
        self.overlapping = [self._made(_overlapping, *row) for row in _OVERLAPPING]
        self.separable = [self._made(_separable, *row) for row in _SEPARABLE]
        self.curved = [self._made(_curved, *row) for row in _CURVED]
        # On these, only the constraints are judged. Some wrong steps break them only now and then.
        self.further = [self._made(_overlapping, k, 0.2 * (1 + k % 4)) for k in range(12)]
        self.unusual = [self._made(_twins, 1, 1.0), self._made(_far_apart, 1, 0.01)]

    def _made(self, shape: "_Shape", number: int, C: float) -> Problem:
        about, X, y = shape(np.random.default_rng(number))
        X = X - X.mean(axis=0)
        X = X @ np.linalg.inv(np.linalg.cholesky(X.T @ X / N)).T
        turn = np.linalg.svd(self._rng.normal(size=(2, 2)))[0]
        X = (X @ turn).round(2)
        # Off centre, which shows code that scales new points by their own mean and deviation.
        new = self._rng.uniform(-2, 2, size=(_NEW_POINTS, 2)) + 0.5
        return Problem(about, X, y, C, np.vstack([X, (new @ turn).round(2)]))


_Sample = tuple[str, np.ndarray, np.ndarray]
_Shape = Callable[[np.random.Generator], _Sample]


def _far_apart(rng: np.random.Generator) -> _Sample:
    y = np.resize([1.0, -1.0], N)
    return "in two classes far apart", rng.normal(size=(N, 2)) + np.outer(y, [8, 0]), y


def _overlapping(rng: np.random.Generator) -> _Sample:
    """Unequal classes, with points far on their own side, and one deep in the other class."""
    side = rng.choice([-1.0, 1.0])
    y = side * rng.permutation(np.where(np.arange(N) < 9, 1.0, -1.0))
    X = rng.normal(size=(N, 2)) + np.outer(y, [1.2, 0])
    far = rng.choice(N, 3, replace=False)
    X[far, 0] += 3 * y[far]
    X[0, 0] = -3 * y[0]
    return "in classes that overlap", X, y


def _separable(rng: np.random.Generator) -> _Sample:
    side = rng.choice([-1.0, 1.0])
    y = side * rng.permutation(np.where(np.arange(N) < 8, 1.0, -1.0))
    X = np.c_[y * (0.7 + rng.exponential(size=N)), rng.normal(size=N)]
    return "that a line separates", X, y


def _curved(rng: np.random.Generator) -> _Sample:
    X = rng.normal(size=(N, 2))
    distance = np.linalg.norm(X, axis=1)
    y = np.where(distance < np.median(distance), 1.0, -1.0) * rng.choice([-1.0, 1.0])
    y[0] *= -1
    return "with a curved boundary", X, y


def _twins(rng: np.random.Generator) -> _Sample:
    _, X, y = _overlapping(rng)
    X[N // 2 :] = X[: N // 2]
    return "of which each occurs twice", X, y
