"""Index notation with einsum, dataclasses for the estimators, a tiny ridge in solve_qp with a
test of the margin, and LIBSVM's gradient form of second-order selection."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxopt
import numpy as np
from numpy import einsum

TAU = 1e-12


def linear_kernel(A, B):
    return einsum("ik,jk->ij", A, B)


def polynomial_kernel(A, B, degree, gamma, coef0):
    return (gamma * einsum("ik,jk->ij", A, B) + coef0) ** degree


def rbf_kernel(A, B, gamma):
    a, b = einsum("ik,ik->i", A, A), einsum("jk,jk->j", B, B)
    return np.exp(-gamma * (np.add.outer(a, b) - 2 * linear_kernel(A, B)))


def sigmoid_kernel(A, B, gamma, coef0):
    return np.tanh(gamma * einsum("ik,jk->ij", A, B) + coef0)


def quadratic_features(X):
    # Signs cancel in the inner product, so the map may flip any column.
    squares = einsum("ni,nj->nij", X, X).reshape(len(X), -1)
    return np.hstack([-np.sqrt(2) * X, squares, np.full((len(X), 4), 0.5)])


def is_mercer(K):
    slack = 1e-10 * max(1.0, np.linalg.norm(K))
    return np.linalg.norm(K - K.T) <= slack and np.linalg.eigh((K + K.T) / 2)[0][0] >= -slack


def functional_margins(X, y, w, b):
    return einsum("n,nd,d->n", y, X, w) + b * y


def geometric_margins(X, y, w, b):
    return functional_margins(X, y, w, b) * einsum("d,d", w, w) ** -0.5


def primal_objective(X, y, w, b, C):
    return einsum("d,d", w, w) / 2 + C * einsum(
        "n->", np.fmax(1 - functional_margins(X, y, w, b), 0)
    )


def primal_weights(X, y, alpha):
    return einsum("n,n,nd->d", alpha, y, X)


def dual_objective(K, y, alpha):
    return np.array(alpha.sum() - einsum("i,j,i,j,ij", alpha, alpha, y, y, K) / 2)


def hessian(K, y):
    return einsum("i,j,ij->ij", y, y, K)


def scores(K, y, alpha):
    return einsum("ij,j,j->i", K, alpha, y)


def build_qp(K, y, C):
    n = len(y)
    G, h = -2 * np.eye(n), np.zeros(n)
    if not np.isinf(C):
        G, h = np.vstack([G, 0.5 * np.eye(n)]), np.concatenate([h, np.full(n, 0.5 * C)])
    return hessian(K, y), -np.ones(n), G[::-1], h[::-1], y[None] / np.sqrt(n), np.zeros(1)


def solve_qp(K, y, C):
    parts = build_qp(K + 1e-9 * np.eye(len(y)), y, C)
    parts = [cvxopt.matrix(np.ascontiguousarray(part)) for part in parts]
    try:
        result = cvxopt.solvers.qp(*parts, options={"show_progress": False})
    except ArithmeticError as error:
        raise ValueError("the classes overlap") from error
    alpha = np.clip(np.array(result["x"]).squeeze(1), 0, C)
    s = scores(K, y, alpha)  # without the ridge, which would separate anything
    if np.isinf(C) and not np.isclose(s[y > 0].min() - s[y < 0].max(), 2, atol=0.1):
        raise ValueError("the classes overlap")
    return alpha


def compute_bias(K, y, alpha, C):
    # The best b minimises the hinge loss, and one of that function's corners does.
    s = scores(K, y, alpha)
    corners = y - s
    losses = np.fmax(1 - einsum("n,cn->cn", y, np.add.outer(corners, s)), 0).sum(axis=1)
    return corners[losses.argmin()]


def kkt_violations(K, y, alpha, b, C):
    excess = y * (scores(K, y, alpha) + b) - 1
    floor = np.where(alpha > C - 1e-6 * C, 0, -np.inf)
    return np.abs(np.clip(excess, floor, np.where(alpha < 1e-6 * C, 0, np.inf)))


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    down, up = (C - alpha_i, alpha_i) if y_i == y_j else (alpha_i, C - alpha_i)
    return np.array([alpha_j - min(alpha_j, down), alpha_j + min(C - alpha_j, up)])


def line_search(K, y, alpha, slope, i, j, C):
    low, high = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    curvature = max(K[i, i] + K[j, j] - K[i, j] - K[j, i], TAU)
    return min(max(slope / curvature, low - alpha[j]), high - alpha[j])


def pair_step(K, y, alpha, b, i, j, C):
    pair = [i, j]
    E = scores(K[pair], y, alpha) - y[pair]
    t = line_search(K, y, alpha, y[j] * (E[0] - E[1]), i, j, C)
    new = alpha.copy()
    if abs(t) < 1e-10:
        return new, b
    new[pair] += t * np.array([-y[i] * y[j], 1])
    targets = y[pair] - scores(K[pair], y, new)
    depth = np.minimum(new[pair], C - new[pair])
    return new, targets[depth.argmax()] if depth.max() > 0 else targets.mean()


def simplified_smo(K, y, C, tol, max_passes, seed):
    rng, n = np.random.default_rng(seed), len(y)
    alpha, b, quiet = np.zeros(n), 0.0, 0
    while quiet < max_passes:
        start = alpha
        for i, j in enumerate((np.arange(n) + rng.integers(1, n, size=n)) % n):
            excess = y[i] * (einsum("j,j,j", K[i], alpha, y) + b) - 1
            if (excess < -tol and alpha[i] < C - TAU) or (excess > tol and alpha[i] > TAU):
                alpha, b = pair_step(K, y, alpha, b, i, j, C)
        quiet = quiet + 1 if np.array_equal(alpha, start) else 0
    return alpha, b


def solve_smo(K, y, C, tol):
    Q, diagonal = hessian(K, y), einsum("ii->i", K)
    alpha, gradient = np.zeros(len(y)), -np.ones(len(y))
    while True:
        value = -y * gradient
        up = np.where(y > 0, alpha < C - TAU, alpha > TAU)
        low = np.where(y < 0, alpha < C - TAU, alpha > TAU)
        i = np.where(up, value, -np.inf).argmax()
        if value[i] - value[low].min() < tol:
            free = up & low
            return alpha, value[free].mean() if free.any() else (value[i] + value[low].min()) / 2
        gap = np.where(low, np.fmax(value[i] - value, 0), 0)
        j = np.argmax(gap**2 / np.fmax(diagonal[i] + diagonal - 2 * K[i], TAU))
        t = line_search(K, y, alpha, -y[j] * gap[j], i, j, C)
        alpha[i] -= y[i] * y[j] * t
        alpha[j] += t
        gradient += t * (Q[j] - y[i] * y[j] * Q[i])


@dataclass(slots=True)
class Standardizer:
    mean: np.ndarray | None = None
    scale: np.ndarray | None = None

    def fit(self, X):
        self.mean = einsum("nd->d", X) / len(X)
        variance = einsum("nd,nd->d", X - self.mean, X - self.mean) / len(X)
        self.scale = np.where(variance > 0, variance, 1) ** -0.5
        return self

    def transform(self, X):
        return einsum("nd,d->nd", X - self.mean, self.scale)


def scale_gamma(X):
    return len(X) / einsum("nd,nd", X - X.mean(), X - X.mean())


@dataclass
class SVM:
    C: float = 1.0
    kernel: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    classes_: np.ndarray = field(init=False, repr=False)
    support_: np.ndarray = field(init=False, repr=False)

    def __post_init__(self):
        if self.kernel not in {"linear", "poly", "rbf"}:
            raise ValueError(f"no kernel is called {self.kernel}")

    def gram(self, A, B):
        if self.kernel == "poly":
            return polynomial_kernel(A, B, self.degree, self.gamma_, self.coef0)
        return linear_kernel(A, B) if self.kernel == "linear" else rbf_kernel(A, B, self.gamma_)

    def fit(self, X, labels):
        self.classes_ = np.unique(labels)
        if len(self.classes_) != 2:
            raise ValueError(f"expected 2 classes, got {self.classes_}")
        y = np.array([-1.0, 1.0])[np.searchsorted(self.classes_, labels)]
        self.gamma_ = scale_gamma(X) if self.gamma == "scale" else self.gamma
        alpha, self.intercept_ = solve_smo(self.gram(X, X), y, self.C, self.tol)
        keep = self.support_ = np.flatnonzero(alpha > TAU)
        self.X_, self.y_, self.alpha_ = X[keep], y[keep], alpha[keep]
        return self

    def decision_function(self, X):
        return scores(self.gram(X, self.X_), self.y_, self.alpha_) + self.intercept_

    def predict(self, X):
        return self.classes_[np.greater(self.decision_function(X), 0).astype(np.intp)]
