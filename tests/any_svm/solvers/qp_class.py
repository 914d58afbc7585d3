"""A class on CVXOPT. The kernel is a word, and alpha is kept for the support vectors only."""

import numpy as np
from cvxopt import matrix, solvers


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma=1.0):
        self.C, self.kernel, self.gamma = C, kernel, gamma

    def gram(self, A, B):
        if self.kernel == "linear":
            return A @ B.T
        return np.exp(-self.gamma * ((A[:, None] - B) ** 2).sum(axis=2))

    def fit(self, X, y):
        n, K = len(y), self.gram(X, X)
        P, q = matrix(np.outer(y, y) * K), matrix(-np.ones(n))
        G = matrix(np.vstack([-np.eye(n), np.eye(n)]))
        h = matrix(np.r_[np.zeros(n), np.full(n, self.C)])
        found = solvers.qp(P, q, G, h, matrix(y[None, :]), matrix(0.0))
        a = np.ravel(found["x"])
        used = a > 1e-5
        free = used & (a < self.C - 1e-5)
        self.b = np.mean((y - K @ (a * y))[free])
        self.alphas, self.vectors, self.signs = a[used], X[used], y[used]
        return self

    def decision_function(self, X):
        return self.gram(X, self.vectors) @ (self.alphas * self.signs) + self.b

    def predict(self, X):
        return np.sign(self.decision_function(X))
