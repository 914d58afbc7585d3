"""What the checks of every class with a `fit` share."""

from typing import Any

import numpy as np

from svmgrade.checks import Mistake, expect, vector

NOT_SELF = Mistake(
    "fit-not-self", "fit has to end with `return self`.", "handout/model.md#the-estimator"
)


def expect_fit_returns_self(model: Any, *data: np.ndarray) -> None:
    expect(model.fit(*data) is model, "fit does not return self.", NOT_SELF)


def decide(model: Any, points: np.ndarray) -> np.ndarray:
    return vector(model.decision_function(points), len(points))


def expect_near(got: np.ndarray, wanted: np.ndarray, name: str, tolerance: float) -> None:
    """Each entry is within `tolerance`, however large it is."""
    worst = np.unravel_index(np.abs(got - wanted).argmax(), wanted.shape)
    expect(
        abs(got[worst] - wanted[worst]) <= tolerance,
        f"{name}[{', '.join(map(str, worst))}] is {got[worst]:.4g}, but it should be within "
        f"{tolerance:g} of {wanted[worst]:.4g}.",
    )
