"""Stage `primal` with whole arrays: a QP in the losses C xi, kinks that count half, and Pegasos in
shuffled passes that returns the mean of all its steps."""

import cvxopt
import numpy as np


def solve_primal_qp(X, y, C):
    n, d = X.shape
    signed = y[:, None] * np.c_[X, np.ones(n)]
    P = np.diag(np.r_[np.zeros(n), np.ones(d), 0])
    G = np.block([[-np.eye(n), 0 * signed], [-np.eye(n), -C * signed]])
    q, h = np.r_[np.ones(n), np.zeros(d + 1)], np.r_[np.zeros(n), np.full(n, -C)]
    z = np.array(cvxopt.solvers.qp(*(cvxopt.matrix(part) for part in (P, q, G, h)))["x"])
    return z[n:-1], z[-1]


def hinge_subgradient(X, y, w, b, C):
    shares = np.heaviside(1 - y * (X @ w + b), 0.5)
    return w - C * X.T @ (shares * y), -C * shares @ y


def pegasos(X, y, lam, n_steps, seed):
    state = np.random.RandomState(seed)
    order = np.concatenate([state.permutation(len(y)) for _ in range(n_steps // len(y) + 1)])
    pulled, w, total = np.zeros((3, X.shape[1]))
    signed = y[:, None] * X
    for t in range(1, n_steps + 1):
        if w @ signed[order[t - 1]] < 1:
            pulled += signed[order[t - 1]]
        w = pulled / (lam * t)
        total += w
    return total / n_steps


def _gaps(X, labels, W):
    own = np.eye(W.shape[1])[labels]
    return X @ W + 1 - own - np.sum(X @ W * own, axis=1, keepdims=True), own


def multiclass_hinge_loss(X, labels, W, lam):
    return _gaps(X, labels, W)[0].clip(min=0).sum(axis=1).mean() + lam * np.vdot(W, W) / 2


def multiclass_hinge_gradient(X, labels, W, lam):
    gaps, own = _gaps(X, labels, W)
    shares = np.heaviside(gaps, 0.5)
    return lam * W + X.T @ (shares - own * shares.sum(axis=1, keepdims=True)) / len(X)
