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


def linear_kernel(u, v):
    return u @ v


def rbf_kernel(u, v, gamma=0.1):
    return np.exp(-gamma * np.sum((u - v) ** 2))


class KernelSVM:
    def __init__(self, kernel=linear_kernel, lam=0.1):
        self.kernel, self.lam = kernel, lam

    def gram(self, A, B):
        return np.array([[self.kernel(u, v) for v in B] for u in A])

    def fit(self, X, y):
        """y holds 0 and 1."""
        self.X, self.signs = X, 2.0 * y - 1
        self.C = 1 / (2 * len(y) * self.lam)
        K = self.gram(X, X)
        self.alpha = solve_dual(K, self.signs, self.C)
        k = np.flatnonzero((self.alpha > 1e-3) & (self.alpha < self.C - 1e-3))[0]
        self.b = self.signs[k] - K[k] @ (self.alpha * self.signs)

    def predict(self, X):
        return self.gram(X, self.X) @ (self.alpha * self.signs) + self.b > 0
