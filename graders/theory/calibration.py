"""Examples for stage `calibration`, and the closed forms of Platt scaling."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from hypothesis import strategies as st

from graders.theory import datasets
from graders.theory.samples import GENERATORS
from svmgrade.checks import Bank, Student, instance, parts, scalar, shared, stored, vector

Rng = np.random.Generator
Data = list[dict[str, Any]]
LOSS_TOLERANCE = 1e-3
SCORE_TOLERANCE = 0.1
PROBABILITY_TOLERANCE = 0.04


def sigmoid(z: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(z))."""
    return np.asarray((1 - np.tanh(z / 2)) / 2)


@dataclass
class Scored:
    """Decision values, labels and a sigmoid. In the bank, that sigmoid is the best one."""

    scores: np.ndarray
    y: np.ndarray
    A: float
    B: float

    @property
    def z(self) -> np.ndarray:
        return np.asarray(self.A * self.scores + self.B)

    @property
    def counts(self) -> np.ndarray:
        """The size of each point's own class."""
        return np.asarray(np.sum(self.y[:, None] == self.y, axis=1))

    @property
    def targets(self) -> np.ndarray:
        return np.asarray(0.5 + self.y * (0.5 - 1 / (self.counts + 2)))

    def loss(self, z: np.ndarray, t: np.ndarray | None = None) -> float:
        t = self.targets if t is None else t
        return float(t @ np.logaddexp(0, z) + (1 - t) @ np.logaddexp(0, -z))

    def fitted(self, student: Student) -> tuple[float, float]:
        A, B = parts(student.fit_platt(self.scores, self.y), "A", "B")
        return scalar(A, "A"), scalar(B, "B")


@cache
@st.composite
def scored(draw: st.DrawFn) -> Scored:
    values = st.sampled_from((0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0))
    scores = draw(st.lists(values, min_size=2, max_size=8))
    bits = draw(st.integers(1, 2 ** len(scores) - 2))
    y = np.array([1.0 if bits >> k & 1 else -1.0 for k in range(len(scores))])
    return Scored(np.array(scores), y, draw(st.sampled_from((-1.0, -2.5, 0.5))), draw(values))


def _drawn(rng: Rng, positives: int, negatives: int, spread: float) -> Scored:
    y = rng.permutation(np.repeat([1.0, -1.0], [positives, negatives]))
    scores = (y + rng.normal(0.3, spread, len(y))).round(2)
    return Scored(scores, y, round(rng.uniform(-2.5, -1.2), 2), round(rng.uniform(0.3, 1), 2))


@shared
def untidy(bank: Bank) -> list[Scored]:
    rng = bank.rng("scores")
    return [_drawn(rng, *sizes, 1.0) for sizes in ((2, 5), (7, 3), (1, 11))]


@shared
def extreme(bank: Bank) -> list[Scored]:
    """Sure and right, and sure and wrong, on both sides. exp overflows from 710 on."""
    y = np.array([1.0, -1.0, -1.0, 1.0, 1.0])
    return [
        Scored(np.array([size, -size, size, -size, p.scores[0]]), y, p.A, p.B)
        for size, p in zip((40.0, 900.0, 3e4), untidy(bank), strict=True)
    ]


