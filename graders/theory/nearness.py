"""Compares what a student's solver led to with what the optimum leads to."""

import numpy as np

from svmgrade.checks import expect


def expect_near(got: np.ndarray, wanted: np.ndarray, name: str, tolerance: float) -> None:
    """Each entry is within `tolerance`, however large it is."""
    worst = np.unravel_index(np.abs(got - wanted).argmax(), wanted.shape)
    expect(
        abs(got[worst] - wanted[worst]) <= tolerance,
        f"{name}[{', '.join(map(str, worst))}] is {got[worst]:.4g}, but it should be within "
        f"{tolerance:g} of {wanted[worst]:.4g}.",
    )
