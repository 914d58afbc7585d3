"""Labels with a score each, and their stored ROC curves."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from hypothesis import strategies as st

from graders.theory.cases.bank_tools import Data, Rng, reference, restored
from graders.theory.cases.strategies import both_labels
from svmgrade.checks import Student, parts, stored, vector


@dataclass(frozen=True, eq=False)
class Scored:
    """Labels, and a decision value for each."""

    y: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class Ranked(Scored):
    """Labels and scores with their ROC curve, whose two rows are fpr and tpr."""

    curve: np.ndarray

    def point_of(self, threshold: float) -> int:
        """Return the place on the curve that belongs to a threshold."""
        return len(set(self.scores[self.scores >= threshold].tolist()))


def curve(student: Student, p: Scored) -> np.ndarray:
    """Return the student's curve, laid out like `Ranked.curve`."""
    fpr, tpr = parts(student.roc_points(p.y, p.scores), "fpr", "tpr")
    fpr = vector(fpr, None, "fpr")
    return np.array([fpr, vector(tpr, len(fpr), "tpr")])


@cache
@st.composite
def scored(draw: st.DrawFn, *, ties: bool) -> Scored:
    values = st.integers(-2, 2) if ties else st.integers(-8, 8)
    scores = draw(st.lists(values, min_size=2, max_size=9, unique=not ties))
    y = draw(both_labels(len(scores)))
    return Scored(y, np.array(scores) / 2)


def rare_labels(rng: Rng, n: int, rare: int) -> np.ndarray:
    """Draw labels of which a quarter are `rare`."""
    return rng.permutation(np.where(np.arange(n) < n // 4, float(rare), -rare))


def draw_scores(rng: Rng) -> list[Scored]:
    """Draw scores of which no two are equal. Some are far from 0, and some very close together."""
    found = []
    for k, n in enumerate([4, 5, 6, 7, 9, 10, 13, 17, 21, 25, *[41, 50, 59] * 6]):
        y = rare_labels(rng, n, (-1) ** k)
        ranks = np.argsort(np.argsort(0.5 * y + rng.normal(size=n)))
        step, centre = [(0.13, 0.0), (0.37, 2.0), (0.0002, 0.0), (0.21, -1.5)][k % 4]
        outlier = 9 * (ranks == n - 1)  # so that no even grid of thresholds parts all the scores
        found.append(Scored(y, (centre + step * (ranks - n / 2 + 0.25) + outlier).round(5)))
    return found


def draw_tied_scores(rng: Rng) -> list[Scored]:
    """Draw scores with ties. In the first two, five points of both classes share one score."""
    y, scores = np.array([1.0, 1, 1, -1, -1, -1, -1, -1]), np.array([2.0, 2, 1, 1, 1, 1, 1, 0])
    rounded = [Scored(p.y, p.scores.round() + 0) for p in draw_scores(rng)]
    return [Scored(y, scores), Scored(y[::-1], scores[::-1]), Scored(y, 0 * y), *rounded]


def _with_curve(p: Scored) -> dict[str, Any]:
    return {**vars(p), "curve": np.array(reference("imbalance").roc_points(p.y, p.scores))}


@stored("roc.distinct")
def _distinct(rng: Rng) -> Data:
    perfect = Scored(np.array([-1.0, 1.0]), np.array([0.0, 1.0]))
    return [_with_curve(p) for p in (perfect, *draw_scores(rng))]


@stored("roc.tied")
def _tied(rng: Rng) -> Data:
    return [_with_curve(p) for p in draw_tied_scores(rng)]


untidy_scores = restored(_distinct, Ranked)
tied_scores = restored(_tied, Ranked)
