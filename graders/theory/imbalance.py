"""What stage `imbalance` stands on: scored labels, and problems with a bound for each point."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from hypothesis import strategies as st

from graders.theory import formulas, samples
from graders.theory.examples import cloud
from graders.theory.optima import CLEARLY_FREE, Data, Rng, bordered
from graders.theory.problems import Problem, Solved
from graders.theory.strategies import KERNELS
from svmgrade.checks import Bank, shared, stored

CLEAR_GAIN = 0.3


@dataclass(frozen=True, eq=False)
class Scored:
    """Labels, and a decision value for each."""

    y: np.ndarray
    scores: np.ndarray

    @property
    def predicted(self) -> np.ndarray:
        return np.where(self.scores >= 0, 1.0, -1.0)

    @property
    def curve(self) -> np.ndarray:
        """Two rows, fpr and tpr."""
        return np.array([self.rates(t) for t in (np.inf, *np.unique(self.scores)[::-1])]).T

    def rates(self, threshold: float) -> tuple[float, float]:
        flagged = self.scores >= threshold
        return float(flagged[self.y < 0].mean()), float(flagged[self.y > 0].mean())

    def lead(self, threshold: float) -> float:
        fpr, tpr = self.rates(threshold)
        return tpr - fpr


def class_sizes(y: np.ndarray) -> np.ndarray:
    """For each point, the size of its class."""
    return np.asarray(np.sum(y == y[:, None], axis=1))


def recalls(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.array([np.mean(predicted[y == side] == side) for side in (-1, 1)])


@cache
@st.composite
def scored(draw: st.DrawFn, *, ties: bool) -> Scored:
    values = st.integers(-2, 2) if ties else st.integers(-8, 8)
    scores = draw(st.lists(values, min_size=2, max_size=9, unique=not ties))
    bits = draw(st.integers(1, 2 ** len(scores) - 2))
    y = np.array([1.0 if bits >> k & 1 else -1.0 for k in range(len(scores))])
    return Scored(y, np.array(scores) / 2)


def _rare_labels(rng: Rng, n: int, rare: int) -> np.ndarray:
    """The class `rare` has a quarter of the points."""
    return rng.permutation(np.where(np.arange(n) < n // 4, float(rare), -rare))


@shared
def untidy_scores(bank: Bank) -> list[Scored]:
    """No two are equal. Some are far from 0, and some very close together."""
    rng = bank.rng("scores")
    found = []
    for k, n in enumerate([9, 10, 13, 17, 21, 25, *[41, 50, 59] * 6]):
        y = _rare_labels(rng, n, (-1) ** k)
        ranks = np.argsort(np.argsort(0.5 * y + rng.normal(size=n)))
        step, centre = [(0.13, 0.0), (0.37, 2.0), (0.0002, 0.0), (0.21, -1.5)][k % 4]
        outlier = 9 * (ranks == n - 1)  # so that no even grid of thresholds parts all the scores
        found.append(Scored(y, (centre + step * (ranks - n / 2 + 0.25) + outlier).round(5)))
    return found


@shared
def tied_scores(bank: Bank) -> list[Scored]:
    """In the first two, one positive point and four negative ones share the middle score."""
    y, scores = np.array([1.0, 1, 1, -1, -1, -1, -1, -1]), np.array([2.0, 2, 1, 1, 1, 1, 1, 0])
    rounded = [Scored(p.y, p.scores.round() + 0) for p in untidy_scores(bank)]
    return [Scored(y, scores), Scored(y[::-1], scores[::-1]), *rounded]


class Weighted(Solved):
    """`C` holds a bound for each point."""

    C: Any
    recipe_parts = ("X", "y", "K", "C")

    @property
    def summary(self) -> str:
        return f"{self.n} points ({self.kernel} kernel, C from {min(self.C):g} to {max(self.C):g})"

    @property
    def recipe(self) -> str:
        plain = Problem(self.X, self.y, 1.0, **self.options)
        return f"{plain.recipe}\np.C = np.array({self.C.tolist()})"


def best_bias(p: Problem, alpha: np.ndarray, C: np.ndarray) -> float:
    """`formulas.bias_interval` with weights: the middle of the b that make the hinge loss least."""
    candidates = p.y - p.K @ (p.y * alpha)
    order = np.argsort(candidates)
    passed = np.cumsum(C[order]) / C[p.y > 0].sum()
    return float(candidates[order][np.searchsorted(passed, [1 - 1e-9, 1 + 1e-9])].mean())


def duality_gap(p: Problem, alpha: np.ndarray, C: np.ndarray) -> float:
    """Relative to the primal objective, for the bounds C."""
    dual = formulas.dual(p.K, p.y, alpha)
    m = formulas.margins(p.K, p.y, alpha, best_bias(p, alpha, C))
    primal = alpha.sum() - dual + C @ np.maximum(0, 1 - m)
    return float((abs(primal - dual) + abs(alpha @ p.y)) / primal)


def _solved(p: Problem, C: np.ndarray, *, sharp: bool = False) -> Weighted | None:
    """The certified optimum, if CVXOPT's defaults reach it with room to spare.

    With `sharp`, they also leave every multiplier within 2e-6 of the bound where it belongs.
    """
    solve = import_module("reference.imbalance")._multipliers
    rough, has_converged = solve(p.K, p.y, C)
    room = np.minimum(rough, C - rough)
    if not has_converged or (sharp and np.any((room > 2e-6) & (room < CLEARLY_FREE))):
        return None
    alpha, _ = solve(p.K, p.y, C, abstol=1e-12, reltol=1e-12, feastol=1e-12, maxiters=40)
    alpha = np.where(alpha < 1e-9 * C, 0, np.where(alpha > (1 - 1e-9) * C, C, alpha))
    found = Weighted(alpha, best_bias(p, alpha, C), **{**p.to_data(), "C": C})
    error = abs(formulas.dual(p.K, p.y, rough) - found.dual)
    is_same = not sharp or np.array_equal(room > 2e-6, found.free)
    suits = duality_gap(p, alpha, C) < 1e-8 and error < 2e-6 * max(1, found.dual) and is_same
    return found if suits else None


def _gather(count: int, make: Callable[[int], Weighted | None]) -> Data:
    """`make` is told how many there are so far."""
    found: Data = []
    for _ in range(1000 * count):
        if (candidate := make(len(found))) is not None:
            found.append(candidate.to_data())
            if len(found) == count:
                return found
    raise RuntimeError("too few problems qualify for the bank")


def _lopsided(rng: Rng, n: int, k: int) -> Problem:
    y = _rare_labels(rng, n, (-1) ** k)
    X = 0.7 * cloud(rng, n, 2) + np.outer(y, rng.normal(0, 0.4, 2)) + rng.normal(0, 0.3, 2)
    return Problem(X.round(2), y, 1.0, **KERNELS[k % 3])


@stored
def _clear(rng: Rng) -> Data:
    """All three kinds of multiplier, b away from 0, and a smaller bound that binds.

    Every other one has a bound for each class, and the rest one for each point.
    """

    def make(k: int) -> Weighted | None:
        p = _lopsided(rng, 8 + k, k)
        by_class = np.where(class_sizes(p.y) < p.n / 2, 3.0, 1.0) * rng.choice([0.5, 1, 2])
        found = _solved(p, rng.choice([0.3, 1, 2, 5], p.n) if k % 2 else by_class, sharp=True)
        if found is None or found.free.sum() < 2:
            return None
        alpha, C, free = found.alpha, found.C, found.free
        is_clear = (
            np.minimum(alpha, C - alpha)[free].min() >= 0.05
            and np.abs(found.margins[~free] - 1).min() >= 0.05
            and np.linalg.svd(bordered(found), compute_uv=False).min() >= 0.01
        )
        binds = np.any((alpha == C) & (C < C.max())) and alpha.max() > C.min() + 0.1
        return found if is_clear and binds and alpha.min() == 0 and abs(found.b) > 0.1 else None

    return _gather(8, make)


@stored
def _none_free(rng: Rng) -> Data:
    """b = 0 is wrong, and in every other one so is the b of the unweighted hinge loss."""

    def make(k: int) -> Weighted | None:
        p = _lopsided(rng, 8, k)
        by_class = np.where(class_sizes(p.y) < p.n / 2, 3, 1)
        C = by_class * 0.25 if k % 2 else rng.choice([1, 2, 3], p.n) * rng.choice([0.05, 0.2])
        found = _solved(p, C, sharp=True)
        if found is None or found.free.any():
            return None
        b = sum(formulas.bias_interval(p.K, p.y, found.alpha)) / 2 if k % 2 else 0
        m = formulas.margins(p.K, p.y, found.alpha, b)
        return found if formulas.violations(m, found.alpha, found.C, 0).max() > 0.1 else None

    return _gather(6, make)


@stored
def _awkward(rng: Rng) -> Data:
    """Equal points, a singular K, and bounds that lie far apart."""

    def make(k: int) -> Weighted | None:
        p = _lopsided(rng, 10 + 4 * k, k)
        p.X[-1] = p.X[0]
        return _solved(p, rng.choice([[0.01, 0.1, 1], [0.5, 2, 10], [0.1, 1, 50]][k // 2], p.n))

    return _gather(6, make)


@cache
def new_rare_points() -> np.ndarray:
    """From the rare class of `samples.imbalance`."""
    X, y = samples.imbalance(500, 10**6)
    return np.asarray(X[y > 0])


def rare_recall(p: Problem, alpha: np.ndarray, b: float) -> float:
    return float(np.mean(p.decisions(new_rare_points(), alpha, b) >= 0))


@stored
def _plain_and_balanced(rng: Rng) -> Data:
    """The gain in recall stays clear even if each decision value errs by 0.1 against it."""
    for _ in range(1000):
        p = Problem.sample("imbalance", 60, int(rng.integers(10**6)), 1.0, **KERNELS[1])
        plain, balanced = _solved(p, np.full(p.n, 0.25)), _solved(p, 7.5 / class_sizes(p.y))
        if plain and balanced:
            before = rare_recall(p, plain.alpha, plain.b + 0.1)
            if rare_recall(p, balanced.alpha, balanced.b - 0.1) >= before + CLEAR_GAIN:
                return [plain.to_data(), balanced.to_data()]
    raise RuntimeError("too few problems qualify for the bank")


def _restored(entry: "stored[Data]") -> Callable[[Bank], list[Weighted]]:
    return shared(lambda bank: [Weighted(**data) for data in entry(bank)])


clear = _restored(_clear)
none_free = _restored(_none_free)
awkward = _restored(_awkward)
plain_and_balanced = _restored(_plain_and_balanced)
