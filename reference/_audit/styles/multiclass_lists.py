"""Plain lists and loops, dictionaries of duels, and a first-order SMO that stops early."""

import math
from collections import Counter


def similarity(u, v, gamma):
    return math.exp(-gamma * sum((a - b) ** 2 for a, b in zip(u, v, strict=True)))


def train(points, signs, C, gamma):
    """Returns the decision function."""
    n = len(points)
    K = [[similarity(u, v, gamma) for v in points] for u in points]
    alpha, wish = [0.0] * n, list(signs)

    def room(k, direction):
        return C - alpha[k] if signs[k] * direction > 0 else alpha[k]

    while True:
        i = max((k for k in range(n) if room(k, 1) > 1e-12), key=wish.__getitem__)
        j = min((k for k in range(n) if room(k, -1) > 1e-12), key=wish.__getitem__)
        if wish[i] - wish[j] < 0.01:
            break
        step = min((wish[i] - wish[j]) / max(2 - 2 * K[i][j], 1e-12), room(i, 1), room(j, -1))
        alpha[i] += signs[i] * step
        alpha[j] -= signs[j] * step
        for k in range(n):
            wish[k] -= step * (K[i][k] - K[j][k])
    terms = [(a * s, u) for a, s, u in zip(alpha, signs, points, strict=True) if a > 0]
    return lambda x: sum(w * similarity(u, x, gamma) for w, u in terms) + wish[i]


def rest_targets(labels):
    names = sorted(set(labels))
    return [[1 if label == name else -1 for name in names] for label in labels]


def results(row, k):
    values = iter(row)
    return {(i, j): next(values) for i in range(k) for j in range(i + 1, k)}


def vote_winners(values, k):
    winners = []
    for row in values:
        votes = Counter(j if f > 0 else i for (i, j), f in results(row, k).items())
        winners.append(min(votes, key=lambda c, votes=votes: (-votes[c], c)))
    return winners


def summed_confidence(values, k):
    tables = [results(row, k) for row in values]
    return [
        [sum(t.get((other, c), 0) - t.get((c, other), 0) for other in range(k)) for c in range(k)]
        for t in tables
    ]


class Committee:
    def __init__(self, C, gamma, rule=None):
        self.options, self.rule = (C, gamma), rule

    def fit(self, X, labels):
        self.classes_ = sorted(set(labels.tolist()))
        self.members = [
            train(points, signs, *self.options)
            for points, signs in self.problems(X.tolist(), labels.tolist())
        ]
        return self

    def decision_function(self, X):
        return [[member(x) for member in self.members] for x in X.tolist()]

    def largest(self, table):
        return [self.classes_[row.index(max(row))] for row in table]


class OneVsRest(Committee):
    def problems(self, points, labels):
        for column in zip(*rest_targets(labels), strict=True):
            yield points, column

    def predict(self, X):
        return self.largest(self.decision_function(X))


class OneVsOne(Committee):
    def problems(self, points, labels):
        for place, first in enumerate(self.classes_):
            for second in self.classes_[place + 1 :]:
                ours = [x for x, label in zip(points, labels, strict=True) if label == first]
                theirs = [x for x, label in zip(points, labels, strict=True) if label == second]
                yield ours + theirs, [-1] * len(ours) + [1] * len(theirs)

    def predict(self, X):
        values, k = self.decision_function(X), len(self.classes_)
        if self.rule == "confidence":
            return self.largest(summed_confidence(values, k))
        return tuple(self.classes_[c] for c in vote_winners(values, k))
