"""Debugging left in: prints at every step to both streams, CVXOPT's progress table, NumPy warnings
from harmless divisions by zero, and an unseeded generator."""

import logging
import sys
import time
import warnings

import cvxopt
import numpy as np

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("my_svm")
np.set_printoptions(precision=3, suppress=True)
print("loading my SVM ✓")


def linear_kernel(A, B):
    print("shapes", A.shape, B.shape)
    return np.matmul(A, np.transpose(B))


def polynomial_kernel(A, B, degree, gamma, coef0):
    K = np.ones((len(A), len(B)))
    base = gamma * linear_kernel(A, B) + coef0
    for power in range(int(degree)):
        K = K * base
        print("power", power + 1, K)
    return K


def rbf_kernel(A, B, gamma):
    distances = np.linalg.norm(A[:, None] - B[None], axis=-1)
    print("log distances", np.log(distances))
    return np.exp(-gamma * distances**2)


def sigmoid_kernel(A, B, gamma, coef0):
    warnings.warn("the sigmoid kernel is not always PSD", stacklevel=2)
    return np.tanh(gamma * linear_kernel(A, B) + coef0)


def quadratic_features(X):
    p, q = np.tril_indices(X.shape[1], -1)
    phi = np.c_[X * X, 2**0.5 * X[:, p] * X[:, q], 2**0.5 * X, np.ones(len(X))]
    print(X.shape, "->", phi.shape)
    return phi


def is_mercer(K):
    eigenvalues = np.linalg.eigvalsh(K)
    print("roots", np.sqrt(eigenvalues), "condition", eigenvalues[-1] / eigenvalues[0])
    return (np.abs(K - K.T) < 1e-3).all() & (eigenvalues > -1e-3).all()


def functional_margins(X, y, w, b):
    margins = np.multiply(y, np.matmul(X, w) + b)
    print("mean margin of the mistakes", margins[margins < 0].mean())
    return margins


def geometric_margins(X, y, w, b):
    return functional_margins(X, y, w, b) / np.sqrt((w**2).sum())


def primal_objective(X, y, w, b, C):
    margins = functional_margins(X, y, w, b)
    penalty, loss = (w**2).sum() / 2, np.where(margins < 1, 1 - margins, 0).sum()
    print({"penalty": penalty, "loss": loss})
    return penalty + C * loss


def primal_weights(X, y, alpha):
    return np.sum((alpha * y).reshape(-1, 1) * X, axis=0)


def dual_objective(K, y, alpha):
    return alpha.sum() - 0.5 * np.linalg.multi_dot([alpha, np.outer(y, y) * K, alpha])


def build_qp(K, y, C):
    n = len(y)
    rows = n if np.isinf(C) else 2 * n
    G = np.concatenate([-np.eye(n), np.eye(n)])[:rows]
    h = np.nan_to_num(C * np.repeat([0.0, 1.0], n))[:rows]  # inf * 0 warns
    print("G =", G, "h =", h)
    return [K * np.outer(y, y), -np.ones(n), G, h, np.array([y]), np.array([0.0])]


def solve_qp(K, y, C):
    try:
        solution = cvxopt.solvers.qp(*[cvxopt.matrix(part) for part in build_qp(K, y, C)])
    except (ArithmeticError, ValueError) as error:
        log.exception("CVXOPT gave up")
        raise ValueError("not separable!") from error
    print(solution)
    alpha = np.asarray(solution["x"]).reshape(-1)
    if np.isinf(C) and not (solution["status"] == "optimal" and alpha.sum() < 1e7):
        raise ValueError("not separable!")
    return alpha


def compute_bias(K, y, alpha, C):
    candidates = y - K @ (alpha * y)
    b = np.median(candidates[(alpha > 1e-5) & (alpha < C - 1e-5)])  # warns if none is free
    if np.isnan(b):
        print("no free multiplier", file=sys.stderr)
        is_lower = np.logical_xor(y > 0, alpha > 1e-5)
        b = 0.75 * candidates[is_lower].max() + 0.25 * candidates[~is_lower].min()
    return b


def kkt_violations(K, y, alpha, b, C):
    m = y * (K @ (alpha * y) + b)
    result = (alpha < C - 1e-5) * (1 - m).clip(0) + (alpha > 1e-5) * (m - 1).clip(0)
    for k in np.flatnonzero(result):
        print(f"point {k}: alpha={alpha[k]} margin={m[k]}")
    return result


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    total, difference = alpha_i + alpha_j, alpha_j - alpha_i
    L, H = (total - C, total) if y_i == y_j else (difference, difference + C)
    print(f"L={L:.4f} H={H:.4f}", end=" ")
    return max(L, 0), min(H, C)


