"""For the bank: the decision values of optimal RBF machines, trained on parts of the data.

The optimal b can be an interval, so each answer has a first axis of two: the lowest and the highest
value. It is NaN where no optimum could be certified.
"""

from itertools import combinations

import numpy as np

from ._oracle import optimum
from .kernels import rbf_kernel
from .model import Standardizer, scale_gamma
from .smo import solve_smo


def decisions(
    X: np.ndarray, y: np.ndarray, new: np.ndarray, C: float, gamma: float, *, rough: bool = False
) -> np.ndarray:
    """Return f for the points `new`. `rough` skips the certificate, for the values of mistakes."""
    K = rbf_kernel(X, X, gamma)
    found = solve_smo(K, y, C, 1e-3) if rough else optimum(K, y, C)
    if found is None:
        return np.full((2, len(new)), np.nan)
    signed, positives = found[0] * y, int(np.sum(y > 0))
    biases = np.sort(y - K @ signed)[positives - 1 : positives + 1]
    return np.asarray(rbf_kernel(new, X, gamma) @ signed + biases[:, None])


def scaled_decisions(
    X: np.ndarray, y: np.ndarray, new: np.ndarray, C: float, gamma: float | str
) -> dict[str, np.ndarray]:
    """Return the `decisions` on standardised data as "right", and those of four wrong ways."""
    scaler = Standardizer().fit(X)
    Z, Z_new = scaler.transform(X), scaler.transform(new)
    settled, from_raw = (scale_gamma(A) if gamma == "scale" else float(gamma) for A in (Z, X))
    ways = {
        "right": (Z, Z_new, settled),
        "own": (Z, Standardizer().fit(new).transform(new), settled),
        "unscaled": (Z, new, settled),
        "raw": (X, new, from_raw),
        "raw gamma": (Z, Z_new, from_raw),
    }
    return {way: decisions(A, y, B, C, width) for way, (A, B, width) in ways.items()}


def against_rest(
    X: np.ndarray, codes: np.ndarray, new: np.ndarray, C: float, gamma: float
) -> np.ndarray:
    sides = [np.where(codes == c, 1.0, -1.0) for c in np.unique(codes)]
    return np.stack([decisions(X, y, new, C, gamma) for y in sides], axis=-1)


def in_duels(
    X: np.ndarray, codes: np.ndarray, new: np.ndarray, C: float, gamma: float
) -> np.ndarray:
    columns = []
    for i, j in combinations(np.unique(codes), 2):
        two = (codes == i) | (codes == j)
        columns.append(decisions(X[two], np.where(codes[two] == j, 1.0, -1.0), new, C, gamma))
    return np.stack(columns, axis=-1)


def held_out(X: np.ndarray, y: np.ndarray, folds: np.ndarray, C: float, gamma: float) -> np.ndarray:
    found = np.zeros((2, len(y)))
    for out in folds == np.unique(folds)[:, None]:
        found[:, out] = decisions(X[~out], y[~out], X[out], C, gamma)
    return found


def fold_accuracies(
    X: np.ndarray, y: np.ndarray, folds: np.ndarray, C: float, gamma: float, way: str, slack: float
) -> np.ndarray:
    """Return each fold's lowest and highest accuracy.

    A value within `slack` of 0 may go either way. Each `way` but "right" is a mistake.
    """
    found = []
    for out in folds == np.unique(folds)[:, None]:
        parts = {"swapped": (out, ~out), "seen": (out | ~out, out), "training": (~out, ~out)}
        train, test = parts.get(way, (~out, out))
        first, second = X[train], X[test]
        if way != "raw":
            basis = X if way == "leaky" else first
            second = Standardizer().fit(second if way == "own" else basis).transform(second)
            first = Standardizer().fit(basis).transform(first)
        margins = y[test] * decisions(first, y[train], second, C, gamma, rough=way != "right")
        surely_right, surely_wrong = margins.min(axis=0) > slack, margins.max(axis=0) < -slack
        found.append([surely_right.mean(), 1 - surely_wrong.mean()])
    return np.transpose(found)
