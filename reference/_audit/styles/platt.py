"""Platt's two loops and heuristics in a solver class behind the functions, with his threshold
u = sum - t inside, end points for eta = 0, and b settled at the end."""

import cvxopt
import numpy as np


def linear_kernel(A, B):
    return np.inner(A, B)


def polynomial_kernel(A, B, degree, gamma, coef0):
    return np.power(gamma * np.inner(A, B) + coef0, degree)


def rbf_kernel(A, B, gamma):
    return np.array([np.exp(-gamma * np.linalg.norm(B - a, axis=1) ** 2) for a in A])


def sigmoid_kernel(A, B, gamma, coef0):
    return np.tanh(gamma * np.inner(A, B) + coef0)


def quadratic_features(X):
    return np.array([np.concatenate([np.kron(x, x), x, x, [1]]) for x in X])


def is_mercer(K):
    return np.abs(K - K.T).max() < 1e-6 and np.linalg.eigvals(K).real.min() > -1e-6


def functional_margins(X, y, w, b):
    return (X.dot(w) + b) * y


def geometric_margins(X, y, w, b):
    norm = np.sqrt(w.dot(w))
    return functional_margins(X, y, w / norm, b / norm)


def primal_objective(X, y, w, b, C):
    return w.dot(w) / 2 + C * (1 - functional_margins(X, y, w, b)).clip(min=0).sum()


def primal_weights(X, y, alpha):
    return (X.T * alpha * y).sum(axis=1)


def dual_objective(K, y, alpha):
    return alpha.sum() - (np.outer(alpha * y, alpha * y) * K).sum() / 2


def build_qp(K, y, C):
    n = len(y)
    G = np.vstack([np.identity(n), -np.identity(n)])
    h = np.repeat([C, 0.0], n)
    keep = np.isfinite(h)
    return np.diag(y) @ K @ np.diag(y), np.full(n, -1.0), G[keep], h[keep], y[None], np.zeros(1)


def solve_qp(K, y, C):
    # A box far larger than any multiplier of a separable problem stands in for no box.
    parts = map(cvxopt.matrix, build_qp(K, y, min(C, 1e5)))
    alpha = np.ravel(cvxopt.solvers.qp(*parts, options={"show_progress": False})["x"])
    if np.isinf(C):
        u = K.dot(alpha * y)
        if not u[y > 0].min() - u[y < 0].max() > 1.9:
            raise ValueError("no hyperplane separates the classes")
    return alpha


def compute_bias(K, y, alpha, C, eps=1e-7):
    candidates = y - K.dot(alpha * y)
    floors = candidates[np.where(y > 0, alpha < C - eps, alpha > eps)]
    ceilings = candidates[np.where(y > 0, alpha > eps, alpha < C - eps)]
    return (floors.max() + ceilings.min()) / 2


def kkt_violations(K, y, alpha, b, C):
    r = y * (K.dot(alpha * y) + b - y)
    return np.abs(r) * (((r < 0) & (alpha < C - 1e-7)) | ((r > 0) & (alpha > 1e-7)))


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    s = y_i * y_j
    gamma = alpha_j + s * alpha_i
    return max(0.0, gamma - (s + 1) / 2 * C), min(C, gamma - (s - 1) / 2 * C)


