import numpy as np


class LinearSVM:
    def __init__(self, lam=0.01, learning_rate=0.05, epochs=500):
        self.lam, self.learning_rate, self.epochs = lam, learning_rate, epochs

    def fit(self, X, y):
        self.w = np.zeros(X.shape[1])
        for _ in range(self.epochs):
            pull = y / (1 + np.exp(y * (X @ self.w)))  # The mistake: the logistic loss, not the hinge
            self.w -= self.learning_rate * (self.lam * self.w - X.T @ pull / len(y))

    def predict(self, X):
        return np.sign(X @ self.w)
