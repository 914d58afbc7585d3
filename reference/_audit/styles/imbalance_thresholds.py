"""Stage `imbalance` as most would write it: CVXOPT with a sparse G, b as a mean over the free
points, and the ROC curve by broadcasting."""

import numpy as np
from cvxopt import matrix, solvers, sparse, spmatrix

solvers.options["show_progress"] = False
EPS = 1e-5


def balanced_weights(y):
    index = (y > 0).astype(int)
    return (y.size / (2 * np.bincount(index)))[index]


def solve_weighted_dual(K, y, C):
    n = y.size
    identity = spmatrix(1.0, range(n), range(n))
    P = matrix(np.diag(y) @ K @ np.diag(y) + 1e-10 * np.eye(n))
    G, h = sparse([identity, -identity]), matrix(np.r_[C, np.zeros(n)])
    solution = solvers.qp(P, matrix(-1.0, (n, 1)), G, h, matrix(y, (1, n)), matrix(0.0))
    alpha = np.array(solution["x"]).flatten()
    free = (alpha > EPS) & (alpha < C - EPS)
    b = np.mean((y - K @ (alpha * y))[free]) if free.any() else solution["y"]
    return solution["x"], b


def class_recalls(y, predicted):
    return np.array([np.mean(predicted[y == -1] == -1), np.mean(predicted[y == 1] == 1)])


def roc_points(y, scores):
    flagged = scores >= np.r_[np.inf, np.unique(scores)[::-1]][:, None]
    return np.array([flagged[:, y == -1].mean(axis=1), flagged[:, y == 1].mean(axis=1)])


def best_threshold(y, scores):
    return scores[np.argmax((scores >= scores[:, None]) @ (y * balanced_weights(y)))]
