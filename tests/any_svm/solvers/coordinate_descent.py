"""Coordinate descent on the dual, in a dataclass. Points are columns, and b is regularised."""

from dataclasses import dataclass

import numpy as np


@dataclass
class DualSVC:
    C: float = 1.0
    max_iter: int = 10

    def fit(self, X, y):
        Z = (np.vstack([X, np.ones(X.shape[1])]) * y).T
        self.alpha, v = np.zeros(len(Z)), np.zeros(Z.shape[1])
        for _ in range(self.max_iter):
            for i, z in enumerate(Z):
                new = min(max(self.alpha[i] + (1 - z @ v) / (z @ z), 0), self.C)
                v += (new - self.alpha[i]) * z
                self.alpha[i] = new
        self.coef_, self.intercept_ = v[:-1], v[-1]

    def predict(self, X):
        return np.sign(self.coef_ @ X + self.intercept_)
