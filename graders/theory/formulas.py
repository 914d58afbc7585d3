"""The closed forms of the handout, which the checks compute for themselves."""

import numpy as np


def dots(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    # Not A @ B.T: this way equal points get exactly equal rows, on every machine.
    return np.asarray(np.sum(A[:, None, :] * B[None, :, :], axis=2))


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return np.asarray(np.sum((A[:, None, :] - B[None, :, :]) ** 2, axis=2))


def gram(
    A: np.ndarray, B: np.ndarray, kernel: str, gamma: float = 1, degree: int = 3, coef0: float = 0
) -> np.ndarray:
    if kernel == "rbf":
        return np.asarray(np.exp(-gamma * squared_distances(A, B)))
    if kernel == "linear":
        return dots(A, B)
    inner = gamma * dots(A, B) + coef0
    return np.asarray(inner**degree if kernel == "poly" else np.tanh(inner))


def dual(K: np.ndarray, y: np.ndarray, alpha: np.ndarray) -> float:
    return float(np.sum(alpha) - 0.5 * (y * alpha) @ K @ (y * alpha))


def margins(K: np.ndarray, y: np.ndarray, alpha: np.ndarray, b: float) -> np.ndarray:
    return np.asarray(y * (K @ (y * alpha) + b))


def hinge_objective(squared_norm: float, m: np.ndarray, C: float) -> float:
    return float(0.5 * squared_norm + C * np.sum(np.maximum(1 - m, 0)))


def violations(
    m: np.ndarray, alpha: np.ndarray, C: float | np.ndarray, slack: float | np.ndarray
) -> np.ndarray:
    """A multiplier within `slack` of a bound counts as at it."""
    too_small = np.maximum(1 - m, 0) * (alpha < C - slack)
    return np.asarray(np.maximum(too_small, (m - 1) * (alpha > slack)))


def bias_interval(K: np.ndarray, y: np.ndarray, alpha: np.ndarray) -> tuple[float, float]:
    """The b that make the hinge loss least. For an optimal alpha these are all the optimal b."""
    candidates = np.sort(y - K @ (y * alpha))
    positives = int(np.sum(y > 0))
    return float(candidates[positives - 1]), float(candidates[positives])


def best_bias(K: np.ndarray, y: np.ndarray, alpha: np.ndarray) -> float:
    return sum(bias_interval(K, y, alpha)) / 2


def class_sizes(y: np.ndarray) -> np.ndarray:
    """For each point, the size of its class."""
    return np.asarray(np.sum(y == y[:, None], axis=1))