class Optimizer:
    def __init__(self, K, y, C, alpha, b, floor):
        self.K, self.y, self.C, self.floor = K, y, C, floor
        self.alpha, self.threshold = np.array(alpha), -b
        self.errors = K.dot(alpha * y) - self.threshold - y
        self.rng = np.random.RandomState(0)

    def snap(self, a):
        return 0.0 if a < 1e-13 else self.C if a > self.C - 1e-13 else a

    def take_step(self, i1, i2):
        K, C = self.K, self.C
        alph1, alph2, y1, y2 = self.alpha[i1], self.alpha[i2], self.y[i1], self.y[i2]
        L, H = pair_bounds(alph1, alph2, y1, y2, C)
        if i1 == i2 or L == H:
            return False
        E1, E2 = self.errors[i1], self.errors[i2]
        slope, eta = y2 * (E1 - E2), K[i1, i1] + K[i2, i2] - 2 * K[i1, i2]
        if eta > 1e-12:
            a2 = min(H, max(L, alph2 + slope / eta))
        else:
            gain_L, gain_H = slope * (L - alph2), slope * (H - alph2)
            a2 = L if gain_L > gain_H + 1e-13 else H if gain_H > gain_L + 1e-13 else alph2
        if abs(a2 - alph2) < self.floor:
            return False
        a1, a2 = self.snap(alph1 + y1 * y2 * (alph2 - a2)), self.snap(a2)
        self.alpha[i1], self.alpha[i2] = a1, a2
        self.errors += y1 * (a1 - alph1) * K[i1] + y2 * (a2 - alph2) * K[i2]
        E1, E2 = self.errors[i1], self.errors[i2]
        shift = E1 if 0 < a1 < C else E2 if 0 < a2 < C else (E1 + E2) / 2
        self.threshold += shift
        self.errors -= shift
        return True

    def violates(self, i, tol):
        r = self.errors[i] * self.y[i]
        return (r < -tol and self.alpha[i] < self.C) or (r > tol and self.alpha[i] > 0)

    def non_bound(self):
        return np.flatnonzero((self.alpha > 0) & (self.alpha < self.C))

    def examine(self, i2, tol):
        if not self.violates(i2, tol):
            return False
        free = self.non_bound()
        distances = np.abs(self.errors[free] - self.errors[i2])
        if len(free) > 1 and self.take_step(free[distances.argmax()], i2):
            return True
        for group in (free, np.arange(len(self.y))):
            for i1 in np.roll(group, self.rng.randint(len(self.y))):
                if abs(self.errors[i1] - self.errors[i2]) > tol and self.take_step(i1, i2):
                    return True
        return False


def pair_step(K, y, alpha, b, i, j, C):
    optimizer = Optimizer(K, y, C, alpha, b, floor=1e-12)
    optimizer.take_step(i, j)
    return optimizer.alpha, -optimizer.threshold


def simplified_smo(K, y, C, tol, max_passes, seed):
    n, rng, quiet = len(y), np.random.RandomState(seed), 0
    optimizer = Optimizer(K, y, C, np.zeros(n), 0.0, floor=1e-7)
    while quiet < max_passes:
        quiet += 1
        for i in range(n):
            if optimizer.violates(i, tol) and optimizer.take_step(i, (i + rng.randint(1, n)) % n):
                quiet = 0
    return optimizer.alpha, -optimizer.threshold


def solve_smo(K, y, C, tol):
    optimizer = Optimizer(K, y, C, np.zeros(len(y)), 0.0, floor=1e-14)
    changed, examine_all = 0, True
    while changed or examine_all:
        points = range(len(y)) if examine_all else optimizer.non_bound()
        changed = sum(optimizer.examine(i, tol) for i in points)
        examine_all = not examine_all and not changed
    return optimizer.alpha, compute_bias(K, y, optimizer.alpha, C, eps=1e-12)


class Standardizer:
    def fit(self, X):
        self.centre = np.average(X, axis=0)
        self.spread = np.where(np.ptp(X, axis=0) == 0, 1, np.std(X, axis=0))
        return self

    def transform(self, X):
        return np.subtract(X, self.centre) / self.spread


def scale_gamma(X):
    return len(X) / np.square(X - X.mean()).sum()


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.C, self.kernel, self.gamma = C, kernel, gamma
        self.degree, self.coef0, self.tol = degree, coef0, tol

    def fit(self, X, labels):
        self.classes_, index = np.unique(labels, return_inverse=True)
        if self.classes_.size != 2:
            raise ValueError(f"found {self.classes_.size} classes")
        y = 2.0 * index - 1
        gamma = scale_gamma(X) if isinstance(self.gamma, str) else self.gamma
        self.function, self.options = {
            "linear": (linear_kernel, ()),
            "poly": (polynomial_kernel, (self.degree, gamma, self.coef0)),
            "rbf": (rbf_kernel, (gamma,)),
        }[self.kernel]
        alpha, self.b = solve_smo(self.function(X, X, *self.options), y, self.C, self.tol)
        (self.support_,) = np.nonzero(alpha > 1e-7)
        self.points, self.weights = X.copy(), alpha * y
        self.w = primal_weights(X, y, alpha) if self.kernel == "linear" else None
        return self

    def decision_function(self, X):
        if self.w is not None:
            return X.dot(self.w) + self.b
        return self.weights.dot(self.function(self.points, X, *self.options)) + self.b

    def predict(self, X):
        return self.classes_.take(self.decision_function(X) > 0)
