"""CVXOPT as the solver, folds filled greedily, and a model saved as an .npz archive inside JSON."""

import base64
import io
import json
import random

import numpy as np
from cvxopt import matrix, solvers


def stratified_folds(labels, k, seed):
    chance = random.Random(seed)
    members = [[] for _ in range(k)]
    for label in dict.fromkeys(labels.tolist()):
        rows = [row for row in range(len(labels)) if labels[row] == label]
        chance.shuffle(rows)
        emptiest_first = sorted(members, key=len)
        for fold, share in zip(emptiest_first, np.array_split(rows, k), strict=True):
            fold.extend(share)
    return [next(f for f in range(k) if row in members[f]) for row in range(len(labels))]


def log_grid(low, high, count):
    ratio, values = (high / low) ** (1 / (count - 1)), [low]
    while len(values) < count:
        values.append(values[-1] * ratio)
    return values


def gamma_grid(X, decades):
    middle = len(X) / np.sum((X - X.mean()) ** 2)
    return log_grid(middle / 10**decades, middle * 10**decades, 2 * decades + 1)


def similarities(A, B, gamma):
    return np.array([np.exp(-gamma * np.sum((B - a) ** 2, axis=1)) for a in A])


def solve(K, y, C):
    n = len(y)
    G, h = np.vstack([np.eye(n), -np.eye(n)]), np.repeat([C, 0.0], n)
    parts = (K * y * y[:, None], -np.ones(n), G, h, y[None], np.zeros(1))
    found = solvers.qp(*map(matrix, parts), options={"show_progress": False})
    return np.ravel(found["x"]) * y, found["y"][0]  # b is the multiplier of the balance


class ScaledSVM:
    def __init__(self, C=1.0, gamma="scale"):
        self.options = float(C), gamma

    def fit(self, X, labels):
        C, gamma = self.options
        centre, spread = X.mean(axis=0), np.where(np.ptp(X, axis=0) == 0, 1, X.std(axis=0))
        Z = (X - centre) / spread
        gamma = 1 / np.mean(np.sum(Z * Z, axis=1)) if isinstance(gamma, str) else gamma
        names, codes = np.unique(labels, return_inverse=True)
        weights, b = solve(similarities(Z, Z, gamma), 2.0 * codes - 1, C)
        self.state = {"centre": centre, "spread": spread, "Z": Z, "gamma": gamma}
        self.state |= {"names": names, "weights": weights, "b": b}
        return self

    def decision_function(self, X):
        s = self.state
        K = similarities((X - s["centre"]) / s["spread"], s["Z"], s["gamma"])
        return K @ s["weights"][:, None] + s["b"]

    def predict(self, X):
        return [self.state["names"][int(f > 0)] for f in self.decision_function(X).ravel()]

    def to_json(self):
        np.savez_compressed(archive := io.BytesIO(), **self.state)
        return json.dumps({"npz": base64.b64encode(archive.getvalue()).decode()}, indent=1)

    @classmethod
    def from_json(cls, text):
        model = cls()
        model.state = dict(np.load(io.BytesIO(base64.b64decode(json.loads(text)["npz"]))))
        return model


def grid_scores(X, labels, folds, Cs, gammas):
    def accuracy(C, gamma, fold):
        model = ScaledSVM(C, gamma).fit(X[folds != fold], labels[folds != fold])
        return np.mean(model.predict(X[folds == fold]) == labels[folds == fold])

    k = max(folds) + 1
    return [[sum(accuracy(C, g, fold) for fold in range(k)) / k for g in gammas] for C in Cs]


def best_setting(scores, Cs, gammas):
    ranked = sorted((-scores[i, j], C, g) for i, C in enumerate(Cs) for j, g in enumerate(gammas))
    return list(ranked[0][1:])
