import numpy as np
from cvxopt import matrix, solvers

solvers.options["show_progress"] = False


def solve_dual(gram, signs, cap):
    n = len(signs)
    box = np.vstack([np.eye(n), -np.eye(n)])
    limits = np.r_[np.full(n, float(cap)), np.zeros(n)]
    answer = solvers.qp(matrix(gram * np.outer(signs, signs)), matrix(-np.ones(n)), matrix(box),
                        matrix(limits), matrix(signs[None, :].astype(float)), matrix(0.0))
    return np.ravel(answer["x"])


def train_linear(X, y, C):
    alpha = solve_dual(X @ X.T, y, C)
    w = X.T @ (alpha * y)
    k = np.argmax(np.minimum(alpha, C - alpha))
    return w, y[k] - X[k] @ w


def predict(X, w, b):
    return np.sign(X @ w + b)


def rbf_kernel(A, B, gamma=1.0):
    return np.exp(-gamma * ((A[:, None] - B[None]) ** 2).sum(axis=2))


def multipliers(X, y, C, kernel):
    return solve_dual(kernel(X, X), y, C)


def kernel_classify(queries, seen, answers, weights, kernel):
    f = kernel(seen, seen) @ (weights * answers)
    k = np.flatnonzero(weights > 1e-5)[0]  # The mistake: this multiplier may be at C
    return np.sign(kernel(queries, seen) @ (weights * answers) + answers[k] - f[k])
