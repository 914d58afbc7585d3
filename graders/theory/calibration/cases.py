"""Data in folds, with the held-out scores and probabilities of the optimal machines."""

from typing import Any

import numpy as np

from graders.theory import datasets
from graders.theory.calibration.platt import sigmoid
from graders.theory.cases.bank_tools import Data, Rng, new_seed, reference, restored
from graders.theory.samples import GENERATORS
from svmgrade.checks import Student, instance, shared, stored, vector

SCORE_TOLERANCE = 0.1
PROBABILITY_TOLERANCE = 0.04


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
            X = datasets.at_unit_scale(name, X, np.arange(20, 65))
        self.new, self.X, self.y = X[:20], X[20:], y[20:]
        self.folds = rng.permutation(np.arange(len(self.y)) % (4 if name == "moons" else 3))
        self.summary = f"{len(self.y)} rows of the {name} data"
        self.recipe = (
            f"from graders.theory.calibration.cases import Sample\np = Sample({name!r}, {seed})"
        )


class Calibrated(Sample):
    """A Sample with the optimal machines' answers, and those of the usual mistakes.

    `held_out` and `seen` are decision values for X. `final` and `by_fold` are those for `new`.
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
    """Draw data with a unique b for each machine and a gentle sigmoid, on which mistakes show."""
    splits = reference("_splits")
    fit = reference("calibration").fit_platt
    while True:
        s = Sample(name, seed := new_seed(rng))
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


@stored("calibration.in_the_plane")
def _in_the_plane(rng: Rng) -> Data:
    return [_calibrated(rng, "moons", 2.0, 0.7, 0), _calibrated(rng, "imbalance", 6.0, 0.3, 0)]


@stored("calibration.by_heart")
def _by_heart(rng: Rng) -> Data:
    """A machine that overfits, so that its training scores give a far too steep sigmoid."""
    return [_calibrated(rng, "overlap", 10.0, 3.0, 4 * PROBABILITY_TOLERANCE)]


@stored("calibration.real")
def _real(rng: Rng) -> Data:
    return [_calibrated(rng, "breast_cancer", 3.0, 0.02, 0)]


in_the_plane = restored(_in_the_plane, Calibrated)
by_heart = shared(lambda bank: Calibrated(**_by_heart(bank)[0]))
real = shared(lambda bank: Calibrated(**_real(bank)[0]))
