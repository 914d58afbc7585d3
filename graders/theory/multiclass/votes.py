"""Class numbers, and tables of duels between the classes."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from hypothesis import strategies as st

from graders.theory.cases.bank_tools import Data, Rng, reference, restored
from svmgrade.checks import Bank, stored


class Duels:
    """A row of duels for each point, with the right results.

    `wins` and `sums` have a column for each class, and `winners` holds the result of the vote.
    """

    def __init__(self, values: np.ndarray, k: int, **results: np.ndarray) -> None:
        self.values, self.k = values, k
        self.wins, self.sums, self.winners = results["wins"], results["sums"], results["winners"]
        self.is_tied = lead(self.wins) == 0


def lead(table: np.ndarray) -> np.ndarray:
    """Return how far each row's largest entry is ahead of the next."""
    return np.asarray(np.diff(np.sort(table)[:, -2:])[:, 0])


def decided(values: np.ndarray, k: int) -> dict[str, Any]:
    """Let the reference work out the data of a Duels."""
    rules = reference("multiclass")
    results = {"sums": rules.summed_confidence(values, k), "winners": rules.vote_winners(values, k)}
    return {"values": values, "k": k, "wins": rules._wins(values, k), **results}


@cache
def class_numbers() -> st.SearchStrategy[np.ndarray]:
    """Draw labels in which every class from 0 to k - 1 occurs, in any order."""
    rows = st.integers(3, 5).flatmap(
        lambda k: st.lists(st.integers(0, k - 1), max_size=5).flatmap(
            lambda more: st.permutations([*range(k), *more])
        )
    )
    return rows.map(np.array)


def unsorted_numbers(bank: Bank) -> list[np.ndarray]:
    return [np.array([2, 0, 1, 2]), np.array([4, 1, 1, 3, 0, 2, 4])]


def _in_fives(rows: np.ndarray, k: int) -> Data:
    """The first row comes alone, so that the first failure is short."""
    return [decided(some, k) for some in np.split(rows, range(1, len(rows), 5))]


def draw_outcomes(rng: Rng, k: int) -> np.ndarray:
    """Draw values for every way in which the duels can end. For many classes, draw 15 ways."""
    count = k * (k - 1) // 2
    signs = (
        np.array(list(product((1, -1), repeat=count)))
        if k < 5
        else rng.choice([1, -1], (15, count))
    )
    return np.asarray(signs * rng.integers(1, 30, signs.shape) / 10)


@stored("votes.every_outcome")
def _every_outcome(rng: Rng) -> Data:
    return [some for k in (3, 4, 5, 6) for some in _in_fives(draw_outcomes(rng, k), k)]


@stored("votes.ties")
def _ties(rng: Rng) -> Data:
    # One tie comes with each duel as the surest, so that no rule by confidence fits by luck.
    found = [decided(np.array([1.0, -1.0, 1.0]) * (1 + 2 * np.eye(3)), 3)]
    for k in (3, 4, 6):
        every = Duels(**decided(draw_outcomes(rng, k), k))
        found += _in_fives(every.values[every.is_tied], k) if every.is_tied.any() else []
    return [*found, decided(np.array([[1.0, 0.0, 1.0]]), 3)]


@stored("votes.with_zeros")
def _with_zeros(rng: Rng) -> Data:
    every = Duels(**decided(np.array(list(product((0.0, 1.0, -1.0), repeat=3))), 3))
    return _in_fives(every.values[~every.is_tied & (every.values == 0).any(axis=1)], 3)


@stored("votes.upsets")
def _upsets(rng: Rng) -> Data:
    """One class wins most duels, narrowly, and another has the largest sum."""
    every = Duels(**decided(rng.choice([0.1, -0.1, 0.3, -0.3, 2.5, -2.5], (1000, 6)), 4))
    differ = every.winners != every.sums.argmax(axis=1)
    return _in_fives(every.values[differ & ~every.is_tied & (lead(every.sums) > 0.05)][:30], 4)


every_outcome = restored(_every_outcome, Duels)
ties = restored(_ties, Duels)
with_zeros = restored(_with_zeros, Duels)
upsets = restored(_upsets, Duels)
