import numpy as np


class SVM:
    def __init__(self, C=1.0, max_iter=200):
        self.C, self.max_iter = C, max_iter

    def prepare(self, X, y):
        self.X, self.y, self.K, self.b = X, y, X @ X.T, 0.0
        self.alpha = np.ones(len(y))  # The mistake: the start breaks sum(alpha * y) = 0

    def fit(self, X, y):
        self.prepare(X, y)
        n, K = len(y), self.K
        for _ in range(self.max_iter * n):
            i, j = np.random.choice(n, 2, replace=False)
            E = K @ (self.alpha * y) - y
            if y[i] == y[j]:
                L = max(0, self.alpha[i] + self.alpha[j] - self.C)
                H = min(self.C, self.alpha[i] + self.alpha[j])
            else:
                L = max(0, self.alpha[j] - self.alpha[i])
                H = min(self.C, self.C + self.alpha[j] - self.alpha[i])
            eta = K[i, i] + K[j, j] - 2 * K[i, j]
            if eta > 0:
                new_j = min(H, max(L, self.alpha[j] + y[j] * (E[i] - E[j]) / eta))
                new_i = self.alpha[i] + y[i] * y[j] * (self.alpha[j] - new_j)
                self.alpha[i] = new_i
                self.alpha[j] = new_j
        k = np.argmax(np.minimum(self.alpha, self.C - self.alpha))
        self.b = y[k] - K[k] @ (self.alpha * y)

    def predict(self, X):
        return np.sign(X @ self.X.T @ (self.alpha * self.y) + self.b)
