"""Finds the wrong term of a sum, such as an objective, from how the sum grows with an argument."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from svmgrade.checks import Mistake

T = TypeVar("T")
Sum = Callable[[T, float], float]  # the sum for an example, with one argument times a factor


def wrong_term(
    examples: Sequence[T], own: Sum[T], right: Sum[T], powers: dict[str, int], reading: str
) -> Mistake | None:
    """Name the one wrong term. `powers` gives each term's name, and its power of the factor."""
    factors = np.arange(1.0, len(powers) + 1)
    growth = factors[:, None] ** np.array(list(powers.values()))

    def terms(total: Sum[T]) -> np.ndarray:
        return np.linalg.solve(growth, [[total(p, f) for p in examples] for f in factors.tolist()])

    pairs = zip(powers, terms(own), terms(right), strict=True)
    wrong = [(name, mine, wanted) for name, mine, wanted in pairs if not np.allclose(mine, wanted)]
    if len(wrong) != 1:
        return None
    ((name, mine, wanted),) = wrong
    factor = mine @ wanted / (wanted @ wanted)
    how = f"{factor:.4g} times what it should be" if np.allclose(mine, factor * wanted) else "wrong"
    return Mistake("one-term-wrong", f"Only {name} is {how}. The rest is right.", reading)
