"""Everything is an object: kernels are callable instances, estimators inherit their methods and
expose properties, errors are subclasses, and a random violator meets its best partner."""

from abc import ABC, abstractmethod
from enum import Enum
from functools import cached_property

import cvxopt
import numpy as np


class NotSeparableError(ValueError):
    pass


class NotBinaryError(ValueError):
    pass


class Kernel(ABC):
    def __call__(self, A, B, *parameters):
        return self.evaluate(np.atleast_2d(A), np.atleast_2d(B), *parameters)

    @abstractmethod
    def evaluate(self, A, B): ...


class Linear(Kernel):
    def evaluate(self, A, B):
        return np.dot(B, A.T).T


class Polynomial(Linear):
    def evaluate(self, A, B, degree, gamma, coef0):
        return (gamma * super().evaluate(A, B) + coef0) ** degree


class Sigmoid(Polynomial):
    def evaluate(self, A, B, gamma, coef0):
        return np.tanh(super().evaluate(A, B, 1, gamma, coef0))


class Gaussian(Kernel):
    def evaluate(self, A, B, gamma):
        return np.stack([np.exp(-gamma * ((A - b) ** 2).sum(1)) for b in B], axis=1)


linear_kernel, polynomial_kernel = Linear(), Polynomial()
sigmoid_kernel, rbf_kernel = Sigmoid(), Gaussian()


def quadratic_features(X):
    Z = np.pad(X, ((0, 0), (0, 1)), constant_values=1)
    return np.repeat(Z, Z.shape[1], axis=1) * np.tile(Z, Z.shape[1])


def is_mercer(K):
    values, vectors = np.linalg.eigh(K)
    return np.allclose(vectors * values.clip(0) @ vectors.T, K, rtol=0, atol=1e-6)


class Primal:
    @staticmethod
    def margins(X, y, w, b):
        return y * (np.column_stack([X, np.ones(len(X))]) @ np.append(w, b))

    @classmethod
    def distances(cls, X, y, w, b):
        return cls.margins(X, y, w, b) / np.linalg.norm(w)

    @classmethod
    def objective(cls, X, y, w, b, C):
        return np.vdot(w, w) / 2 + C * np.sum(1 - np.minimum(cls.margins(X, y, w, b), 1))


functional_margins = Primal.margins
geometric_margins = Primal.distances
primal_objective = Primal.objective


def primal_weights(X, y, alpha):
    return alpha @ np.diag(y) @ X


def dual_objective(K, y, alpha):
    return alpha.sum() - primal_weights(K, y, alpha) @ (alpha * y) / 2


def build_qp(K, y, C):
    n = len(y)
    signs, limits = np.repeat([-1.0, 1.0], n), np.repeat([0.0, C], n)
    rows = [k for k in np.random.default_rng(1).permutation(2 * n) if np.isfinite(limits[k])]
    G = signs[:, None] * np.tile(np.eye(n), (2, 1))
    return (K * y).T * y, -np.ones(n), G[rows], limits[rows], 2 * y.reshape(1, n), np.zeros(1)


def solve_qp(K, y, C):
    cvxopt.solvers.options.update(show_progress=False, abstol=1e-9, reltol=1e-8)
    try:
        alpha = np.ravel(cvxopt.solvers.qp(*map(cvxopt.matrix, build_qp(K, y, C)))["x"])
    except ArithmeticError as error:
        raise NotSeparableError from error
    targets = Dual(K, y, C, alpha).targets
    if np.isinf(C) and not (alpha.max() < 1e7 and targets[y > 0].max() < targets[y < 0].min() + 1):
        raise NotSeparableError
    return alpha


