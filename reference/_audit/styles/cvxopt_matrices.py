"""CVXOPT's dense and sparse matrices as the only array type, with its global options tightened.
The SVM stands on solve_qp."""

import math
import random

from cvxopt import div, exp, lapack, matrix, mul, solvers, sparse, spdiag, spmatrix

solvers.options.update(show_progress=False, abstol=1e-11, reltol=1e-11, feastol=1e-10)


def ones(rows, columns=1):
    return matrix(1.0, (rows, columns))


def each(function, M):
    return matrix([function(value) for value in M], M.size, "d")


def linear_kernel(A, B):
    return matrix(A) * matrix(B).T


def polynomial_kernel(A, B, degree, gamma, coef0):
    return each(lambda p: (gamma * p + coef0) ** degree, linear_kernel(A, B))


def rbf_kernel(A, B, gamma):
    A, B = matrix(A), matrix(B)
    squares = mul(A, A) * ones(*B.size).T + ones(*A.size) * mul(B, B).T
    return exp((2 * A * B.T - squares) * float(gamma))


def sigmoid_kernel(A, B, gamma, coef0):
    return each(lambda p: math.tanh(gamma * p + coef0), linear_kernel(A, B))


def quadratic_features(X):
    Z = matrix([[ones(len(X))], [matrix(X)]])
    width = range(Z.size[1])
    return matrix([[mul(Z[:, p], Z[:, q])] for p in width for q in width])


def is_mercer(K):
    K = matrix(K)
    if max(abs(K - K.T)) > 1e-5:
        return False
    eigenvalues = ones(K.size[0])
    lapack.syev(K, eigenvalues)
    return eigenvalues[0] > -1e-5


def functional_margins(X, y, w, b):
    return mul(matrix(y), matrix(X) * matrix(w) + float(b))


def geometric_margins(X, y, w, b):
    return functional_margins(X, y, w, b) / math.hypot(*w)


def primal_objective(X, y, w, b, C):
    loss = sum(max(0.0, 1 - m) for m in functional_margins(X, y, w, b))
    return matrix(w).T * matrix(w) / 2 + float(C) * loss


def primal_weights(X, y, alpha):
    return matrix(X).T * mul(matrix(alpha), matrix(y))


def dual_objective(K, y, alpha):
    v = mul(matrix(alpha), matrix(y))
    return sum(matrix(alpha)) - v.T * matrix(K) * v / 2


def build_qp(K, y, C):
    n, y = len(y), matrix(y)
    identity = spmatrix(1.0, range(n), range(n))
    G, h = -identity, 0 * ones(n)
    if math.isfinite(C):
        G, h = sparse([G, identity]), matrix([h, float(C) * ones(n)])
    return spdiag(y) * matrix(K) * spdiag(y), -ones(n), G, h, sparse(y.T), matrix(0.0)


def errors(K, y, alpha):
    return matrix(K) * mul(matrix(alpha), matrix(y)) - matrix(y)


def solve_qp(K, y, C):
    try:
        alpha = solvers.qp(*build_qp(K, y, C))["x"]
    except ArithmeticError as error:
        raise ValueError("the dual is unbounded") from error
    if math.isinf(C):
        margins = mul(matrix(y), errors(K, y, alpha) + compute_bias(K, y, alpha, C)) + 1
        if not (max(alpha) < 1e7 and min(margins) > 0.99):
            raise ValueError("the dual is unbounded")
    return alpha


def compute_bias(K, y, alpha, C):
    # The hinge loss is least between the p-th candidate and the next, so no threshold is needed.
    candidates, p = sorted(-errors(K, y, alpha)), sum(1 for label in y if label > 0)
    return (candidates[p - 1] + candidates[p]) / 2


def violation(r, a, C):
    return max(0.0, -r if a < C - 1e-6 else 0.0, r if a > 1e-6 else 0.0)


def kkt_violations(K, y, alpha, b, C):
    r = mul(matrix(y), errors(K, y, alpha) + float(b))
    return matrix([violation(r[k], alpha[k], C) for k in range(len(y))])


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    if y_i * y_j > 0:
        return float(max(0, alpha_i + alpha_j - C)), float(min(C, alpha_i + alpha_j))
    return float(max(0, alpha_j - alpha_i)), float(min(C, C - alpha_i + alpha_j))


