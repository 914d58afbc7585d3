"""The math module and loops. The sigmoid comes from two nested bisections, with no Hessian."""

import math


def platt_targets(y):
    counts = {sign: list(y).count(sign) for sign in (1, -1)}
    return [1 - 1 / (counts[1] + 2) if sign == 1 else 1 / (counts[-1] + 2) for sign in y]


def chance(z):
    return math.exp(-z) / (1 + math.exp(-z)) if z > 0 else 1 / (1 + math.exp(z))


def platt_probabilities(scores, A, B):
    return [chance(A * f + B) for f in scores]


def platt_loss(scores, targets, A, B):
    total = 0
    for f, t in zip(scores, targets, strict=True):
        z = A * f + B
        total += (t if z >= 0 else t - 1) * z + math.log(1 + math.exp(-abs(z)))
    return total


def root(rising):
    low, high = -1.0, 1.0
    while rising(low) > 0:
        low *= 2
    while rising(high) < 0:
        high *= 2
    for _ in range(32):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return (low + high) / 2


def fit_platt(scores, y):
    rows = list(zip(map(float, scores), platt_targets(y), strict=True))

    def offset(A):
        return root(lambda B: sum(t - chance(A * f + B) for f, t in rows))

    def slope(A):
        B = offset(A)
        return sum((t - chance(A * f + B)) * f for f, t in rows)

    A = root(slope) if max(scores) > min(scores) else 0.0
    return [A, offset(A)]


def machine(rows, C, gamma):
    """Sweeps over every pair until none moves, and returns the decision function."""

    def kernel(u, v):
        return math.exp(-gamma * math.dist(u, v) ** 2)

    n, K = len(rows), [[kernel(u, v) for v, _ in rows] for u, _ in rows]
    beta, wish = [0.0] * n, [sign for _, sign in rows]
    top, bottom = [max(0, C * s) for s in wish], [min(0, C * s) for s in wish]
    moved = True
    while moved:
        moved = False
        for i in range(n):
            for j in range(n):
                room = min(top[i] - beta[i], beta[j] - bottom[j])
                if room > 1e-12 and wish[i] - wish[j] > 0.005:
                    step = min(room, (wish[i] - wish[j]) / max(2 - 2 * K[i][j], 1e-12))
                    beta[i], beta[j], moved = beta[i] + step, beta[j] - step, True
                    wish = [w - step * (K[i][k] - K[j][k]) for k, w in enumerate(wish)]
    b = max(wish[k] for k in range(n) if top[k] - beta[k] > 1e-12)
    return lambda x: b + sum(w * kernel(u, x) for w, (u, _) in zip(beta, rows, strict=True))


def held_out_scores(X, y, folds, C, gamma):
    rows = list(zip(X.tolist(), y.tolist(), strict=True))
    machines = {
        fold: machine([row for row, f in zip(rows, folds, strict=True) if f != fold], C, gamma)
        for fold in set(folds)
    }
    return [machines[fold](x) for (x, _), fold in zip(rows, folds, strict=True)]


class CalibratedSVM:
    def __init__(self, C, gamma):
        self.options = C, gamma

    def fit(self, X, y, folds):
        self.f = machine(list(zip(X.tolist(), y.tolist(), strict=True)), *self.options)
        self.sigmoid = fit_platt(held_out_scores(X, y, folds, *self.options), y)
        return self

    def probability(self, X):
        return [[p] for p in platt_probabilities(map(self.f, X.tolist()), *self.sigmoid)]
