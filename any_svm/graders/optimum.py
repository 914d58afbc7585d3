"""The optimum under each convention by which people define an SVM, and an answer's distance to it.

Every distance is a share of how much the optimum's f varies over the training points.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import cvxopt
import numpy as np

from graders.theory import formulas

from .answers import Answer, overlap
from .problems import Problem

HARD = 1e4  # the C of a hard margin
_OPTIONS = {"show_progress": False, "abstol": 1e-8, "reltol": 1e-8}
_FACTORS = (1, 0.5, 2, 5, 0.2, 10, 20, 50, 0.1, 100, 1000)
_KERNEL_FACTORS = [1.15**k for k in sorted(range(-22, 22), key=abs)]
_GAMMAS = (1, 0.5, 0.1, 0.2, 2, 5, 0.05, 10)
# The squared hinge is near to least squares and logistic regression, so its misses count more.
_SQUARED_WEIGHT = 5
_LEAST_SQUARED_FACTOR = 0.2  # below this, a descent that has hardly begun fits it too
_REFINEMENTS = (1.5, 1 / 1.5, 1.2, 1 / 1.2, 1.08, 1 / 1.08)
# The usual meanings of a width v, as the gamma of exp(-gamma ||a - b||^2).
_WIDTHS: list[Callable[[float], float]] = [
    lambda v: v,
    lambda v: 1 / (2 * v**2),
    lambda v: 1 / v**2,
    lambda v: 1 / (2 * v),
    lambda v: 1 / v,
    lambda v: v / 2,
]


@dataclass(frozen=True)
class Convention:
    """What a solver means by an SVM. The defaults are the textbook's, with a linear kernel."""

    factor: float = 1  # the C that is solved for, over the C of the problem
    has_fixed_c: bool = False  # then `factor` is C itself, whatever the problem says
    bias: str = "free"  # or "regularised", or "none"
    is_squared: bool = False  # the hinge loss is squared
    kernel: str = "linear"
    gamma: float = 1
    degree: int = 2
    coef0: float = 1
    rescales: bool = False  # each feature is brought to the range from 0 to 1

    def c_for(self, problem: Problem) -> float:
        return self.factor * (1 if self.has_fixed_c else problem.C)

    def gram(self, points: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Return the kernel's values. A regularised bias is one more feature, which is always 1."""
        if self.rescales:
            points, X = ((each - X.min(axis=0)) / np.ptp(X, axis=0) for each in (points, X))
        values = formulas.gram(points, X, self.kernel, self.gamma, self.degree, self.coef0)
        return np.asarray(values + (self.bias == "regularised"))


@dataclass(frozen=True)
class Optimum:
    """A solved problem. `scores` and `decisions` are f without and with b, at `problem.points`."""

    problem: Problem
    convention: Convention
    alpha: np.ndarray
    b: float

    @cached_property
    def K(self) -> np.ndarray:
        return self.convention.gram(self.problem.points, self.problem.X)

    @cached_property
    def scores(self) -> np.ndarray:
        return self.scores_of(self.alpha)

    @property
    def decisions(self) -> np.ndarray:
        return np.asarray(self.scores + self.b)

    @cached_property
    def spread(self) -> float:
        return float(self.scores[: self.problem.n].std()) + 1e-12

    def scores_of(self, alpha: np.ndarray) -> np.ndarray:
        return np.asarray(self.K @ (alpha * self.problem.y))

    def sides(self, answer: Answer) -> np.ndarray:
        """Return where an answer predicts +1. With no predictor, b is added or subtracted."""
        if answer.predictions is not None:
            return answer.predictions > 0
        assert answer.alpha is not None
        biases = [self.b] if answer.b is None else [answer.b, -answer.b]
        b = min(biases, key=lambda b: abs(b - self.b))
        return np.asarray(self.scores_of(answer.alpha) + b > 0)

    def errors(self, answer: Answer) -> np.ndarray:
        """Return how sure the optimum is at each point where the answer says the opposite."""
        f = self.decisions
        return np.asarray(np.abs(f) * (self.sides(answer) != (f > 0)) / self.spread)

    def miss(self, answer: Answer) -> float:
        return float(self.errors(answer).max())

    def direction_miss(self, answer: Answer) -> float:
        """Return the miss that the best b would leave."""
        return overlap(self.scores, self.sides(answer)) / self.spread

    def alpha_miss(self, answer: Answer) -> float:
        """Return the miss of alpha alone. Its scale is left to the author."""
        if answer.alpha is None:
            return np.inf
        scores = self.scores_of(answer.alpha)
        scale = max(scores @ self.scores / (scores @ scores + 1e-12), 0)
        return float(np.nan_to_num(np.abs(scale * scores - self.scores).max(), nan=9)) / self.spread


@lru_cache(maxsize=600)
def solve(problem: Problem, convention: Convention) -> Optimum:
    return Optimum(problem, convention, *_solve_dual(problem, convention))


@lru_cache(maxsize=20_000)
def _solve_dual(problem: Problem, convention: Convention) -> tuple[np.ndarray, float]:
    """Solve with CVXOPT. Only a free bias brings the constraint sum(alpha y) = 0."""
    y, identity, C = problem.y, np.eye(problem.n), convention.c_for(problem)
    P = np.outer(y, y) * convention.gram(problem.X, problem.X)
    G, h = -identity, np.zeros(problem.n)
    if convention.is_squared:
        P = P + identity / (2 * C)
    else:
        G, h = np.vstack([G, identity]), np.r_[h, h + C]
    balance = (y[None, :], np.zeros(1)) if convention.bias == "free" else ()
    P, q, G, *rest = map(cvxopt.matrix, (P, -np.ones(problem.n), G, h, *balance))
    found = cvxopt.solvers.qp(P, q, cvxopt.sparse(G), *rest, options=_OPTIONS)
    return np.ravel(found["x"]), float(found["y"][0]) if balance else 0.0


Measure = Callable[[Optimum, Answer], float]


class Fit(NamedTuple):
    """A convention, and the largest miss of the answers from its optima."""

    miss: float
    convention: Convention


@dataclass(frozen=True)
class Freedom:
    """The conventions that one solver may follow. They are variations of `plain`."""

    plain: Convention
    biases: tuple[str, ...]
    width: float | None  # the number that it was given for the RBF kernel
    numbers: tuple[float, ...]  # those in its code that may be settings of a polynomial kernel
    may_square: bool
    may_rescale: bool
    is_factor_free: bool  # a dual solver's C is the bound on alpha, so it has no such choice
    is_proved: bool  # it is right with another kernel, so it is known to be an SVM
    is_kernel_scaled: bool = False  # a factor in front of the kernel acts like one on C

    def usual(self) -> Iterator[Convention]:
        factors = _FACTORS[: 3 if self.plain.factor != HARD and self.plain.kernel != "poly" else 1]
        for kernel, bias, factor, rescales in product(
            self._kernels(),
            self.biases,
            _KERNEL_FACTORS if self.is_kernel_scaled else factors,
            sorted({False, self.may_rescale}),
        ):
            yield replace(kernel, bias=bias, factor=kernel.factor * factor, rescales=rescales)

    def _kernels(self) -> list[Convention]:
        if self.plain.kernel == "rbf":
            gammas = [read(self.width) for read in _WIDTHS] if self.width else _GAMMAS[:3]
            return [replace(self.plain, gamma=gamma) for gamma in gammas]
        if self.plain.kernel == "poly":
            scales, offsets = (1, 2, 0.6, 0.5, *self.numbers), (1, 0, *self.numbers)
            settings = dict.fromkeys(product(scales, (2, 3, 4), offsets))
            return [replace(self.plain, gamma=g, degree=d, coef0=c) for g, d, c in settings]
        return [self.plain]

    def other_factors(self, around: Convention) -> Iterator[Convention]:
        squares, factors = sorted({False, self.may_square}), _FACTORS * self.is_factor_free
        for is_squared, bias, factor in product(squares, self.biases, factors):
            yield replace(around, factor=factor, bias=bias, is_squared=is_squared)

    def other_gammas(self, around: Convention) -> Iterator[Convention]:
        for bias, gamma in product(self.biases, _GAMMAS * (around.kernel == "rbf")):
            yield replace(around, bias=bias, gamma=gamma)

    def near(self, around: Convention, step: float) -> Iterator[Convention]:
        if self.is_factor_free:
            yield replace(around, factor=around.factor * step)
        if around.kernel == "rbf":
            yield replace(around, gamma=around.gamma * step)


def nearest(
    answers: Sequence[Answer], freedom: Freedom, tolerance: float, measure: Measure = Optimum.miss
) -> Fit:
    """Return the best fit. A usual convention that is within the tolerance is good enough."""
    best = Fit(np.inf, next(freedom.usual()))

    def try_each(conventions: Iterable[Convention], enough: float) -> None:
        nonlocal best
        for convention in conventions:
            if best.miss <= enough:
                return
            if not (freedom.is_proved or _is_telling(solve(answers[0].problem, convention))):
                continue
            worst, weight = 0.0, _SQUARED_WEIGHT if convention.is_squared else 1
            for answer in answers:
                worst = max(worst, weight * measure(solve(answer.problem, convention), answer))
                if worst >= best.miss:
                    break
            else:
                best = Fit(worst, convention)

    try_each(freedom.usual(), tolerance / 4)
    if best.miss > tolerance:
        for others in (freedom.other_gammas, freedom.other_factors, freedom.other_gammas):
            try_each(others(best.convention), tolerance / 4)
        for step in _REFINEMENTS if best.miss < 4 * tolerance else ():
            try_each(freedom.near(best.convention, step), 0)
    return best


def worst_miss(answers: Sequence[Answer], convention: Convention) -> float:
    weight = _SQUARED_WEIGHT if convention.is_squared else 1
    return weight * max(solve(answer.problem, convention).miss(answer) for answer in answers)


def _is_telling(optimum: Optimum) -> bool:
    """With a tiny C, every point counts alike, and an SVM cannot be told from least squares."""
    convention = optimum.convention
    if convention.is_squared and convention.factor < _LEAST_SQUARED_FACTOR:
        return False
    has_both_classes = optimum.decisions.min() < 0 < optimum.decisions.max()
    small = 1e-5 if convention.kernel == "linear" else optimum.alpha.max() / 2
    is_sparse = np.sum(optimum.alpha < small) >= 5
    return bool(convention.kernel == "poly" or (has_both_classes and is_sparse))