def advance(K, y, alpha, E, i, j, C, floor):
    low, high = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    eta = max(1e-12, K[i, i] - 2 * K[i, j] + K[j, j])
    step = sorted([low, alpha[j] + y[j] * (E[i] - E[j]) / eta, high])[1] - alpha[j]
    if abs(step) < floor:
        return False
    alpha[j] += step
    alpha[i] -= y[i] * y[j] * step
    E += y[j] * step * (K[:, j] - K[:, i])
    return True


def threshold(alpha, E, i, j, C):
    return next((-E[k] for k in (i, j) if 0 < alpha[k] < C), -(E[i] + E[j]) / 2)


def pair_step(K, y, alpha, b, i, j, C):
    K, y, alpha, i, j = matrix(K), matrix(y), matrix(alpha), int(i), int(j)
    E = errors(K, y, alpha)
    moved = advance(K, y, alpha, E, i, j, C, 1e-6)
    return alpha, matrix(float(threshold(alpha, E, i, j, C) if moved else b))


def simplified_smo(K, y, C, tol, max_passes, seed):
    K, y, n, rng = matrix(K), matrix(y), len(y), random.Random(seed)
    alpha, E, b, quiet = 0 * ones(n), -y, 0.0, 0
    while quiet < max_passes:
        quiet += 1
        for i in range(n):
            if violation(y[i] * (E[i] + b), alpha[i], C) > tol:
                j = (i + rng.randrange(1, n)) % n
                if advance(K, y, alpha, E, i, j, C, 1e-6):
                    b, quiet = threshold(alpha, E, i, j, C), 0
    return alpha, b


def solve_smo(K, y, C, tol):
    K, y, n = matrix(K), matrix(y), len(y)
    alpha, E, up, low = 0 * ones(n), -y, set(), set()
    changed = range(n)
    while True:
        for k in changed:
            grows, shrinks = (up, low) if y[k] > 0 else (low, up)
            (grows.add if alpha[k] < C - 1e-12 else grows.discard)(k)
            (shrinks.add if alpha[k] > 1e-12 else shrinks.discard)(k)
        error_of = list(E).__getitem__
        i, j = changed = min(up, key=error_of), max(low, key=error_of)
        if E[j] - E[i] <= tol:
            return alpha, matrix(-(E[i] + E[j]) / 2)
        advance(K, y, alpha, E, i, j, C, 0.0)


class Standardizer:
    def fit(self, X):
        self.mean = ones(1, len(X)) * matrix(X) / len(X)
        centred = matrix(X) - ones(len(X)) * self.mean
        variance = ones(1, len(X)) * mul(centred, centred) / len(X)
        self.deviation = each(lambda v: math.sqrt(v) or 1.0, variance)
        return self

    def transform(self, X):
        return div(matrix(X) - ones(len(X)) * self.mean, ones(len(X)) * self.deviation)


def scale_gamma(X):
    X = matrix(X)
    return X.size[0] / sum((X - sum(X) / len(X)) ** 2)


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.C, self.kernel, self.gamma = C, kernel, gamma
        self.degree, self.coef0, self.tol = degree, coef0, tol

    def against_training(self, X):
        if self.kernel == "linear":
            return linear_kernel(X, self.X)
        if self.kernel == "rbf":
            return rbf_kernel(X, self.X, self.fitted_gamma)
        return polynomial_kernel(X, self.X, self.degree, self.fitted_gamma, self.coef0)

    def fit(self, X, labels):
        self.classes_ = sorted(set(labels))
        if len(self.classes_) != 2:
            raise ValueError("exactly two labels are supported")
        y = matrix([-1.0 if label == self.classes_[0] else 1.0 for label in labels])
        self.X = matrix(X)
        self.fitted_gamma = scale_gamma(X) if self.gamma == "scale" else self.gamma
        K = self.against_training(X)
        alpha = solve_qp(K, y, self.C)
        self.v, self.b, cut = mul(alpha, y), compute_bias(K, y, alpha, self.C), 1e-5 * max(alpha)
        self.support_ = matrix([k for k, a in enumerate(alpha) if a > cut])
        return self

    def decision_function(self, X):
        return self.against_training(X) * self.v + self.b

    def predict(self, X):
        return [self.classes_[f > 0] for f in self.decision_function(X)]
