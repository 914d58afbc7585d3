"""Simplified SMO as in the CS229 notes: a negative eta, and alpha_j written before a tiny step is
skipped. Kernels are filled in entry by entry, and b is a median."""

import random

import cvxopt
import cvxopt.solvers
import numpy as np


def gram(A, B, k):
    K = np.zeros((A.shape[0], B.shape[0]))
    for i in range(A.shape[0]):
        for j in range(B.shape[0]):
            K[i, j] = k(A[i], B[j])
    return K


def linear_kernel(A, B):
    return gram(A, B, np.dot)


def polynomial_kernel(A, B, degree, gamma, coef0):
    return gram(A, B, lambda x, z: (gamma * np.dot(x, z) + coef0) ** degree)


def rbf_kernel(A, B, gamma):
    return gram(A, B, lambda x, z: np.exp(-gamma * np.linalg.norm(x - z) ** 2))


def sigmoid_kernel(A, B, gamma, coef0):
    return gram(A, B, lambda x, z: np.tanh(gamma * np.dot(x, z) + coef0))


def quadratic_features(X):
    return np.array([[*np.outer(x, x).flatten(), *(np.sqrt(2) * x), 1] for x in X])


def is_mercer(K):
    eigenvalues, _ = np.linalg.eig(K)
    return np.all(np.abs(K - K.T) < 1e-8) and np.all(np.real(eigenvalues) > -1e-8)


def functional_margins(X, y, w, b):
    return np.array([y[i] * (np.dot(w, X[i]) + b) for i in range(len(y))])


def geometric_margins(X, y, w, b):
    return functional_margins(X, y, w, b) / np.linalg.norm(w, 2)


def primal_objective(X, y, w, b, C):
    xi = [max(0, 1 - margin) for margin in functional_margins(X, y, w, b)]
    return 0.5 * np.linalg.norm(w) ** 2 + C * sum(xi)


def primal_weights(X, y, alpha):
    return sum(alpha[i] * y[i] * X[i] for i in range(len(y)))


def dual_objective(K, y, alpha):
    m = len(y)
    terms = (y[i] * y[j] * alpha[i] * alpha[j] * K[i, j] for i in range(m) for j in range(m))
    return sum(alpha) - 0.5 * sum(terms)


def build_qp(K, y, C):
    m = len(y)
    P = cvxopt.matrix(np.outer(y, y) * K)
    q = cvxopt.matrix(np.ones(m) * -1)
    G, h = np.diag(np.ones(m) * -1), np.zeros(m)
    if np.isfinite(C):
        G, h = np.vstack((G, np.identity(m))), np.hstack((h, np.ones(m) * C))
    return P, q, cvxopt.matrix(G), cvxopt.matrix(h), cvxopt.matrix(y, (1, m)), cvxopt.matrix(0.0)


def solve_qp(K, y, C):
    try:
        solution = cvxopt.solvers.qp(*build_qp(K, y, C))
    except Exception as error:
        raise ValueError("CVXOPT failed") from error
    alpha = np.ravel(solution["x"])
    if np.isinf(C):
        margins = y * (np.dot(K, alpha * y) + solution["y"][0])
        if solution["status"] != "optimal" or margins.min() < 0.9:
            raise ValueError("not linearly separable")
    return alpha


def f(K, y, alpha, b, i):
    return np.sum(alpha * y * K[:, i]) + b


def compute_bias(K, y, alpha, C):
    values = y - np.dot(K, alpha * y)
    if np.any((alpha > 1e-4) & (alpha < C - 1e-4)):
        return np.median(values[alpha > 1e-4])
    below = [values[i] for i in range(len(y)) if (alpha[i] > 1e-4) == (y[i] == -1)]
    above = [values[i] for i in range(len(y)) if (alpha[i] > 1e-4) == (y[i] == 1)]
    return (max(below) + min(above)) / 2


def kkt_violations(K, y, alpha, b, C):
    out = np.zeros(len(y))
    for i in range(len(y)):
        margin = y[i] * f(K, y, alpha, b, i)
        if (margin < 1 and alpha[i] < C - 1e-4) or (margin > 1 and alpha[i] > 1e-4):
            out[i] = abs(margin - 1)
    return out


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    if y_i != y_j:
        L, H = max(0, alpha_j - alpha_i), min(C, C + alpha_j - alpha_i)
    else:
        L, H = max(0, alpha_i + alpha_j - C), min(C, alpha_i + alpha_j)
    return L, H


