"""The ordinary NumPy solution of a good student: vectorised formulas, CVXOPT at its default
accuracy, b as a mean, and the maximal violating pair."""

import numpy as np
from cvxopt import matrix, solvers

solvers.options["show_progress"] = False
EPS = 1e-6


def linear_kernel(A, B):
    return A @ B.T


def polynomial_kernel(A, B, degree, gamma, coef0):
    return (gamma * (A @ B.T) + coef0) ** degree


def rbf_kernel(A, B, gamma):
    sq_dists = np.sum(A**2, axis=1)[:, None] + np.sum(B**2, axis=1)[None, :] - 2 * A @ B.T
    return np.exp(-gamma * np.maximum(sq_dists, 0))


def sigmoid_kernel(A, B, gamma, coef0):
    return np.tanh(gamma * (A @ B.T) + coef0)


def quadratic_features(X):
    n, d = X.shape
    cross = [np.sqrt(2) * X[:, i] * X[:, j] for i in range(d) for j in range(i + 1, d)]
    return np.column_stack([np.ones(n), np.sqrt(2) * X, X**2, *cross])


def is_mercer(K):
    if not np.allclose(K, K.T):
        return False
    return bool(np.all(np.linalg.eigvalsh(K) >= -1e-8))


def functional_margins(X, y, w, b):
    return y * (X @ w + b)


def geometric_margins(X, y, w, b):
    return functional_margins(X, y, w, b) / np.linalg.norm(w)


def primal_objective(X, y, w, b, C):
    hinge = np.maximum(0, 1 - functional_margins(X, y, w, b))
    return 0.5 * w @ w + C * np.sum(hinge)


def primal_weights(X, y, alpha):
    return X.T @ (alpha * y)


def dual_objective(K, y, alpha):
    return np.sum(alpha) - 0.5 * (alpha * y) @ K @ (alpha * y)


def build_qp(K, y, C):
    n = len(y)
    if np.isinf(C):
        G, h = -np.eye(n), np.zeros(n)
    else:
        G = np.vstack([-np.eye(n), np.eye(n)])
        h = np.hstack([np.zeros(n), C * np.ones(n)])
    return np.outer(y, y) * K, -np.ones(n), G, h, y.reshape(1, -1), np.zeros(1)


def solve_qp(K, y, C):
    try:
        solution = solvers.qp(*[matrix(part) for part in build_qp(K, y, C)])
    except ArithmeticError as error:
        raise ValueError("the QP has no solution") from error
    alpha = np.array(solution["x"]).flatten()
    if np.isinf(C) and (solution["status"] != "optimal" or alpha.max() > 1e6):
        raise ValueError("the data is not separable")
    return alpha


def compute_bias(K, y, alpha, C):
    residual = y - K @ (alpha * y)
    free = (alpha > EPS) & (alpha < C - EPS)
    if np.any(free):
        return np.mean(residual[free])
    lower = ((y > 0) & (alpha <= EPS)) | ((y < 0) & (alpha >= C - EPS))
    return (residual[lower].max() + residual[~lower].min()) / 2


def kkt_violations(K, y, alpha, b, C):
    m = y * (K @ (alpha * y) + b)
    violations = np.abs(m - 1)
    at_zero, at_C = alpha <= EPS, alpha >= C - EPS
    violations[at_zero] = np.maximum(0, 1 - m[at_zero])
    violations[at_C] = np.maximum(0, m[at_C] - 1)
    return violations


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    if y_i != y_j:
        return max(0, alpha_j - alpha_i), min(C, C + alpha_j - alpha_i)
    return max(0, alpha_i + alpha_j - C), min(C, alpha_i + alpha_j)


def pair_step(K, y, alpha, b, i, j, C):
    alpha = alpha.copy()
    E_i = K[i] @ (alpha * y) + b - y[i]
    E_j = K[j] @ (alpha * y) + b - y[j]
    L, H = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    eta = K[i, i] + K[j, j] - 2 * K[i, j]
    if eta <= 1e-12:
        return alpha, b
    d_j = np.clip(alpha[j] + y[j] * (E_i - E_j) / eta, L, H) - alpha[j]
    if abs(d_j) < 1e-5:
        return alpha, b
    d_i = -y[i] * y[j] * d_j
    alpha[i] += d_i
    alpha[j] += d_j
    b1 = b - E_i - y[i] * d_i * K[i, i] - y[j] * d_j * K[i, j]
    b2 = b - E_j - y[i] * d_i * K[i, j] - y[j] * d_j * K[j, j]
    if 0 < alpha[i] < C:
        return alpha, b1
    if 0 < alpha[j] < C:
        return alpha, b2
    return alpha, (b1 + b2) / 2


def simplified_smo(K, y, C, tol, max_passes, seed):
    rng = np.random.default_rng(seed)
    n = len(y)
    alpha, b, passes = np.zeros(n), 0.0, 0
    while passes < max_passes:
        changed = 0
        for i in range(n):
            E_i = K[i] @ (alpha * y) + b - y[i]
            if (y[i] * E_i < -tol and alpha[i] < C) or (y[i] * E_i > tol and alpha[i] > 0):
                j = i
                while j == i:
                    j = rng.integers(n)
                new_alpha, b = pair_step(K, y, alpha, b, i, j, C)
                if new_alpha[j] != alpha[j]:
                    changed += 1
                alpha = new_alpha
        passes = passes + 1 if changed == 0 else 0
    return alpha, b


def solve_smo(K, y, C, tol):
    alpha = np.zeros(len(y))
    E = -y
    while True:
        below_C, above_0 = alpha < C - 1e-12, alpha > 1e-12
        i = np.argmin(np.where(np.where(y > 0, below_C, above_0), E, np.inf))
        j = np.argmax(np.where(np.where(y > 0, above_0, below_C), E, -np.inf))
        if E[j] - E[i] <= tol:
            return alpha, -(E[i] + E[j]) / 2
        L, H = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
        eta = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        d_j = min(max(alpha[j] + y[j] * (E[i] - E[j]) / eta, L), H) - alpha[j]
        alpha[i] -= y[i] * y[j] * d_j
        alpha[j] += d_j
        E += y[j] * d_j * (K[j] - K[i])


class Standardizer:
    def fit(self, X):
        self.mean = X.mean(axis=0)
        self.std = X.std(axis=0)
        self.std[self.std == 0] = 1.0
        return self

    def transform(self, X):
        return (X - self.mean) / self.std


def scale_gamma(X):
    return 1.0 / (X.shape[1] * X.var())


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol

    def _kernel(self, A, B):
        if self.kernel == "linear":
            return linear_kernel(A, B)
        if self.kernel == "poly":
            return polynomial_kernel(A, B, self.degree, self.gamma_, self.coef0)
        if self.kernel == "rbf":
            return rbf_kernel(A, B, self.gamma_)
        raise ValueError(f"unknown kernel {self.kernel}")

    def fit(self, X, labels):
        self.classes_ = np.unique(labels)
        if len(self.classes_) != 2:
            raise ValueError("need exactly two classes")
        y = np.where(labels == self.classes_[1], 1.0, -1.0)
        self.gamma_ = scale_gamma(X) if self.gamma == "scale" else self.gamma
        alpha, self.b = solve_smo(self._kernel(X, X), y, self.C, self.tol)
        self.support_ = np.where(alpha > 1e-8)[0]
        self.X_sv = X[self.support_]
        self.coef = alpha[self.support_] * y[self.support_]
        return self

    def decision_function(self, X):
        return self._kernel(X, self.X_sv) @ self.coef + self.b

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]
