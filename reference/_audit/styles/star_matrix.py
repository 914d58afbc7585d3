"""MATLAB habits: `from numpy import *`, which hides the built-in max, min and sum, and np.matrix
for everything, so that * is the matrix product."""
# ruff: noqa: F403, F405

import cvxopt
from numpy import *


def col(v):
    return asmatrix(v).reshape(-1, 1)


def linear_kernel(A, B):
    return asmatrix(A) * asmatrix(B).T


def polynomial_kernel(A, B, degree, gamma, coef0):
    return power(gamma * linear_kernel(A, B) + coef0, degree)


def rbf_kernel(A, B, gamma):
    A, B = asmatrix(A), asmatrix(B)
    K = asmatrix(zeros((shape(A)[0], shape(B)[0])))
    for j in range(shape(B)[0]):
        delta = A - tile(B[j, :], (shape(A)[0], 1))
        K[:, j] = sum(multiply(delta, delta), 1)
    return exp(-gamma * K)


def sigmoid_kernel(A, B, gamma, coef0):
    return tanh(gamma * linear_kernel(A, B) + coef0)


def quadratic_features(X):
    Z = asmatrix(c_[ones(len(X)), X])
    return hstack([multiply(Z, Z[:, k]) for k in range(shape(Z)[1])])


def is_mercer(K):
    K = asmatrix(K)
    return max(abs(K - K.T)) < 1e-7 and min(real(linalg.eigvals(K))) > -1e-7


def functional_margins(X, y, w, b):
    return multiply(col(y), asmatrix(X) * col(w) + b)


def geometric_margins(X, y, w, b):
    return functional_margins(X, y, w, b) / sqrt(col(w).T * col(w))


def primal_objective(X, y, w, b, C):
    return col(w).T * col(w) / 2 + C * sum(maximum(0, 1 - functional_margins(X, y, w, b)))


def primal_weights(X, y, alpha):
    return asmatrix(X).T * multiply(col(alpha), col(y))


def dual_objective(K, y, alpha):
    v = multiply(col(alpha), col(y))
    return sum(alpha) - v.T * asmatrix(K) * v / 2


def build_qp(K, y, C):
    m = len(y)
    G, h = -eye(m), zeros(m)
    if not isinf(C):
        G, h = r_[eye(m), G], r_[C * ones(m), h]
    return multiply(col(y) * col(y).T, K), col(-ones(m)), asmatrix(G), col(h), col(y).T, col(0.0)


def solve_qp(K, y, C):
    cvxopt.solvers.options["show_progress"] = False
    cvxopt.solvers.options["maxiters"] = 200
    try:
        result = cvxopt.solvers.qp(*[cvxopt.matrix(array(M)) for M in build_qp(K, y, C)])
    except ArithmeticError:
        raise ValueError("inseparable") from None
    alphas = col(array(result["x"]))
    if isinf(C) and not max(alphas) < 1e6:
        raise ValueError("inseparable")
    return alphas


def compute_bias(K, y, alpha, C):
    values = col(y) - asmatrix(K) * multiply(col(alpha), col(y))
    free = nonzero((alpha > 1e-8) * (alpha < C - 1e-8))[0]
    if len(free) > 0:
        return mean(values[free], 0)
    return min(values[nonzero((alpha > C / 2) == (y > 0))[0]], 0)


def kkt_violations(K, y, alpha, b, C):
    r = multiply(col(y), asmatrix(K) * multiply(col(alpha), col(y)) + b) - 1
    short = multiply(col(alpha) < C - 1e-8, maximum(-r, 0))
    return short + multiply(col(alpha) > 1e-8, maximum(r, 0))


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    if y_i != y_j:
        return maximum(0, alpha_j - alpha_i), minimum(C, C + alpha_j - alpha_i)
    return maximum(0, alpha_j + alpha_i - C), minimum(C, alpha_j + alpha_i)


def calcErrors(K, y, alphas, b):
    return K * multiply(alphas, y) + b - y


