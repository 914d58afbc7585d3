"""Works out which convention a solver follows: the one whose optima are nearest to its answers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from .answers import Answer
from .optimum import HARD_MARGIN, Bias, Convention, Optimum, solve

Measure = Callable[[Answer, Optimum], float]

_FACTORS = (1, 0.5, 2, 5, 0.2, 10, 20, 50, 0.1, 100, 1000)
_KERNEL_FACTORS = [1.15**k for k in sorted(range(-22, 22), key=abs)]
_GAMMAS = (1, 0.5, 0.1, 0.2, 2, 5, 0.05, 10)
# The squared hinge is near to least squares and logistic regression, so its misses count more.
_SQUARED_WEIGHT = 5
_LEAST_SQUARED_FACTOR = 0.2  # below this, a descent that has hardly begun fits it too
_REFINEMENTS = (1.5, 1 / 1.5, 1.2, 1 / 1.2, 1.08, 1 / 1.08)
# The usual meanings of a width v, as the gamma of exp(-gamma ||a - b||^2).
_WIDTHS: dict[str, Callable[[float], float]] = {
    "exp(-v d^2)": lambda v: v,
    "exp(-d^2 / (2 v^2))": lambda v: 1 / (2 * v**2),
    "exp(-d^2 / v^2)": lambda v: 1 / v**2,
    "exp(-d^2 / (2 v))": lambda v: 1 / (2 * v),
    "exp(-d^2 / v)": lambda v: 1 / v,
    "exp(-v d^2 / 2)": lambda v: v / 2,
}


class Fit(NamedTuple):
    """A convention, and the largest miss of the answers from its optima."""

    miss: float
    convention: Convention


@dataclass(frozen=True)
class Freedom:
    """The conventions that one solver may follow."""

    takes_c: bool
    biases: tuple[Bias, ...]
    is_rbf: bool
    width: float | None  # the number that it was given for the RBF kernel
    may_square: bool
    is_factor_free: bool = True  # a dual solver's C is the bound on alpha, so it has no such choice

    is_hard_margin: bool = False
    is_kernel_scaled: bool = False  # a factor in front of the kernel acts like one on C

    def usual(self) -> Iterator[Convention]:
        widths = [read(self.width) for read in _WIDTHS.values()] if self.width else _GAMMAS[:3]
        factors = [HARD_MARGIN.factor] if self.is_hard_margin else _FACTORS[:3]
        factors = _KERNEL_FACTORS if self.is_kernel_scaled else factors
        for bias, factor, gamma in product(self.biases, factors, widths if self.is_rbf else [None]):
            yield Convention(factor, not self.takes_c, bias, False, gamma)

    def other_factors(self, around: Convention) -> Iterator[Convention]:
        squares = [False, True] if self.may_square else [False]
        for is_squared, bias, factor in product(
            squares, self.biases, _FACTORS * self.is_factor_free
        ):
            yield replace(around, factor=factor, bias=bias, is_squared=is_squared)

    def other_gammas(self, around: Convention) -> Iterator[Convention]:
        for bias, gamma in product(self.biases, _GAMMAS * self.is_rbf):
            yield replace(around, bias=bias, gamma=gamma)

    def near(self, around: Convention, step: float) -> Iterator[Convention]:
        if self.is_factor_free:
            yield replace(around, factor=around.factor * step)
        if around.gamma:
            yield replace(around, gamma=around.gamma * step)


def nearest(
    answers: Sequence[Answer], freedom: Freedom, tolerance: float, measure: Measure = Answer.miss
) -> Fit:
    """Return the best fit. A usual convention that is within the tolerance is good enough."""
    best = Fit(np.inf, next(freedom.usual()))
    best = best_of(freedom.usual(), answers, measure, best, tolerance / 4)
    if best.miss > tolerance:
        for others in (freedom.other_gammas, freedom.other_factors, freedom.other_gammas):
            best = best_of(others(best.convention), answers, measure, best, tolerance / 4)
        for step in _REFINEMENTS if best.miss < 4 * tolerance else ():
            best = best_of(freedom.near(best.convention, step), answers, measure, best, 0)
    return best


def best_of(
    conventions: Iterable[Convention],
    answers: Sequence[Answer],
    measure: Measure,
    best: Fit,
    enough: float,
) -> Fit:
    """Return the convention that beats `best` by most, or the first whose miss is small enough."""
    for convention in conventions:
        if best.miss <= enough:
            break
        if not _is_telling(solve(answers[0].problem, convention)):
            continue
        worst, weight = 0.0, _SQUARED_WEIGHT if convention.is_squared else 1
        for answer in answers:
            worst = max(worst, weight * measure(answer, solve(answer.problem, convention)))
            if worst >= best.miss:
                break
        else:
            best = Fit(worst, convention)
    return best


def _is_telling(optimum: Optimum) -> bool:
    """With a tiny C, every point counts alike, and an SVM cannot be told from least squares."""
    if optimum.convention.is_squared and optimum.convention.factor < _LEAST_SQUARED_FACTOR:
        return False
    has_both_classes = optimum.decisions.min() < 0 < optimum.decisions.max()
    small = 1e-5 if optimum.convention.gamma is None else optimum.alpha.max() / 2
    return bool(has_both_classes and np.sum(optimum.alpha < small) >= 5)


def describe_width(gamma: float, width: float | None) -> str:
    for formula, read in _WIDTHS.items():
        if width and abs(read(width) / gamma - 1) < 1e-6:
            return f"The RBF kernel is {formula}, where v is its width and d is the distance."
    return (
        f"The RBF kernel is exp(-gamma d^2) with gamma near {gamma:.2g}, where d is the distance."
    )