class Dual:
    """A feasible point, and for each training point the b that puts it on the margin."""

    def __init__(self, K, y, C, alpha=None, eps=1e-12):
        self.K, self.y, self.C, self.eps = K, y, C, eps
        self.alpha = np.zeros(len(y)) if alpha is None else alpha.copy()
        self.targets = y - K @ (self.alpha * y)

    @property
    def floors(self):
        room = np.where(self.y > 0, self.C - self.alpha, self.alpha)
        return np.where(room > self.eps, self.targets, -np.inf)

    @property
    def ceilings(self):
        room = np.where(self.y < 0, self.C - self.alpha, self.alpha)
        return np.where(room > self.eps, self.targets, np.inf)

    @property
    def interval_width(self):
        return self.ceilings.min() - self.floors.max()

    @property
    def bias(self):
        return self.floors.max() + self.interval_width / 2

    def violations(self, b):
        return np.maximum(self.floors - b, b - self.ceilings).clip(0)

    def move(self, i, j):
        K, y, alpha = self.K, self.y, self.alpha
        low, high = pair_bounds(alpha[i], alpha[j], y[i], y[j], self.C)
        eta = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        wanted = y[j] * (self.targets[j] - self.targets[i]) / eta
        change = max(low - alpha[j], min(high - alpha[j], wanted))
        alpha[i], alpha[j] = alpha[i] - y[i] * y[j] * change, alpha[j] + change
        self.targets += y[j] * change * (K[i] - K[j])
        return abs(change)

    def pair_bias(self, i, j):
        return self.targets[[k for k in (i, j) if 0 < self.alpha[k] < self.C] or [i, j]].mean()


def compute_bias(K, y, alpha, C):
    return Dual(K, y, C, alpha, eps=1e-4).bias


def kkt_violations(K, y, alpha, b, C):
    return Dual(K, y, C, alpha, eps=1e-4).violations(b)


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    shift = alpha_i - C if y_i == y_j else -alpha_i
    return max(alpha_j + shift, 0.0), min(alpha_j + shift + C, C)


def pair_step(K, y, alpha, b, i, j, C):
    dual = Dual(K, y, C, alpha)
    dual.move(i, j)
    return dual.alpha, dual.pair_bias(i, j)


def simplified_smo(K, y, C, tol, max_passes, seed):
    dual, rng, b, quiet = Dual(K, y, C), np.random.default_rng(seed), 0.0, 0
    violations = dual.violations(b)
    while quiet < max_passes:
        quiet += 1
        for i in range(len(y)):
            if violations[i] > tol:
                j = (i - rng.integers(1, len(y))) % len(y)
                if dual.move(i, j) > 1e-8:
                    b, quiet = dual.pair_bias(i, j), 0
                    violations = dual.violations(b)
    return dual.alpha, dual.bias


def solve_smo(K, y, C, tol):
    dual, rng = Dual(K, y, C), np.random.default_rng(0)
    while True:
        floors, ceilings = dual.floors, dual.ceilings
        violators = np.flatnonzero(
            np.maximum(floors - ceilings.min(), floors.max() - ceilings) > tol
        )
        if not violators.size:
            return dual.alpha, dual.bias
        i = violators[rng.integers(violators.size)]
        gaps = np.maximum(floors[i] - ceilings, floors - ceilings[i])
        dual.move(
            i, np.argmax(gaps / np.sqrt(np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-12)))
        )


class Estimator(ABC):
    def fit(self, *data):
        self.__dict__.pop("statistics", None)
        self._learn(*map(np.array, data))
        return self

    @abstractmethod
    def _learn(self, *data): ...


class Standardizer(Estimator):
    def _learn(self, X):
        self._X = X

    @cached_property
    def statistics(self):
        return self._X.mean(0), np.where(self._X.std(0), self._X.std(0), 1)

    def transform(self, X):
        return (X - self.statistics[0]) / self.statistics[1]


def scale_gamma(X):
    return 1 / np.mean((X - X.mean()) ** 2, axis=0).sum()


Kind = Enum("Kind", ["linear", "poly", "rbf"])


class SVM(Estimator):
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self._C, self._kind, self._gamma = C, Kind[kernel], gamma
        self._degree, self._coef0, self._tol = degree, coef0, tol

    @property
    def classes_(self):
        return np.unique(self._labels)

    @property
    def support_(self):
        return np.flatnonzero(self._alpha > 1e-9)

    def _gram(self, X):
        gamma = scale_gamma(self._X) if self._gamma == "scale" else self._gamma
        if self._kind is Kind.poly:
            return polynomial_kernel(X, self._X, self._degree, gamma, self._coef0)
        return (
            rbf_kernel(X, self._X, gamma) if self._kind is Kind.rbf else linear_kernel(X, self._X)
        )

    def _learn(self, X, labels):
        self._X, self._labels = X, labels
        if len(self.classes_) != 2:
            raise NotBinaryError(self.classes_)
        self._y = np.where(labels == self.classes_[1], 1.0, -1.0)
        self._alpha, self._b = solve_smo(self._gram(X), self._y, self._C, self._tol)

    def decision_function(self, X):
        return self._gram(X) @ (self._alpha * self._y) + self._b

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)].tolist()