def movePair(K, y, alphas, E, i, j, C, minStep):
    """Update alphas and the errors E in place, and return the change of b, or None."""
    ai, aj, yi, yj = alphas.item(i), alphas.item(j), y.item(i), y.item(j)
    L, H = pair_bounds(ai, aj, yi, yj, C)
    eta = minimum(2.0 * K.item(i, j) - K.item(i, i) - K.item(j, j), -1e-12)
    newJ = minimum(H, maximum(L, aj - yj * (E.item(i) - E.item(j)) / eta))
    if abs(newJ - aj) < minStep:
        return None
    newI = ai + yi * yj * (aj - newJ)
    alphas[i, 0], alphas[j, 0] = newI, newJ
    E += (K[:, j] - K[:, i]) * (yj * (newJ - aj))
    Ei, Ej = E.item(i), E.item(j)
    db = -Ei if 0 < newI < C else -Ej if 0 < newJ < C else -(Ei + Ej) / 2
    E += db
    return db


def pair_step(K, y, alpha, b, i, j, C):
    K, y, alphas = asmatrix(K), col(y), col(alpha).copy()
    db = movePair(K, y, alphas, calcErrors(K, y, alphas, b), i, j, C, 0.00001)
    return alphas, matrix(b if db is None else b + db)


def simplified_smo(K, y, C, tol, max_passes, seed):
    random.seed(seed)
    K, y, m = asmatrix(K), col(y), len(y)
    alphas, b, passes = col(zeros(m)), 0, 0
    while passes < max_passes:
        passes += 1
        E = calcErrors(K, y, alphas, b)
        for i in range(m):
            r = y[i, 0] * E[i, 0]
            if (r < -tol and alphas[i, 0] < C) or (r > tol and alphas[i, 0] > 0):
                j = i
                while j == i:
                    j = int(random.uniform(0, m))
                db = movePair(K, y, alphas, E, i, j, C, 0.00001)
                if db is not None:
                    b, passes = b + db, 0
    return alphas, matrix(b)


def solve_smo(K, y, C, tol):
    K, y = asmatrix(K), col(y)
    alphas, E, b, positive = col(zeros(len(y))), -y, 0.0, y.A1 > 0
    while True:
        e, notC, not0 = E.A1, alphas.A1 < C - 1e-12, alphas.A1 > 1e-12
        i = argmin(where(where(positive, notC, not0), e, inf))
        gaps = where(where(positive, not0, notC), e - e[i], -inf)
        if max(gaps) <= tol:
            return alphas, b - E[i] - max(gaps) / 2
        j = argmax(gaps / sqrt(maximum(K[i, i] + diag(K) - 2 * K.A[i], 1e-12)))
        b += movePair(K, y, alphas, E, i, j, C, 0)


class Standardizer:
    def fit(self, X):
        self.means, deviations = mean(asmatrix(X), 0), std(asmatrix(X), 0)
        self.deviations = deviations + (deviations == 0)
        return self

    def transform(self, X):
        return (asmatrix(X) - self.means) / self.deviations


def scale_gamma(X):
    return 1 / (shape(X)[1] * var(asmatrix(X)))


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.C, self.kernel, self.gamma = C, kernel, gamma
        self.degree, self.coef0, self.tol = degree, coef0, tol

    def kernelMatrix(self, A, B):
        if self.kernel == "poly":
            return polynomial_kernel(A, B, self.degree, self.g, self.coef0)
        return rbf_kernel(A, B, self.g) if self.kernel == "rbf" else linear_kernel(A, B)

    def fit(self, X, labels):
        self.classes_ = unique(labels)
        if size(self.classes_) != 2:
            raise ValueError("wrong number of classes")
        y = where(labels == self.classes_[0], -1.0, 1.0)
        self.g = scale_gamma(X) if self.gamma == "scale" else self.gamma
        alphas, self.b = solve_smo(self.kernelMatrix(X, X), y, self.C, self.tol)
        self.support_ = nonzero(alphas.A > 1e-8)[0]
        self.sVs, self.weights = X[self.support_], multiply(alphas, col(y))[self.support_]
        return self

    def decision_function(self, X):
        return self.kernelMatrix(X, self.sVs) * self.weights + self.b

    def predict(self, X):
        return where(self.decision_function(X).A1 > 0, self.classes_[1], self.classes_[0])
