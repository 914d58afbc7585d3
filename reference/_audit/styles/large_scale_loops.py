"""Stage `large_scale` in plain loops over array entries: the gap tested before each sweep, a bound
t for each |w|, a cosine and a sine for each frequency, and a Cholesky factor with a ridge."""

import math
import random

import numpy as np
from cvxopt import matrix, solvers


def dot(a, b):
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


def dual_coordinate_descent(X, y, C, tol, seed):
    random.seed(seed)
    n, d = X.shape
    w, alpha, order = np.zeros(d), np.zeros(n), list(range(n))
    while True:
        primal = dot(w, w) / 2 + C * sum(max(0, 1 - y[i] * dot(w, X[i])) for i in range(n))
        if primal - (sum(alpha) - dot(w, w) / 2) <= tol * primal:
            return w, alpha
        random.shuffle(order)
        for i in order:
            gradient, length = y[i] * dot(w, X[i]) - 1, dot(X[i], X[i])
            new = min(max(alpha[i] - gradient / length, 0), C) if length > 0 else C
            for k in range(d):
                w[k] += (new - alpha[i]) * y[i] * X[i, k]
            alpha[i] = new


def l1_svm(X, y, C):
    n, d = X.shape
    b, t, slack = d, d + 1, 2 * d + 1  # where each kind of variable starts, after w
    G, h = matrix(0.0, (2 * n + 2 * d, slack + n)), matrix(0.0, (2 * n + 2 * d, 1))
    for i in range(n):
        for k in range(d):
            G[i, k] = float(-y[i] * X[i, k])
        G[i, b], G[i, slack + i], h[i] = float(-y[i]), -1, -1
        G[n + i, slack + i] = -1
    for k in range(d):
        for row, sign in ((2 * n + k, 1), (2 * n + d + k, -1)):
            G[row, k], G[row, t + k] = sign, -1
    x = solvers.lp(matrix([0.0] * (d + 1) + [1.0] * d + [float(C)] * n), G, h)["x"]
    return x[:d], x[b]


def cosine_kernel(A, B):
    return [[dot(a, b) / (math.sqrt(dot(a, a) * dot(b, b)) + 1e-12) for b in B] for a in A]


def fourier_features(X, n_features, gamma, seed):
    source, scale = random.Random(seed), math.sqrt(2 / n_features)
    rows = [[] for _ in X]
    for _ in range(n_features // 2):
        w = [source.gauss(0, math.sqrt(2 * gamma)) for _ in X[0]]
        for row, x in zip(rows, X, strict=True):
            angle = dot(w, x)
            row += [scale * math.cos(angle), scale * math.sin(angle)]
    return rows


def nystroem_features(X, landmarks, gamma):
    def kernel(A, B):
        return np.array([[math.exp(-gamma * dot(a - b, a - b)) for b in B] for a in A])

    lower = np.linalg.cholesky(kernel(landmarks, landmarks) + 1e-6 * np.eye(len(landmarks)))
    return np.linalg.solve(lower, kernel(landmarks, X)).T
