"""More than two classes, from machines that know only two.

There are k >= 3 classes, numbered 0 to k - 1 in the sorted order of their labels. labels has shape
(n,) and holds numbers or strings.

A duel is a pair of classes (i, j) with i < j. The k (k - 1) / 2 duels always come in the order
(0, 1), (0, 2), ..., (0, k - 1), (1, 2), ..., (k - 2, k - 1). As in `SVM`, the later class is the
positive one: a decision value above 0 is a win for j, and any other, 0 included, a win for i.

The two classifiers may use your own `SVM`. No function or method may change its arguments.
"""

from itertools import combinations
from typing import Self

import numpy as np

from . import _arguments
from .model import SVM


def rest_targets(labels: np.ndarray) -> np.ndarray:
    """Return the (n, k) matrix whose column c is +1.0 for the points of class c, and -1.0 else."""
    return np.where(np.asarray(labels)[:, None] == _classes(labels), 1.0, -1.0)


def vote_winners(values: np.ndarray, k: int) -> np.ndarray:
    """Return the number of the class that wins most duels, for each row, with shape (m,).

    values has a row for each of m points, and a column for each duel. Among classes with equally
    many wins, the lowest number is the winner.
    """
    return np.asarray(_wins(_duel_values(values, k), k).argmax(axis=1))


def _wins(values: np.ndarray, k: int) -> np.ndarray:
    """Count the duels that each class wins, for each row."""
    wins = np.zeros((len(values), k))
    for column, (i, j) in zip(values.T, _duels(k), strict=True):
        wins[:, j] += column > 0
        wins[:, i] += column <= 0
    return wins


def summed_confidence(values: np.ndarray, k: int) -> np.ndarray:
    """Return the (m, k) matrix of each class's sum over its duels.

    values is as in `vote_winners`. A duel (i, j) with value f adds f to class j and -f to class i.
    """
    values = _duel_values(values, k)
    sums = np.zeros((len(values), k))
    for f, (i, j) in zip(values.T, _duels(k), strict=True):
        sums[:, j] += f
        sums[:, i] -= f
    return sums


class OneVsRest:
    """One RBF machine for each class, trained on all points with that class as the positive one.

    It does not standardise. The checks compare decision values with the optimum's, to within 0.1,
    and ask only for clear predictions. After `fit`, classes_ holds the labels' values, sorted.
    """

    def __init__(self, C: float, gamma: float) -> None:
        """Keep the options, which are those of every machine."""
        self.C, self.gamma = C, gamma

    def fit(self, X: np.ndarray, labels: np.ndarray) -> Self:
        """Train on X, forgetting any earlier training, and return self."""
        self.classes_ = _classes(labels)
        self.machines_ = [SVM(self.C, "rbf", self.gamma).fit(X, y) for y in rest_targets(labels).T]
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the (len(X), k) matrix whose column c holds the decision values of machine c."""
        return np.column_stack([machine.decision_function(X) for machine in self.machines_])

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return for each row the label with the largest decision value, even if that is < 0."""
        return np.asarray(self.classes_[self.decision_function(X).argmax(axis=1)])


class OneVsOne:
    """One RBF machine for each duel, trained on the points of its two classes alone.

    It does not standardise. The checks compare decision values with the optimum's, to within 0.1.
    After `fit`, classes_ holds the labels' values, sorted.
    """

    def __init__(self, C: float, gamma: float, rule: str) -> None:
        """Keep the options. rule is "vote" or "confidence", and matters to `predict` alone."""
        if rule not in ("vote", "confidence"):
            raise ValueError(f'rule must be "vote" or "confidence", not {rule!r}')
        self.C, self.gamma, self.rule = C, gamma, rule

    def fit(self, X: np.ndarray, labels: np.ndarray) -> Self:
        """Train on X, forgetting any earlier training, and return self."""
        X, labels = _arguments.finite("X", X, 2), np.asarray(labels)
        if len(labels) != len(X):
            raise ValueError(f"labels has {len(labels)} entries, but {len(X)} are needed")
        self.classes_ = _classes(labels)
        self.duellists_ = []
        for i, j in _duels(len(self.classes_)):
            rows = np.isin(labels, self.classes_[[i, j]])
            y = np.where(labels[rows] == self.classes_[j], 1.0, -1.0)
            self.duellists_.append(SVM(self.C, "rbf", self.gamma).fit(X[rows], y))
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the decision values, with a row for each row of X and a column for each duel."""
        return np.column_stack([duellist.decision_function(X) for duellist in self.duellists_])

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return a label for each row of X.

        With "vote" it is that of `vote_winners`, ties included. With "confidence" it is the one
        with the largest `summed_confidence`, where only clear cases are asked.
        """
        values, k = self.decision_function(X), len(self.classes_)
        if self.rule == "vote":
            return np.asarray(self.classes_[vote_winners(values, k)])
        return np.asarray(self.classes_[summed_confidence(values, k).argmax(axis=1)])


def _classes(labels: np.ndarray) -> np.ndarray:
    classes = np.unique(labels)
    if np.ndim(labels) != 1 or len(classes) < 2:
        raise ValueError("labels must be flat, and hold at least two different values")
    return classes


def _duels(k: int) -> list[tuple[int, int]]:
    return list(combinations(range(k), 2))


def _duel_values(values: np.ndarray, k: int) -> np.ndarray:
    values = _arguments.finite("values", values, 2)
    if k < 2 or values.shape[1] != k * (k - 1) // 2:
        raise ValueError(f"values has {values.shape[1]} columns, not one a duel of {k} classes")
    return values
