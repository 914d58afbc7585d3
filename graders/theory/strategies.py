"""Hypothesis strategies. Coordinates are multiples of 1/2, so a failure shrinks to a few points
that you can work through by hand. Each is cached, so that checks share their examples.
"""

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

_widths = st.integers(1, 3)
_biases = st.sampled_from((0.0, 1.0, -0.5, 2.0))
_penalties = st.sampled_from(PENALTIES)


@cache
def _rows(
    width: int, fewest: int, most: int, unique: bool = False
) -> st.SearchStrategy[np.ndarray]:
    """One draw a point, not one a coordinate, which would take three times as long."""
    grid = np.array(COORDINATES)[np.indices((len(COORDINATES),) * width).reshape(width, -1).T]
    picks = st.integers(0, len(grid) - 1)
    return st.lists(picks, min_size=fewest, max_size=most, unique=unique).map(lambda k: grid[k])


def _labels(draw: st.DrawFn, n: int) -> np.ndarray:
    """The bits of a number that has both a 0 and a 1."""
    bits = draw(st.integers(1, 2**n - 2))
    return np.array([1.0 if bits >> k & 1 else -1.0 for k in range(n)])


def _problem(draw: st.DrawFn, X: np.ndarray) -> Problem:
    return Problem(X, _labels(draw, len(X)), draw(_penalties), **draw(st.sampled_from(KERNELS)))


def _distinct(draw: st.DrawFn) -> np.ndarray:
    width = draw(_widths)
    return draw(_rows(width, 2, 5 if width == 1 else 10, unique=True))


def _state(draw: st.DrawFn, problem: Problem, i: int, j: int) -> State:
    shares = draw(st.lists(st.sampled_from(_SHARES), min_size=problem.n, max_size=problem.n))
    return State(problem, problem.C * balanced(np.array(shares), problem.y), draw(_biases), i, j)


def balanced(alpha: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Takes from the heavier class, last point first, until sum(alpha * y) = 0."""
    alpha = alpha.copy()
    for k in reversed(range(len(y))):
        alpha[k] -= np.clip(y[k] * (alpha @ y), 0, alpha[k])
    return np.where(alpha < 1e-12, 0, alpha)


@cache
@st.composite
def point_sets(draw: st.DrawFn) -> Points:
    width = draw(_widths)
    return Points(
        A=draw(_rows(width, 1, 5)),
        B=draw(_rows(width, 1, 4)),
        gamma=draw(st.sampled_from((1.0, 0.5, 2.0, 0.25))),
        degree=draw(st.sampled_from((2, 1, 3, 4))),
        coef0=draw(st.sampled_from((0.0, 1.0, -1.0, 0.5))),
    )


@cache
@st.composite
def planes(draw: st.DrawFn) -> Plane:
    width = draw(_widths)
    X = draw(_rows(width, 2, 6))
    w = draw(_rows(width, 1, 1))[0]
    w[0] = w[0] if w.any() else 2.0
    return Plane(X, _labels(draw, len(X)), w, draw(_biases), draw(_penalties))


@cache
@st.composite
def problems(draw: st.DrawFn) -> Problem:
    """No two points are equal. K may still be singular."""
    return _problem(draw, _distinct(draw))


@cache
@st.composite
def problems_with_duplicates(draw: st.DrawFn) -> Problem:
    """The last point repeats the first, with the same label or the other one."""
    X = draw(_rows(draw(_widths), 1, 8))
    return _problem(draw, np.vstack([X, X[0]]))


@cache
@st.composite
def states(draw: st.DrawFn) -> State:
    """The pair has eta > 0."""
    problem = _problem(draw, _distinct(draw))
    i = draw(st.integers(0, problem.n - 1))
    return _state(draw, problem, i, (i + draw(st.integers(1, problem.n - 1))) % problem.n)


@cache
@st.composite
def states_with_duplicates(draw: st.DrawFn) -> State:
    """The pair has eta = 0."""
    problem = draw(problems_with_duplicates())
    return _state(draw, problem, 0, problem.n - 1)


@cache
@st.composite
def pairs(draw: st.DrawFn, product: float) -> Pair:
    """y_i * y_j is `product`."""
    C, y_i = draw(_penalties), draw(st.sampled_from((1.0, -1.0)))
    shares = st.sampled_from(_SHARES)
    return Pair(C * draw(shares), C * draw(shares), y_i, product * y_i, C)
