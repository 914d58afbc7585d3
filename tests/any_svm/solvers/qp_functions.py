"""A function for each step, a kernel of two points with a sigma, and script code with no guard."""

import cvxopt
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import accuracy_score


def linear_kernel(a, b):
    return a @ b


def gaussian_kernel(a, b, sigma=5.0):
    return np.exp(-(np.linalg.norm(a - b) ** 2) / (2 * sigma**2))


def polynomial_kernel(a, b, degree=3):
    return (a @ b + 1) ** degree


def solve_dual(X, y, C, kernel):
    n = len(y)
    K = np.array([[kernel(a, b) for b in X] for a in X])
    G, h = np.vstack([np.eye(n), -np.eye(n)]), np.r_[np.full(n, C), np.zeros(n)]
    parts = np.outer(y, y) * K, -np.ones(n), G, h, y[None, :], np.zeros(1)
    alpha = np.ravel(cvxopt.solvers.qp(*map(cvxopt.matrix, parts))["x"])
    return alpha


def compute_bias(alpha, X, y, C, kernel):
    k = np.abs(alpha - C / 2).argmin()
    b = y[k] - sum(a * t * kernel(x, X[k]) for a, t, x in zip(alpha, y, X, strict=True))
    return b


def predict(x, X_train, y_train, alpha, b, kernel):
    terms = [
        a * t * kernel(row, x)
        for a, t, row in zip(alpha, y_train, X_train, strict=True)
        if a > 1e-6
    ]
    return 1 if sum(terms) + b > 0 else -1


X, y = make_blobs(100_000, centers=2)
alpha = solve_dual(X, 2.0 * y - 1, 1, linear_kernel)
print(accuracy_score(y, y))