def _best(scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """The loss is convex, so a gradient of 0 certifies the least one."""
    A, B = import_module("reference.calibration").fit_platt(scores, y)
    p = Scored(scores, y, A, B)
    residuals = p.targets - sigmoid(p.z)
    if max(abs(residuals.sum()), abs(residuals @ scores) / np.abs(scores).max(initial=1)) > 1e-5:
        raise RuntimeError("fit_platt of the reference is not at the optimum")
    return vars(p)


@stored
def _ordinary(rng: Rng) -> Data:
    found = [_drawn(rng, *sizes, 1.0) for sizes in ((3, 5), (9, 4), (12, 20), (35, 25))]
    return [_best(p.scores, p.y) for p in found] + [_best(-found[1].scores, found[1].y)]


@stored
def _awkward(rng: Rng) -> Data:
    found = [
        _drawn(rng, *case) for case in ((4, 4, 0.1), (25, 30, 0.1), (1, 40, 0.1), (57, 3, 0.3))
    ]
    equal = [_best(np.full(6, value), np.array([1.0, *[-1.0] * 5])) for value in (0.0, 1.5)]
    return [_best(p.scores, p.y) for p in found] + equal


@stored
def _large(rng: Rng) -> Data:
    """Large throughout, and then one sure and right score among ordinary ones."""
    small, many = _drawn(rng, 4, 7, 0.8), _drawn(rng, 22, 18, 0.8)
    far = np.where(np.arange(40) == 0, 2000 * many.y, many.scores)
    cases = [(small.scores * 100, small.y), (many.scores * 1000, many.y), (far, many.y)]
    return [_best(*case) for case in cases]


ordinary = shared(lambda bank: [Scored(**data) for data in _ordinary(bank)])
awkward = shared(lambda bank: [Scored(**data) for data in _awkward(bank)])
large = shared(lambda bank: [Scored(**data) for data in _large(bank)])


class Sample:
    """Rows in three folds, and new points, from a sample in the plane or a real data set."""

    recipe_parts = ("X", "y", "folds", "new")

    def __init__(self, name: str, seed: int) -> None:
        rng = np.random.default_rng(seed)
        if name in GENERATORS:
            X, y = GENERATORS[name](50, seed)
        else:
            X, labels = datasets.load(name)
            rows = rng.permutation(len(X))[:65]
            X, y = X[rows], np.where(labels[rows] == np.unique(labels)[1], 1.0, -1.0)
            X = (X - X[20:].mean(axis=0)) / X[20:].std(axis=0)
        self.new, self.X, self.y = X[:20], X[20:], y[20:]
        self.folds = rng.permutation(np.arange(len(self.y)) % (4 if name == "moons" else 3))
        self.summary = f"{len(self.y)} rows of the {name} data"
        self.recipe = f"from graders.theory.calibration import Sample\np = Sample({name!r}, {seed})"


class Calibrated(Sample):
    """`held_out` and `seen` are decision values for X. `final` and `by_fold` are those for `new`.

    `sigmoid` is the (A, B) of `held_out`, and `overfit` that of `seen`.
    """

    def __init__(self, name: str, seed: int, C: float, gamma: float, **found: Any) -> None:
        super().__init__(name, seed)
        self.C, self.gamma = C, gamma
        self.held_out, self.seen = found["held_out"], found["seen"]
        self.final, self.by_fold = found["final"], found["by_fold"]
        self.sigmoid, self.overfit = found["sigmoid"], found["overfit"]
        self.expected = self.through(self.final, *self.sigmoid)

    @staticmethod
    def through(values: np.ndarray, A: float, B: float) -> np.ndarray:
        return sigmoid(A * values + B)

    def scores(self, student: Student) -> np.ndarray:
        answer = student.held_out_scores(self.X, self.y, self.folds, self.C, self.gamma)
        return vector(answer, len(self.y))

    def model(self, student: Student) -> Any:
        model = instance(student.CalibratedSVM(self.C, self.gamma))
        model.fit(self.X, self.y, self.folds)
        return model


def _calibrated(rng: Rng, name: str, C: float, gamma: float, overfit_by: float) -> dict[str, Any]:
    """Every machine has one optimal b, the sigmoid is not steep, and the usual mistakes show."""
    splits = import_module("reference._splits")
    fit = import_module("reference.calibration").fit_platt
    while True:
        s = Sample(name, seed := int(rng.integers(10**6)))
        rests = [s.folds != fold for fold in np.unique(s.folds)]
        if any(len(set(s.y[rest])) < 2 for rest in rests):
            continue
        held_out = splits.held_out(s.X, s.y, s.folds, C, gamma)
        both = splits.decisions(s.X, s.y, np.vstack([s.X, s.new]), C, gamma)
        if not all(np.ptp(ends, axis=0).max() < 1e-3 for ends in (held_out, both)):
            continue
        seen, final = np.split(both[0], [len(s.y)])
        by_fold = [splits.decisions(s.X[r], s.y[r], s.new, C, gamma, rough=True)[0] for r in rests]
        data = {"name": name, "seed": seed, "C": C, "gamma": gamma, "held_out": held_out[0]}
        data |= {"seen": seen, "final": final, "by_fold": np.array(by_fold)}
        data |= {"sigmoid": fit(held_out[0], s.y), "overfit": fit(seen, s.y)}
        p = Calibrated(**data)
        if (
            -3 < p.sigmoid[0] < -0.5
            and np.ptp(p.expected) > 0.3
            and np.abs(p.seen - p.held_out).max() > 3 * SCORE_TOLERANCE
            and np.abs(p.through(p.final, *p.overfit) - p.expected).max() >= overfit_by
        ):
            return data


@stored
def _in_the_plane(rng: Rng) -> Data:
    return [_calibrated(rng, "moons", 2.0, 0.7, 0), _calibrated(rng, "imbalance", 6.0, 0.3, 0)]


@stored
def _by_heart(rng: Rng) -> Data:
    """The machine learns its training set by heart, so those scores make a far surer sigmoid."""
    return [_calibrated(rng, "overlap", 10.0, 3.0, 4 * PROBABILITY_TOLERANCE)]


@stored
def _real(rng: Rng) -> Data:
    return [_calibrated(rng, "breast_cancer", 3.0, 0.02, 0)]


in_the_plane = shared(lambda bank: [Calibrated(**data) for data in _in_the_plane(bank)])
by_heart = shared(lambda bank: Calibrated(**_by_heart(bank)[0]))
real = shared(lambda bank: Calibrated(**_real(bank)[0]))
