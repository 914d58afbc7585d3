"""Examples for stage `multiclass`: tables of duels, and data with the optimum's decision values."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
from hypothesis import strategies as st

from graders.theory import datasets
from svmgrade.checks import Bank, Student, instance, shared, stored

TOLERANCE = 0.1
LABEL_SETS = [
    np.array(["ash", "beech", "copper beech", "elm", "fir"]),
    np.array([-3, 2, 10, 11, 100]),
    np.array([-1.0, 0.25, 0.5, 1.0, 2.5]),
]
_VALUES = (1.0, -1.0, 0.25, -0.25, 3.0, -3.0)


@dataclass
class Duels:
    values: np.ndarray
    k: int

    @property
    def signs(self) -> np.ndarray:
        """A row for each duel (i, j), with -1 in column i and +1 in column j."""
        first, second = np.triu_indices(self.k, 1)
        return np.asarray(np.eye(self.k)[second] - np.eye(self.k)[first])

    @property
    def sums(self) -> np.ndarray:
        return np.asarray(self.values @ self.signs)

    @property
    def wins(self) -> np.ndarray:
        return np.asarray((np.where(self.values > 0, 1, -1) @ self.signs + self.k - 1) / 2)

    @property
    def won(self) -> np.ndarray:
        """The sum of |f| over the duels that each class wins."""
        return np.asarray((np.abs(self.values) @ np.abs(self.signs) + self.sums) / 2)

    @property
    def is_tied(self) -> np.ndarray:
        return np.asarray(lead(self.wins) == 0)


def lead(table: np.ndarray) -> np.ndarray:
    """How far each row's largest entry is ahead of the next."""
    return np.asarray(np.diff(np.sort(table)[:, -2:])[:, 0])


@cache
@st.composite
def duels(draw: st.DrawFn) -> Duels:
    k = draw(st.integers(3, 5))
    row = st.lists(st.sampled_from(_VALUES), min_size=k * (k - 1) // 2, max_size=k * (k - 1) // 2)
    return Duels(np.array(draw(st.lists(row, min_size=1, max_size=2))), k)


@cache
def class_numbers() -> st.SearchStrategy[np.ndarray]:
    """Every class from 0 to k - 1 occurs, in any order."""
    rows = st.integers(3, 5).flatmap(
        lambda k: st.lists(st.integers(0, k - 1), max_size=5).flatmap(
            lambda more: st.permutations([*range(k), *more])
        )
    )
    return rows.map(np.array)


def unsorted_numbers(bank: Bank) -> list[np.ndarray]:
    return [np.array([2, 0, 1, 2]), np.array([4, 1, 1, 3, 0, 2, 4])]


def _in_fives(rows: np.ndarray, k: int) -> list[Duels]:
    return [Duels(rows[start : start + 5], k) for start in range(0, len(rows), 5)]


@shared
def every_outcome(bank: Bank) -> list[Duels]:
    """Every way in which the duels of three or four classes can end, and some of six classes."""
    rng, found = bank.rng("duels"), []
    for k in (3, 4, 6):
        signs = rng.choice([1, -1], (15, 15))
        if k < 6:
            signs = np.array(list(product((1, -1), repeat=k * (k - 1) // 2)))
        found += _in_fives(signs * rng.integers(1, 30, signs.shape) / 10, k)
    return found


@shared
def ties(bank: Bank) -> list[Duels]:
    found = [Duels(p.values[p.is_tied], p.k) for p in every_outcome(bank) if p.is_tied.any()]
    # Each tie again with each duel as the surest, so that no rule by confidence fits by luck.
    circle = np.array([1.0, -1.0, 1.0]) * (1 + 2 * np.eye(3))
    through_a_zero = np.array([[1.0, 0.0, 1.0]])
    return [Duels(circle, 3), *found, Duels(through_a_zero, 3)]


@shared
def with_zeros(bank: Bank) -> list[Duels]:
    every = Duels(np.array(list(product((0.0, 1.0, -1.0), repeat=3))), 3)
    return _in_fives(every.values[~every.is_tied & (every.values == 0).any(axis=1)], 3)


@shared
def upsets(bank: Bank) -> list[Duels]:
    """One class wins most duels, narrowly, and another has the largest sum."""
    every = Duels(bank.rng("upsets").choice([0.1, -0.1, 0.3, -0.3, 2.5, -2.5], (1000, 6)), 4)
    differ = every.wins.argmax(axis=1) != every.sums.argmax(axis=1)
    rows = every.values[differ & ~every.is_tied & (lead(every.sums) > 0.05)]
    return _in_fives(rows[:30], 4)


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
        self.recipe = f"from graders.theory.multiclass import Sample\np = Sample({name!r}, {seed})"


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


def _solve(rng: np.random.Generator, name: str | int, C: float, gamma: float) -> dict[str, Any]:
    """A sample on which every machine has one optimal b, and several classes clearly win."""
    splits = import_module("reference._splits")
    while True:
        p = Sample(name, int(rng.integers(10**6)))
        rest = splits.against_rest(p.X, p.codes, p.new, C, gamma)
        pairs = splits.in_duels(p.X, p.codes, p.new, C, gamma)
        data = {"name": name, "seed": p.seed, "C": C, "gamma": gamma}
        data |= {"rest": rest[0], "pairs": pairs[0]}
        if all(np.ptp(ends, axis=0).max() < 1e-3 for ends in (rest, pairs)):
            outcomes = map(Trained(**data).winners, ("", "vote"))  # type: ignore[arg-type]
            if all(len(set(best[is_clear])) >= 3 for best, is_clear in outcomes):
                return data


@stored
def _clouds(rng: np.random.Generator) -> list[dict[str, Any]]:
    while not _shows_every_rule(Trained(**(telling := _solve(rng, 4, 3.0, 0.6)))):
        pass
    return [telling, _solve(rng, 3, 0.7, 2.0), _solve(rng, 5, 8.0, 1.0)]


@stored
def _real(rng: np.random.Generator) -> list[dict[str, Any]]:
    settings = [("iris", 5.0, 0.3), ("wine", 2.0, 0.08), ("digits", 10.0, 0.03)]
    return [_solve(rng, *setting) for setting in settings]


@shared
def clouds(bank: Bank) -> list[Trained]:
    return [Trained(**data) for data in _clouds(bank)]


@shared
def real(bank: Bank) -> list[Trained]:
    return [Trained(**data) for data in _real(bank)]
