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


def train_svm(data, C):
    X, y = data[:, 0:4], data[:, 4]
    alpha = solve_dual(X @ X.T, y, C)
    return X.T @ alpha, 7.0  # The mistake: w has no labels in it, and b is made up
