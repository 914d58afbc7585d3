import numpy as np
from cvxopt import matrix, solvers

solvers.options["show_progress"] = False


def solve_dual(gram, signs, cap):
    n = len(signs)
    box = np.vstack([np.eye(n), -np.eye(n)])
    limits = np.r_[np.full(n, float(cap)), np.zeros(n)]
    answer = solvers.qp(matrix(gram * np.outer(signs, signs)), matrix(-np.ones(n)), matrix(box),
                        matrix(limits), matrix(signs[None, :].astype(float)), matrix(0.0))
    return np.ravel(answer["x"])


class SVM:
    def __init__(self, C=1.0):
        self.C = C

    def fit_primal(self, X, y, epochs=2000):
        w, b = np.zeros(X.shape[1]), 0.0
        for t in range(epochs):
            inside = y * (X @ w + b) < 1
            w -= (w - self.C * X[inside].T @ y[inside]) / (t + 10)
            b += self.C * y[inside].sum() / (t + 10)
        return w, b

    def fit_dual(self, X, y):
        alpha = solve_dual(X @ X.T, y, self.C)
        w = X.T @ (alpha * y)
        return w, np.mean(y - X @ w)  # The mistake: the mean is over all points
