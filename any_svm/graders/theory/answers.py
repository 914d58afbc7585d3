"""What a submission answered on one problem, and how far that is from an optimum.

Every distance is a share of how much the optimum's f varies over the training points.
"""

from dataclasses import dataclass

import numpy as np

from .optimum import Optimum
from .problems import Problem

_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


@dataclass(frozen=True)
class Answer:
    """The parts that the code exposes. Predictions may be labels or decision values."""

    problem: Problem
    predictions: np.ndarray | None
    alpha: np.ndarray | None
    w: np.ndarray | None
    b: float | None

    @property
    def is_finite(self) -> bool:
        used = [self.alpha, self.b or 0] if self.predictions is None else [self.predictions]
        return all(part is not None and np.isfinite(part).all() for part in used)

    @property
    def has_one_class(self) -> bool:
        return self.predictions is not None and len(np.unique(self.predictions > 0)) == 1

    @property
    def is_curved(self) -> bool:
        """Whether no straight line has the predicted classes on its two sides."""
        if self.predictions is None:
            return False
        along = self.problem.points @ [np.cos(_ANGLES), np.sin(_ANGLES)]
        return all(overlap(column, self.predictions > 0) > 0.05 for column in along.T)

    def sides(self, optimum: Optimum) -> np.ndarray:
        """Return where it predicts +1. Code with no predictor may add its b or subtract it."""
        if self.predictions is not None:
            return self.predictions > 0
        assert self.alpha is not None
        biases = [optimum.b] if self.b is None else [self.b, -self.b]
        b = min(biases, key=lambda b: abs(b - optimum.b))
        return np.asarray(optimum.scores_of(self.alpha) + b > 0)

    def errors(self, optimum: Optimum) -> np.ndarray:
        """Return how sure the optimum is at each point where this answer says the opposite."""
        f = optimum.decisions
        return np.asarray(np.abs(f) * (self.sides(optimum) != (f > 0)) / optimum.spread)

    def miss(self, optimum: Optimum) -> float:
        return float(self.errors(optimum).max())

    def direction_miss(self, optimum: Optimum) -> float:
        """Return the miss that the best b would leave."""
        return overlap(optimum.scores, self.sides(optimum)) / optimum.spread

    def alpha_miss(self, optimum: Optimum) -> float:
        """Return the miss of alpha alone. Its scale is left to the author."""
        assert self.alpha is not None
        scores = optimum.scores_of(self.alpha)
        scale = max(scores @ optimum.scores / (scores @ scores + 1e-12), 0)
        return (
            float(np.nan_to_num(np.abs(scale * scores - optimum.scores).max(), nan=9))
            / optimum.spread
        )

    def implied_bias(self, optimum: Optimum) -> float | None:
        """Return the b that gives these predictions with the optimum's w, if they show one."""
        sides = self.sides(optimum)
        if sides.all() or not sides.any():
            return None
        return -float(optimum.scores[~sides].max() + optimum.scores[sides].min()) / 2


def overlap(scores: np.ndarray, sides: np.ndarray) -> float:
    """Return how far the scores are from having a threshold with just these points above it."""
    gap = scores[~sides].max(initial=-np.inf) - scores[sides].min(initial=np.inf)
    return max(float(gap) / 2, 0)
