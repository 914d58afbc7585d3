"""Loops and lists with no NumPy at all: a hand-written Cholesky test, b from the first free
multiplier, and second-order pair selection over an error cache that is a list."""

import math
import random

import cvxopt


def floats(values):
    return [float(value) for value in values]


def rows(table):
    return [floats(row) for row in table]


def dot(u, v):
    total = 0.0
    for k in range(len(u)):
        total += u[k] * v[k]
    return total


def linear_kernel(A, B):
    A, B = rows(A), rows(B)
    return [[dot(a, b) for b in B] for a in A]


def polynomial_kernel(A, B, degree, gamma, coef0):
    return [[(gamma * p + coef0) ** degree for p in row] for row in linear_kernel(A, B)]


def rbf_kernel(A, B, gamma):
    A, B = rows(A), rows(B)
    return [[math.exp(-gamma * math.dist(a, b) ** 2) for b in B] for a in A]


def sigmoid_kernel(A, B, gamma, coef0):
    return [[math.tanh(gamma * p + coef0) for p in row] for row in linear_kernel(A, B)]


def quadratic_features(X):
    result = []
    for x in rows(X):
        x.append(1.0)
        result.append([p * q for p in x for q in x])
    return result


def is_mercer(K):
    K = rows(K)
    factor = []
    for i in range(len(K)):
        row = []
        for j in range(i):
            if abs(K[i][j] - K[j][i]) > 1e-4:
                return False
            row.append((K[i][j] - dot(row, factor[j])) / factor[j][j])
        pivot = K[i][i] + 1e-4 - dot(row, row)
        if pivot <= 0:
            return False
        factor.append([*row, math.sqrt(pivot)])
    return True


def functional_margins(X, y, w, b):
    return [y[i] * (dot(X[i], w) + b) for i in range(len(y))]


def geometric_margins(X, y, w, b):
    return [m / math.sqrt(dot(w, w)) for m in functional_margins(X, y, w, b)]


def primal_objective(X, y, w, b, C):
    total = dot(w, w) / 2
    for m in functional_margins(X, y, w, b):
        if m < 1:
            total += C * (1 - m)
    return total


def primal_weights(X, y, alpha):
    w = [0.0] * len(X[0])
    for i in range(len(y)):
        for k in range(len(w)):
            w[k] += alpha[i] * y[i] * X[i][k]
    return w


def score(K, y, alpha, i):
    total = 0.0
    for k in range(len(y)):
        total += alpha[k] * y[k] * K[i][k]
    return total


def dual_objective(K, y, alpha):
    return sum(alpha[i] * (1 - y[i] * score(K, y, alpha, i) / 2) for i in range(len(y)))


def build_qp(K, y, C):
    K, y, n = rows(K), floats(y), len(y)
    P = [[y[i] * y[j] * K[i][j] for j in range(n)] for i in range(n)]
    G, h = [], []
    for i in range(n):
        G.append([-1 if k == i else 0 for k in range(n)])
        h.append(0)
        if math.isfinite(C):
            G.append([1 if k == i else 0 for k in range(n)])
            h.append(float(C))
    return P, [-1] * n, G, h, [y], [0]


def solve_qp(K, y, C):
    P, q, G, h, A, b = (cvxopt.matrix(part, tc="d") for part in build_qp(K, y, C))
    try:
        # CVXOPT reads each inner list as a column.
        alpha = list(cvxopt.solvers.qp(P.T, q, G.T, h, A.T, b)["x"])
    except ArithmeticError:
        raise ValueError("not separable") from None
    if math.isinf(C):
        positive = [score(K, y, alpha, i) for i in range(len(y)) if y[i] > 0]
        negative = [score(K, y, alpha, i) for i in range(len(y)) if y[i] < 0]
        if max(alpha) > 1e7 or not min(positive) > max(negative) + 1:
            raise ValueError("not separable")
    return alpha


def compute_bias(K, y, alpha, C):
    lowest = -math.inf
    for i in range(len(y)):
        b = y[i] - score(K, y, alpha, i)
        if 1e-5 < alpha[i] < C - 1e-5:
            return b
        if (y[i] > 0) == (alpha[i] <= 1e-5):
            lowest = max(lowest, b)
    return lowest


def kkt_violations(K, y, alpha, b, C):
    result = []
    for i in range(len(y)):
        m = y[i] * (score(K, y, alpha, i) + b)
        if alpha[i] < 1e-5:
            result.append(max(0, 1 - m))
        elif alpha[i] > C - 1e-5:
            result.append(max(0, m - 1))
        else:
            result.append(abs(m - 1))
    return result


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    if y_i == y_j:
        return [max(0, alpha_i + alpha_j - C), min(C, alpha_i + alpha_j)]
    return [max(0, alpha_j - alpha_i), min(C, C + alpha_j - alpha_i)]


