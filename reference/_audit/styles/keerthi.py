"""Keerthi's two thresholds with a sweep over the points, separability by a linear program, and
b at the upper end of its interval."""

from itertools import combinations_with_replacement

import numpy as np
from cvxopt import matrix as cvx
from cvxopt.solvers import lp, qp

QUIET = {"show_progress": False}
ZERO = 1e-9


def linear_kernel(A, B):
    return np.tensordot(A, B, axes=(1, 1))


def polynomial_kernel(A, B, degree, gamma, coef0):
    return (linear_kernel(gamma * A, B) + coef0) ** degree


def rbf_kernel(A, B, gamma):
    distances = np.zeros((len(A), len(B)))
    for k in range(A.shape[1]):
        distances += np.subtract.outer(A[:, k], B[:, k]) ** 2
    return np.exp(-gamma * distances)


def sigmoid_kernel(A, B, gamma, coef0):
    return np.tanh(linear_kernel(gamma * A, B) + coef0)


def quadratic_features(X):
    Z = np.insert(X, 0, 1.0, axis=1).T
    pairs = combinations_with_replacement(range(len(Z)), 2)
    return np.array([Z[p] * Z[q] * (1 if p == q else 2**0.5) for p, q in pairs]).T


def is_mercer(K):
    try:
        np.linalg.cholesky(K + 1e-6 * np.eye(len(K)))
    except np.linalg.LinAlgError:
        return False
    return np.allclose(K, K.T, rtol=0, atol=1e-6)


def functional_margins(X, y, w, b):
    return (y[:, None] * X) @ w + y * b


def geometric_margins(X, y, w, b):
    return functional_margins(X, y, w, b) / np.hypot.reduce(np.append(w, 0))


def primal_objective(X, y, w, b, C):
    slack = 1 - functional_margins(X, y, w, b)
    return float(np.sum(w**2) / 2 + C * slack[slack > 0].sum())


def primal_weights(X, y, alpha):
    return alpha[y > 0] @ X[y > 0] - alpha[y < 0] @ X[y < 0]


def dual_objective(K, y, alpha):
    return float(alpha @ (1 - y * (K @ (alpha * y)) / 2))


def build_qp(K, y, C):
    n = len(y)
    G, h = -np.eye(n), np.zeros(n)
    if np.isfinite(C):
        G, h = np.vstack([G, np.eye(n) / C]), np.append(h, np.ones(n))
    return y[:, None] * K * y, -np.ones(n), G, h, -y[None, :], np.zeros(1)


def hulls_meet(K, y):
    """Minimise t over points p and q of the two convex hulls with |x . (p - q)| <= t for all x."""
    n = len(y)
    t = -np.ones((n, 1))
    G = np.block([[K * y, t], [-K * y, t], [-np.eye(n), 0 * t]])
    A = np.array([np.append(y > 0, 0), np.append(y < 0, 0)], dtype=float)
    cost = np.append(np.zeros(n), 1)
    answer = lp(cvx(cost), cvx(G), cvx(np.zeros(3 * n)), cvx(A), cvx([1.0, 1.0]), options=QUIET)
    return answer["x"][n] < 1e-6


def solve_qp(K, y, C):
    if np.isinf(C) and hulls_meet(K, y):
        raise ValueError("the convex hulls of the classes meet")
    return np.array(qp(*map(cvx, build_qp(K, y, C)), options=QUIET)["x"])[:, 0]


def index_sets(y, alpha, C):
    at_0, at_C = alpha < ZERO, alpha > C - ZERO
    return ~np.where(y > 0, at_C, at_0), ~np.where(y > 0, at_0, at_C)


def compute_bias(K, y, alpha, C):
    _, low = index_sets(y, alpha, C)
    return -np.max((K @ (alpha * y) - y)[low])


def kkt_violations(K, y, alpha, b, C):
    up, low = index_sets(y, alpha, C)
    E = K @ (alpha * y) + b - y
    return np.maximum(np.where(up, -E, 0), np.where(low, E, 0)).clip(0)


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    ends = [alpha_j + y_i * y_j * (alpha_i - end) for end in (0, C)]
    return max(0, min(ends)), min(C, max(ends))


