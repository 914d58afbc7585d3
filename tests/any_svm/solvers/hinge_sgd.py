"""Descent on one point at a time, with a lambda and a mean. It subtracts b."""

import numpy as np


class LinearSVM:
    def __init__(self, learning_rate=0.001, lambda_param=0.01, n_iters=1000):
        self.lr, self.lambda_param, self.n_iters = learning_rate, lambda_param, n_iters

    def fit(self, X, y):
        self.w, self.b = np.zeros(X.shape[1]), 0.0
        for _ in range(self.n_iters):
            for x, sign in zip(X, np.where(y > 0, 1, -1), strict=True):
                is_inside = sign * (x @ self.w - self.b) < 1
                self.w -= self.lr * (2 * self.lambda_param * self.w - is_inside * sign * x)
                self.b -= self.lr * is_inside * sign

    def predict(self, X):
        return np.sign(X @ self.w - self.b)
