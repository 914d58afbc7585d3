"""Pegasos with an RBF kernel. Its alpha counts steps, and is not the dual's."""

import numpy as np


class KernelPegasos:
    def __init__(self, lam=0.01, gamma=1.0, iterations=1000):
        self.lam, self.gamma, self.iterations = lam, gamma, iterations

    def rbf(self, A, B):
        return np.exp(-self.gamma * ((A[:, None] - B) ** 2).sum(axis=2))

    def train(self, X, y):
        self.X, self.y, self.alpha, K = X, y, np.zeros(len(y)), self.rbf(X, X)
        for t, i in enumerate(np.random.randint(len(y), size=self.iterations), 1):
            self.alpha[i] += y[i] * (K[i] @ (self.alpha * y)) < self.lam * t

    def predict(self, X):
        return np.sign(self.rbf(X, self.X) @ (self.alpha * self.y))
