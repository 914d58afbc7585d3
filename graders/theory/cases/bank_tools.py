"""What the builders of the bank share."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from svmgrade.checks import Bank, shared

T = TypeVar("T")
Data = list[dict[str, Any]]
Rng = np.random.Generator
_MOST_TRIES = 20_000  # the choosiest builder takes about one candidate in a hundred


def new_seed(rng: Rng) -> int:
    """Short enough to stand in a message."""
    return int(rng.integers(10**6))


def collect(count: int, make: Callable[[int], T | None]) -> list[T]:
    """`make` is told how many there are so far, and returns None for one that does not qualify."""
    found: list[T] = []
    for _ in range(_MOST_TRIES):
        if (candidate := make(len(found))) is not None:
            found.append(candidate)
            if len(found) == count:
                return found
    raise RuntimeError("too few problems qualify for the bank")


def restored(entry: Callable[[Bank], Data], kind: Callable[..., T]) -> Callable[[Bank], list[T]]:
    """The objects that a `stored` entry holds as data."""
    return shared(lambda bank: [kind(**data) for data in entry(bank)])
