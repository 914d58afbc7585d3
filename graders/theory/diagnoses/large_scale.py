"""Mistakes in stage `large_scale`."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from graders.theory import formulas, large_scale
from graders.theory.cases.bank_tools import Rng
from graders.theory.certificates import TOL
from graders.theory.diagnoses.matching import agree, holds
from graders.theory.large_scale import FOURIER_ERROR, FOURIER_FEATURES, Linear, descend, fourier
from graders.theory.problems import Points
from graders.theory.samples import cloud
from graders.theory.slips.comparison import Arguments
from graders.theory.slips.exceptions import with_exceptions
from graders.theory.slips.probes import Probes
from svmgrade.checks import Failure, Mistake, Student, matrix, parts, scalar, vector
from svmgrade.results import Figure, Layer

DESCENT = "handout/large_scale.md#coordinate-descent"
GAP = "handout/large_scale.md#the-duality-gap"
L1 = "handout/large_scale.md#sparse-weights"
COSINE = "handout/large_scale.md#the-cosine-kernel"
FOURIER = "handout/large_scale.md#random-fourier-features"
NYSTROEM = "handout/large_scale.md#nystroem-features"

UNCLIPPED = Mistake("descent-unclipped", "A step is not clipped to both ends of [0, C].", DESCENT)
STALE_WEIGHTS = Mistake(
    "descent-stale-weights",
    "w no longer belongs to alpha. After each step, w moves by y_i x_i times the change that "
    "alpha_i really made, after clipping.",
    DESCENT,
)
STOPS_EARLY = Mistake(
    "descent-stops-early",
    "The loop ends while the gap is still open. Only P - D <= tol * P may end it: not a number "
    "of sweeps, a small step, or P - D <= tol.",
    GAP,
)
ZERO_ROW = Mistake(
    "descent-zero-row",
    "It works until a row is all zeros. Its step cannot divide by x . x, and its hinge loss is "
    "1 whatever w is, so the gap closes only if its multiplier is right too.",
    DESCENT,
)
L1_NO_NEGATIVES = Mistake(
    "l1-no-negative-weights",
    "No weight is ever negative. A weight needs two variables, or a bound from both sides.",
    L1,
)
L1_BIAS_SIGN = Mistake("l1-bias-sign", "w is right, but b has the opposite sign.", L1)
L1_BIAS_HELD = Mistake(
    "l1-bias-held-back",
    "b is held near 0. It is a variable that may have either sign, and it costs nothing.",
    L1,
)
L1_PENALTY = Mistake(
    "l1-misplaced-c",
    "Your answer is the optimum for another C. C multiplies the sum of the slacks, and only that.",
    L1,
)
L1_ROUNDED = Mistake(
    "l1-small-weights-dropped", "Small weights are set to 0, but one of 0.002 can be needed.", L1
)
COSINE_ZERO = Mistake(
    "cosine-zero-row", "A row of zeros has no direction. Its entries are 0 by agreement.", COSINE
)
SCALE = Mistake(
    "fourier-scale",
    "Z @ Z.T has the kernel's shape, but not its height. A squared cosine is 1/2 on average, and "
    "the squares of a row must add up to about 1.",
    FOURIER,
)
BANDWIDTH = Mistake(
    "fourier-bandwidth",
    "Z @ Z.T is an RBF kernel with another gamma. The frequencies have the variance 2 * gamma, "
    "and NumPy asks for the standard deviation.",
    FOURIER,
)
NO_PHASE = Mistake(
    "fourier-no-phase",
    "Cosines alone give k(a, b) + k(a, -b). A random phase cancels the second term.",
    FOURIER,
)
PHASES = Mistake(
    "fourier-phases",
    "The estimate is biased near the origin. The phases must be uniform over a whole turn.",
    FOURIER,
)
SEED = Mistake(
    "fourier-seed-unused",
    "The map has to come from seed, and from nothing else. Training points and new points are "
    "mapped in separate calls, and must meet the same frequencies and phases.",
    FOURIER,
)
SINGULAR = Mistake(
    "nystroem-singular",
    "It works until a landmark repeats. Then k(L, L) has eigenvalues that are 0 but for "
    "round-off, of either sign. Leave those out.",
    NYSTROEM,
)


def diagnose_descent(student: Student, failure: Failure) -> Mistake | None:
    probes = large_scale.untidy_linear(student.bank)[:5]
    for tol, p in itertools.product((large_scale.LOOSE_TOL, 0.01), probes):
        w, alpha = descend(student, p, tol)
        if alpha.min() < -0.01 * p.C or alpha.max() > 1.01 * p.C:
            return UNCLIPPED if agree(w, p.weights(alpha)) else None
        if not agree(w, p.weights(alpha)):
            return STALE_WEIGHTS if alpha.any() else None

    def gap(p: Linear, tol: float) -> float:
        w, alpha = descend(student, p, tol)
        return 1 - p.dual(alpha) / p.primal(w)

    if not isinstance(failed := failure.subject, Linear):
        return None
    is_zero = ~failed.X.any(axis=1)
    if is_zero.any() and not holds(
        student, [failed], lambda p: agree(descend(student, p, TOL)[1][is_zero].min(), p.C, 0.1)
    ):
        return ZERO_ROW if gap(probes[0], 0.01) <= 0.02 else None
    can_converge = gap(probes[4], 0.01) <= 0.02
    return STOPS_EARLY if can_converge and isinstance(failure, large_scale.OpenGap) else None


def fit_l1(student: Student, p: Linear, C: float) -> tuple[np.ndarray, float]:
    w, b = parts(student.l1_svm(p.X, p.y, C), "w", "b")
    return vector(w, p.X.shape[1]), scalar(b)


def diagnose_l1(student: Student, failure: Failure) -> Mistake | None:
    probes = large_scale.sparse(student.bank)[:5]

    def solves(given: Callable[[Linear], float], sign: int = 1) -> bool:
        """Whether the answer for that C is optimal for the real one."""

        def is_optimal(best: large_scale.Sparse) -> bool:
            w, b = fit_l1(student, best.problem, given(best.problem))
            return agree(best.problem.l1_objective(w, sign * b), best.objective, 1e-4)

        return holds(student, probes, is_optimal)

    if solves(lambda p: p.C):
        small = large_scale.sparse(student.bank)[5].problem
        return L1_ROUNDED if fit_l1(student, small, small.C)[0][1] == 0 else None
    if solves(lambda p: p.C, -1):
        return L1_BIAS_SIGN
    undoings: list[Callable[[Linear], float]] = [
        lambda p: 1 / p.C,
        lambda p: p.C * len(p.y),
        lambda p: p.C * 2,
        lambda p: p.C / 2,
    ]
    if any(map(solves, undoings)):
        return L1_PENALTY
    runs = [(best, *fit_l1(student, best.problem, best.problem.C)) for best in probes]
    if not any(np.abs(w).max() > 0.1 for _, w, _ in runs):
        return None
    if all(w.min() > -1e-5 for _, w, _ in runs):
        return L1_NO_NEGATIVES
    return L1_BIAS_HELD if _holds_bias_back(student, probes) else None


def _holds_bias_back(student: Student, probes: list[large_scale.Sparse]) -> bool:
    """Whether the answers are right once the points are moved so that b = 0 is best."""

    def is_optimal_when_centred(best: large_scale.Sparse) -> bool:
        p = best.problem
        centred = Linear(p.X + best.b * best.w / (best.w @ best.w), p.y, p.C)
        return agree(centred.l1_objective(*fit_l1(student, centred, p.C)), best.objective, 1e-4)

    return holds(student, probes, is_optimal_when_centred)


def draw_l1(student: Student, failure: Failure) -> list[Figure]:
    best = large_scale.sparse(student.bank)[-3]
    w, _ = fit_l1(student, best.problem, best.problem.C)
    if agree(w, best.w, 0.01):
        return []
    features = np.arange(len(w), dtype=float).tolist()
    layers = [
        Layer("bars", features, w.round(3).tolist(), "yours", "blue"),
        Layer("points", features, best.w.round(3).tolist(), "the optimum", "black", "ring"),
    ]
    caption = f"For {best.problem.summary}. Only the first three features tell the classes apart."
    return [Figure("Your weights", layers, "feature", "weight", caption)]


def _pairs(examples: list[tuple[np.ndarray, np.ndarray]]) -> list[Arguments]:
    return [{"A": A, "B": B} for A, B in examples[:2] + examples[3:4]]


COSINES = Probes(
    "large_scale.cosine_kernel",
    COSINE,
    lambda rng: _pairs(large_scale.draw_cosine_points(rng)),
    {COSINE_ZERO: lambda rng: _pairs(large_scale.draw_zero_rows(rng))},
)


def diagnose_fourier(student: Student, failure: Failure) -> Mistake | None:
    probes = large_scale.fourier_point_sets(student.bank)[:2]
    X, gamma = probes[0].A, probes[0].gamma
    first, other = (fourier(student, X, 50, gamma, seed) for seed in (1, 2))
    again = fourier(student, X[1:], 50, gamma, 1)
    features = [fourier(student, p.A, FOURIER_FEATURES, p.gamma, 1) for p in probes]
    runs = [(p, Z @ Z.T) for p, Z in zip(probes, features, strict=True)]

    def k(p: Points, factor: float = 1, side: int = 1) -> np.ndarray:
        return formulas.gram(p.A, side * p.A, "rbf", factor * p.gamma)

    def is_near(estimate: np.ndarray, wanted: np.ndarray) -> bool:
        return bool(np.abs(estimate - wanted).max() <= FOURIER_ERROR / 2)

    mirrored = np.concatenate([k(p, side=-1).ravel() for p, _ in runs])
    error = np.concatenate([(G - k(p)).ravel() for p, G in runs])
    share = error @ mirrored / (mirrored @ mirrored)  # what uneven phases leave of k(a, -b)
    if abs(share) > 0.04 and is_near(error, share * mirrored):
        return NO_PHASE if share > 0.9 else PHASES
    if all(is_near(G, k(p)) for p, G in runs):
        return None if agree(first[1:], again) and not agree(first, other) else SEED
    if not agree(first[1:], again):
        return None
    if all(is_near(G / G.diagonal().mean(), k(p)) for p, G in runs):
        return SCALE
    factors = np.geomspace(1 / 64, 64, 121)
    if all(any(is_near(G, k(p, factor)) for factor in factors) for p, G in runs):
        return BANDWIDTH
    return None


def draw_fourier(student: Student, failure: Failure) -> list[Figure]:
    distances = np.linspace(0, 2, 11)
    Z = fourier(student, distances[:, None], FOURIER_FEATURES, 2.0, 1)
    kernel = np.exp(-2 * distances**2)
    if np.abs(Z @ Z[0] - kernel).max() <= FOURIER_ERROR:
        return []
    layers = [
        Layer("line", distances.tolist(), kernel.tolist(), "the kernel", "grey", "dashed"),
        Layer("points", distances.tolist(), (Z @ Z[0]).tolist(), "yours", "blue", "disc"),
    ]
    return [Figure("Your estimate of k(0, x)", layers, "x", "z(0) . z(x)", "With gamma = 2.")]


def _landmarks(rng: Rng, copies: int) -> list[Arguments]:
    found = [
        (cloud(rng, 3, d), cloud(rng, m, d), gamma) for m, d, gamma in [(3, 2, 0.8), (4, 3, 0.5)]
    ]
    return [{"X": X, "L": np.vstack([L] * copies), "gamma": gamma} for X, L, gamma in found]


def ask_products(solution: Any, X: np.ndarray, L: np.ndarray, gamma: float) -> np.ndarray:
    Z = matrix(solution.nystroem_features(X, L, gamma), (len(X), None))
    return np.asarray(Z @ Z.T)


PRODUCTS = Probes(
    "large_scale.nystroem_features",
    NYSTROEM,
    lambda rng: _landmarks(rng, copies=1),
    {SINGULAR: lambda rng: _landmarks(rng, copies=2) + _landmarks(rng, copies=3)},
    ask_products,
    subject="Z @ Z.T",
    tolerance=1e-3,
)


DIAGNOSES = with_exceptions(
    {
        "dual_coordinate_descent": diagnose_descent,
        "l1_svm": diagnose_l1,
        "cosine_kernel": COSINES.diagnose,
        "fourier_features": diagnose_fourier,
        "nystroem_features": PRODUCTS.diagnose,
    }
)
PICTURES = {"l1_svm": draw_l1, "fourier_features": draw_fourier}
