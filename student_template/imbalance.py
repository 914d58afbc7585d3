"""Rare classes: a penalty for each point, recall, the ROC curve, and a threshold of your own.

y has shape (n,) and holds both -1.0 and +1.0. Either may be the rare one. `scores` are decision
values, of shape (n,) and in any order, and some may be equal. A threshold t predicts +1 where
scores >= t. No function may change its arguments.
"""

import numpy as np


def balanced_weights(y: np.ndarray) -> np.ndarray:
    """Return each point's weight, n / (2 * the size of its class), as an array of shape (n,).

    Each class then weighs n / 2 in all.
    """
    raise NotImplementedError


def solve_weighted_dual(K: np.ndarray, y: np.ndarray, C: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the optimal (alpha, b) when each point has its own bound: 0 <= alpha[i] <= C[i].

    C has shape (n,), with entries from 0.01 to 50 that may differ within a class too. D(alpha)
    and sum(alpha * y) = 0 are as before. K is positive semidefinite, and n is at most 60.

    Use CVXOPT at its default accuracy, or your own SMO with tol = 1e-4. D(alpha) must be within
    1e-4 * max(1, D) of the optimum. With b, each point must be within 0.05 of its KKT condition,
    also when no multiplier is free. b is asked only in clear cases: any threshold from 1e-5 to
    1e-3 tells CVXOPT's free multipliers from those at a bound.
    """
    raise NotImplementedError


def class_recalls(y: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """Return (the recall of class -1, the recall of class +1).

    A class's recall is the share of its points that are predicted right, from 0 to 1.
    `predicted` has shape (n,) and holds -1.0 or +1.0, perhaps only one of them.
    """
    raise NotImplementedError


def roc_points(y: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (fpr, tpr): the shares of class -1 and of class +1 that a threshold predicts as +1.

    The first point is (0, 0). Then comes one point for each distinct score as the threshold, from
    the highest to the lowest, so the last is (1, 1). Leave none out, even on a straight stretch.
    """
    raise NotImplementedError


def best_threshold(y: np.ndarray, scores: np.ndarray) -> float:
    """Return a threshold t with the largest tpr - fpr, when +1 is predicted where scores >= t.

    Any finite t that reaches the largest value is right: a score, or a number between two. Only
    cases in which that value is above 0 are asked.
    """
    raise NotImplementedError
