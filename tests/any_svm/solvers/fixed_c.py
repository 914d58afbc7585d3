"""One function trains and predicts. Its C is fixed, and it standardises the data."""

import numpy as np
from cvxopt import matrix, solvers


def run_svm(X_train, y_train, X_test):
    mean, deviation, n = X_train.mean(axis=0), X_train.std(axis=0), len(y_train)
    Z = y_train[:, None] * (X_train - mean) / deviation
    G, h = np.vstack([np.eye(n), -np.eye(n)]), np.r_[np.full(n, 0.7), np.zeros(n)]
    found = solvers.qp(*map(matrix, (Z @ Z.T, -np.ones(n), G, h, y_train[None, :], np.zeros(1))))
    return np.sign((X_test - mean) / deviation @ (np.ravel(found["x"]) @ Z) + found["y"][0])
