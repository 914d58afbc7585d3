"""A careful programmer: validated inputs, read-only results, extra optional arguments, a rescaled
QP with fallbacks, an SVM on that QP, and an SMO that shrinks and then verifies its error cache."""

import contextlib

import numpy as np


def _checked(values, ndim):
    array = np.array(values, dtype=np.float64)
    if array.ndim != ndim or array.size == 0 or not np.isfinite(array).all():
        raise ValueError(f"expected a finite, non-empty array of {ndim} dimensions")
    return array


def _problem(K, y):
    K, y = _checked(K, 2), _checked(y, 1)
    assert K.shape == (len(y), len(y)), "K must be n by n"
    assert set(y) == {-1.0, 1.0}, "y must hold both -1 and +1"
    return (K + K.T) / 2, y


def _frozen(array):
    array.setflags(write=False)
    return array


def linear_kernel(A, B=None):
    return _frozen(_checked(A, 2) @ _checked(A if B is None else B, 2).T)


def polynomial_kernel(A, B=None, degree=3, gamma=1.0, coef0=0.0):
    return _frozen(np.float_power(gamma * linear_kernel(A, B) + coef0, degree))


def rbf_kernel(A, B=None, gamma=1.0):
    A, B = _checked(A, 2), _checked(A if B is None else B, 2)
    A, B = A - A.mean(axis=0), B - A.mean(axis=0)  # centring limits cancellation
    squared = (A * A).sum(axis=1, keepdims=True) - 2 * A @ B.T + (B * B).sum(axis=1)
    return _frozen(np.exp(-gamma * squared.clip(min=0)))


def sigmoid_kernel(A, B=None, gamma=1.0, coef0=0.0):
    return _frozen(np.tanh(gamma * linear_kernel(A, B) + coef0))


def quadratic_features(X):
    X = _checked(X, 2)
    blocks = [np.ones((len(X), 1)), np.sqrt(2) * X]
    for k in range(X.shape[1]):
        blocks += [X[:, [k]] ** 2, np.sqrt(2) * X[:, [k]] * X[:, :k]]
    return np.asfortranarray(np.hstack(blocks))


def is_mercer(K, rtol=1e-11):
    K = _checked(K, 2)
    slack = rtol * len(K) * max(1.0, np.abs(K).max())
    if K.shape == K.T.shape and np.abs(K - K.T).max() <= slack:
        with contextlib.suppress(np.linalg.LinAlgError):
            np.linalg.cholesky(K + slack * np.eye(len(K)))
            return True
    return False


def functional_margins(X, y, w, b=0.0):
    return _frozen(_checked(y, 1) * (_checked(X, 2) @ _checked(w, 1) + float(b)))


def geometric_margins(X, y, w, b=0.0):
    if not np.any(w):
        raise ValueError("w = 0 defines no boundary")
    return functional_margins(X, y, w, b) / np.linalg.norm(w)


def primal_objective(X, y, w, b, C=1.0):
    losses = np.clip(1 - functional_margins(X, y, w, b), 0, None)
    return np.sum(np.square(w), dtype=np.longdouble) / 2 + C * losses.sum()


def primal_weights(X, y, alpha):
    return _frozen((_checked(alpha, 1) * _checked(y, 1)) @ _checked(X, 2))


def dual_objective(K, y, alpha):
    K, y = _problem(K, y)
    return float(np.sum(alpha) - (alpha * y) @ K @ (alpha * y) / 2)


def build_qp(K, y, C=np.inf):
    K, y = _problem(K, y)
    n = len(y)
    G, h = -np.eye(n), np.zeros(n)
    if np.isfinite(C):
        G, h = np.block([[G], [-G]]), np.block([h, h + C])
    return K * np.outer(y, y), -np.ones(n), G, h, y[np.newaxis], np.zeros(1)


def solve_qp(K, y, C=np.inf, accuracy=1e-8):
    from cvxopt import matrix, solvers

    K, y = _problem(K, y)
    unit = C if np.isfinite(C) else 1.0  # solve for alpha / C, which lies in [0, 1]
    parts = [matrix(part) for part in build_qp(K * unit, y, C / unit)]
    for kktsolver, limit in ((None, accuracy), ("ldl", accuracy), ("ldl", 1e-7)):
        options = {"show_progress": False, "abstol": limit, "reltol": limit}
        with contextlib.suppress(ArithmeticError, ValueError):
            result = solvers.qp(*parts, kktsolver=kktsolver, options=options)
            alpha = np.clip(unit * np.ravel(result["x"]), 0, C)
            if result["status"] == "optimal" and alpha.max() < 1e7:
                return _frozen(alpha)
    raise ValueError("found no optimum: the classes are not separable")


def compute_bias(K, y, alpha, C):
    K, y = _problem(K, y)
    positives = int((y > 0).sum())
    ordered = np.partition(y - K @ (alpha * y), [positives - 1, positives])
    return float(np.clip(0.0, ordered[positives - 1], ordered[positives]))  # the b nearest to 0


def kkt_violations(K, y, alpha, b, C, eps=1e-9):
    K, y = _problem(K, y)
    shortfall = 1 - y * (K @ (alpha * y) + b)
    excused = np.where(shortfall > 0, alpha >= C - eps, alpha <= eps)
    return _frozen(np.where(excused, 0.0, np.abs(shortfall)))


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    assert abs(y_i) == abs(y_j) == 1, "labels must be -1 or +1"
    low = alpha_i + alpha_j - C if y_i == y_j else alpha_j - alpha_i
    return min(max(low, 0.0), C), max(min(low + C, C), 0.0)


