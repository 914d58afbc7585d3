"""Platt scaling: from a decision value f to the probability of the label +1,

    p = 1 / (1 + exp(A f + B))

Mind the sign: A is negative when a larger f speaks for +1. scores holds decision values and has
shape (n,). y has shape (n,) and holds both -1.0 and +1.0. folds holds each row's fold, an integer
from 0 to k - 1.

`held_out_scores` and `CalibratedSVM` may use your own `SVM`. No function or method may change its
arguments.
"""

from typing import Self

import numpy as np

from . import _arguments
from .model import SVM

_NEWTON_STEPS = 200
_ENOUGH = 1e-12  # a step that promises less than this is not worth taking


def platt_targets(y: np.ndarray) -> np.ndarray:
    """Return the smoothed targets, with shape (n,).

    With P labels of +1 and N of -1, a positive point gets (P + 1) / (P + 2), and a negative one
    1 / (N + 2).
    """
    _, y = _arguments.labelled(np.zeros((len(y), 0)), y)
    positives, negatives = np.sum(y > 0), np.sum(y < 0)
    return np.where(y > 0, (positives + 1) / (positives + 2), 1 / (negatives + 2))


def platt_probabilities(scores: np.ndarray, A: float, B: float) -> np.ndarray:
    """Return p for each score, with shape (n,). A f + B may be as large as 1e5 in either sign."""
    z = A * _arguments.finite("scores", scores, 1) + B
    return np.asarray(np.exp(-np.logaddexp(0, z)))


def platt_loss(scores: np.ndarray, targets: np.ndarray, A: float, B: float) -> float:
    """Return the negative log-likelihood, -sum(t log(p) + (1 - t) log(1 - p)), with natural logs.

    targets holds each t, from 0 to 1. The answer must be right even where p rounds to 0 or 1:
    A f + B may be as large as 1e5 in either sign. So do not clip p.
    """
    scores = _arguments.finite("scores", scores, 1)
    targets = _arguments.vector("targets", targets, len(scores))
    exponent = A * scores + B
    return float(np.sum(np.logaddexp(0, exponent) - (1 - targets) * exponent))


def fit_platt(scores: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return (A, B) whose `platt_loss`, with the smoothed targets, is within 0.001 of the least.

    Any method will do. It must hold when the scores separate the classes, when one class is rare,
    when all scores are equal (many answers are then right), and for scores as large as 1e4.
    """
    t = platt_targets(y)
    scores = _arguments.vector("scores", scores, len(t))
    size = np.abs(scores).max() or 1.0
    f = scores / size
    design = np.column_stack([f, np.ones(len(f))])
    point = np.array([0.0, np.log((np.sum(np.less(y, 0)) + 1) / (np.sum(np.greater(y, 0)) + 1))])
    for _ in range(_NEWTON_STEPS):
        p = platt_probabilities(f, *point)
        gradient = design.T @ (t - p)
        hessian = (design.T * (p * (1 - p))) @ design + 1e-12 * np.eye(2)
        step = -np.linalg.solve(hessian, gradient)
        if -gradient @ step < _ENOUGH:
            break
        loss = platt_loss(f, t, *point)
        while platt_loss(f, t, *(point + step)) > loss + 1e-4 * gradient @ step:
            step /= 2
        point += step
    return float(point[0] / size), float(point[1])


def held_out_scores(
    X: np.ndarray, y: np.ndarray, folds: np.ndarray, C: float, gamma: float
) -> np.ndarray:
    """Return each row's decision value from an RBF machine trained on all the other folds.

    The answer has shape (n,), in the order of the rows of X. Do not standardise. The checks compare
    it with the optimum's values, to within 0.1.
    """
    X, y = _arguments.labelled(X, y)
    folds = _arguments.vector("folds", folds, len(y))
    values = np.zeros(len(y))
    for fold in np.unique(folds):
        held = folds == fold
        machine = SVM(C, "rbf", gamma).fit(X[~held], y[~held])
        values[held] = machine.decision_function(X[held])
    return values


class CalibratedSVM:
    """An RBF machine that gives probabilities. It does not standardise.

    The checks compare them with those of the exact optima, to within 0.04.
    """

    def __init__(self, C: float, gamma: float) -> None:
        """Keep the options, which are those of every machine."""
        self.C, self.gamma = C, gamma

    def fit(self, X: np.ndarray, y: np.ndarray, folds: np.ndarray) -> Self:
        """Fit one sigmoid and one machine, forgetting earlier ones, and return self.

        The sigmoid is `fit_platt` of all the `held_out_scores` together. The machine, which scores
        new points, is trained on all rows.
        """
        self.A_, self.B_ = fit_platt(held_out_scores(X, y, folds, self.C, self.gamma), y)
        self.svm_ = SVM(self.C, "rbf", self.gamma).fit(X, y)
        return self

    def probability(self, X: np.ndarray) -> np.ndarray:
        """Return the probability of the label +1 for each row of X, with shape (len(X),)."""
        return platt_probabilities(self.svm_.decision_function(X), self.A_, self.B_)
