"""Places at which to ask for a gradient: some where the objective is smooth, and some on a kink."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graders.theory.cases.bank_tools import Rng, collect, reference, with_answers
from svmgrade.checks import Bank, Failure, matrix, parts, scalar, stored, vector

Place = tuple[Any, ...]  # the arguments of one call; the third holds the weights


class NoSubgradient(Failure):
    """The answer on a kink is not one of the subgradients there."""


def ask_binary(
    solution: Any, X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, C: float
) -> np.ndarray:
    """Return g_w with g_b as one more entry."""
    g_w, g_b = parts(solution.hinge_subgradient(X, y, w, b, C), "g_w", "g_b")
    return np.append(vector(g_w, len(w), "g_w"), scalar(g_b, "g_b"))


def ask_multiclass(
    solution: Any, X: np.ndarray, labels: np.ndarray, W: np.ndarray, lam: float
) -> np.ndarray:
    return matrix(solution.multiclass_hinge_gradient(X, labels, W, lam), (len(W), W.shape[1]))


def _quarters(rng: Rng, *shape: int) -> np.ndarray:
    """Draw multiples of 1/4, other than 0. Margins made of them have no round-off."""
    return np.asarray(rng.integers(1, 7, shape) * rng.choice([-0.25, 0.25], shape))


def _is_varied(margins: np.ndarray, kinks: int) -> bool:
    """Whether some margins are negative, some inside (0, 1), some above 1, and `kinks` are 1."""
    has_each_kind = margins.min() < 0 and np.any(abs(margins - 0.5) < 0.5) and margins.max() > 1
    return bool(has_each_kind and np.sum(margins == 1) == kinks)


def draw_binary(rng: Rng, kinks: int) -> list[Place]:
    def draw(k: int) -> Place | None:
        n, d, C = [(5, 2, 0.7), (4, 4, 3.0), (6, 1, 10.0), (5, 7, 0.3), (30, 3, 0.01)][k]
        X, y, w = _quarters(rng, n, d), rng.choice([-1.0, 1.0], n), _quarters(rng, d)
        b = float(_quarters(rng))
        margins = y * (X @ w + b)
        is_fit = np.ptp(y) and y[margins < 1].sum() and y[margins > 1].sum()  # so g_b is not 0
        return (X, y, w, b, C) if is_fit and _is_varied(margins, kinks) else None

    return collect(5, draw)


def draw_multiclass(rng: Rng, kinks: int) -> list[Place]:
    def draw(k: int) -> Place | None:
        n, d, classes = [(4, 2, 3), (3, 3, 3), (5, 1, 2), (2, 3, 4), (20, 3, 4)][k]
        X, own, W = _quarters(rng, n, d), rng.integers(classes, size=n), _quarters(rng, d, classes)
        own[0] = 0
        leads = (X @ W)[np.arange(n), own, None] - X @ W
        is_fit = own.any() and _is_varied(leads, kinks) and (k != 3 or own.max() < classes - 1)
        return (X, own, W, [0.3, 2.0, 0.1, 0.5, 0.0][k]) if is_fit else None

    return collect(5, draw)


def smooth_binary(rng: Rng) -> list[Place]:
    """Add three special places: w = 0, no loss at all, and margins very close to 1."""
    X, y = np.array([[1.0], [-1.0]]), np.array([1.0, -1.0])
    special = [(X, y, np.array([w]), b, 2.0) for w, b in [(0.0, 0.0), (2.0, 0.5), (1.0, 0.001)]]
    return draw_binary(rng, kinks=0) + special


def smooth_multiclass(rng: Rng) -> list[Place]:
    """Add the same three special places as `smooth_binary`."""
    diagonals = [(0.0, 0.0), (2.0, 3.0), (0.999, 1.001)]
    special = [(np.eye(2), np.array([0, 1]), np.diag(W), 0.5) for W in diagonals]
    return draw_multiclass(rng, kinks=0) + special


def _on_kinks(
    task: str, draw: Callable[[Rng, int], list[Place]], ask: Callable[..., np.ndarray]
) -> Callable[[Bank], list[Any]]:
    """Store places that lie on exactly one kink, each with the gradients on its two sides."""

    def build(rng: Rng) -> list[Any]:
        found = []
        for X, y, weights, *rest in draw(rng, 1):
            nudge = 1e-9 * rng.normal(size=weights.shape)
            sides = [ask(reference("primal"), X, y, weights + s * nudge, *rest) for s in (1, -1)]
            found.append([[X, y, weights, *rest], *sides])
        return found

    return stored(f"primal.{task}.kinks")(build)


binary_gradients = with_answers("primal.hinge_subgradient", smooth_binary)
binary_kinks = _on_kinks("hinge_subgradient", draw_binary, ask_binary)
multiclass_losses = with_answers("primal.multiclass_hinge_loss", smooth_multiclass)
multiclass_gradients = with_answers("primal.multiclass_hinge_gradient", smooth_multiclass)
multiclass_kinks = _on_kinks("multiclass_hinge_gradient", draw_multiclass, ask_multiclass)
