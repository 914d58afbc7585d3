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


def train(X, y, C):
    return solve_dual(X @ X.T, y, C)


if __name__ == "__main__":
    table = np.loadtxt("points.csv", delimiter=",")
    X, y = table[:, :-1], table[:, -1]
    alpha = train(X, y, 1.0)
    w = X.T @ alpha  # The mistake: no y
    b = np.mean(X @ w)  # A mistake
    print("accuracy", np.mean(np.sign(X @ w + b) == y))
