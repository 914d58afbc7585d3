"""Labels to deal into folds, ranges for a grid, and tables of scores to choose from."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from hypothesis import strategies as st

from graders.theory.cases.bank_tools import Rng
from svmgrade.checks import Bank, Mistake, shared

_READING = "handout/selection.md#stratified-folds"
UNSHUFFLED = Mistake(
    "folds-not-shuffled", "The seed does not change which rows share a fold.", _READING
)
UNSEEDED = Mistake("folds-not-seeded", "The random numbers do not come from seed.", _READING)


@dataclass
class Deal:
    """The arguments of `stratified_folds`."""

    labels: np.ndarray
    k: int
    seed: int = 0


@cache
@st.composite
def deals(draw: st.DrawFn) -> Deal:
    labels = draw(st.lists(st.integers(0, 2), min_size=2, max_size=14))
    return Deal(
        np.array(labels), draw(st.integers(2, min(5, len(labels)))), draw(st.integers(0, 9))
    )


@shared
def awkward_deals(bank: Bank) -> list[Deal]:
    """Classes that all leave a remainder, rare classes, and labels that are not 0, 1, 2."""
    rng = bank.rng("deals")
    cases: list[tuple[list[Any], list[int], int]] = [
        ([0, 1, 2], [4, 4, 4], 3),
        ([-1.0, 1.0], [13, 8], 5),
        (["no", "yes"], [27, 13], 4),
        ([3, 10, -2, 7], [11, 2, 1, 26], 5),
        (["a", "b", "c"], [20, 20, 20], 10),
    ]
    return [
        Deal(rng.permutation(np.repeat(names, counts)), k, int(rng.integers(1000)))
        for names, counts, k in cases
    ]


@cache
def ranges() -> st.SearchStrategy[tuple[float, float, int]]:
    lows, ratios = st.sampled_from((1.0, 0.01, 0.5, 3.0)), st.sampled_from((100.0, 16.0, 2.5, 1e4))
    return st.tuples(lows, ratios, st.integers(2, 7)).map(lambda r: (r[0], r[0] * r[1], r[2]))


def usual_ranges(bank: Bank) -> list[tuple[float, float, int]]:
    return [(0.01, 10.0, 4), (0.5, 8.0, 5), (3e-7, 2e-3, 6)]


@dataclass
class Table:
    """A table of scores that was built around the cell `best`."""

    scores: np.ndarray
    best: tuple[int, ...]

    def __post_init__(self) -> None:
        rows, columns = self.scores.shape
        self.Cs, self.gammas = 2.0 ** np.arange(rows) / 2, 3.0 ** np.arange(columns) / 10
        self.setting = np.array([self.Cs[self.best[0]], self.gammas[self.best[1]]])


def draw_one_best(rng: Rng) -> list[Table]:
    """Draw wide and tall tables, with the best score once in each cell."""
    found = []
    for shape in ((2, 3), (4, 2)):
        for cell in np.ndindex(shape):
            scores = rng.integers(50, 90, shape) / 100
            scores[cell] = round(scores.max() + 0.002, 3)
            found.append(Table(scores, cell))
    return found


def several_best() -> list[Table]:
    """Return tables in which the best score stands in a cell, and in each choice of later ones."""
    return [
        Table(0.5 + np.reshape([0] * first + [1, *later], (2, 3)) / 4, divmod(first, 3))
        for first in range(5)
        for later in product((0, 1), repeat=5 - first)
        if any(later)
    ]
