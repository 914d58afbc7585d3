"""Mistakes in a whole SMO solver. Many slips end in the same wrong answer, so each name here
says what the answers prove, and no more.
"""

from collections.abc import Callable

import numpy as np

from graders.theory import pictures
from graders.theory.cases import optima
from graders.theory.cases.seeded import sampled_problems
from graders.theory.certificates import (
    TOL,
    TOL_ALLOWANCE,
    is_balanced,
    kkt_violations,
    outside_box,
    shortfall,
)
from graders.theory.diagnoses import bias
from graders.theory.diagnoses.matching import agree, holds
from graders.theory.diagnoses.smo_steps import ETA_ZERO, INTERVAL, STEP
from graders.theory.problems import Problem, Solved
from svmgrade.checks import Failure, Mistake, NotFinite, Student, StudentError
from svmgrade.results import Figure

Solve = Callable[[Problem], tuple[np.ndarray, float]]
STOPPING = "handout/smo.md#stopping-rules"

NEVER_MOVES = Mistake(
    "solver-never-moves",
    "alpha comes back as it started. At alpha = 0 every point violates its condition, so either "
    "the KKT test never fires or every step is turned down.",
    STOPPING,
)
LEAVES_BOX = Mistake(
    "solver-leaves-box",
    "The balance holds, but a multiplier leaves [0, C]: a step is not clipped to the interval "
    "that keeps both of the pair inside.",
    INTERVAL,
)
INFEASIBLE_START = Mistake(
    "solver-infeasible-start",
    "The imbalance is exactly that of equal multipliers. Pair steps keep sum(alpha * y) as it "
    "is, so alpha must start where that sum is 0.",
    STEP,
)
UNBALANCED = Mistake(
    "solver-loses-balance",
    "Some step changes one multiplier without the matching change in its partner.",
    STEP,
)
WRONG_BIAS = Mistake(
    "solver-bias", "alpha is optimal, so the fault is in the b that you return.", bias.READING
)
STOPS_EARLY = Mistake(
    "stops-while-kkt-violated",
    "It stops at a feasible alpha that is not optimal, so some violator never gets its step. At "
    "the end, hold your errors against fresh ones. If they agree, ask whether your KKT test sees "
    "both sides of the margin, whether other partners get a turn, and what ends the loop.",
    STOPPING,
)
STOPS_AT_TWINS = Mistake(
    "solver-stops-at-equal-points",
    "It solves problems with distinct points. Two equal ones have eta = 0, and such a pair must "
    "still move, or give way to another pair, before the solver may stop.",
    "handout/smo.md#duplicate-points",
)
STUCK = Mistake(
    "never-ends",
    "The same pair is chosen again and again, and does not move. Print it: is eta = 0, is the "
    "step skipped as too small, or is a multiplier a hair from its bound and so has no room?",
    STOPPING,
)
OVERLOOKS_POINT = Mistake(
    "solver-overlooks-point",
    "Every point but the first or the last meets its condition. The search for violators leaves "
    "that one out.",
    STOPPING,
)
TOL_NOT_REACHED = Mistake(
    "solver-misses-small-tol",
    "It is right at tol = 1e-3, but gets no closer for a smaller one. Something fixed, such as a "
    "smallest step, a threshold or a ridge, takes the place of tol.",
    STOPPING,
)
STEP_LIMIT = Mistake(
    "solver-gives-up-on-long-runs",
    "It solves short problems, but stops on one that needs many steps, as a limit on iterations "
    "would make it. Only the KKT conditions can say when to stop.",
    STOPPING,
)


def is_solved(alpha: np.ndarray, b: float, p: Problem, allowed: float = 0.05) -> bool:
    return is_feasible(alpha, p) and bool(kkt_violations(alpha, b, p).max() <= allowed)


def is_feasible(alpha: np.ndarray, p: Problem) -> bool:
    return is_balanced(alpha, p) and not outside_box(alpha, p).any()


def has_optimal_alpha(alpha: np.ndarray, p: Solved) -> bool:
    return is_solved(alpha, p.bias_for(alpha), p, 0.01)


