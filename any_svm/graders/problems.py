"""The problems on which an SVM is judged.

All but the large ones have the same size, so that a sum and a mean of losses differ by one factor.
Most have mean 0 and deviation 1, so that code which standardises its data solves the same problem.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from svmgrade.checks import shared

N = 24
LARGE_SIZES = (216, 120, 60)
SLOPES = np.geomspace(0.01, 20, 60)
# The seed of each shape, and its C. The largest C comes first.
_OVERLAPPING = [(176, 3.0), (467, 0.25), (410, 1.0), (672, 1.0)]
_CURVED = [(575, 3.0), (460, 1.0), (499, 0.5), (605, 1.0)]
_SEPARABLE = (154, 253, 205)  # seeds alone, since a hard margin has no C
_Sample = tuple[str, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Problem:
    """Training data and C. Predictions are asked for at `points`, whose first rows are X."""

    about: str
    X: np.ndarray
    y: np.ndarray
    C: float
    points: np.ndarray

    @property
    def n(self) -> int:
        return len(self.y)

    def moved(self, scale: float) -> "Problem":
        """Return the problem with all its points scaled, and moved away from the origin."""
        X, points = ((scale * each + 4).round(2) for each in (self.X, self.points))
        return replace(self, about=f"{self.about}, far from the origin", X=X, points=points)

    @property
    def summary(self) -> str:
        return f"{self.n} points {self.about} (C = {self.C:g})"


class Problems:
    """The problems for one seed, which turns and mirrors the plane.

    The shapes are fixed. They were chosen so that the optimum is clear, and a wrong b far from it.
    """

    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        easy = self._made(_far_apart, 0, 1.0)
        # It has fewer points than rows, so that predictions are not taken for anything else.
        self.easy = replace(easy, points=easy.X[:17])
        self.overlapping = [self._made(_overlapping, *row) for row in _OVERLAPPING]
        self.separable = [self._made(_separable, seed, 1.0) for seed in _SEPARABLE]
        self.curved = [self._made(_curved, *row) for row in _CURVED]
        # On these, only the constraints are judged. Some wrong steps break them only now and then.
        self.further = [self._made(_overlapping, k, 0.2 * (1 + k % 4)) for k in range(12)]
        self.further.append(self._made(_overlapping, 12, 20.0))
        once = self._made(_overlapping, 1, 1.0)
        twice = replace(once, about="of which each occurs twice", X=once.X[np.arange(N) % 12])
        self.unusual = [twice, self._made(_far_apart, 1, 0.01)]
        for series in (self.overlapping, self.separable):
            series.append(self._slant())
        self.large = {(n, d): self._large(n, d) for n in LARGE_SIZES for d in (4, 2)}
        # With classes of nearly one size, a line through the origin has a wide margin too.
        even = [self._made(partial(_separable, count=11), seed, 1.0) for seed in _SEPARABLE]
        self.separable_without_b = [*even, self.separable[-1]]

    def _made(self, shape: Callable[[Generator], _Sample], seed: int, C: float) -> Problem:
        about, X, y = shape(np.random.default_rng(seed))
        X = X - X.mean(axis=0)
        X = X @ np.linalg.inv(np.linalg.cholesky(X.T @ X / N)).T
        return self._turned((about, X, y), C, np.linalg.svd(self._rng.normal(size=(2, 2)))[0])

    def _turned(self, sample: _Sample, C: float, turn: np.ndarray) -> Problem:
        # New points are off centre, which shows code that scales them by their own mean.
        (about, X, y), new = sample, self._rng.uniform(-2, 2, size=(400, 2)) + 0.5
        points = (np.vstack([X, new]) @ turn).round(2)
        return Problem(about, points[:N], y, C, points)

    def _slant(self) -> Problem:
        """Make a problem with four points of each class on the margin, and the rest to one side.

        Only an SVM ignores the rest. They tilt a perceptron, least squares and logistic regression.
        """
        rng = np.random.default_rng(0)
        y = rng.permutation(np.where(np.arange(N) < 9, 1.0, -1.0))
        X = np.c_[y * rng.uniform(1.15, 1.35, N), rng.uniform(-1, 1, N) + 3 * y]
        for side in (1, -1):
            X[np.flatnonzero(y == side)[:4]] = np.c_[np.full(4, side), np.linspace(-1.5, 1.5, 4)]
        X -= X.mean(axis=0)
        # With its main axes on the diagonals, both features have the same deviation.
        X = X @ np.linalg.eigh(X.T @ X)[1] @ [[1, 1], [1, -1]]
        mirror = np.diag(self._rng.choice([-1.0, 1.0], 2))
        return self._turned(("in two slanted rows", X / X.std(), y), 1.0, mirror)

    def _large(self, n: int, features: int) -> Problem:
        """Make a problem that needs its last feature, because of its last points."""
        y, is_late = np.resize([1.0, -1.0], n), np.arange(n) >= n - n // 6
        X = self._rng.uniform(-0.2, 0.2, size=(n, features))
        X[:, 0] += y * np.where(is_late, -3, 3)
        X[:, -1] += y * np.where(is_late, 4, self._rng.uniform(-0.5, 1, n))
        X = ((X - X.mean(axis=0)) / X.std(axis=0)).round(2)
        return Problem(f"with {features} features", X, y, 1.0, np.vstack([X, X[-7:]]))


problems_of = shared(lambda bank: Problems(bank.rng("problems")))


def tiny(size: float, features: int) -> Problem:
    """Make a problem in which each margin is `size` times the sum of w."""
    y = np.resize([1.0, -1.0], N)
    X = np.outer(y, [size] * features)
    return Problem("near the origin", X, y, 1.0, X[:7])


def weighing(count: int, sign: int, C: float) -> Problem:
    """Make a problem in which the slope w[1] / w[0] is 0.3 * sign * C * count, up to a size of 13.

    `count` points lie inside the margin. The others lie on it, and so fix w[0].
    """
    y = np.resize([1.0, -1.0], N)
    X = y[:, None] * ([[0, 0.15 * sign]] * count + [[2, 0]] * (N - count))
    fan = 100 * np.c_[-SLOPES, np.full(len(SLOPES), sign)]  # f(x) > 0 for those below the slope
    return Problem(f"of which {count} are inside the margin", X, y, C, fan.round(2))


def pulled(C: float) -> Problem:
    """Make a problem in which two outliers pull w[1] below 0, and four other points above it.

    With a hinge, the outliers win for every C. With a loss that levels off, they lose.
    """
    y, upward = np.resize([1.0, -1.0], N), [[0, 1]] * 2
    X = y[:, None] * (upward + [[1, 0]] * 8 + [[-8, -2.75]] * 2 + [[1, 0]] * 10 + upward)
    return Problem("of which two are outliers", X, y, C, np.outer(np.arange(50, 57), [0.0, 1]))


def _stepped() -> Problem:
    """Make a problem whose widest margin has w = (0.5, 0). A descent starts with w[1] above 0."""
    y = np.resize([1.0, -1.0], N)
    X = y[:, None] * ([[2, 2]] * 11 + [[2, 0]] * 2 + [[2, 2]] * 11)
    return Problem(
        "that a line separates", X, y, 1.0, np.resize([[-30.0, 100], [-30, -100]], (7, 2))
    )


STEPPED = _stepped()


def _far_apart(rng: Generator) -> _Sample:
    y = np.resize([1.0, -1.0], N)
    return "in two classes far apart", rng.normal(size=(N, 2)) + np.outer(y, [8, 0]), y


def _overlapping(rng: Generator) -> _Sample:
    """Make unequal classes, with points far on their own side, and one deep in the other class."""
    y = rng.choice([-1.0, 1.0]) * rng.permutation(np.where(np.arange(N) < 9, 1.0, -1.0))
    X = rng.normal(size=(N, 2)) + np.outer(y, [1.2, 0])
    far = rng.choice(N, 3, replace=False)
    X[far, 0] += 3 * y[far]
    X[0, 0] = -3 * y[0]
    return "in classes that overlap", X, y


def _separable(rng: Generator, count: int = 8) -> _Sample:
    y = rng.choice([-1.0, 1.0]) * rng.permutation(np.where(np.arange(N) < count, 1.0, -1.0))
    X = np.c_[y * (0.7 + rng.exponential(size=N)), rng.normal(size=N)]
    return "that a line separates", X, y


def _curved(rng: Generator) -> _Sample:
    distance = np.linalg.norm(X := rng.normal(size=(N, 2)), axis=1)
    y = np.where(distance < np.median(distance), 1.0, -1.0) * rng.choice([-1.0, 1.0])
    y[0] *= -1
    return "with a curved boundary", X, y
