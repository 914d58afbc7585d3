import numpy as np


class PrimalSVM:
    def __init__(self, C, schedule, epochs=200):
        self.C, self.schedule, self.epochs = C, schedule, epochs

    def fit(self, X, y):
        self.w, self.b = np.zeros(X.shape[1]), 0.0
        for t in range(self.epochs):
            inside = y * (X @ self.w + self.b) < 1
            rate = self.schedule(t)
            self.w -= rate * (self.w - self.C * X[inside].T @ y[inside])
            self.b += rate * self.C * y[inside].sum()

    def predict(self, X):
        return np.sign(X @ self.w + self.b)


if __name__ == "__main__":
    rows = np.loadtxt("train.csv", delimiter=",")
    model = PrimalSVM(1.0, lambda t: 1 / (t + 10), epochs=5000)
    model.fit(rows[:, :-1], rows[:, -1])
