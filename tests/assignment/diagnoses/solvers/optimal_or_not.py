# A faulty simplified_smo: the final b is wrong (negated and halved).
# Also, the loop keeps b = 0 and steps one way only, so some problems stall.
import numpy as np


def partner(rng, n, first):
    second = first
    while second == first:
        second = int(rng.integers(n))
    return second


def simplified_smo(K, y, C, tol, max_passes, seed):
    rng, n = np.random.default_rng(seed), len(y)
    alpha, b, quiet = np.zeros(n), 0.0, 0
    while quiet < max_passes:
        quiet += 1
        for i in range(n):
            error = K @ (alpha * y) + b - y
            slack = y[i] * error[i]
            if not ((slack < -tol and alpha[i] < C) or (slack > tol and alpha[i] > 0)):
                continue
            j = partner(rng, n, i)
            curvature = K[i, i] + K[j, j] - 2 * K[i, j]
            if curvature < 1e-12:
                continue
            # alpha[i] moves by y[i] * t and alpha[j] by -y[j] * t
            ends_i = sorted((-alpha[i] * y[i], (C - alpha[i]) * y[i]))
            ends_j = sorted((alpha[j] * y[j], (alpha[j] - C) * y[j]))
            t = (error[j] - error[i]) / curvature
            t = min(max(t, ends_i[0], ends_j[0]), ends_i[1], ends_j[1])
            if t < 1e-5:
                continue
            alpha[i] += y[i] * t
            alpha[j] -= y[j] * t
            quiet = 0
    return alpha, -0.5 * float((y - K @ (alpha * y))[np.abs(alpha - C / 2).argmin()])
