"""Labels with a score each: what recall, the ROC curve and a threshold are computed from."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from hypothesis import strategies as st

from graders.theory.cases.bank_tools import Rng
from graders.theory.cases.strategies import both_labels
from svmgrade.checks import Bank, Student, parts, shared, vector


@dataclass(frozen=True, eq=False)
class Scored:
    """Labels, and a decision value for each."""

    y: np.ndarray
    scores: np.ndarray

    @property
    def predicted(self) -> np.ndarray:
        return np.where(self.scores >= 0, 1.0, -1.0)

    @property
    def curve(self) -> np.ndarray:
        """Two rows, fpr and tpr."""
        return np.array([self.rates(t) for t in (np.inf, *np.unique(self.scores)[::-1])]).T

    def rates(self, threshold: float) -> tuple[float, float]:
        flagged = self.scores >= threshold
        return float(flagged[self.y < 0].mean()), float(flagged[self.y > 0].mean())

    def lead(self, threshold: float) -> float:
        fpr, tpr = self.rates(threshold)
        return tpr - fpr


def curve(student: Student, p: Scored) -> np.ndarray:
    """The student's, laid out like `p.curve`."""
    fpr, tpr = parts(student.roc_points(p.y, p.scores), "fpr", "tpr")
    fpr = vector(fpr, None, "fpr")
    return np.array([fpr, vector(tpr, len(fpr), "tpr")])


def recalls(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.array([np.mean(predicted[y == side] == side) for side in (-1, 1)])


@cache
@st.composite
def scored(draw: st.DrawFn, *, ties: bool) -> Scored:
    values = st.integers(-2, 2) if ties else st.integers(-8, 8)
    scores = draw(st.lists(values, min_size=2, max_size=9, unique=not ties))
    y = draw(both_labels(len(scores)))
    return Scored(y, np.array(scores) / 2)


def rare_labels(rng: Rng, n: int, rare: int) -> np.ndarray:
    """The class `rare` has a quarter of the points."""
    return rng.permutation(np.where(np.arange(n) < n // 4, float(rare), -rare))


@shared
def untidy_scores(bank: Bank) -> list[Scored]:
    """No two are equal. Some are far from 0, and some very close together."""
    rng = bank.rng("scores")
    found = []
    for k, n in enumerate([9, 10, 13, 17, 21, 25, *[41, 50, 59] * 6]):
        y = rare_labels(rng, n, (-1) ** k)
        ranks = np.argsort(np.argsort(0.5 * y + rng.normal(size=n)))
        step, centre = [(0.13, 0.0), (0.37, 2.0), (0.0002, 0.0), (0.21, -1.5)][k % 4]
        outlier = 9 * (ranks == n - 1)  # so that no even grid of thresholds parts all the scores
        found.append(Scored(y, (centre + step * (ranks - n / 2 + 0.25) + outlier).round(5)))
    return found


@shared
def tied_scores(bank: Bank) -> list[Scored]:
    """In the first two, one positive point and four negative ones share the middle score."""
    y, scores = np.array([1.0, 1, 1, -1, -1, -1, -1, -1]), np.array([2.0, 2, 1, 1, 1, 1, 1, 0])
    rounded = [Scored(p.y, p.scores.round() + 0) for p in untidy_scores(bank)]
    return [Scored(y, scores), Scored(y[::-1], scores[::-1]), *rounded]
