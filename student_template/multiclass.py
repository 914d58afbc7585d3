"""More than two classes, from machines that know only two.

There are k >= 3 classes, numbered 0 to k - 1 in the sorted order of their labels. labels has shape
(n,) and holds numbers or strings.

A duel is a pair of classes (i, j) with i < j. The k (k - 1) / 2 duels always come in the order
(0, 1), (0, 2), ..., (0, k - 1), (1, 2), ..., (k - 2, k - 1). As in `SVM`, the later class is the
positive one: a decision value above 0 is a win for j, and any other, 0 included, a win for i.

The two classifiers may use your own `SVM`. No function or method may change its arguments.
"""

from typing import Self

import numpy as np


def rest_targets(labels: np.ndarray) -> np.ndarray:
    """Return the (n, k) matrix whose column c is +1.0 for the points of class c, and -1.0 else."""
    raise NotImplementedError


def vote_winners(values: np.ndarray, k: int) -> np.ndarray:
    """Return the number of the class that wins most duels, for each row, with shape (m,).

    values has a row for each of m points, and a column for each duel. Among classes with equally
    many wins, the lowest number is the winner.
    """
    raise NotImplementedError


def summed_confidence(values: np.ndarray, k: int) -> np.ndarray:
    """Return the (m, k) matrix of each class's sum over its duels.

    values is as in `vote_winners`. A duel (i, j) with value f adds f to class j and -f to class i.
    """
    raise NotImplementedError


class OneVsRest:
    """One RBF machine for each class, trained on all points with that class as the positive one.

    It does not standardise. The checks compare decision values with the optimum's, to within 0.1,
    and ask only for clear predictions. After `fit`, classes_ holds the labels' values, sorted.
    """

    def __init__(self, C: float, gamma: float) -> None:
        """Keep the options, which are those of every machine."""
        raise NotImplementedError

    def fit(self, X: np.ndarray, labels: np.ndarray) -> Self:
        """Train on X, forgetting any earlier training, and return self."""
        raise NotImplementedError

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the (len(X), k) matrix whose column c holds the decision values of machine c."""
        raise NotImplementedError

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return for each row the label with the largest decision value, even if that is < 0."""
        raise NotImplementedError


class OneVsOne:
    """One RBF machine for each duel, trained on the points of its two classes alone.

    It does not standardise. The checks compare decision values with the optimum's, to within 0.1.
    After `fit`, classes_ holds the labels' values, sorted.
    """

    def __init__(self, C: float, gamma: float, rule: str) -> None:
        """Keep the options. rule is "vote" or "confidence", and matters to `predict` alone."""
        raise NotImplementedError

    def fit(self, X: np.ndarray, labels: np.ndarray) -> Self:
        """Train on X, forgetting any earlier training, and return self."""
        raise NotImplementedError

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the decision values, with a row for each row of X and a column for each duel."""
        raise NotImplementedError

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return a label for each row of X.

        With "vote" it is that of `vote_winners`, ties included. With "confidence" it is the one
        with the largest `summed_confidence`, where only clear cases are asked.
        """
        raise NotImplementedError
