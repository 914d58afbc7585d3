"""Mistakes in stage `imbalance`."""

from collections.abc import Callable

import numpy as np

from graders.theory import formulas, pictures
from graders.theory.certificates import is_balanced, outside_box, shortfall
from graders.theory.core.solver_calls import solve_weighted
from graders.theory.diagnoses import bias
from graders.theory.diagnoses.matching import Suspects, agree, match, recognise
from graders.theory.formulas import class_sizes
from graders.theory.imbalance import cases, roc
from graders.theory.imbalance.cases import Weighted
from graders.theory.imbalance.roc import Scored, curve, recalls, untidy_scores
from svmgrade.checks import Failure, Mistake, Student, scalar, vector
from svmgrade.results import Figure, Layer

WEIGHTS = "handout/imbalance.md#class-weights"
DUAL = "handout/imbalance.md#a-bound-for-each-point"
RECALL = "handout/imbalance.md#recall"
ROC = "handout/imbalance.md#the-roc-curve"
THRESHOLD = "handout/imbalance.md#choosing-a-threshold"

WEIGHT_FORMULAS: Suspects[Scored] = {
    Mistake(
        "weights-favour-majority",
        "The large class gets the large weight. A point's weight falls as its own class grows.",
        WEIGHTS,
    ): [
        lambda p: len(p.y) / 2 / (len(p.y) - class_sizes(p.y)),
        lambda p: class_sizes(p.y) / len(p.y),
        lambda p: 2 * class_sizes(p.y) / len(p.y),
    ],
    Mistake(
        "weights-scale",
        "The two weights have the right ratio, but not the right size: all n add up to n.",
        WEIGHTS,
    ): [
        lambda p: len(p.y) / class_sizes(p.y),
        lambda p: 0.5 / class_sizes(p.y),
        lambda p: 1 / class_sizes(p.y),
        lambda p: 1 - class_sizes(p.y) / len(p.y),
        lambda p: class_sizes(p.y).max() / class_sizes(p.y),
        lambda p: np.where(p.y > 0, np.sum(p.y < 0) / np.sum(p.y > 0), 1),
    ],
    Mistake("weights-by-class", "That is a weight for each class, not for each point.", WEIGHTS): [
        lambda p: len(p.y) / 2 / np.array([np.sum(p.y < 0), np.sum(p.y > 0)]),
        lambda p: len(p.y) / 2 / np.array([np.sum(p.y > 0), np.sum(p.y < 0)]),
    ],
}
RECALL_FORMULAS: Suspects[Scored] = {
    Mistake(
        "recall-is-precision",
        "That is precision. Recall divides by the size of the class, not by how often the class "
        "is predicted.",
        RECALL,
    ): [lambda p: recalls(p.predicted, p.y)],
    Mistake("recalls-swapped", "Class -1 comes first.", RECALL): [
        lambda p: recalls(p.y, p.predicted)[::-1]
    ],
    Mistake("recall-over-all-points", "You divide by n, not by the size of the class.", RECALL): [
        lambda p: recalls(p.y, p.predicted) * [np.mean(p.y < 0), np.mean(p.y > 0)]
    ],
}
CURVES: Suspects[Scored] = {
    Mistake("roc-axes-swapped", "You return tpr first. fpr comes first.", ROC): [
        lambda p: p.curve[::-1]
    ],
    Mistake("roc-without-origin", "The point (0, 0), above every score, is missing.", ROC): [
        lambda p: p.curve[:, 1:]
    ],
    Mistake(
        "roc-strict-threshold",
        "The curve never reaches (1, 1). A score that equals the threshold is predicted +1.",
        ROC,
    ): [lambda p: p.curve[:, :-1], lambda p: np.column_stack([[0, 0], p.curve[:, :-1]])],
    Mistake("roc-rising-scores", "The scores are taken from the lowest up, not down.", ROC): [
        lambda p: Scored(p.y, -p.scores).curve,
        lambda p: p.curve[:, ::-1],
        lambda p: np.column_stack([[0, 0], p.curve[:, :0:-1]]),
    ],
    Mistake("roc-denominator", "Each count is to be divided by the size of its own class.", ROC): [
        lambda p: p.curve * [[np.mean(p.y < 0)], [np.mean(p.y > 0)]],
        lambda p: p.curve * [[np.sum(p.y < 0)], [np.sum(p.y > 0)]],
    ],
}
SPLITS_TIES = Mistake(
    "splits-equal-scores",
    "It works while all scores differ. Equal scores pass a threshold together, so only the last "
    "of them in your order gives rates that a threshold can have.",
    ROC,
)
# What each of these would maximise, as a function of the threshold.
CRITERIA: dict[Mistake, Callable[[Scored, float], float]] = {
    Mistake(
        "threshold-by-accuracy",
        "Your threshold has the best accuracy, which the large class decides. tpr - fpr counts "
        "both classes alike.",
        THRESHOLD,
    ): lambda p, t: float(np.mean((p.scores >= t) == (p.y > 0))),
    Mistake(
        "threshold-one-too-low",
        "Your threshold is the best for scores > t. Here a score that equals t is predicted +1.",
        THRESHOLD,
    ): lambda p, t: p.lead(t + 1e-9),
    Mistake(
        "threshold-one-too-high",
        "Your threshold is one score too high. The curve's first point, (0, 0), has no score.",
        THRESHOLD,
    ): lambda p, t: p.lead(p.scores[p.scores < t].max(initial=-np.inf)),
    Mistake(
        "threshold-nearest-corner",
        "Your threshold has the point nearest to (0, 1). That is another rule than tpr - fpr.",
        THRESHOLD,
    ): lambda p, t: -float(np.linalg.norm(np.subtract(p.rates(t), (0, 1)))),
}
ONE_BOUND = Mistake(
    "weighted-one-bound", "Your alpha is the optimum for one bound that all points share.", DUAL
)
BOUND_BY_CLASS = Mistake(
    "weighted-bound-by-class",
    "It works with one bound for each class, but the bounds may differ within a class too.",
    DUAL,
)
PAST_BOUNDS = Mistake(
    "weighted-no-upper-bound", "Some multipliers pass even the largest entry of C.", DUAL
)
UNBALANCED = Mistake(
    "weighted-unbalanced",
    "The bounds hold, but sum(alpha * y) = 0 does not. The weights have no part in that "
    "constraint, and clipping or scaling alpha after the solver breaks it.",
    DUAL,
)
FREE_BY_ONE_BOUND = Mistake(
    "weighted-free-by-one-bound",
    "Your b is a mean that takes in points at a small bound. A multiplier is free only below "
    "its own C[i].",
    DUAL,
)
UNWEIGHTED_BIAS = Mistake(
    "weighted-bias-without-weights",
    "Your b makes the plain hinge loss least. Here each point's loss counts C[i] times.",
    DUAL,
)
BIASES: Suspects[Weighted] = {
    **{mistake: list(wrong) for mistake, wrong in bias.SUSPECTS.items()},
    FREE_BY_ONE_BOUND: [lambda p: bias.own_bias(p)[(p.alpha > 0) & (p.alpha < p.C.max())].mean()],
}


