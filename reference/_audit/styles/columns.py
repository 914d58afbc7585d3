"""Textbook shapes: every vector is an (n, 1) column and every scalar a 1x1 array, predictions
included. Distances come from broadcasting, and b from the middle of the sorted candidates."""

import cvxopt as co
import numpy as np


def column(v):
    return np.array(v, dtype=float).reshape(-1, 1)


def linear_kernel(A, B):
    return (A[:, np.newaxis, :] * B[np.newaxis, :, :]).sum(axis=2)


def polynomial_kernel(A, B, degree, gamma, coef0):
    return (coef0 + gamma * linear_kernel(A, B)) ** degree


def rbf_kernel(A, B, gamma):
    return np.exp(-gamma * ((A[:, np.newaxis, :] - B[np.newaxis, :, :]) ** 2).sum(axis=2))


def sigmoid_kernel(A, B, gamma, coef0):
    return np.tanh(coef0 + gamma * linear_kernel(A, B))


def quadratic_features(X):
    Z = np.hstack([X, np.ones((len(X), 1))])
    return (Z[:, :, np.newaxis] * Z[:, np.newaxis, :]).reshape(len(X), -1)


def is_mercer(K):
    # Only a symmetric PSD matrix has singular values that add up to its trace.
    excess = np.linalg.svd(K, compute_uv=False).sum() - np.trace(K)
    return np.array([[excess < 1e-3 and np.abs(K - K.T).max() < 1e-3]])


def functional_margins(X, y, w, b):
    return column(y) * (X @ column(w) + b)


def geometric_margins(X, y, w, b):
    w = column(w)
    return functional_margins(X, y, w, b) / np.sqrt(w.T @ w)


def primal_objective(X, y, w, b, C):
    w, xi = column(w), np.maximum(1 - functional_margins(X, y, w, b), 0)
    return w.T @ w / 2 + C * np.ones_like(xi).T @ xi


def primal_weights(X, y, alpha):
    return X.T @ (column(alpha) * column(y))


def dual_objective(K, y, alpha):
    a, y = column(alpha), column(y)
    return np.ones_like(a).T @ a - a.T @ (y @ y.T * K) @ a / 2


def build_qp(K, y, C):
    y = column(y)
    signs, limits = ([-1], [0]) if np.isinf(C) else ([1, -1], [C, 0])
    G = np.kron(np.eye(len(y)), column(signs))
    h = np.kron(np.ones_like(y), column(limits))
    return y @ y.T * K, -np.ones_like(y), G, h, y.T, np.zeros((1, 1))


def solve_qp(K, y, C):
    P, *rest = build_qp(K, y, C)
    parts = [co.matrix(part) for part in (P + 1e-10 * np.eye(len(y)), *rest)]
    try:
        a = np.array(co.solvers.qp(*parts, options={"show_progress": False})["x"])
    except ArithmeticError as error:
        raise ValueError("the margin is zero") from error
    # At a true optimum ||w||^2 = sum(alpha). If only the ridge holds alpha back, it is far less.
    if np.isinf(C) and not abs((a.T @ P @ a).item() / a.sum() - 1) < 0.01:
        raise ValueError("the margin is zero")
    return a


def compute_bias(K, y, alpha, C):
    y = column(y)
    candidates = np.sort(y - K @ (column(alpha) * y), axis=0)
    p = np.count_nonzero(y > 0)
    return candidates[p - 1 : p + 1].mean(axis=0, keepdims=True)


def kkt_violations(K, y, alpha, b, C):
    a, y = column(alpha), column(y)
    m = y * (K @ (a * y) + b)
    cases = [np.isclose(a, 0), np.isclose(a, C, rtol=0)]
    return np.select(cases, [np.maximum(1 - m, 0), np.maximum(m - 1, 0)], np.abs(m - 1))


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    start = alpha_i + alpha_j - C if y_i == y_j else alpha_j - alpha_i
    return np.clip(column(start), 0, C), np.clip(column(start + C), 0, C)


