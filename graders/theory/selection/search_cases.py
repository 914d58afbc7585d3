"""Grid searches, and the range that each cross-validated score must lie in."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from graders.theory import datasets
from graders.theory.cases.bank_tools import Data, Rng, new_seed, reference, restored
from svmgrade.checks import Student, matrix, shared, stored
from svmgrade.results import Figure, Layer

TOLERANCE = 0.1
WRONG_WAYS = ("leaky", "raw", "own", "seen", "swapped", "training")


class Folded:
    """Two classes in folds of unequal size, with a grid: "clouds", "outlier" or a real data set."""

    recipe_parts = ("X", "labels", "folds")

    def __init__(self, name: str, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.name, self.seed = name, seed
        if name == "clouds":
            self.folds = np.repeat([0, 1, 2], [12, 3, 6])
            self.y = np.resize([1.0, -1.0, -1.0], 21)
            X = np.outer(self.y, [0.7, 0.1]) + rng.normal(0, 0.8, (21, 2))
            X, names, grid = X * [0.1, 30] + [1, 100], ["no", "yes"], ([1.0, 8.0], [0.2, 1, 5])
        elif name == "outlier":
            # Two columns tell the class. A third does too, except in fold 0. One row
            # of fold 0 is so far out that statistics which include it flatten the first two.
            self.folds = np.repeat([0, 1, 2, 3, 4], 6)
            self.y = np.resize([1.0, -1.0, -1.0], 30)
            X = self.y[:, None] + rng.normal(0, 0.2, (30, 3))
            X[self.folds == 0, 2] *= -1
            X[1, :2] *= 100
            names, grid = ["0", "1"], ([2.0], [0.1, 500])
        else:
            X, labels = datasets.load(name)
            names = np.unique(labels)[-2:].tolist()
            rows = [rng.permutation(np.flatnonzero(labels == each)) for each in names]
            X = X[np.concatenate([rows[0][:27], rows[1][:18]])]
            self.folds, self.y = np.arange(45) % 2, np.repeat([-1.0, 1.0], [27, 18])
            grid = [0.1, 1, 10], [0.001, 0.01, 0.1, 1]
        order = rng.permutation(len(X))
        self.X, self.y, self.folds = X[order].round(4), self.y[order], self.folds[order]
        self.labels = np.array(names)[(self.y > 0).astype(int)]
        self.Cs, self.gammas = (np.array(values, dtype=float) for values in grid)
        self.summary = f"{len(X)} points and a grid of {len(self.Cs)} by {len(self.gammas)}"
        self.recipe = (
            "from graders.theory.selection.search_cases import Folded\n"
            f"p = Folded({name!r}, {seed})"
        )


class Search(Folded):
    """A grid search, with the scores that the right way and each wrong way can give.

    `by_fold[way]` has the axes (lowest or highest, C, gamma, fold). `ranges[way]` has no fold.
    """

    def __init__(self, name: str, seed: int, by_fold: dict[str, np.ndarray]) -> None:
        super().__init__(name, seed)
        right, shares = by_fold["right"], np.bincount(self.folds) / len(self.folds)
        self.ranges = {way: accuracies.mean(axis=-1) for way, accuracies in by_fold.items()}
        self.ranges |= {"pooled": right @ shares, "first": right[..., 0], "last": right[..., -1]}
        self.ranges |= {"sum": right.sum(axis=-1), "errors": 1 - self.ranges["right"][::-1]}
        self.low, self.high = self.ranges["right"]

    def scores(self, student: Student) -> np.ndarray:
        answer = student.grid_scores(self.X, self.labels, self.folds, self.Cs, self.gammas)
        return matrix(answer, (len(self.Cs), len(self.gammas)))

    def excess(self, scores: np.ndarray, way: str = "right") -> np.ndarray:
        """Return how far each score is out of range, allowing for rounding to 3 decimals."""
        low, high = self.ranges[way]
        return np.asarray(np.maximum(low - scores, scores - high) - 1e-3)

    def exposes(self, way: str, by: float = 0.01) -> bool:
        """Whether this way gives a score out of range, whichever way its unclear points go."""
        low, high = self.ranges[way]
        return bool(np.any((low > self.high + by) | (high < self.low - by)))

    def heat_map(self, title: str, scores: np.ndarray) -> Figure:
        values = scores.round(2).ravel().tolist()
        cells = Layer("cells", self.gammas.tolist(), self.Cs.tolist(), "", "blue", values=values)
        caption = f"Cross-validated accuracy on {len(self.X)} rows of the {self.name} data."
        return Figure(title, [cells], "gamma", "C", caption)


def _searches(
    rng: Rng, name: str, ways: tuple[str, ...]
) -> Iterator[tuple[dict[str, Any], Search]]:
    """Draw searches on which no single number is a right score for every cell."""
    accuracies = reference("_splits").fold_accuracies
    for _ in range(200):
        p, by_fold = Folded(name, new_seed(rng)), {}
        for way in ("right", *ways):
            cells = [
                [accuracies(p.X, p.y, p.folds, C, gamma, way, TOLERANCE) for gamma in p.gammas]
                for C in p.Cs
            ]
            by_fold[way] = np.moveaxis(np.array(cells), 2, 0)
        search = Search(name, p.seed, by_fold)
        if search.low.max() > search.high.min() + 0.01:
            yield {"name": name, "seed": p.seed, "by_fold": by_fold}, search
    raise RuntimeError("too few searches qualify for the bank")


@stored("selection.clouds")
def _clouds(rng: Rng) -> Data:
    """Searches that together expose every wrong way, except for leakage."""
    found, hidden = [], {*WRONG_WAYS, "pooled", "first", "last"} - {"leaky"}
    searches = _searches(rng, "clouds", WRONG_WAYS)
    while hidden:
        data, search = next(searches)
        if exposed := set(filter(search.exposes, hidden)):
            found.append(data)
            hidden -= exposed
    return found


@stored("selection.outlier")
def _outlier(rng: Rng) -> Data:
    searches = _searches(rng, "outlier", WRONG_WAYS)
    return [next(data for data, search in searches if search.exposes("leaky", by=0.1))]


@stored("selection.wine")
def _wine(rng: Rng) -> Data:
    """A search whose scores change if the columns are left raw, or if C is ignored."""
    searches = _searches(rng, "wine", ("raw",))
    return [
        next(data for data, p in searches if p.exposes("raw") and any(p.high[0] < p.low[1] - 0.01))
    ]


clouds = restored(_clouds, Search)
outlier = shared(lambda bank: Search(**_outlier(bank)[0]))
wine = shared(lambda bank: Search(**_wine(bank)[0]))