def best_move(K, y, alpha, E_i, E_j, i, j, C):
    L, H = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    # With eta = 0 this warns and gives an infinity, which is clipped, or NaN, which means stay.
    step = y[j] * (E_i - E_j) / np.abs(K[i, i] + K[j, j] - 2 * K[i, j])
    return 0.0 if np.isnan(step) else min(max(alpha[j] + step, L), H) - alpha[j]


def pair_step(K, y, alpha, b, i, j, C):
    E = K @ (alpha * y) + b - y
    step = best_move(K, y, alpha, E[i], E[j], i, j, C)
    if abs(step) < 1e-5:
        print("j is not moving enough")
        return alpha.copy(), b
    new = alpha.copy()
    new[i], new[j] = alpha[i] - y[i] * y[j] * step, alpha[j] + step
    E = K @ (new * y) + b - y
    print(f"\x1b[32mmoved\x1b[0m {i} and {j} by {step}")
    for k in (i, j):
        if 0 < new[k] < C:
            return new, b - E[k]
    return new, b - (E[i] + E[j]) / 2


def simplified_smo(K, y, C, tol, max_passes, seed):
    rng = np.random.default_rng()
    alpha, b, passes = np.zeros_like(y), 0.0, 0
    while passes < max_passes:
        passes += 1
        for i in range(len(y)):
            r = y[i] * ((alpha * y) @ K[:, i] + b - y[i])
            if (r < -tol and alpha[i] < C) or (r > tol and alpha[i] > 0):
                j = (i + 1 + rng.integers(len(y) - 1)) % len(y)
                old = alpha[j]
                alpha, b = pair_step(K, y, alpha, b, i, j, C)
                if alpha[j] != old:
                    passes = 0
        print(f"quiet passes: {passes}/{max_passes}, b = {b}", flush=True)
    return alpha, b


def solve_smo(K, y, C, tol):
    alpha, E, started = np.zeros_like(y), -y, time.time()
    while True:
        can_rise = np.where(y > 0, C - alpha, alpha) > 1e-12
        can_fall = np.where(y > 0, alpha, C - alpha) > 1e-12
        i, j = np.nanargmin(E * can_rise / can_rise), np.nanargmax(E * can_fall / can_fall)
        print(f"pair ({i}, {j}), gap {E[j] - E[i]:.3e}, {np.count_nonzero(alpha)} support vectors")
        if E[j] - E[i] <= tol:
            log.info("converged after %.3f s", time.time() - started)
            return alpha, -(E[i] + E[j]) / 2
        step = best_move(K, y, alpha, E[i], E[j], i, j, C)
        alpha[i] -= y[i] * y[j] * step
        alpha[j] += step
        E = E + y[j] * step * (K[j] - K[i])


class Standardizer:
    def fit(self, X):
        self.mean, self.std = np.mean(X, 0), np.std(X, 0)
        print("mean", self.mean, "std", self.std)
        return self

    def transform(self, X):
        return np.where(self.std == 0, X - self.mean, (X - self.mean) / self.std)


def scale_gamma(X):
    print("variance", X.var(), file=sys.stderr)
    return np.reciprocal(X.var() * X.shape[1])


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.C, self.kernel, self.gamma = C, kernel, gamma
        self.degree, self.coef0, self.tol = degree, coef0, tol
        print("new SVM", vars(self))

    def similarity(self, X):
        if self.kernel == "linear":
            return linear_kernel(X, self.X_train)
        if self.kernel == "poly":
            return polynomial_kernel(X, self.X_train, self.degree, self.used_gamma, self.coef0)
        return rbf_kernel(X, self.X_train, self.used_gamma)

    def fit(self, X, labels):
        self.classes_, counts = np.unique(labels, return_counts=True)
        if len(counts) != 2:
            raise ValueError(f"class sizes are {counts}")
        self.X_train, self.y = np.array(X), np.where(labels == self.classes_[1], 1.0, -1.0)
        self.used_gamma = scale_gamma(X) if self.gamma == "scale" else self.gamma
        K = self.similarity(X)
        self.alpha, self.b = solve_smo(K, self.y, self.C, self.tol)
        self.support_ = np.nonzero(self.alpha > 1e-6)[0]
        for k, row in enumerate(K):
            print(f"point {k}: alpha {self.alpha[k]}, kernel row {row[:12].tolist()}")
        print(f"training accuracy {np.mean(self.predict(X) == labels):.1%}")
        return self

    def decision_function(self, X):
        return self.similarity(X) @ (self.alpha * self.y) + self.b

    def predict(self, X):
        return np.where(self.decision_function(X) <= 0, *self.classes_)


if __name__ == "__main__":
    SVM().fit(np.array([[0.0, 0.0], [1.0, 1.0]]), np.array([0, 1]))
