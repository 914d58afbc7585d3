"""Lambdas, partials, decorators and generators: many tasks are assignments and not `def`s, and
results are tuples and named tuples. The solvers are streams of states."""
# ruff: noqa: E731

from collections import namedtuple
from functools import partial, reduce, wraps
from itertools import count, product

import numpy as np
from cvxopt import matrix, solvers

Interval = namedtuple("Interval", "low high")
State = namedtuple("State", "alpha b")
Program = namedtuple("Program", "P q G h A b")


def as_tuple(function):
    @wraps(function)
    def wrapper(*args):
        return tuple(function(*args))

    return wrapper


def of_inner_products(link):
    return lambda A, B, *parameters: link(A @ B.T, *parameters)


def _radial(profile, A, B, gamma):
    return profile(-gamma * np.square(A[:, None] - B).sum(-1))


@of_inner_products
def polynomial_kernel(products, degree, gamma, coef0):
    return (gamma * products + coef0) ** degree


linear_kernel = of_inner_products(lambda products: products)
sigmoid_kernel = of_inner_products(lambda products, gamma, coef0: np.tanh(gamma * products + coef0))
rbf_kernel = partial(_radial, np.exp)
quadratic_features = partial(
    np.apply_along_axis, lambda x: [p * q for p, q in product((1.0, *x), repeat=2)], 1
)
is_mercer = lambda K: abs(K - K.T).max() < 1e-6 and min(np.linalg.eigvalsh(K)) > -1e-6


@as_tuple
def functional_margins(X, y, w, b):
    yield from (label * (x @ w + b) for x, label in zip(X, y, strict=True))


@as_tuple
def geometric_margins(X, y, w, b):
    return (m / np.linalg.norm(w) for m in functional_margins(X, y, w, b))


hinge = lambda m: max(0.0, 1 - m)
primal_objective = lambda X, y, w, b, C: (
    w @ w / 2 + C * sum(map(hinge, functional_margins(X, y, w, b)))
)
primal_weights = lambda X, y, alpha: reduce(np.add, map(np.multiply, alpha * y, X))
outputs = lambda K, y, alpha: K @ (alpha * y)
dual_objective = lambda K, y, alpha: sum(alpha) - (alpha * y) @ outputs(K, y, alpha) / 2
run_qp = partial(solvers.qp, options={"show_progress": False})


def build_qp(K, y, C):
    sides = [(sign, limit) for sign, limit in ((1, C), (-1, 0.0)) if np.isfinite(limit)]
    rows = [(sign * e, limit) for e, (sign, limit) in product(np.eye(len(y)), sides)]
    G, h = map(np.array, zip(*rows, strict=True))
    return Program(K * np.outer(y, y), -np.ones(len(y)), G, h, np.atleast_2d(y), np.zeros(1))


def needs_separable_classes(solve):
    """Refuse a hard margin when the nearest points of the two convex hulls coincide."""

    def checked(K, y, C):
        if np.isinf(C):
            hulls = build_qp(K, y, C)._replace(
                q=np.zeros(len(y)), A=np.array([y > 0, y < 0], float), b=np.ones(2)
            )
            if run_qp(*map(matrix, hulls))["primal objective"] < 2e-6:
                raise ValueError("the classes cannot be separated")
        return solve(K, y, C)

    return checked


@needs_separable_classes
@as_tuple
def solve_qp(K, y, C):
    return run_qp(*map(matrix, build_qp(K, y, C)))["x"]


compute_bias = lambda K, y, alpha, C: sorted(y - outputs(K, y, alpha))[sum(y > 0)]
violation = lambda C, a, m: max(hinge(m) * (a < C - 1e-8), hinge(2 - m) * (a > 1e-8))


@as_tuple
def kkt_violations(K, y, alpha, b, C):
    return map(partial(violation, C), alpha, y * (outputs(K, y, alpha) + b))


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    partner_at = lambda end: alpha_j + y_i * y_j * (alpha_i - end)
    return Interval(*sorted(min(C, max(0.0, partner_at(end))) for end in (0.0, C)))