def pair_step(K, y, alpha, b, i, j, C):
    a, y = column(alpha), column(y)
    u = np.zeros_like(a)
    u[i], u[j] = -y[i], y[j]
    curvature = (u * y).T @ K @ (u * y)
    if curvature < 1e-12:
        return a, column(b)
    L, H = pair_bounds(a[i], a[j], y[i], y[j], C)
    t = u.T @ (1 - y * (K @ (a * y))) / curvature
    t = y[j] * (np.clip(a[j] + y[j] * t, L, H) - a[j])
    if abs(t) < 1e-8:
        return a, column(b)
    a = np.clip(a + t * u, 0, C)
    pair = [k for k in (j, i) if 0 < a[k, 0] < C][:1] or [i, j]
    return a, (y[pair] - K[pair] @ (a * y)).mean(axis=0, keepdims=True)


def simplified_smo(K, y, C, tol, max_passes, seed):
    rng, y = np.random.default_rng(seed), column(y)
    a, b, quiet = np.zeros_like(y), np.zeros((1, 1)), 0
    wrong = kkt_violations(K, y, a, b, C) > tol
    while quiet < max_passes:
        quiet += 1
        for i in range(len(y)):
            if wrong[i, 0]:
                j = rng.choice(np.delete(np.arange(len(y)), i))
                new_a, b = pair_step(K, y, a, b, i, j, C)
                if not np.array_equal(new_a, a):
                    a, quiet = new_a, 0
                    wrong = kkt_violations(K, y, a, b, C) > tol
    return a, b


def solve_smo(K, y, C, tol):
    y = column(y)
    a, g = np.zeros_like(y), y.copy()
    while True:
        room_up, room_down = np.where(y > 0, C - a, a), np.where(y > 0, a, C - a)
        i = np.argmax(np.where(room_up > 1e-12, g, -np.inf))
        j = np.argmin(np.where(room_down > 1e-12, g, np.inf))
        if g[i, 0] - g[j, 0] <= tol:
            return a, (g[[i]] + g[[j]]) / 2
        eta = K[i, i] + K[j, j] - 2 * K[i, j]
        t = min(room_up[i, 0], room_down[j, 0])
        if eta * t > g[i, 0] - g[j, 0]:
            t = (g[i, 0] - g[j, 0]) / eta
        a[i, 0] += t * y[i, 0]
        a[j, 0] -= t * y[j, 0]
        g -= t * (K[:, i : i + 1] - K[:, j : j + 1])


class Standardizer:
    def fit(self, X):
        self.mu = X.mean(axis=0, keepdims=True)
        sigma = np.sqrt(((X - self.mu) ** 2).mean(axis=0, keepdims=True))
        self.S = np.diagflat(1 / np.where(sigma < 1e-12, 1, sigma))
        return self

    def transform(self, X):
        return (X - self.mu) @ self.S


def scale_gamma(X):
    return 1 / (X.shape[1] * X.var(keepdims=True))


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.C, self.kernel, self.gamma = C, kernel, gamma
        self.degree, self.coef0, self.tol = degree, coef0, tol

    def k(self, X):
        if self.kernel == "rbf":
            return rbf_kernel(X, self.X, self.gamma_)
        if self.kernel == "poly":
            return polynomial_kernel(X, self.X, self.degree, self.gamma_, self.coef0)
        return linear_kernel(X, self.X)

    def fit(self, X, labels):
        self.classes_ = np.unique(labels)
        if self.classes_.shape != (2,):
            raise ValueError("labels must take two values")
        y = column(labels == self.classes_[1]) * 2 - 1
        self.X = X.copy()
        self.gamma_ = scale_gamma(X) if self.gamma == "scale" else self.gamma
        a, self.b = solve_smo(self.k(X), y, self.C, self.tol)
        self.support_, self.v = np.argwhere(a[:, 0] > 1e-6 * self.C), a * y
        return self

    def decision_function(self, X):
        return self.k(X) @ self.v + self.b

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0) * 1]
