"""Scores to calibrate, and the closed forms of Platt scaling."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from hypothesis import strategies as st

from graders.theory.cases.bank_tools import Data, Rng, reference, restored
from graders.theory.cases.strategies import both_labels
from graders.theory.formulas import class_sizes
from svmgrade.checks import Bank, Student, parts, scalar, shared, stored

LOSS_TOLERANCE = 1e-3


def sigmoid(z: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + exp(z))."""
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
        return class_sizes(self.y)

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
    y = draw(both_labels(len(scores)))
    return Scored(np.array(scores), y, draw(st.sampled_from((-1.0, -2.5, 0.5))), draw(values))


def draw_scored(rng: Rng, positives: int, negatives: int, spread: float) -> Scored:
    y = rng.permutation(np.repeat([1.0, -1.0], [positives, negatives]))
    scores = (y + rng.normal(0.3, spread, len(y))).round(2)
    return Scored(scores, y, round(rng.uniform(-2.5, -1.2), 2), round(rng.uniform(0.3, 1), 2))


@shared
def untidy(bank: Bank) -> list[Scored]:
    rng = bank.rng("scores")
    return [draw_scored(rng, *sizes, 1.0) for sizes in ((2, 5), (7, 3), (1, 11))]


@shared
def extreme(bank: Bank) -> list[Scored]:
    """Very large scores of both signs, right and wrong ones. exp overflows from 710 on."""
    y = np.array([1.0, -1.0, -1.0, 1.0, 1.0])
    return [
        Scored(np.array([size, -size, size, -size, p.scores[0]]), y, p.A, p.B)
        for size, p in zip((40.0, 900.0, 3e4), untidy(bank), strict=True)
    ]


def _best(scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Return the data of the best sigmoid. The loss is convex, so a gradient of 0 proves it."""
    A, B = reference("calibration").fit_platt(scores, y)
    p = Scored(scores, y, A, B)
    residuals = p.targets - sigmoid(p.z)
    if max(abs(residuals.sum()), abs(residuals @ scores) / np.abs(scores).max(initial=1)) > 1e-5:
        raise RuntimeError("fit_platt of the reference is not at the optimum")
    return vars(p)


@stored("platt.ordinary")
def _ordinary(rng: Rng) -> Data:
    found = [draw_scored(rng, *sizes, 1.0) for sizes in ((3, 5), (9, 4), (12, 20), (35, 25))]
    return [_best(p.scores, p.y) for p in found] + [_best(-found[1].scores, found[1].y)]


@stored("platt.awkward")
def _awkward(rng: Rng) -> Data:
    found = [
        draw_scored(rng, *case) for case in ((4, 4, 0.1), (25, 30, 0.1), (1, 40, 0.1), (57, 3, 0.3))
    ]
    equal = [_best(np.full(6, value), np.array([1.0, *[-1.0] * 5])) for value in (0.0, 1.5)]
    return [_best(p.scores, p.y) for p in found] + equal


@stored("platt.large")
def _large(rng: Rng) -> Data:
    """Examples in which all scores are large, and one with a single large score."""
    small, many = draw_scored(rng, 4, 7, 0.8), draw_scored(rng, 22, 18, 0.8)
    far = np.where(np.arange(40) == 0, 2000 * many.y, many.scores)
    cases = [(small.scores * 100, small.y), (many.scores * 1000, many.y), (far, many.y)]
    return [_best(*case) for case in cases]


ordinary = restored(_ordinary, Scored)
awkward = restored(_awkward, Scored)
large = restored(_large, Scored)
