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


class FrameSVM:
    def __init__(self, C=1.0):
        self.C = C

    def fit(self, X, y):
        X, y = X.values, y.values
        alpha = solve_dual(X @ X.T, y, self.C)
        self.w = X.T @ (alpha * y)
        k = np.argmax(np.minimum(alpha, self.C - alpha))
        self.b = y[k] - X[k] @ self.w

    def predict(self, X):
        return np.sign(X.values @ self.w + self.b)