def optimise_pair(K, y, alpha, F, i, j, C):
    L, H = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    curvature = min(2 * K[i, j] - K[i, i] - K[j, j], -1e-12)
    delta = min(H, max(L, alpha[j] - y[j] * (F[i] - F[j]) / curvature)) - alpha[j]
    alpha[j] += delta
    alpha[i] -= y[i] * y[j] * delta
    F += y[j] * delta * (K[j] - K[i])
    return abs(delta)


def pair_bias(alpha, F, i, j, C):
    free = [k for k in (i, j) if 0 < alpha[k] < C] or [i, j]
    return -sum(F[k] for k in free) / len(free)


def pair_step(K, y, alpha, b, i, j, C):
    alpha, F = alpha.copy(), K @ (alpha * y) - y
    optimise_pair(K, y, alpha, F, i, j, C)
    return alpha, pair_bias(alpha, F, i, j, C)


def simplified_smo(K, y, C, tol, max_passes, seed):
    np.random.seed(seed)
    n = len(y)
    alpha, F, b, remaining = np.zeros(n), -y, 0.0, max_passes
    while remaining > 0:
        remaining -= 1
        for i in range(n):
            r = y[i] * (F[i] + b)
            if (r < -tol and alpha[i] < C - ZERO) or (r > tol and alpha[i] > ZERO):
                j = np.random.randint(n - 1)
                j += j >= i
                if optimise_pair(K, y, alpha, F, i, j, C) > ZERO:
                    b, remaining = pair_bias(alpha, F, i, j, C), max_passes
    return alpha, b


def solve_smo(K, y, C, tol):
    alpha, F = np.zeros(len(y)), -y

    def thresholds():
        up, low = index_sets(y, alpha, C)
        return up, low, np.where(up, F, np.inf).argmin(), np.where(low, F, -np.inf).argmax()

    up, low, i_up, i_low = thresholds()
    while F[i_low] > F[i_up] + 2 * tol:
        for i in range(len(y)):
            below = F[i_low] - F[i] if up[i] else 0
            above = F[i] - F[i_up] if low[i] else 0
            if below > tol or above > tol:
                optimise_pair(K, y, alpha, F, i, i_low if below > above else i_up, C)
                up, low, i_up, i_low = thresholds()
    return alpha, -(F[i_up] + F[i_low]) / 2


class Standardizer:
    def fit(self, X):
        self.mu, self.sigma = X.mean(0), np.sqrt(X.var(0))
        return self

    def transform(self, X):
        Z = X - self.mu
        return np.divide(Z, self.sigma, out=Z, where=self.sigma > 0)


def scale_gamma(X):
    return 1 / X.shape[1] / np.std(X) ** 2


class SVM:
    def __init__(self, *, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.settings = {"C": C, "kernel": kernel, "gamma": gamma, "tol": tol}
        self.degree, self.coef0 = degree, coef0

    def _gram(self, A, B):
        match self.settings["kernel"]:
            case "linear":
                return linear_kernel(A, B)
            case "poly":
                return polynomial_kernel(A, B, self.degree, self._gamma, self.coef0)
            case _:
                return rbf_kernel(A, B, self._gamma)

    def fit(self, X, labels):
        negative, positive = sorted(set(labels.tolist()))  # a ValueError unless there are two
        self.classes_ = (negative, positive)
        y = np.where(labels == negative, -1.0, 1.0)
        gamma = self.settings["gamma"]
        self._gamma = scale_gamma(X) if gamma == "scale" else gamma
        alpha, self._b = solve_smo(self._gram(X, X), y, self.settings["C"], self.settings["tol"])
        self.support_ = np.arange(len(y))[alpha > ZERO]
        self._vectors, self._dual = X[self.support_], (alpha * y)[self.support_]
        return self

    def decision_function(self, X):
        return self._dual @ self._gram(self._vectors, X) + self._b

    def predict(self, X):
        return [self.classes_[int(value > 0)] for value in self.decision_function(X)]