def update(K, y, alpha, b, i, j, C):
    """Change alpha in place. Return the new b, or None if the step is skipped."""
    E_i, E_j = f(K, y, alpha, b, i) - y[i], f(K, y, alpha, b, j) - y[j]
    old_i, old_j = alpha[i], alpha[j]
    L, H = pair_bounds(old_i, old_j, y[i], y[j], C)
    eta = 2 * K[i, j] - K[i, i] - K[j, j]
    if L == H or eta >= 0:
        return None
    alpha[j] = alpha[j] - y[j] * (E_i - E_j) / eta
    alpha[j] = max(L, min(H, alpha[j]))
    if abs(alpha[j] - old_j) < 1e-5:
        return None
    alpha[i] = alpha[i] + y[i] * y[j] * (old_j - alpha[j])
    b1 = b - E_i - y[i] * (alpha[i] - old_i) * K[i, i] - y[j] * (alpha[j] - old_j) * K[i, j]
    b2 = b - E_j - y[i] * (alpha[i] - old_i) * K[i, j] - y[j] * (alpha[j] - old_j) * K[j, j]
    if 0 < alpha[i] < C:
        return b1
    elif 0 < alpha[j] < C:
        return b2
    else:
        return (b1 + b2) / 2


def pair_step(K, y, alpha, b, i, j, C):
    new_alpha = np.copy(alpha)
    new_b = update(K, y, new_alpha, b, i, j, C)
    return (np.copy(alpha), b) if new_b is None else (new_alpha, new_b)


def simplified_smo(K, y, C, tol, max_passes, seed):
    rng, m = random.Random(seed), len(y)
    alpha, b, passes = np.zeros(m), 0, 0
    while passes < max_passes:
        num_changed_alphas = 0
        for i in range(m):
            E_i = f(K, y, alpha, b, i) - y[i]
            if (y[i] * E_i < -tol and alpha[i] < C) or (y[i] * E_i > tol and alpha[i] > 0):
                j = rng.choice([*range(i), *range(i + 1, m)])
                new_b = update(K, y, alpha, b, i, j, C)
                if new_b is not None:
                    b = new_b
                    num_changed_alphas += 1
        passes = passes + 1 if num_changed_alphas == 0 else 0
    return alpha, b


def solve_smo(K, y, C, tol):
    alpha, E = np.zeros(len(y)), -y
    while True:
        up = np.where(((y == 1) & (alpha < C - 1e-10)) | ((y == -1) & (alpha > 1e-10)))[0]
        low = np.where(((y == -1) & (alpha < C - 1e-10)) | ((y == 1) & (alpha > 1e-10)))[0]
        i, j = up[np.argmin(E[up])], low[np.argmax(E[low])]
        if E[j] - E[i] < 2 * tol:
            return alpha, -0.5 * (E[i] + E[j])
        L, H = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
        eta = 2 * K[i, j] - K[i, i] - K[j, j]
        old_i, old_j = alpha[i], alpha[j]
        if eta < 0:
            alpha[j] = max(L, min(H, old_j - y[j] * (E[i] - E[j]) / eta))
        else:
            alpha[j] = L if y[j] == 1 else H
        alpha[i] = old_i + y[i] * y[j] * (old_j - alpha[j])
        E = E + y[i] * (alpha[i] - old_i) * K[:, i] + y[j] * (alpha[j] - old_j) * K[:, j]


class Standardizer:
    def fit(self, X):
        self.mu = [np.mean(column) for column in X.T]
        self.sigma = [np.std(column) or 1 for column in X.T]
        return self

    def transform(self, X):
        return (X - self.mu) / self.sigma


def scale_gamma(X):
    return 1 / (len(X[0]) * np.var(X.flatten()))


class SVM:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", degree=3, coef0=0.0, tol=1e-3):
        self.C, self.kernel, self.gamma = C, kernel, gamma
        self.degree, self.coef0, self.tol = degree, coef0, tol
        self.classes_ = self.support_ = None

    def kernel_matrix(self, A, B):
        if self.kernel == "linear":
            return linear_kernel(A, B)
        elif self.kernel == "poly":
            return polynomial_kernel(A, B, self.degree, self.gamma_value, self.coef0)
        else:
            return rbf_kernel(A, B, self.gamma_value)

    def fit(self, X, labels):
        self.classes_ = np.array(sorted(set(labels)))
        if len(self.classes_) != 2:
            raise ValueError("SVM is a binary classifier")
        y = np.array([1.0 if label == self.classes_[1] else -1.0 for label in labels])
        self.gamma_value = scale_gamma(X) if self.gamma == "scale" else self.gamma
        alpha, self.b = solve_smo(self.kernel_matrix(X, X), y, self.C, self.tol)
        sv = alpha > 1e-7
        self.support_ = np.arange(len(y))[sv]
        self.a, self.sv, self.sv_y = alpha[sv], X[sv], y[sv]
        return self

    def decision_function(self, X):
        return np.sum(self.a * self.sv_y * self.kernel_matrix(X, self.sv), axis=1) + self.b

    def predict(self, X):
        return np.array([self.classes_[int(value > 0)] for value in self.decision_function(X)])
