"""Stage `imbalance`: class weights, the weighted dual, recall, the ROC curve and a threshold."""

from typing import Any

import numpy as np

from graders.theory import formulas, imbalance
from graders.theory.cases.bank_tools import Rng, with_answers
from graders.theory.certificates import (
    expect_feasible,
    expect_kkt,
    expect_optimal_value,
)
from graders.theory.core.smo import read_alpha, solve_weighted
from graders.theory.imbalance import (
    Ranked,
    Scored,
    Weighted,
    curve,
    draw_scores,
    scored,
    tied_scores,
    untidy_scores,
)
from svmgrade.checks import Bank, Student, expect, expect_close, given, scalar, show, vector

DUAL_ERROR = 1e-4
KKT_ERROR = 0.05

on_distinct_scores = given(scored(ties=False), also=untidy_scores)
on_tied_scores = given(scored(ties=True), also=tied_scores)


@on_distinct_scores
def test_balanced_weights_values(student: Student, p: Scored) -> None:
    """A point's weight is n / (2 * the size of its class)."""
    weights = vector(student.balanced_weights(p.y), len(p.y))
    expect_close(weights, len(p.y) / 2 / formulas.class_sizes(p.y), "weights")


@on_distinct_scores
def test_balanced_weights_equal_totals(student: Student, p: Scored) -> None:
    """The two classes weigh the same in all."""
    weights = vector(student.balanced_weights(p.y), len(p.y))
    minus, plus = weights[p.y < 0].sum(), weights[p.y > 0].sum()
    seen = f"Class -1 weighs {minus:.6g} in all and class +1 {plus:.6g}: not one positive total."
    expect(plus > 0 and abs(minus - plus) <= 1e-6 * plus, seen)


def solve_for_alpha(student: Student, p: Weighted) -> np.ndarray:
    return read_alpha(student.solve_weighted_dual(p.K, p.y, p.C), p)


def expect_optimal_pair(student: Student, problems: list[Weighted]) -> None:
    for p in student.each(problems):
        alpha, b = solve_weighted(student, p)
        expect_kkt(alpha, b, p, KKT_ERROR, slack=0.01 * p.C.min())


def test_solve_weighted_dual_constraints(student: Student, bank: Bank) -> None:
    """The multipliers satisfy 0 <= alpha[i] <= C[i] and sum(alpha * y) = 0."""
    climbs = False
    for p in student.each([*imbalance.clear(bank), *imbalance.awkward(bank)]):
        alpha = solve_for_alpha(student, p)
        expect_feasible(alpha, p)
        climbs |= formulas.dual(p.K, p.y, alpha) > 0.25 * p.dual
    seen = f"alpha = {show(alpha)} is feasible. "
    seen += "To earn this point, D(alpha) must also reach a quarter of the optimum."
    expect(climbs, seen)


def test_solve_weighted_dual_optimum(student: Student, bank: Bank) -> None:
    """D(alpha) agrees with the CVXOPT optimum, with equal points and a singular K too."""
    for p in student.each([*imbalance.clear(bank), *imbalance.awkward(bank)]):
        expect_optimal_value(solve_for_alpha(student, p), p, DUAL_ERROR * max(1, p.dual))


def test_solve_weighted_dual_kkt(student: Student, bank: Bank) -> None:
    """KKT: only a point whose multiplier is at its own bound lies inside the margin."""
    expect_optimal_pair(student, imbalance.clear(bank))


def test_solve_weighted_dual_none_free(student: Student, bank: Bank) -> None:
    """With no free multiplier, b still meets every point's KKT condition."""
    expect_optimal_pair(student, imbalance.none_free(bank))


