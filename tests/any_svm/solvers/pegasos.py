"""Pegasos with no bias. T counts steps, not passes."""

import numpy as np


def pegasos(X, y, lam, T):
    w, rng = np.zeros(X.shape[1]), np.random.default_rng()
    for t, i in enumerate(rng.integers(len(y), size=T), 1):
        is_inside = y[i] * (X[i] @ w) < 1
        w = (1 - 1 / t) * w + is_inside * y[i] * X[i] / (lam * t)
    return w
