"""Recognises predictions, alpha, w and b among the values that some lines left behind."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct

from ..theory.answers import Answer
from ..theory.problems import Problem
from .code import is_named
from .roles import ALPHA, BIAS, WEIGHTS

_STALE = r".*(old|prev|hist|init|grad).*"


class Value(Struct):
    """A variable, or a part of one. `path` is the expression that reaches it."""

    path: str
    name: str
    kind: str
    numbers: Any = None

    @property
    def root(self) -> str:
        return re.split(r"\W", self.path)[0]

    @property
    def size(self) -> int:
        return self.numbers.size if isinstance(self.numbers, np.ndarray) else 0

    @property
    def is_unnamed(self) -> bool:
        """Whether it is a result whose name says nothing."""
        is_result = self.path.isidentifier() or not self.name
        return is_result and is_named(
            self.name, r"(result\d*|[pvxz]|sol(ution)?|params?|out|model)?"
        )


def read_answer(values: list[Value], problem: Problem) -> Answer:
    alpha, w, b = find_alpha(values, problem), find_weights(values), find_bias(values)
    return Answer(
        problem,
        predictions=_predictions(values, len(problem.points)),
        alpha=alpha[1] if alpha else None,
        w=w.numbers.ravel() if w else None,
        b=b.numbers.item() if b else None,
    )


def find_weights(values: list[Value]) -> Value | None:
    vectors = [v for v in _of_the_model(values) if v.size in (2, 3)]
    named = [v for v in vectors if is_named(v.name, WEIGHTS)]
    return next(iter(named + [v for v in vectors if v.is_unnamed]), None)


def find_bias(values: list[Value]) -> Value | None:
    """A matrix comes last: with CVXOPT, b is also the right side of a constraint."""
    numbers = [v for v in _of_the_model(values) if v.size == 1 and v.kind != "bool"]
    numbers.sort(key=lambda value: value.kind == "matrix")
    named = [v for v in numbers if is_named(v.name, BIAS)]
    return next(iter(named + [v for v in numbers if v.is_unnamed and v.kind != "int"]), None)


def find_alpha(values: list[Value], problem: Problem) -> tuple[Value, np.ndarray] | None:
    """Return the multipliers, with one for each point. Of several, the best balanced count."""
    found = []
    for value in _of_the_model(values):
        if not 2 <= value.size <= problem.n or (is_named(value.name, WEIGHTS) and value.size < 4):
            continue
        is_called_so = is_named(value.name, ALPHA) and value.name != "A"
        for rows in _row_orders(values, value.size, problem):
            alpha = np.zeros(problem.n)
            alpha[rows] = value.numbers.ravel()
            if (alpha * problem.y).min() > -1e-6 and (alpha % 1).any():  # they hold the labels
                alpha *= problem.y
            imbalance = abs(alpha @ problem.y) / (np.abs(alpha).sum() + 1e-12)
            looks_so = alpha.min() > -1e-6 and imbalance < 1e-3 and (alpha % 1).any()
            if is_called_so or (looks_so and value.size == problem.n and np.ptp(alpha) > 1e-3):
                found.append((np.nan_to_num(imbalance, nan=9).round(3), value, alpha))
    return min(found, key=lambda entry: (entry[0], -entry[1].size))[1:] if found else None


def _of_the_model(values: list[Value]) -> list[Value]:
    return [
        value
        for value in values
        if value.root not in ("predictions", "X") and not is_named(value.name, _STALE)
    ]


def _row_orders(values: list[Value], size: int, problem: Problem) -> Iterator[np.ndarray]:
    """Yield the rows of X that a vector of this size may belong to."""
    if size == problem.n:
        yield np.arange(size)
    for numbers in (value.numbers for value in values if value.size):
        if numbers.shape == (size, 2):
            matches = np.abs(numbers[:, None] - problem.X).max(axis=2) < 0.01
            if matches.any(axis=1).all():
                yield matches.argmax(axis=1)
        elif numbers.size == size == len(set(numbers.flat) & set(range(problem.n))) < problem.n:
            yield numbers.ravel().astype(int)


def _predictions(values: list[Value], count: int) -> np.ndarray | None:
    """A predictor may return more than its predictions, and may do so for each point."""
    for value in values:
        if value.root == "predictions":
            if value.size == count:
                return np.asarray(value.numbers.ravel())
            if value.size == 2 * count and value.kind == "list":
                return np.asarray(value.numbers.reshape(count, 2)[:, 0])
    return None
