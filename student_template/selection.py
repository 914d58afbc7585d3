"""Choosing C and gamma by cross-validation, and keeping the model that comes of it.

X has shape (n, d), and its columns may differ widely in scale. labels has shape (n,) and holds
numbers or strings. To standardise is to do what `Standardizer` does.

`grid_scores` and `ScaledSVM` may use your own `Standardizer` and `SVM`. Nothing in this stage may
use pickle, not even through NumPy or joblib. No function or method may change its arguments.
"""

from typing import Self

import numpy as np


def stratified_folds(labels: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return each row's fold, a whole number from 0 to k - 1, with shape (n,). 2 <= k <= n.

    There may be any number of classes, and a class may have fewer than k rows. For each class, the
    folds' counts of it differ by at most 1. The sizes of the folds differ by at most 1 too.

    Shuffle the rows of each class, with random numbers that depend on seed alone: the same labels
    and seed give the same folds.
    """
    raise NotImplementedError


def log_grid(low: float, high: float, count: int) -> np.ndarray:
    """Return count >= 2 rising values from low to high, both included, with a constant ratio.

    low and high are the values themselves, not exponents, and 0 < low < high.
    """
    raise NotImplementedError


def gamma_grid(X: np.ndarray, decades: int) -> np.ndarray:
    """Return 2 * decades + 1 rising values, each 10 times the last, for decades >= 1.

    The middle one is 1 / (d * X.var()), as in `scale_gamma`. X is taken as it is given.
    """
    raise NotImplementedError


def grid_scores(
    X: np.ndarray, labels: np.ndarray, folds: np.ndarray, Cs: np.ndarray, gammas: np.ndarray
) -> np.ndarray:
    """Return cross-validated accuracies from 0 to 1: a row for each C, a column for each gamma.

    labels holds two values. folds holds each row's fold, an integer from 0 to k - 1. For each fold,
    train an RBF machine on the rows of all other folds, and take its accuracy on the rows of this
    one. A score is the plain mean of these k accuracies, even if the folds differ in size.

    Standardise inside each fold: both parts by the statistics of the training rows alone.
    A prediction whose decision value is within 0.1 of 0 may go either way.
    """
    raise NotImplementedError


def best_setting(scores: np.ndarray, Cs: np.ndarray, gammas: np.ndarray) -> tuple[float, float]:
    """Return the (C, gamma) with the highest score. scores is laid out as in `grid_scores`.

    Cs and gammas rise. Among equal scores take the smallest C, and for that C the smallest gamma.
    Scores are either exactly equal or at least 0.001 apart.
    """
    raise NotImplementedError


class ScaledSVM:
    """A standardiser and an RBF machine as one model, which takes raw data and can be saved.

    The checks compare decision values with the optimum's, to within 0.1.
    """

    def __init__(self, C: float = 1.0, gamma: float | str = "scale") -> None:
        """Keep the options. "scale" is `scale_gamma` of the standardised training data."""
        raise NotImplementedError

    def fit(self, X: np.ndarray, labels: np.ndarray) -> Self:
        """Fit the standardiser and then the machine, forgetting earlier ones, and return self.

        labels holds two values. The later one in sorted order is the positive class.
        """
        raise NotImplementedError

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return f for each raw row of X, standardised as in `fit`, with shape (len(X),)."""
        raise NotImplementedError

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return a label for each raw row of X: the positive class where f > 0."""
        raise NotImplementedError

    def to_json(self) -> str:
        """Return the fitted model, standardiser included, as JSON text in a layout of your own."""
        raise NotImplementedError

    def from_json(self, text: str) -> Self:
        """Become the model that `to_json` wrote, and return self.

        It is called on a new ScaledSVM() in another process, so the text is all there is. The
        decision values must then be the saved model's to within 1e-6, and the labels the same.
        """
        raise NotImplementedError
