"""Finds the optimum under each convention, and the convention that is nearest to some answers.

An answer's distance is called the miss. That is the largest |f(x)| of the optimum at a point that
the solver puts in the other class, divided by the standard deviation of f over the training points.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple, Self

import cvxopt
import numpy as np

from graders.theory import formulas

from .answers import Answer, overlap
from .problems import Problem

HARD = 1e4  # the C of a hard margin
_OPTIONS = {"show_progress": False, "abstol": 1e-8, "reltol": 1e-8}
_FACTORS = (1, 0.5, 2, 5, 0.2, 10, 20, 50, 0.1, 100, 1000)
_GAMMAS = (1, 0.5, 0.1, 0.2, 2, 5, 0.05, 10)
_REFINEMENTS = (1.5, 1 / 1.5, 1.2, 1 / 1.2, 1.08, 1 / 1.08, 1.03, 1 / 1.03)
# The squared hinge is near to least squares and logistic regression, so its misses count more.
_SQUARED_WEIGHT = 5
# The largest miss of a right QP solver or SMO, and of a right descent. Beyond FAR, it is not near.
EXACT, APPROXIMATE, FAR = 0.05, 0.1, 0.4


@dataclass(frozen=True)
class Convention:
    """What a solver means by an SVM. The defaults are the textbook's, with a linear kernel."""

    factor: float = 1  # the C that is solved for, over the C of the problem
    has_fixed_c: bool = False  # then `factor` is C itself, whatever the problem says
    bias: str = "free"  # or "regularised", or "none"
    bias_feature: float = 1  # the constant feature whose weight is a regularised b
    is_squared: bool = False  # the hinge loss is squared
    kernel: str = "linear"
    gamma: float = 1
    degree: int = 2
    coef0: float = 1
    by_median: bool = False  # distances are counted in the median one between two points
    rescales: bool = False  # each feature is brought to the range from 0 to 1

    def with_settings(self, v: float | None, numbers: Sequence[float]) -> list[Self]:
        """Return it with each likely setting of its kernel, from a width v or other numbers."""
        if self.kernel == "poly":
            degrees = (2, 3, 4, *(int(number) for number in numbers if number in range(5, 11)))
            settings = product((1, 0.6, 2, 0.5, *numbers), degrees, (1, 0, 2, *numbers))
            return [replace(self, gamma=g, degree=d, coef0=c) for g, d, c in settings]
        if v:
            gammas = [v, 0.5 / v**2, 1 / v**2, 0.5 / v, 1 / v, v / 2]
        else:  # a number in the code may be its sigma
            gammas = [*_GAMMAS[:3], *(0.5 / number**2 for number in numbers if number > 1)]
        return [replace(self, gamma=gamma) for gamma in gammas] if self.kernel == "rbf" else [self]

    def gram(self, points: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Return the kernel's values, with the feature of a regularised b."""
        if self.rescales:
            points, X = ((each - X.min(axis=0)) / np.ptp(X, axis=0) for each in (points, X))
        if self.by_median:
            unit = np.median(np.linalg.norm(X[:, None] - X, axis=2)[np.triu_indices(len(X), 1)])
            points, X = points / unit, X / unit
        values = formulas.gram(points, X, self.kernel, self.gamma, self.degree, self.coef0)
        return np.asarray(values + (self.bias == "regularised") * self.bias_feature**2)


class Optimum:
    """A solved problem. `scores` has f(x) - b for each x in `problem.points`."""

    def __init__(self, problem: Problem, convention: Convention) -> None:
        self.problem, (self.alpha, self.b) = problem, _solve_dual(problem, convention)
        self.K = convention.gram(problem.points, problem.X)
        self.scores = self.scores_of(self.alpha)
        self._spread = float(self.scores[: problem.n].std()) + 1e-12
        # With a tiny C all points count alike, and an SVM does not differ from least squares.
        small = 1e-5 if convention.kernel == "linear" else self.alpha.max() / 2
        is_tiny = sum(self.alpha < small) < 5 or (convention.is_squared and convention.factor < 0.2)
        self.is_distinct = not is_tiny and self.scores.min() < -self.b < self.scores.max()

    def scores_of(self, alpha: Any) -> np.ndarray:
        return np.asarray(self.K @ (alpha * self.problem.y))

    def sides(self, answer: Answer) -> np.ndarray:
        """Return where an answer predicts +1. With no predictor, b is added or subtracted."""
        if answer.predictions is not None:
            return answer.predictions > 0
        biases = [self.b] if answer.b is None else [answer.b, -answer.b]
        b = min(biases, key=lambda b: abs(b - self.b))
        return np.asarray(self.scores_of(answer.alpha) + b > 0)

    def misses(self, answer: Answer, b: float) -> np.ndarray:
        """Return the miss at each point, if the optimum had this b."""
        f = self.scores + b
        return np.asarray(np.abs(f) * (self.sides(answer) != (f > 0)) / self._spread)

    def miss(self, answer: Answer) -> float:
        return float(self.misses(answer, self.b).max())

    def direction_miss(self, answer: Answer) -> float:
        """Return the miss that the best b would leave."""
        return overlap(self.scores, self.sides(answer)) / self._spread

    def alpha_miss(self, answer: Answer) -> float:
        """Return how far the scores of alpha are from the optimum's, at the best scale."""
        scores = self.scores_of(answer.alpha)
        scale = max(scores @ self.scores / (scores @ scores + 1e-12), 0)
        return float(np.nan_to_num(abs(scale * scores - self.scores), nan=9).max()) / self._spread


solve = lru_cache(maxsize=600)(Optimum)


@lru_cache(maxsize=20_000)
def _solve_dual(problem: Problem, convention: Convention) -> tuple[np.ndarray, float]:
    """Solve with CVXOPT. Only a free bias brings the constraint sum(alpha y) = 0."""
    y, identity = problem.y, np.eye(problem.n)
    C = convention.factor * (1 if convention.has_fixed_c else problem.C)
    P = np.outer(y, y) * convention.gram(problem.X, problem.X)
    G, h = np.vstack([-identity, identity]), np.repeat([0.0, C], problem.n)
    if convention.is_squared:
        P, G, h = P + identity / (2 * C), -identity, np.zeros(problem.n)
    balance = (y[None, :], np.zeros(1)) if convention.bias == "free" else ()
    P, q, G, *rest = map(cvxopt.matrix, (P, -np.ones(problem.n), G, h, *balance))
    found = cvxopt.solvers.qp(P, q, cvxopt.sparse(G), *rest, options=_OPTIONS)
    return np.ravel(found["x"]), float(found["y"][0]) if balance else 0.0


class Fit(NamedTuple):
    """A convention, and the largest miss of some answers under it."""

    miss: float
    convention: Convention


@dataclass(frozen=True)
class AllowedConventions:
    """The conventions that one solver may follow at no cost."""

    kernels: list[Convention]  # the textbook's, with each likely setting of the kernel
    biases: tuple[str, ...]
    has_any_factor: bool  # it may solve for any multiple of C
    may_square: bool
    telling: Problem | None  # on this, a convention's optimum must differ from least squares
    tolerance: float
    measure: Callable[[Optimum, Answer], float] = Optimum.miss

    def nearest(self, answers: Sequence[Answer], *first: Convention) -> Fit:
        """Return the best fit. Unusual conventions are tried only if no usual one fits."""
        best, kind = Fit(np.inf, self.kernels[0]), self.kernels[0].kernel

        def try_each(starts: Iterable[Convention], **choices: Iterable[Any]) -> None:
            nonlocal best
            for *values, start in product(*choices.values(), starts):
                new = replace(start, **dict(zip(choices, values, strict=True)))
                if best.miss <= self.tolerance / 2:
                    return
                worst, weight = 0.0, _SQUARED_WEIGHT if new.is_squared else 1
                for answer in answers:
                    worst = max(worst, weight * self.measure(solve(answer.problem, new), answer))
                    if worst >= best.miss:
                        break
                if worst < best.miss and (not self.telling or solve(self.telling, new).is_distinct):
                    best = Fit(worst, new)

        try_each(first)
        for f in _FACTORS[: 1 if kind == "poly" else 3]:
            try_each([replace(k, factor=k.factor * f) for k in self.kernels], bias=self.biases)
        gammas, factors = _GAMMAS if kind == "rbf" else (), _FACTORS if self.has_any_factor else ()
        losses = {"is_squared": {False, self.may_square}, "factor": factors}
        for choices in ({"gamma": gammas}, losses, {"gamma": gammas}):
            if best.miss > self.tolerance:
                try_each([best.convention], bias=self.biases, **choices)
        if self.may_square and not factors and best.miss > self.tolerance:  # a dual with a ridge
            try_each(self.kernels, bias=self.biases, is_squared=[True], factor=_FACTORS[:3])
        names = [name for name, values in [("factor", factors), ("gamma", gammas)] if values]
        for name, step in product(names, _REFINEMENTS if self.tolerance < best.miss < 0.2 else ()):
            try_each([best.convention], **{name: [getattr(best.convention, name) * step]})
        return best