def moved(K, y, alpha, E, i, j, C):
    low, high = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    slope, eta = y[j] * (E[i] - E[j]), K[i, i] + K[j, j] - 2 * K[i, j]
    if eta > 1e-12:
        best = min(high, max(low, alpha[j] + slope / eta))
    else:
        best = max((alpha[j], low, high), key=lambda a: round(slope * (a - alpha[j]), 20))
    new = alpha.copy()
    new[i], new[j] = alpha[i] + y[i] * y[j] * (alpha[j] - best), best
    return new


def pair_step(K, y, alpha, b, i, j, C):
    new = moved(K, y, alpha, outputs(K, y, alpha) - y, i, j, C)
    if abs(new[j] - alpha[j]) < 1e-7:
        return State(alpha, b)
    target = y - outputs(K, y, new)
    free = filter(lambda k: 0 < new[k] < C, (j, i))
    return State(new, next(map(target.item, free), (target[i] + target[j]) / 2))


def simplified_smo(K, y, C, tol, max_passes, seed):
    draw, n = np.random.default_rng(seed).integers, len(y)

    def visit(state, i):
        margin = y[i] * (outputs(K[i], y, state.alpha) + state.b)
        if violation(C, state.alpha[i], margin) <= tol:
            return state
        return pair_step(K, y, *state, i, (i + draw(1, n)) % n, C)

    state, last_move = State(np.zeros(n), 0.0), 0
    for sweep in count(1):
        previous, state = state, reduce(visit, range(n), state)
        if state.alpha is not previous.alpha:
            last_move = sweep
        if sweep - last_move >= max_passes:
            return state


def iterates(K, y, C):
    alpha, E = np.zeros(len(y)), -y
    while True:
        inside = alpha < C - 1e-12, alpha > 1e-12
        i = np.where(np.where(y > 0, *inside), E, np.inf).argmin()
        j = np.where(np.where(y < 0, *inside), E, -np.inf).argmax()
        yield E[j] - E[i], State(alpha, -(E[i] + E[j]) / 2)
        new = moved(K, y, alpha, E, i, j, C)
        alpha, E = new, E + y[j] * (new[j] - alpha[j]) * (K[j] - K[i])


solve_smo = lambda K, y, C, tol: next(state for gap, state in iterates(K, y, C) if gap <= tol)
scale_gamma = lambda X: (X.shape[1] * X.var()) ** -1


def returns_self(method):
    def chained(self, *args):
        method(self, *args)
        return self

    return chained


class Standardizer:
    @returns_self
    def fit(self, X):
        mean, deviation = X.mean(0), [s or 1.0 for s in X.std(0)]
        self.transform = lambda Z: (Z - mean) / deviation


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.solve = partial(solve_smo, C=C, tol=tol)
        self.choose_gamma = scale_gamma if gamma == "scale" else lambda X: gamma
        self.kernel = {
            "linear": lambda g, A, B: linear_kernel(A, B),
            "poly": lambda g, A, B: polynomial_kernel(A, B, degree, g, coef0),
            "rbf": lambda g, A, B: rbf_kernel(A, B, g),
        }[kernel]

    @returns_self
    def fit(self, X, labels):
        self.classes_ = tuple(np.unique(labels))
        if len(self.classes_) != 2:
            raise ValueError("not a binary problem")
        y = np.fromiter((2 * self.classes_.index(label) - 1 for label in labels), float)
        similarity = partial(self.kernel, self.choose_gamma(X), B=X.copy())
        alpha, b = self.solve(similarity(X), y)
        self.support_ = tuple(k for k, a in enumerate(alpha) if a > 1e-8)
        self.decision_function = lambda Z: outputs(similarity(Z), y, alpha) + b

    @as_tuple
    def predict(self, X):
        return (self.classes_[bool(f > 0)] for f in self.decision_function(X))
