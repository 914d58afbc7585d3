import numpy as np
from scipy.optimize import minimize


def solve(X, y, C):
    Z = X * y[:, None]
    alpha = minimize(lambda v: (v @ Z) @ (v @ Z) / 2 - v.sum(), np.zeros(len(y)), bounds=[(0, C)] * len(y), tol=1e-10,
                     constraints={"type": "eq", "fun": lambda v: v @ y}).x
    f = X @ (alpha @ Z)
    beta = (f[y > 0].min() + f[y < 0].max()) / 2  # The mistake: the minus sign is missing, and it suits a hard margin only
    return alpha, beta


def svm_value(alpha, beta, X, y, x):
    return beta + np.sum(alpha * y * (X @ x))
