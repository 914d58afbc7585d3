"""Stage `large_scale` in the manner of the libraries: projected gradients, the gap tested at every
fifth sweep, the L1 problem through its dual, NumPy's global generator, and a symmetric root."""

import itertools

import cvxopt
import numpy as np


def dual_coordinate_descent(X, y, C, tol, seed):
    state = np.random.RandomState(seed)
    Q = np.einsum("ij,ij->i", X, X) + 1e-12
    w, alpha = np.zeros(X.shape[1]), np.zeros(len(X))
    for sweep in itertools.count(1):
        for i in state.permutation(len(X)):
            G = y[i] * (w @ X[i]) - 1
            projected = min(G, 0) if alpha[i] == 0 else max(G, 0) if alpha[i] == C else G
            if abs(projected) > 1e-12:
                old, alpha[i] = alpha[i], np.clip(alpha[i] - G / Q[i], 0, C)
                w = w + (alpha[i] - old) * y[i] * X[i]
        if sweep % 5 == 0:
            w = X.T @ (alpha * y)
            dual = alpha.sum() - w @ w / 2
            if w @ w / 2 + C * np.clip(1 - y * (X @ w), 0, None).sum() - dual < tol * dual:
                return w.reshape(-1, 1), alpha.reshape(-1, 1)


def l1_svm(X, y, C):
    n, d = X.shape
    G = np.vstack([X.T * y, -X.T * y, np.eye(n), -np.eye(n)])
    h = np.r_[np.ones(2 * d), np.full(n, C), np.zeros(n)]
    solution = cvxopt.solvers.lp(*map(cvxopt.matrix, (-np.ones(n), G, h, y[None, :], np.zeros(1))))
    w = np.ravel(solution["z"][:d] - solution["z"][d : 2 * d])
    return np.where(np.abs(w) < 1e-6, 0, w), solution["y"]


def cosine_kernel(A, B):
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(A @ B.T / np.outer(*(np.linalg.norm(M, axis=1) for M in (A, B))))


def fourier_features(X, n_features, gamma, seed):
    np.random.seed(seed)
    W = (2 * gamma) ** 0.5 * np.random.randn(n_features, X.shape[1])
    return (2 / n_features) ** 0.5 * np.cos(X @ W.T + 2 * np.pi * np.random.rand(n_features))


def nystroem_features(X, landmarks, gamma):
    def kernel(A):
        return np.exp(-gamma * np.square(A[:, None] - landmarks).sum(axis=-1))

    U, S, V = np.linalg.svd(kernel(landmarks))
    return kernel(X) @ (U / np.sqrt(np.maximum(S, 1e-12)) @ V).T
