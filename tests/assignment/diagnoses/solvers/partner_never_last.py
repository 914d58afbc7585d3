# A faulty simplified_smo: the partner is drawn from 0..n-2, so with two points the draw never ends.
import numpy as np


def partner(rng, n, first):
    second = first
    while second == first:
        second = int(rng.integers(n - 1))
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
            if abs(t) < 1e-5:
                continue
            alpha[i] += y[i] * t
            alpha[j] -= y[j] * t
            wanted = y - K @ (alpha * y)
            free = [k for k in (i, j) if 1e-9 < alpha[k] < C - 1e-9]
            b = wanted[free or [i, j]].mean()
            quiet = 0
    return alpha, b
