"""As in a notebook: the data, the settings and the model are all global variables."""

import numpy as np

C = 100
EPOCHS = 50
STEP_SIZE = 0.1


def train():
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(EPOCHS):
        pull = C * y * (y * (X @ w + b) < 1)
        w, b = w - STEP_SIZE * (w - pull @ X), b + STEP_SIZE * pull.sum()
    return w, b


def predict(points):
    return np.sign(points @ w + b)


X, y = np.load("X.npy"), np.load("y.npy")
w, b = train()
