"""The solvers as the handout's text describes them, with nothing that it does not say."""

import cvxopt
import numpy as np


def solve_qp(K, y, C):
    n = len(y)
    G, h = -np.eye(n), np.zeros(n)
    if np.isfinite(C):
        G, h = np.vstack([G, np.eye(n)]), np.append(h, np.full(n, C))
    parts = np.outer(y, y) * K, -np.ones(n), G, h, y[None], np.zeros(1)
    try:
        found = cvxopt.solvers.qp(*map(cvxopt.matrix, parts), options={"show_progress": False})
    except ArithmeticError as error:
        raise ValueError("not separable") from error
    alpha = np.ravel(found["x"])
    s = K @ (alpha * y)
    if np.isinf(C) and not abs(s[y > 0].min() - s[y < 0].max() - 2) < 0.01:
        raise ValueError("not separable")
    return alpha


def pair_bounds(alpha_i, alpha_j, y_i, y_j, C):
    if y_i == y_j:
        return max(0, alpha_i + alpha_j - C), min(C, alpha_i + alpha_j)
    return max(0, alpha_j - alpha_i), min(C, C + alpha_j - alpha_i)


def move(K, y, alpha, i, j, C, error_difference):
    """Moves the pair in `alpha`, and returns how far each went."""
    low, high = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    eta, slope = K[i, i] + K[j, j] - 2 * K[i, j], y[j] * error_difference
    if eta < 1e-12:
        new_j = high if slope > 0 else low if slope < 0 else alpha[j]
    else:
        new_j = min(max(alpha[j] + slope / eta, low), high)
    old_i, old_j = alpha[i], alpha[j]
    for k, new in ((i, old_i - y[i] * y[j] * (new_j - old_j)), (j, new_j)):
        alpha[k] = 0 if new < 1e-12 * C else C if new > C - 1e-12 * C else new
    return alpha[i] - old_i, alpha[j] - old_j


def pair_step(K, y, alpha, b, i, j, C):
    E, new = K @ (alpha * y) + b - y, alpha.copy()
    delta_i, delta_j = move(K, y, new, i, j, C, E[i] - E[j])
    if abs(delta_j) < 1e-5:
        return alpha.copy(), b
    b_i, b_j = (b - E[k] - y[i] * delta_i * K[i, k] - y[j] * delta_j * K[j, k] for k in (i, j))
    return new, b_i if 0 < new[i] < C else b_j if 0 < new[j] < C else (b_i + b_j) / 2


def simplified_smo(K, y, C, tol, max_passes, seed):
    rng, n = np.random.default_rng(seed), len(y)
    alpha, b, quiet = np.zeros(n), 0.0, 0
    while quiet < max_passes:
        quiet += 1
        for i in range(n):
            excess = y[i] * (K[i] @ (alpha * y) + b) - 1
            if (excess < -tol and alpha[i] < C) or (excess > tol and alpha[i] > 0):
                new, b = pair_step(K, y, alpha, b, i, (i + rng.integers(1, n)) % n, C)
                alpha, quiet = new, quiet if np.array_equal(new, alpha) else 0
    return alpha, b


def solve_smo(K, y, C, tol):
    alpha, r = np.zeros(len(y)), y.copy()
    while True:
        i = np.where(np.where(y > 0, alpha < C, alpha > 0), r, -np.inf).argmax()
        j = np.where(np.where(y > 0, alpha > 0, alpha < C), r, np.inf).argmin()
        if r[i] - r[j] <= tol:
            return alpha, (r[i] + r[j]) / 2
        delta_i, delta_j = move(K, y, alpha, i, j, C, r[j] - r[i])
        r -= y[i] * delta_i * K[i] + y[j] * delta_j * K[j]