def _optimise(K, y, alpha, errors, i, j, C, min_step):
    low, high = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    eta = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
    step = min(max(alpha[j] + y[j] * (errors[i] - errors[j]) / eta, low), high) - alpha[j]
    if abs(step) < min_step:
        return False
    for k, change in ((i, -y[i] * y[j] * step), (j, step)):
        value = alpha[k] + change
        alpha[k] = 0.0 if value < 1e-13 else C if value > C - 1e-13 else value
    errors += y[j] * step * (K[j] - K[i])
    return True


def _pair_bias(alpha, errors, i, j, C):
    return -float(np.mean(errors[[k for k in (i, j) if 0 < alpha[k] < C] or [i, j]]))


def pair_step(K, y, alpha, b, i, j, C, min_step=1e-5):
    assert i != j, "a pair needs two points"
    (K, y), alpha = _problem(K, y), _checked(alpha, 1)
    errors = K @ (alpha * y) - y
    if _optimise(K, y, alpha, errors, i, j, C, min_step):
        b = _pair_bias(alpha, errors, i, j, C)
    return _frozen(alpha), b


def simplified_smo(K, y, C=1.0, tol=1e-3, max_passes=10, seed=None):
    (K, y), rng = _problem(K, y), np.random.default_rng(seed)
    alpha, errors, b, quiet = np.zeros(len(y)), -y, 0.0, 0
    while quiet < max_passes:
        quiet += 1
        for i in rng.permutation(len(y)):
            r = y[i] * (errors[i] + b)
            if (r < -tol and alpha[i] < C) or (r > tol and alpha[i] > 0):
                j = (i + rng.integers(1, len(y))) % len(y)
                if _optimise(K, y, alpha, errors, i, j, C, 1e-5):
                    b, quiet = _pair_bias(alpha, errors, i, j, C), 0
    return _frozen(alpha), b


def _extremes(y, alpha, errors, C):
    rising = np.where(np.where(y > 0, alpha < C, alpha > 0), errors, np.inf)
    return rising, np.where(np.where(y < 0, alpha < C, alpha > 0), errors, -np.inf)


def solve_smo(K, y, C=1.0, tol=1e-3):
    K, y = _problem(K, y)
    alpha = np.zeros(len(y))
    while True:
        errors = K @ (alpha * y) - y  # afresh, so that drift in the cache cannot end the run
        rising, falling = _extremes(y, alpha, errors, C)
        if falling.max() - rising.min() <= tol:
            return _frozen(alpha), -float(falling.max() + rising.min()) / 2
        active = np.flatnonzero((rising <= falling.max()) | (falling >= rising.min()))
        k, labels, part, errors = (
            K[np.ix_(active, active)],
            y[active],
            alpha[active],
            errors[active],
        )
        for _ in range(200):
            rising, falling = _extremes(labels, part, errors, C)
            j = falling.argmax()
            gaps = falling[j] - rising
            if gaps.max() <= tol / 2:
                break
            i = np.argmax(gaps / np.sqrt(np.maximum(k[j, j] + k.diagonal() - 2 * k[j], 1e-12)))
            _optimise(k, labels, part, errors, i, j, C, 0.0)
        alpha[active] = part


class Standardizer:
    __slots__ = ("mean_", "scale_")

    def fit(self, X, y=None):
        X = _checked(X, 2)
        self.mean_, self.scale_ = X.mean(axis=0), X.std(axis=0, ddof=0)
        self.scale_[self.scale_ < 10 * np.finfo(float).eps] = 1.0
        return self

    def transform(self, X):
        return _frozen((_checked(X, 2) - self.mean_) / self.scale_)


def scale_gamma(X):
    X = _checked(X, 2)
    return 1.0 / (X.shape[1] * X.var()) if X.var() > 0 else 1.0


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        if C <= 0 or tol <= 0 or kernel not in ("linear", "poly", "rbf"):
            raise ValueError("invalid options")
        self.C, self.kernel, self.gamma = C, kernel, gamma
        self.degree, self.coef0, self.tol = degree, coef0, tol

    def _gram(self, A, B=None):
        if self.kernel == "poly":
            return polynomial_kernel(A, B, self.degree, self.gamma_, self.coef0)
        return rbf_kernel(A, B, self.gamma_) if self.kernel == "rbf" else linear_kernel(A, B)

    def fit(self, X, labels):
        X, classes = _checked(X, 2), np.unique(labels)
        if len(classes) != 2 or len(labels) != len(X):
            raise ValueError("expected one label a row, of two classes")
        y = np.where(np.asarray(labels) == classes[1], 1.0, -1.0)
        self.classes_ = _frozen(classes)
        self.gamma_ = scale_gamma(X) if self.gamma == "scale" else float(self.gamma)
        K = self._gram(X)
        alpha = solve_qp(K, y, self.C, accuracy=max(self.tol**3, 1e-12))
        self.support_ = np.flatnonzero(alpha > 1e-4 * alpha.max()).astype(np.int32)
        self._X, self._dual, self._b = X, alpha * y, compute_bias(K, y, alpha, self.C)
        return self

    def decision_function(self, X):
        if not hasattr(self, "_b"):
            raise RuntimeError("call fit first")
        return self._gram(X, self._X) @ self._dual + self._b

    def predict(self, X):
        return self.classes_.astype(object)[(self.decision_function(X) > 0).astype(int)]
