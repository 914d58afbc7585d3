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


def platt_targets(y: np.ndarray) -> np.ndarray:
    """Return the smoothed targets, with shape (n,).

    With P labels of +1 and N of -1, a positive point gets (P + 1) / (P + 2), and a negative one
    1 / (N + 2).
    """
    raise NotImplementedError


def platt_probabilities(scores: np.ndarray, A: float, B: float) -> np.ndarray:
    """Return p for each score, with shape (n,). A f + B may be as large as 1e5 in either sign."""
    raise NotImplementedError


def platt_loss(scores: np.ndarray, targets: np.ndarray, A: float, B: float) -> float:
    """Return the negative log-likelihood, -sum(t log(p) + (1 - t) log(1 - p)), with natural logs.

    targets holds each t, from 0 to 1. The answer must be right even where p rounds to 0 or 1:
    A f + B may be as large as 1e5 in either sign. So do not clip p.
    """
    raise NotImplementedError


def fit_platt(scores: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return (A, B) whose `platt_loss`, with the smoothed targets, is within 0.001 of the least.

    Any method will do. It must hold when the scores separate the classes, when one class is rare,
    when all scores are equal (many answers are then right), and for scores as large as 1e4.
    """
    raise NotImplementedError


def held_out_scores(
    X: np.ndarray, y: np.ndarray, folds: np.ndarray, C: float, gamma: float
) -> np.ndarray:
    """Return each row's decision value from an RBF machine trained on all the other folds.

    The answer has shape (n,), in the order of the rows of X. Do not standardise. The checks compare
    it with the optimum's values, to within 0.1.
    """
    raise NotImplementedError


class CalibratedSVM:
    """An RBF machine that gives probabilities. It does not standardise.

    The checks compare them with those of the exact optima, to within 0.04.
    """

    def __init__(self, C: float, gamma: float) -> None:
        """Keep the options, which are those of every machine."""
        raise NotImplementedError

    def fit(self, X: np.ndarray, y: np.ndarray, folds: np.ndarray) -> Self:
        """Fit one sigmoid and one machine, forgetting earlier ones, and return self.

        The sigmoid is `fit_platt` of all the `held_out_scores` together. The machine, which scores
        new points, is trained on all rows.
        """
        raise NotImplementedError

    def probability(self, X: np.ndarray) -> np.ndarray:
        """Return the probability of the label +1 for each row of X, with shape (len(X),)."""
        raise NotImplementedError
