"""Simplified SMO on a Gram matrix. It subtracts b, and returns (b, alpha)."""

import random

import numpy as np


def smo(K, y, C, tol=1e-3, max_passes=5):
    n, alpha, b, passes = len(y), np.zeros(len(y)), 0.0, 0
    while passes < max_passes:
        passes += 1
        for i in range(n):
            E = K @ (alpha * y) - b - y
            if not ((y[i] * E[i] < -tol and alpha[i] < C) or (y[i] * E[i] > tol and alpha[i] > 0)):
                continue
            j = random.choice([k for k in range(n) if k != i])
            if y[i] == y[j]:
                L, H = max(0, alpha[i] + alpha[j] - C), min(C, alpha[i] + alpha[j])
            else:
                L, H = max(0, alpha[j] - alpha[i]), min(C, C + alpha[j] - alpha[i])
            eta = K[i, i] + K[j, j] - 2 * K[i, j]
            step = np.clip(alpha[j] + y[j] * (E[i] - E[j]) / max(eta, 1e-12), L, H) - alpha[j]
            if abs(step) < 1e-6:
                continue
            alpha[j] += step
            alpha[i] -= y[i] * y[j] * step
            own = K @ (alpha * y) - y
            free = [k for k in (i, j) if 1e-8 < alpha[k] < C - 1e-8]
            b = own[free or [i, j]].mean()
            passes = 0
    return b, alpha
