"""Wrong ways to find b from an optimal alpha. `compute_bias`, the solvers and `SVM` share them."""

import numpy as np

from graders.theory.diagnoses.matching import Suspects
from graders.theory.problems import Solved
from svmgrade.checks import Mistake

READING = "handout/kkt.md#the-bias"

NO_FREE_CASE = Mistake(
    "bias-no-free-case",
    "It works while some multiplier is free, but here none is. The points at 0 and at C each "
    "bound b from one side, and b must lie between those bounds.",
    READING,
)
ROUND_OFF = Mistake(
    "round-off-counted-as-free",
    "A multiplier that is a hair away from 0 or C is taken for free. Compare with a small "
    "threshold, not exactly.",
    "handout/kkt.md#three-kinds-of-multiplier",
)


def scores(p: Solved) -> np.ndarray:
    return np.asarray(p.K @ (p.y * p.alpha))


def own_bias(p: Solved) -> np.ndarray:
    """For each point, the b that would put it on the margin."""
    return np.asarray(p.y - scores(p))


SUSPECTS: Suspects[Solved] = {
    Mistake(
        "bias-mean-over-support-vectors",
        "Your b is the mean over all support vectors. Those at C are not on the margin.",
        READING,
    ): [lambda p: own_bias(p)[p.alpha > 0].mean()],
    Mistake(
        "bias-mean-over-all-points",
        "Your b is a mean that takes in points with alpha = 0. They are not on the margin.",
        READING,
    ): [lambda p: own_bias(p).mean(), lambda p: own_bias(p)[p.alpha < p.C].mean()],
    Mistake(
        "bias-from-any-support-vector",
        "Your b comes from one support vector, even if that one is at C and so off the margin.",
        READING,
    ): [
        lambda p: own_bias(p)[p.alpha > 0][0],
        lambda p: own_bias(p)[p.alpha > 0][-1],
        lambda p: own_bias(p)[p.alpha.argmax()],
    ],
    Mistake("bias-left-out", "b is always 0.", READING): [lambda p: 0.0],
    Mistake(
        "bias-sign",
        "Your b has the opposite sign. Platt's paper subtracts b; here f adds it.",
        READING,
    ): [lambda p: -p.b],
    Mistake(
        "bias-from-extreme-points",
        "Your b is halfway between the most extreme points of the two classes. That holds for "
        "a hard margin only: here those points may lie inside the margin or beyond it.",
        READING,
    ): [lambda p: -(scores(p)[p.y < 0].max() + scores(p)[p.y > 0].min()) / 2],
    Mistake("sign-for-value", "sign(f) stands where f itself is needed.", READING): [
        lambda p: (p.y - np.sign(scores(p)))[p.free].mean()
    ],
    Mistake(
        "bias-label-inside-sum",
        "The point's own label is counted once for each term of the sum. It stands outside it.",
        READING,
    ): [
        lambda p: (p.n * p.y - scores(p))[p.free].mean(),
        lambda p: (np.sum(p.alpha > 0) * p.y - scores(p))[p.free].mean(),
    ],
    Mistake("expansion-without-labels", "The sum for f lacks the labels y_i.", READING): [
        lambda p: (p.y - p.K @ p.alpha)[p.free].mean()
    ],
    Mistake("bias-summed", "The estimates of b are added up, but never averaged.", READING): [
        lambda p: p.free.sum() * p.b
    ],
}
