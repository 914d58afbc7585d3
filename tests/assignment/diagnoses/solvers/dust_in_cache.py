# A faulty solve_smo: errors are cached for free multipliers only, and one that becomes
# "free" by round-off is given the error 0, although b was set from its partner.
import numpy as np


def solve_smo(K, y, C, tol):
    n = len(y)
    alpha, b, cache = np.zeros(n), 0.0, np.zeros(n)

    def errors():
        return np.where((alpha > 0) & (alpha < C), cache, K @ (alpha * y) + b - y)

    while True:
        E = errors()
        can_rise = np.where(y > 0, alpha < C - 1e-12, alpha > 1e-12)
        can_fall = np.where(y > 0, alpha > 1e-12, alpha < C - 1e-12)
        i, j = np.where(can_rise, E, np.inf).argmin(), np.where(can_fall, E, -np.inf).argmax()
        if E[j] - E[i] < tol:
            return alpha, b - (E[i] + E[j]) / 2
        same = y[i] == y[j]
        total, difference = alpha[i] + alpha[j], alpha[j] - alpha[i]
        low, high = (total - C, total) if same else (difference, difference + C)
        aim = alpha[j] + y[j] * (E[i] - E[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        moved = min(max(aim, low, 0), high, C) - alpha[j]
        alpha[j] += moved
        alpha[i] -= y[i] * y[j] * moved  # may leave 1e-17 where 0 is meant
        E += y[j] * moved * (K[j] - K[i])
        free = [k for k in (i, j) if 0 < alpha[k] < C]
        shift = -E[free[-1]] if free else -(E[i] + E[j]) / 2
        b += shift
        cache = E + shift
        cache[free] = 0
