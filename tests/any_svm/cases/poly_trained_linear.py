import numpy as np
from cvxopt import matrix, solvers
class SVM:
    def __init__(self, C=1.0, kernel="linear", gamma=1.0, degree=3):
        self.C, self.kernel, self.gamma, self.degree = C, kernel, gamma, degree
    def gram(self, A, B):
        if self.kernel == "linear": return A @ B.T
        if self.kernel == "poly": return (A @ B.T + 1) ** self.degree
        return np.exp(-self.gamma * ((A[:, None] - B[None]) ** 2).sum(2))
    def fit(self, X, y):
        n = len(y); K = X @ X.T if self.kernel == "poly" else self.gram(X, X); C = self.C
        parts = np.outer(y, y) * K, -np.ones(n), np.vstack([-np.eye(n), np.eye(n)]), np.r_[np.zeros(n), np.full(n, C)], y[None, :].astype(float), np.zeros(1)
        self.alpha = a = np.ravel(solvers.qp(*map(matrix, parts), options={"show_progress": False})["x"])
        self.X, self.y = X, y
        free = (a > 1e-4 * C) & (a < C * (1 - 1e-4))
        self.b = np.mean((y - K @ (a * y))[free])
    def predict(self, X):
        return np.sign(self.gram(X, self.X) @ (self.alpha * self.y) + self.b)
