"""Class numbers, and tables of duels between the classes."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from hypothesis import strategies as st

from svmgrade.checks import Bank, shared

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