def diagnose(student: Student, failure: Failure, solve: Solve, may_miss: int) -> Mistake | None:
    """What goes for both solvers. A right one may miss the optimum on `may_miss` probes."""
    runs = [(p, *solve(p)) for p in student.each(optima.mixed(student.bank))]
    if not any(alpha.any() for _, alpha, _ in runs):
        return NEVER_MOVES
    answers: list[tuple[Problem, np.ndarray]] = [(p, alpha) for p, alpha, _ in runs]
    if isinstance(failed := failure.subject, Problem):
        if not holds(student, [failed], solve):
            return _diagnose_breakdown(student, failure, failed, solve)
        answers.append((failed, solve(failed)[0]))
    if not all(is_feasible(alpha, p) for p, alpha in answers):
        return _diagnose_infeasible(answers)
    optimal = [(p, alpha, b) for p, alpha, b in runs if has_optimal_alpha(alpha, p)]
    if len(optimal) < len(runs) - may_miss:
        return STOPS_EARLY
    if sum(not is_solved(alpha, b, p) for p, alpha, b in optimal) <= may_miss:
        return None
    return bias.recognise(student, lambda p: solve(p)[1]) or WRONG_BIAS


def _diagnose_breakdown(
    student: Student, failure: Failure, failed: Problem, solve: Solve
) -> Mistake | None:
    """It raised, or returned no number, on this problem, though it runs on ordinary ones."""
    if not any(holds(student, [p], solve) for p in optima.none_free(student.bank)[:4]):
        return bias.NO_FREE_CASE
    return ETA_ZERO if _divides_by_zero(failure) and failed.has_duplicates else None


def _divides_by_zero(failure: Failure) -> bool:
    if isinstance(failure, NotFinite):
        return failure.name == "alpha" and bool(np.isnan(failure.value))
    return isinstance(failure, StudentError) and "ZeroDivisionError" in failure.kinds


def _diagnose_infeasible(answers: list[tuple[Problem, np.ndarray]]) -> Mistake | None:
    if all(is_balanced(alpha, p) for p, alpha in answers):
        return LEAVES_BOX
    drift = np.array([(alpha @ p.y, p.y.sum(), p.C) for p, alpha in answers[:8]]).T
    for start in (1.0, 0.1, 0.01, drift[2], drift[2] / 2):
        if drift[1].any() and agree(drift[0], start * drift[1], 1e-3):
            return INFEASIBLE_START
    return UNBALANCED


def diagnose_exact(
    student: Student, failure: Failure, solve: Callable[[Problem, float], tuple[np.ndarray, float]]
) -> Mistake | None:
    """For a solver that has no excuse for a miss."""

    def violators(p: Problem, tol: float = TOL) -> list[int]:
        found = kkt_violations(*solve(p, tol), p) > TOL_ALLOWANCE * tol
        return [int(k) - p.n if k == p.n - 1 else int(k) for k in np.flatnonzero(found)]

    general = diagnose(student, failure, lambda p: solve(p, TOL), may_miss=0)
    failed = failure.subject
    if general not in (None, STOPS_EARLY) or not isinstance(failed, Problem):
        return general
    missed = [violators(p) for p in optima.last_violators(student.bank)[:16]]
    if sum(map(bool, missed)) >= 2 and {k for found in missed for k in found} in ({0}, {-1}):
        return OVERLOOKS_POINT
    if general or any(missed):
        return general
    if not violators(failed):
        return TOL_NOT_REACHED if violators(failed, 1e-6) else None
    for p in optima.none_free(student.bank):
        if violators(p) and has_optimal_alpha(solve(p, TOL)[0], p):
            return bias.NO_FREE_CASE
    if failed in optima.demanding(student.bank):
        return STEP_LIMIT
    is_about_twins = failed.has_duplicates and not any(
        map(violators, sampled_problems(student.bank))
    )
    return STOPS_AT_TWINS if is_about_twins else STOPS_EARLY


def draw(student: Student, solve: Solve) -> list[Figure]:
    """On the first problem that shows the fault."""
    for p in [*optima.medium(student.bank), *optima.mixed(student.bank)]:
        alpha, b = solve(p)
        if not is_solved(alpha, b, p, 0.15) or abs(shortfall(alpha, p)) > 0.02 * p.dual:
            return pictures.beside_optimum(p, alpha, b)
    return []
