"""Rare classes: a penalty for each point, recall, the ROC curve, and a threshold of your own.

y has shape (n,) and holds both -1.0 and +1.0. Either may be the rare one. `scores` are decision
values, of shape (n,) and in any order, and some may be equal. A threshold t predicts +1 where
scores >= t. No function may change its arguments.
"""

import cvxopt
import numpy as np

from . import _arguments


def balanced_weights(y: np.ndarray) -> np.ndarray:
    """Return each point's weight, n / (2 * the size of its class), as an array of shape (n,).

    Each class then weighs n / 2 in all.
    """
    y = _labels(y)
    sizes = np.where(y > 0, np.sum(y > 0), np.sum(y < 0))
    return np.asarray(len(y) / (2 * sizes))


def solve_weighted_dual(K: np.ndarray, y: np.ndarray, C: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the optimal (alpha, b) when each point has its own bound: 0 <= alpha[i] <= C[i].

    C has shape (n,), with entries from 0.01 to 50 that may differ within a class too. D(alpha)
    and sum(alpha * y) = 0 are as before. K is positive semidefinite, and n is at most 60.

    Use CVXOPT at its default accuracy, or your own SMO with tol = 1e-4. D(alpha) must be within
    1e-4 * max(1, D) of the optimum. With b, each point must be within 0.05 of its KKT condition,
    also when no multiplier is free. b is asked only in clear cases: any threshold from 1e-5 to
    1e-3 tells CVXOPT's free multipliers from those at a bound.
    """
    K, y = _arguments.problem(K, y)
    C = _arguments.vector("C", C, len(y))
    _arguments.positive("every entry of C", C.min())
    alpha, has_converged = _multipliers(K, y, C)
    if not has_converged:
        raise ValueError("CVXOPT did not converge. Is K a kernel matrix of about unit scale?")
    # The weighted hinge loss is piecewise linear in b, so it is least at one of its corners.
    # Unlike a mean over the free points, this needs no threshold, and no point has to be free.
    corners = y - K @ (alpha * y)
    losses = np.maximum(0, y * (corners - corners[:, None])) @ C
    b = corners[losses <= losses.min() + 1e-9].mean()
    return alpha, float(b)


def _multipliers(
    K: np.ndarray, y: np.ndarray, C: np.ndarray, **options: float
) -> tuple[np.ndarray, bool]:
    n = len(y)
    G = np.vstack([-np.eye(n), np.eye(n)])
    h = np.concatenate([np.zeros(n), C])
    parts = np.outer(y, y) * K, -np.ones(n), G, h, y.reshape(1, n), np.zeros(1)
    try:
        found = cvxopt.solvers.qp(
            *map(cvxopt.matrix, parts), options={"show_progress": False, **options}
        )
    except (ArithmeticError, ValueError):
        return np.zeros(n), False
    return np.ravel(found["x"]), found["status"] == "optimal"


def class_recalls(y: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """Return (the recall of class -1, the recall of class +1).

    A class's recall is the share of its points that are predicted right, from 0 to 1.
    `predicted` has shape (n,) and holds -1.0 or +1.0, perhaps only one of them.
    """
    y = _labels(y)
    predicted = _arguments.vector("predicted", predicted, len(y))
    if not np.all(np.abs(predicted) == 1):
        raise ValueError(f"predicted must hold only -1 and +1, not {np.unique(predicted)}")
    is_right = predicted == y
    return float(is_right[y < 0].mean()), float(is_right[y > 0].mean())


def roc_points(y: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (fpr, tpr): the shares of class -1 and of class +1 that a threshold predicts as +1.

    The first point is (0, 0). Then comes one point for each distinct score as the threshold, from
    the highest to the lowest, so the last is (1, 1). Leave none out, even on a straight stretch.
    """
    _, fpr, tpr = _rates(y, scores)
    return np.append(0.0, fpr), np.append(0.0, tpr)


def best_threshold(y: np.ndarray, scores: np.ndarray) -> float:
    """Return a threshold t with the largest tpr - fpr, when +1 is predicted where scores >= t.

    Any finite t that reaches the largest value is right: a score, or a number between two. Only
    cases in which that value is above 0 are asked.
    """
    thresholds, fpr, tpr = _rates(y, scores)
    return float(thresholds[np.argmax(tpr - fpr)])


def _rates(y: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct scores from the highest down, and fpr and tpr at each."""
    y = _labels(y)
    scores = _arguments.vector("scores", scores, len(y))
    order = np.argsort(-scores, kind="stable")
    falling = scores[order]
    ends_a_tie = np.append(falling[1:] != falling[:-1], True)
    false_alarms = np.cumsum(y[order] < 0)[ends_a_tie]
    hits = np.cumsum(y[order] > 0)[ends_a_tie]
    return falling[ends_a_tie], false_alarms / np.sum(y < 0), hits / np.sum(y > 0)


def _labels(y: np.ndarray) -> np.ndarray:
    y = _arguments.finite("y", y, 1)
    return _arguments.labelled(y[:, None], y)[1]