def diagnose_weights(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: Scored) -> np.ndarray:
        return vector(student.balanced_weights(p.y), None)

    def right(p: Scored) -> np.ndarray:
        return np.asarray(len(p.y) / 2 / class_sizes(p.y))

    return recognise(student, untidy_scores(student.bank)[:4], ask, right, WEIGHT_FORMULAS)


def diagnose_recalls(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: Scored) -> np.ndarray:
        return vector(student.class_recalls(p.y, p.predicted), 2)

    probes = untidy_scores(student.bank)[::2]
    return recognise(student, probes, ask, lambda p: recalls(p.y, p.predicted), RECALL_FORMULAS)


def diagnose_curve(student: Student, failure: Failure) -> Mistake | None:
    probes = untidy_scores(student.bank)[:4]
    answers = [curve(student, p) for p in probes]
    if all(agree(answer, p.curve) for p, answer in zip(probes, answers, strict=True)):
        tied = roc.tied_scores(student.bank)[0]
        return SPLITS_TIES if curve(student, tied).shape[1] > tied.curve.shape[1] else None
    return match(probes, answers, lambda p: p.curve, CURVES)


def diagnose_threshold(student: Student, failure: Failure) -> Mistake | None:
    probes = [p for p in untidy_scores(student.bank)[6:] if max(map(p.lead, p.scores)) > 1e-9]
    runs = [(p, scalar(student.best_threshold(p.y, p.scores))) for p in probes]

    def is_maximised(criterion: Callable[[Scored, float], float]) -> bool:
        return all(
            criterion(p, t) >= max(criterion(p, other) for other in p.scores) - 1e-9
            for p, t in runs
        )

    if is_maximised(Scored.lead):
        p = failure.subject
        return SPLITS_TIES if isinstance(p, Scored) and len(set(p.scores)) < len(p.y) else None
    found = [mistake for mistake, criterion in CRITERIA.items() if is_maximised(criterion)]
    return found[0] if len(found) == 1 else None


