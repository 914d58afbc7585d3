"""The kernel is an object. SciPy solves the dual, and the result is a dictionary."""

import numpy as np
from scipy.optimize import minimize


class Linear:
    def __call__(self, A, B):
        return A @ B.T


class RBF:
    def __init__(self, sigma=1.0):
        self.sigma = sigma

    def __call__(self, A, B):
        return np.exp(-((A[:, None] - B) ** 2).sum(axis=2) / self.sigma**2)


def svm_train(X, y, kernel, C):
    Q = np.outer(y, y) * kernel(X, X)
    a = minimize(
        lambda a: (a @ Q @ a / 2 - a.sum(), Q @ a - 1),
        np.zeros(len(y)),
        jac=True,
        bounds=[(0, C)] * len(y),
        constraints={"type": "eq", "fun": lambda a: a @ y, "jac": lambda a: y},
    ).x
    k = np.abs(a - C / 2).argmin()
    return {"dual_coef": a * y, "X": X, "bias": y[k] * (1 - Q[k] @ a), "kernel": kernel}


def svm_predict(model, X):
    return model["kernel"](X, model["X"]) @ model["dual_coef"] + model["bias"]
