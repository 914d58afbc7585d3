"""Full-batch descent for labels 0 and 1. b is the last weight, and is regularised."""

import numpy as np


def with_ones(X):
    return np.c_[X, np.ones(len(X))]


def fit(X, y, C=1.0, lr=0.01, epochs=100):
    X, signs = with_ones(X), 2 * y - 1
    theta = np.zeros(X.shape[1])
    for _ in range(epochs):
        inside = signs * (X @ theta) < 1
        theta -= lr * (theta - C * (inside * signs) @ X / len(y))
    return theta


def predict(theta, X):
    return (with_ones(X) @ theta > 0).astype(int)
