"""Margins and the primal problem of a linear classifier f(x) = w . x + b.

X has shape (n, d), y has shape (n,) and holds -1.0 and +1.0, w has shape (d,), and b is a number.
No function may change its arguments.
"""

import numpy as np


def functional_margins(X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float) -> np.ndarray:
    """Return m, of shape (n,), with m[i] = y[i] * (w . X[i] + b).

    It is positive for a point on its own side of the boundary, and negative on the wrong side.
    """
    raise NotImplementedError


def geometric_margins(X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float) -> np.ndarray:
    """Return the (n,) signed distances to the boundary: y[i] * (w . X[i] + b) / ||w||.

    w is never zero. Multiplying both w and b by a positive number changes nothing.
    """
    raise NotImplementedError


def primal_objective(X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, C: float) -> float:
    """Return 1/2 ||w||^2 + C * sum_i max(0, 1 - y[i] * (w . X[i] + b)).

    At the optimum it equals the dual objective.
    """
    raise NotImplementedError


def primal_weights(X: np.ndarray, y: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return w = sum_i alpha[i] * y[i] * X[i], of shape (d,). alpha has shape (n,)."""
    raise NotImplementedError