def move(K, y, alpha, i, j, C, difference, smallest):
    L, H = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    eta = max(K[i][i] + K[j][j] - 2 * K[i][j], 1e-12)
    change = min(H, max(L, alpha[j] + y[j] * difference / eta)) - alpha[j]
    if abs(change) < smallest:
        return 0.0
    alpha[i] -= y[i] * y[j] * change
    alpha[j] += change
    return change


def pair_step(K, y, alpha, b, i, j, C):
    alpha = floats(alpha)
    difference = score(K, y, alpha, i) - y[i] - score(K, y, alpha, j) + y[j]
    if move(K, y, alpha, i, j, C, difference, 1e-5) == 0:
        return alpha, b
    b_i, b_j = y[i] - score(K, y, alpha, i), y[j] - score(K, y, alpha, j)
    if 0 < alpha[i] < C:
        return alpha, b_i
    return alpha, b_j if 0 < alpha[j] < C else (b_i + b_j) / 2


def simplified_smo(K, y, C, tol, max_passes, seed):
    K, y, n = rows(K), floats(y), len(y)
    random.seed(seed)
    alpha, b, passes = [0.0] * n, 0.0, 0
    while passes < max_passes:
        before = alpha
        for i in range(n):
            m = y[i] * (score(K, y, alpha, i) + b)
            if (m < 1 - tol and alpha[i] < C) or (m > 1 + tol and alpha[i] > 0):
                j = random.choice([k for k in range(n) if k != i])
                alpha, b = pair_step(K, y, alpha, b, i, j, C)
        passes = passes + 1 if alpha == before else 0
    return alpha, b


def solve_smo(K, y, C, tol):
    K, y, n = rows(K), floats(y), len(y)
    alpha, errors, top = [0.0] * n, [-label for label in y], C - 1e-12
    while True:
        i, smallest = -1, math.inf
        for k in range(n):
            if errors[k] < smallest and (alpha[k] < top if y[k] > 0 else alpha[k] > 1e-12):
                i, smallest = k, errors[k]
        j, best, widest = -1, 0.0, 0.0
        for k in range(n):
            gap = errors[k] - smallest
            if gap > 0 and (alpha[k] > 1e-12 if y[k] > 0 else alpha[k] < top):
                widest = max(widest, gap)
                gain = gap * gap / max(K[i][i] + K[k][k] - 2 * K[i][k], 1e-12)
                if gain > best:
                    j, best = k, gain
        if widest <= tol:
            return alpha, -smallest
        shift = y[j] * move(K, y, alpha, i, j, C, errors[i] - errors[j], 0.0)
        for k in range(n):
            errors[k] += shift * (K[j][k] - K[i][k])


def mean_and_variance(values):
    mean = sum(values) / len(values)
    return mean, sum((value - mean) ** 2 for value in values) / len(values)


class Standardizer:
    def fit(self, X):
        self.stats = [mean_and_variance(column) for column in zip(*rows(X), strict=True)]
        return self

    def transform(self, X):
        result = rows(X)
        for row in result:
            for k, (mean, variance) in enumerate(self.stats):
                row[k] = (row[k] - mean) / (math.sqrt(variance) or 1)
        return result


def scale_gamma(X):
    return 1 / (len(X[0]) * mean_and_variance([value for row in rows(X) for value in row])[1])


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.C, self.kernel, self.gamma = C, kernel, gamma
        self.degree, self.coef0, self.tol = degree, coef0, tol

    def gram(self, X):
        if self.kernel == "rbf":
            return rbf_kernel(X, self.X, self.g)
        if self.kernel == "poly":
            return polynomial_kernel(X, self.X, self.degree, self.g, self.coef0)
        return linear_kernel(X, self.X)

    def fit(self, X, labels):
        self.classes_ = sorted(set(labels))
        if len(self.classes_) != 2:
            raise ValueError("two classes please")
        self.X = rows(X)
        self.y = [1.0 if label == self.classes_[1] else -1.0 for label in labels]
        self.g = scale_gamma(X) if self.gamma == "scale" else self.gamma
        self.alpha, self.b = solve_smo(self.gram(X), self.y, self.C, self.tol)
        self.support_ = [i for i in range(len(X)) if self.alpha[i] > 1e-5]
        return self

    def decision_function(self, X):
        K = self.gram(X)
        return [score(K, self.y, self.alpha, i) + self.b for i in range(len(X))]

    def predict(self, X):
        return [self.classes_[1] if f > 0 else self.classes_[0] for f in self.decision_function(X)]
