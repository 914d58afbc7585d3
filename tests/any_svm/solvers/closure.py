"""A function that returns its predictor, and nothing else. Its RBF kernel is fixed."""

import numpy as np
from cvxopt import matrix, solvers


def similarity(A, B):
    return np.exp(-0.5 * ((A[:, None] - B) ** 2).sum(axis=2))


def make_classifier(inputs, targets, c=10):
    n = len(targets)
    P = np.outer(targets, targets) * similarity(inputs, inputs)
    G, h = np.vstack([np.eye(n), -np.eye(n)]), np.r_[np.full(n, c), np.zeros(n)]
    found = solvers.qp(*map(matrix, (P, -np.ones(n), G, h, targets[None, :], np.zeros(1))))
    pull, offset = np.ravel(found["x"]) * targets, found["y"][0]
    return lambda new: np.sign(similarity(new, inputs) @ pull + offset)
