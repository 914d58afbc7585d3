"""Stage `primal` in plain loops: b first in the QP, with a ridge and loose tolerances, kinks that
count fully, and Pegasos with its projection and the `random` module."""

import math
import random

import numpy as np
from cvxopt import matrix, solvers


def solve_primal_qp(X, y, C):
    n, d = X.shape
    size = 1 + d + n
    P, q = 1e-8 * np.eye(size), np.zeros(size)
    G, h = np.zeros((2 * n, size)), np.zeros(2 * n)
    for j in range(1, d + 1):
        P[j, j] = 1
    for i in range(n):
        q[1 + d + i] = C
        G[2 * i, 1 + d + i] = G[2 * i + 1, 1 + d + i] = -1
        G[2 * i + 1, 0], G[2 * i + 1, 1 : 1 + d], h[2 * i + 1] = -y[i], -y[i] * X[i], -1
    options = {"abstol": 1e-4, "reltol": 1e-3, "feastol": 1e-4}
    z = solvers.qp(matrix(P), matrix(q), matrix(G), matrix(h), options=options)["x"]
    return z[1 : 1 + d], z[0]


def hinge_subgradient(X, y, w, b, C):
    g_w, g_b = w.copy(), 0
    for x, label in zip(X, y, strict=True):
        if label * (np.dot(w, x) + b) <= 1:
            g_w -= C * label * x
            g_b -= C * label
    return g_w.tolist(), g_b


def pegasos(X, y, lam, n_steps, seed):
    random.seed(seed)
    w = [0.0] * X.shape[1]
    points = list(zip(X.tolist(), y.tolist(), strict=True))
    for t in range(1, n_steps + 1):
        x, label = random.choice(points)
        pull = label if label * sum(u * v for u, v in zip(w, x, strict=True)) <= 1 else 0
        w = [u - (lam * u - pull * v) / (lam * t) for u, v in zip(w, x, strict=True)]
        if (excess := math.hypot(*w) * math.sqrt(lam)) > 1:
            w = [u / excess for u in w]
    return w


def multiclass_hinge_loss(X, labels, W, lam):
    total = 0
    for x, own in zip(X, labels, strict=True):
        scores = x.dot(W)
        total += sum(max(0, s - scores[own] + 1) for c, s in enumerate(scores) if c != own)
    return total / len(X) + 0.5 * lam * np.linalg.norm(W) ** 2


def multiclass_hinge_gradient(X, labels, W, lam):
    gradient = np.zeros_like(W)
    for x, own in zip(X, labels, strict=True):
        scores = x.dot(W)
        for c in range(W.shape[1]):
            if c != own and scores[c] - scores[own] + 1 >= 0:
                gradient[:, c] += x
                gradient[:, own] -= x
    return gradient / len(X) + lam * W