def test_solve_weighted_dual_minority_recall(student: Student, bank: Bank) -> None:
    """Balanced bounds find more new points of the rare class than equal bounds do."""
    found = []
    for p in student.each(imbalance.plain_and_balanced(bank)):
        alpha = solve_for_alpha(student, p)
        expect_feasible(alpha, p)
        found.append(imbalance.rare_recall(p, alpha, p.bias_for(alpha)))
        expect(formulas.dual(p.K, p.y, alpha) > 0.25 * p.dual, "D(alpha) is far below the optimum.")
    expect(
        found[1] - found[0] >= imbalance.CLEAR_GAIN,
        f"Your multipliers find {found[0]:.0%} of the rare class with equal bounds, and "
        f"{found[1]:.0%} with balanced ones. The optimum gains {100 * imbalance.CLEAR_GAIN:g} "
        "percentage points or more.",
    )


def expect_recalls(student: Student, y: np.ndarray, predicted: np.ndarray, wanted: Any) -> None:
    found = vector(student.class_recalls(y, predicted), 2)
    for side, got, right in zip(("-1", "+1"), found, wanted, strict=True):
        expect_close(got, right, f"The recall of class {side}")


def draw_predictions(rng: Rng) -> list[tuple[object, ...]]:
    return [(p.y, np.where(p.scores > np.median(p.scores), 1.0, -1.0)) for p in draw_scores(rng)]


recalls = with_answers("imbalance.class_recalls", draw_predictions)


def test_class_recalls_values(student: Student, bank: Bank) -> None:
    """A class's recall is the share of its points that are predicted right."""
    for (y, predicted), wanted in student.each(recalls(bank)):
        expect_recalls(student, y, predicted, wanted)


@on_distinct_scores
def test_class_recalls_one_sided(student: Student, p: Scored) -> None:
    """Predicting one class everywhere recalls all of it, and none of the other."""
    for side, wanted in ((-1.0, (1, 0)), (1.0, (0, 1))):
        student.about(p)
        expect_recalls(student, p.y, np.full(len(p.y), side), wanted)


def expect_curves(student: Student, examples: list[Ranked]) -> None:
    for p in student.each(examples):
        (fpr, tpr), count = curve(student, p), p.curve.shape[1]
        expect(
            len(fpr) == count,
            f"You return {len(fpr)} points. (0, 0) and one for each distinct score make {count}.",
        )
        expect_close(fpr, p.curve[0], "fpr")
        expect_close(tpr, p.curve[1], "tpr")


def test_roc_points_values(student: Student, bank: Bank) -> None:
    """The curve starts at (0, 0), and has the rates of each score as the threshold."""
    expect_curves(student, untidy_scores(bank))


def test_roc_points_ties(student: Student, bank: Bank) -> None:
    """No threshold separates equal scores, so they make one point together."""
    expect_curves(student, tied_scores(bank))


@on_tied_scores
def test_roc_points_area(student: Student, p: Scored) -> None:
    """The area under the curve is the share of pairs that are ranked right; a tie counts half."""
    fpr, tpr = curve(student, p)
    ranked = np.sign(p.scores[p.y > 0, None] - p.scores[p.y < 0])
    area = np.diff(fpr) @ (tpr[1:] + tpr[:-1]) / 2
    expect_close(area, (ranked.mean() + 1) / 2, "The area under your curve")


def expect_best_thresholds(student: Student, examples: list[Ranked]) -> None:
    for p in student.each(examples):
        leads = p.curve[1] - p.curve[0]
        if (best := leads.max()) > 1e-9:
            t = scalar(student.best_threshold(p.y, p.scores), "The threshold")
            lead = leads[p.point_of(t)]
            seen = f"At scores >= {t + 0:.6g}, tpr - fpr is {lead:.4g}, but it can be {best:.4g}."
            expect(lead >= best - 1e-9, seen)


def test_best_threshold_optimum(student: Student, bank: Bank) -> None:
    """No other threshold has a larger tpr - fpr."""
    expect_best_thresholds(student, untidy_scores(bank))


def test_best_threshold_ties(student: Student, bank: Bank) -> None:
    """The threshold is the best one also when scores are equal."""
    expect_best_thresholds(student, tied_scores(bank))
