"""Hypothesis strategies, cached so that checks share their examples.

Coordinates are multiples of 1/2. One number stands for a point with its label and multiplier, so
that Hypothesis can delete any of them, and a failure shrinks to a few points to work by hand.
"""

import itertools
from functools import cache
from typing import Any

import numpy as np
from hypothesis import strategies as st

from graders.theory.problems import Pair, Plane, Points, Problem, State

# The first value of each is the one that a failure shrinks towards.
COORDINATES = (0.0, 1.0, -1.0, 0.5, -0.5, 1.5, -1.5)
PENALTIES = (1.0, 2.0, 0.5, 10.0, 0.1, 5.0, 0.01)
KERNELS: tuple[dict[str, Any], ...] = (
    {"kernel": "linear"},
    {"kernel": "rbf", "gamma": 0.5},
    {"kernel": "poly", "gamma": 0.5, "degree": 2, "coef0": 1.0},
    {"kernel": "rbf", "gamma": 2.0},
)
_SHARES = (0.0, 0.5, 1.0, 0.25, 0.75)
# A row is a label, a multiplier as a share of C, and three coordinates.
_ROWS = np.array(list(itertools.product(*[COORDINATES] * 3, _SHARES, (1.0, -1.0))))[:, ::-1]

_widths = st.sampled_from((1, 2, 3))
_biases = st.sampled_from((0.0, 1.0, -0.5, 2.0))
_penalties = st.sampled_from(PENALTIES)
_kernels = st.sampled_from(KERNELS)


@cache
def _rows(fewest: int, most: int) -> st.SearchStrategy[np.ndarray]:
    picks = st.lists(st.integers(0, len(_ROWS) - 1), min_size=fewest, max_size=most)
    return picks.map(lambda chosen: _ROWS[chosen])


def _labelled(draw: st.DrawFn, *, twins: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw X, y and each multiplier's share of C. With `twins`, points 0 and 1 are equal."""
    width = draw(_widths)
    rows = draw(_rows(2, 10))[:, : 2 + width]
    if twins:
        rows[1, 2:] = rows[0, 2:]
    else:
        if (rows[0, 2:] == rows[1, 2:]).all():
            rows[1, 2] += 1 if rows[1, 2] < 1 else -1
        rows = rows[np.sort(np.unique(rows[:, 2:], axis=0, return_index=True)[1])]
    if (rows[:, 0] == rows[0, 0]).all():
        rows[-1, 0] *= -1
    return rows[:, 2:].copy(), rows[:, 0].copy(), rows[:, 1]


def _problem(draw: st.DrawFn, *, twins: bool) -> Problem:
    X, y, _ = _labelled(draw, twins=twins)
    return Problem(X, y, draw(_penalties), **draw(_kernels))


def _state(draw: st.DrawFn, *, twins: bool) -> State:
    """Draw a state. Its pair starts as the first two points, and is then moved to any place."""
    X, y, shares = _labelled(draw, twins=twins)
    shift, is_swapped = divmod(draw(st.integers(0, 9)), 2)
    order = np.roll(np.arange(len(y)), shift)
    problem = Problem(X[order], y[order], draw(_penalties), **draw(_kernels))
    i, j = ((first + shift) % len(y) for first in (is_swapped, 1 - is_swapped))
    return State(problem, problem.C * balanced(shares, y)[order], draw(_biases), i, j)


def balanced(alpha: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Lower the multipliers of the heavier class, last point first, until sum(alpha * y) = 0."""
    excess, lowered = float(alpha @ y), alpha.copy()
    for k in reversed(range(len(y))):
        taken = min(max(y[k] * excess, 0), alpha[k])
        lowered[k] -= taken
        excess -= y[k] * taken
    return np.where(lowered < 1e-12, 0, lowered)


def both_labels(n: int) -> st.SearchStrategy[np.ndarray]:
    return st.integers(1, 2**n - 2).map(lambda bits: np.where(bits >> np.arange(n) & 1, 1.0, -1.0))


@cache
@st.composite
def point_sets(draw: st.DrawFn) -> Points:
    width = draw(_widths)
    return Points(
        A=draw(_rows(1, 5))[:, 2 : 2 + width],
        B=draw(_rows(1, 4))[:, 2 : 2 + width],
        gamma=draw(st.sampled_from((1.0, 0.5, 2.0, 0.25))),
        degree=draw(st.sampled_from((2, 1, 3, 4))),
        coef0=draw(st.sampled_from((0.0, 1.0, -1.0, 0.5))),
    )


@cache
@st.composite
def planes(draw: st.DrawFn) -> Plane:
    X, y, _ = _labelled(draw, twins=False)
    w = draw(_rows(1, 1))[0, 2 : 2 + X.shape[1]]
    w[0] = w[0] if w.any() else 2.0
    return Plane(X, y, w, draw(_biases), draw(_penalties))


@cache
@st.composite
def problems(draw: st.DrawFn) -> Problem:
    """Draw a problem in which no two points are equal. K may still be singular."""
    return _problem(draw, twins=False)


@cache
@st.composite
def problems_with_duplicates(draw: st.DrawFn) -> Problem:
    """Draw a problem whose second point repeats the first, with either label."""
    return _problem(draw, twins=True)


@cache
@st.composite
def states(draw: st.DrawFn) -> State:
    """Draw a state whose pair has eta > 0."""
    return _state(draw, twins=False)


@cache
@st.composite
def states_with_duplicates(draw: st.DrawFn) -> State:
    """Draw a state whose pair has eta = 0."""
    return _state(draw, twins=True)


@cache
@st.composite
def pairs(draw: st.DrawFn, product: float) -> Pair:
    """Draw a pair for which y_i * y_j is `product`."""
    C, y_i = draw(_penalties), draw(st.sampled_from((1.0, -1.0)))
    shares = st.sampled_from(_SHARES)
    return Pair(C * draw(shares), C * draw(shares), y_i, product * y_i, C)
