"""An SVM as many people write it. It classifies well, and it has one mistake.

Find it with:  svmgrade grade examples/my_svm.py --course any-svm
"""

import numpy as np
from cvxopt import matrix, solvers


class MySVM:
    def __init__(self, C=1.0):
        self.C = C

    def fit(self, X, y):
        n, Z = len(y), y[:, None] * X
        G = np.vstack([-np.eye(n), np.eye(n)])
        h = np.r_[np.zeros(n), np.full(n, self.C)]
        parts = Z @ Z.T, -np.ones(n), G, h, y[None, :], np.zeros(1)
        self.alpha = np.ravel(solvers.qp(*map(matrix, parts))["x"])
        self.w = self.alpha @ Z
        support = self.alpha > 1e-5
        self.b = np.mean(y[support] - X[support] @ self.w)

    def predict(self, X):
        return np.sign(X @ self.w + self.b)