def is_optimal(p: Weighted, alpha: np.ndarray, C: np.ndarray) -> bool:
    return bool(np.all(alpha <= 1.001 * C)) and cases.duality_gap(p, alpha, C) < 1e-3


def diagnose_solver(student: Student, failure: Failure) -> Mistake | None:
    probes = cases.clear(student.bank)
    alphas, biases = zip(*(solve_weighted(student, p) for p in probes), strict=True)
    runs = list(zip(probes, alphas, strict=True))
    is_right = [is_optimal(p, alpha, p.C) for p, alpha in runs]
    if all(is_right):
        if all(agree(b, p.b, 0.02) for p, b in zip(probes, biases, strict=True)):
            p = failure.subject
            is_about_b = p in cases.none_free(student.bank)
            return bias.NO_FREE_CASE if is_about_b else None
        intervals = np.array([formulas.bias_interval(p.K, p.y, alpha) for p, alpha in runs])
        if agree(np.array(biases), np.clip(biases, *intervals.T), 1e-6):
            return UNWEIGHTED_BIAS
        return match(probes, biases, lambda p: p.b, BIASES, 2e-3)
    if all(is_right[::2]) and sum(is_right[1::2]) <= 2:  # the even ones have a bound for each class
        return BOUND_BY_CLASS
    choices: list[Callable[[np.ndarray], float]] = [np.max, np.min, np.mean, lambda C: C[0]]
    for choose in choices:
        if all(is_optimal(p, alpha, np.full(p.n, choose(p.C))) for p, alpha in runs):
            return ONE_BOUND
    if any(alpha.max() > 10 * p.C.max() for p, alpha in runs):
        return PAST_BOUNDS
    is_boxed = not any(outside_box(alpha, p).any() for p, alpha in runs)
    return UNBALANCED if is_boxed and sum(not is_balanced(a, p) for p, a in runs) > 3 else None


def draw_solver(student: Student, failure: Failure) -> list[Figure]:
    p = cases.plain_and_balanced(student.bank)[1]
    alpha, b = solve_weighted(student, p)
    is_off = abs(shortfall(alpha, p)) > 1e-3 * p.dual or abs(b - p.b) > 0.05
    return pictures.beside_optimum(p, alpha, b) if is_off else []


def draw_curve(student: Student, failure: Failure) -> list[Figure]:
    if not isinstance(p := failure.subject, Scored):
        return []
    (fpr, tpr), (right_fpr, right_tpr) = curve(student, p)[:, :200].tolist(), p.curve.tolist()
    layers = [
        Layer("line", right_fpr, right_tpr, "the ROC curve", "grey", "dashed"),
        Layer("line", fpr, tpr, "yours", "blue"),
        Layer("points", fpr, tpr, "yours", "blue", "disc"),
    ]
    caption = f"For {len(p.y)} points with {len(right_fpr) - 1} distinct scores."
    return [Figure("Your ROC curve", layers, "fpr", "tpr", caption)]


DIAGNOSES = {
    "balanced_weights": diagnose_weights,
    "solve_weighted_dual": diagnose_solver,
    "class_recalls": diagnose_recalls,
    "roc_points": diagnose_curve,
    "best_threshold": diagnose_threshold,
}
PICTURES = {"solve_weighted_dual": draw_solver, "roc_points": draw_curve}
