import numpy as np


def smo(X, y, C, tol, max_passes):
    n = len(y)
    K, alpha, b, quiet = X @ X.T, np.zeros(n), 0.0, 0
    while quiet < max_passes:
        quiet += 1
        for i in range(n):
            E = K @ (alpha * y) + b - y
            if not (y[i] * E[i] < -tol and alpha[i] == 0 or y[i] * E[i] > tol and alpha[i] > 0):  # The mistake: "== 0" for "< C"
                continue
            j = (i + np.random.randint(1, n)) % n
            s, curve = y[i] * y[j], K[i, i] + K[j, j] - 2 * K[i, j]
            total = alpha[j] + s * alpha[i]
            lo, hi = (max(0, total - C), min(C, total)) if s > 0 else (max(0, total), min(C, C + total))
            if curve <= 0:
                continue
            move = np.clip(alpha[j] + y[j] * (E[i] - E[j]) / curve, lo, hi) - alpha[j]
            if abs(move) < 1e-7:
                continue
            alpha[j] += move
            alpha[i] -= s * move
            k = np.argmax(np.minimum(alpha, C - alpha))
            b = y[k] - K[k] @ (alpha * y)
            quiet = 0
    return alpha, b
