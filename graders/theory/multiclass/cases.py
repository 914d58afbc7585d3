"""Data of several classes, with the decision values of the optimal machines."""

from importlib import import_module
from typing import Any

import numpy as np

from graders.theory import datasets
from graders.theory.cases.bank_tools import Data, Rng, new_seed, restored
from graders.theory.multiclass.votes import (
    Duels,
    lead,
)
from svmgrade.checks import Student, instance, stored

TOLERANCE = 0.1
LABEL_SETS = [
    np.array(["ash", "beech", "copper beech", "elm", "fir"]),
    np.array([-3, 2, 10, 11, 100]),
    np.array([-1.0, 0.25, 0.5, 1.0, 2.5]),
]


class Sample:
    """Overlapping clouds of `name` classes in the plane, or rows of the real data set `name`."""

    recipe_parts = ("X", "labels", "new")

    def __init__(self, name: str | int, seed: int) -> None:
        self.name, self.seed = name, seed
        rng = np.random.default_rng(seed)
        if isinstance(name, int):
            self.labels = rng.permutation(np.repeat(np.arange(name), rng.integers(4, 9, name)))
            centres = rng.normal(0.5, 1, (name, 2))
            self.X = (centres[self.labels] + rng.normal(0, 0.7, (len(self.labels), 2))).round(2)
            self.new = rng.uniform(self.X.min(axis=0), self.X.max(axis=0), (150, 2)).round(2)
        else:
            X, labels = datasets.load(name)
            new, train = np.split(rng.permutation(len(X))[:90], [25])
            X = X / 8 if name == "digits" else (X - X[train].mean(axis=0)) / X[train].std(axis=0)
            self.X, self.labels, self.new = X[train], labels[train], X[new]
        self.classes, self.codes = np.unique(self.labels, return_inverse=True)
        self.k = len(self.classes)
        self.summary = f"{len(self.X)} points of {self.k} classes"
        self.recipe = (
            f"from graders.theory.multiclass.cases import Sample\np = Sample({name!r}, {seed})"
        )


class Trained(Sample):
    """`rest` and `duels` hold the optimum's decision values for `new`."""

    def __init__(
        self, name: str | int, seed: int, C: float, gamma: float, rest: Any, pairs: Any
    ) -> None:
        super().__init__(name, seed)
        self.C, self.gamma, self.rest, self.duels = C, gamma, rest, Duels(pairs, self.k)

    def model(self, student: Student, rule: str = "", labels: np.ndarray | None = None) -> Any:
        """A fitted `OneVsOne` with this rule or, without one, a `OneVsRest`."""
        options = (self.C, self.gamma)
        model = instance(student.OneVsOne(*options, rule) if rule else student.OneVsRest(*options))
        model.fit(self.X, self.labels if labels is None else labels)
        return model

    def winners(self, rule: str = "") -> tuple[np.ndarray, np.ndarray]:
        """The class of each new point, and whether it stays so if all values move by TOLERANCE."""
        if rule == "vote":
            best = self.duels.wins.argmax(axis=1)
            towards = self.duels.values * self.duels.signs.T[best]
            return best, np.sum(towards > TOLERANCE, axis=1) == self.k - 1
        table, terms = (self.duels.sums, self.k - 1) if rule else (self.rest, 1)
        return table.argmax(axis=1), lead(table) > 2 * terms * TOLERANCE


def _shows_every_rule(p: Trained) -> bool:
    """The two rules disagree, with a tie and without, and some points are claimed by no class."""
    is_firm = np.abs(p.duels.values).min(axis=1) > 0.02
    by_vote, by_sum = p.duels.wins.argmax(axis=1), p.duels.sums.argmax(axis=1)
    differ = is_firm & (by_vote != by_sum) & (lead(p.duels.sums) > 0.05)
    best, is_clear = p.winners()
    unclaimed = is_clear & (best > 0) & (p.rest.max(axis=1) < -TOLERANCE)
    is_tied, is_last = p.duels.is_tied, by_sum == p.k - 1 - p.duels.wins[:, ::-1].argmax(axis=1)
    kinds = (differ & is_tied, differ & ~is_tied, is_firm & is_tied & ~is_last, unclaimed)
    return all(kind.any() for kind in kinds)


def _solve(rng: Rng, name: str | int, C: float, gamma: float) -> dict[str, Any]:
    """A sample on which every machine has one optimal b, and several classes clearly win."""
    splits = import_module("reference._splits")
    while True:
        p = Sample(name, new_seed(rng))
        rest = splits.against_rest(p.X, p.codes, p.new, C, gamma)
        pairs = splits.in_duels(p.X, p.codes, p.new, C, gamma)
        data = {"name": name, "seed": p.seed, "C": C, "gamma": gamma}
        data |= {"rest": rest[0], "pairs": pairs[0]}
        if all(np.ptp(ends, axis=0).max() < 1e-3 for ends in (rest, pairs)):
            outcomes = map(Trained(**data).winners, ("", "vote"))  # type: ignore[arg-type]
            if all(len(set(best[is_clear])) >= 3 for best, is_clear in outcomes):
                return data


@stored("multiclass.clouds")
def _clouds(rng: Rng) -> Data:
    while not _shows_every_rule(Trained(**(telling := _solve(rng, 4, 3.0, 0.6)))):
        pass
    return [telling, _solve(rng, 3, 0.7, 2.0), _solve(rng, 5, 8.0, 1.0)]


@stored("multiclass.real")
def _real(rng: Rng) -> Data:
    settings = [("iris", 5.0, 0.3), ("wine", 2.0, 0.08), ("digits", 10.0, 0.03)]
    return [_solve(rng, *setting) for setting in settings]


clouds = restored(_clouds, Trained)
real = restored(_real, Trained)
