"""Choosing C and gamma by cross-validation, and keeping the model that comes of it.

X has shape (n, d), and its columns may differ widely in scale. labels has shape (n,) and holds
numbers or strings. To standardise is to do what `Standardizer` does.

`grid_scores` and `ScaledSVM` may use your own `Standardizer` and `SVM`. Nothing in this stage may
use pickle, not even through NumPy or joblib. No function or method may change its arguments.
"""

import json
from typing import Self

import numpy as np

from . import _arguments
from .model import SVM, Standardizer, scale_gamma


def stratified_folds(labels: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return each row's fold, a whole number from 0 to k - 1, with shape (n,). 2 <= k <= n.

    There may be any number of classes, and a class may have fewer than k rows. For each class, the
    folds' counts of it differ by at most 1. The sizes of the folds differ by at most 1 too.

    Shuffle the rows of each class, with random numbers that depend on seed alone: the same labels
    and seed give the same folds.
    """
    labels = np.asarray(labels)
    if labels.ndim != 1 or not 2 <= k <= len(labels):
        raise ValueError(f"labels must be flat, and k from 2 to their number, not {k}")
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    folds = np.empty(len(labels), dtype=int)
    folds[by_class] = np.arange(len(labels)) % k  # each class goes on where the last one ended
    return folds


def log_grid(low: float, high: float, count: int) -> np.ndarray:
    """Return count >= 2 rising values from low to high, both included, with a constant ratio.

    low and high are the values themselves, not exponents, and 0 < low < high.
    """
    _arguments.positive("low", low)
    _arguments.positive("high - low", high - low)
    _arguments.positive("count - 1", count - 1)
    return np.geomspace(low, high, count)


def gamma_grid(X: np.ndarray, decades: int) -> np.ndarray:
    """Return 2 * decades + 1 rising values, each 10 times the last, for decades >= 1.

    The middle one is 1 / (d * X.var()), as in `scale_gamma`. X is taken as it is given.
    """
    _arguments.positive("decades", decades)
    return np.asarray(scale_gamma(X) * 10.0 ** np.arange(-decades, decades + 1))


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
    X, labels = _arguments.finite("X", X, 2), np.asarray(labels)
    folds = _arguments.vector("folds", folds, len(X))
    if labels.shape != folds.shape or len(set(folds)) < 2:
        raise ValueError("each row needs a label, and there must be at least two folds")
    accuracies = []
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        scaler = Standardizer().fit(X[train])
        known, unseen = scaler.transform(X[train]), scaler.transform(X[test])
        table = np.zeros((len(Cs), len(gammas)))
        for row, column in np.ndindex(table.shape):
            machine = SVM(Cs[row], "rbf", gammas[column]).fit(known, labels[train])
            table[row, column] = np.mean(machine.predict(unseen) == labels[test])
        accuracies.append(table)
    return np.asarray(np.mean(accuracies, axis=0))


def best_setting(scores: np.ndarray, Cs: np.ndarray, gammas: np.ndarray) -> tuple[float, float]:
    """Return the (C, gamma) with the highest score. scores is laid out as in `grid_scores`.

    Cs and gammas rise. Among equal scores take the smallest C, and for that C the smallest gamma.
    Scores are either exactly equal or at least 0.001 apart.
    """
    scores = _arguments.finite("scores", scores, 2)
    Cs = _arguments.vector("Cs", Cs, scores.shape[0])
    gammas = _arguments.vector("gammas", gammas, scores.shape[1])
    i, j = np.unravel_index(scores.argmax(), scores.shape)
    return float(Cs[i]), float(gammas[j])


class ScaledSVM:
    """A standardiser and an RBF machine as one model, which takes raw data and can be saved.

    The checks compare decision values with the optimum's, to within 0.1.
    """

    def __init__(self, C: float = 1.0, gamma: float | str = "scale") -> None:
        """Keep the options. "scale" is `scale_gamma` of the standardised training data."""
        self.C, self.gamma = C, gamma

    def fit(self, X: np.ndarray, labels: np.ndarray) -> Self:
        """Fit the standardiser and then the machine, forgetting earlier ones, and return self.

        labels holds two values. The later one in sorted order is the positive class.
        """
        self.scaler_ = Standardizer().fit(X)
        self.svm_ = SVM(self.C, "rbf", self.gamma).fit(self.scaler_.transform(X), labels)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return f for each raw row of X, standardised as in `fit`, with shape (len(X),)."""
        return self.svm_.decision_function(self.scaler_.transform(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return a label for each raw row of X: the positive class where f > 0."""
        return np.asarray(self.svm_.classes_[(self.decision_function(X) > 0).astype(int)])

    def to_json(self) -> str:
        """Return the fitted model, standardiser included, as JSON text in a layout of your own."""
        saved = {
            "options": [self.C, self.gamma],
            "scaler": {name: getattr(self.scaler_, name).tolist() for name in ("mean_", "scale_")},
            "arrays": {name: getattr(self.svm_, name).tolist() for name in _MACHINE_ARRAYS},
            "gamma": self.svm_.gamma_,
            "b": self.svm_.b_,
        }
        return json.dumps(saved)

    def from_json(self, text: str) -> Self:
        """Become the model that `to_json` wrote, and return self.

        It is called on a new ScaledSVM() in another process, so the text is all there is. The
        decision values must then be the saved model's to within 1e-6, and the labels the same.
        """
        saved = json.loads(text)
        self.scaler_, self.svm_ = Standardizer(), SVM()
        try:
            self.C, self.gamma = saved["options"]
            for name in ("mean_", "scale_"):
                setattr(self.scaler_, name, np.array(saved["scaler"][name]))
            for name in _MACHINE_ARRAYS:
                setattr(self.svm_, name, np.array(saved["arrays"][name]))
            self.svm_.gamma_, self.svm_.b_ = saved["gamma"], saved["b"]
        except (KeyError, TypeError) as error:
            raise ValueError("the text is not a saved ScaledSVM") from error
        return self


_MACHINE_ARRAYS = ("classes_", "support_vectors_", "coefficients_")
