"""Mistakes in stage `qp`."""

from dataclasses import replace
from typing import Any

import numpy as np

from graders.theory import pictures
from graders.theory.cases import optima
from graders.theory.cases.bank_tools import Rng
from graders.theory.cases.seeded import any_problem
from graders.theory.certificates import is_balanced
from graders.theory.core.qp_constraints import Programme, expect_balance, expect_box
from graders.theory.core.smo import solve_qp
from graders.theory.problems import Problem, Solved
from graders.theory.slips import Arguments, Diagnosis, agree, exceptions, holds, joined, named
from graders.theory.slips.probes import Probes, term
from svmgrade.checks import Failure, Mistake, NotFinite, Student, StudentError, array, vector
from svmgrade.results import Figure

DUAL = "handout/qp.md#the-dual"
FORM = "handout/qp.md#the-standard-form"
HARD = "handout/qp.md#the-hard-margin"

HARD_MARGIN_BOUND = named("hard-margin-bound", HARD)
SOFT_MARGIN_REFUSED = Mistake(
    "soft-margin-refused",
    "You raise ValueError although C is finite. A soft margin always has an optimum, so the test "
    "for separable classes is only for C = inf.",
    HARD,
)
ONLY_SUPPORT = Mistake(
    "qp-only-support-vectors", "You return only some multipliers. Return one for each point.", FORM
)


def draw_multipliers(rng: Rng) -> list[Arguments]:
    problems = [any_problem(rng, n, 1.0) for n in (3, 4, 5, 4, 6, 7)]
    return [{"K": p.K, "y": p.y, "alpha": rng.uniform(0.1, 2, p.n).round(2)} for p in problems]


def draw_problems(rng: Rng) -> list[Arguments]:
    problems = [any_problem(rng, n, C) for n, C in ((3, 0.7), (4, 2.0), (5, 1.3))]
    return [{"K": p.K, "y": p.y, "C": p.C} for p in problems]


def draw_solvable(rng: Rng) -> list[Arguments]:
    problems = [Solved(**data) for data in optima.draw_mixed(rng)[:3]]
    return [{"K": p.K, "y": p.y, "C": p.C} for p in problems]


def ask_p(solution: Any, K: np.ndarray, y: np.ndarray, C: float) -> np.ndarray:
    return Programme(list(solution.build_qp(K, y, C)), len(y)).objective()[0]


VALUE = Probes(
    "qp.dual_objective",
    DUAL,
    draw_multipliers,
    parts={
        "the sum of the multipliers": term("dual_objective", "alpha", 1, 2),
        "the double sum": term("dual_objective", "alpha", 2, 1),
    },
)
P_MATRIX = Probes("qp.build_qp.P", FORM, draw_problems, ask=ask_p, subject="P")
Q_VECTOR = Probes(
    "qp.build_qp.q",
    FORM,
    draw_problems,
    ask=lambda solution, K, y, C: solution.build_qp(K, y, C)[1],
    subject="q",
)
OPTIMUM = Probes(
    "qp.solve_qp", FORM, draw_solvable, helpers=["build_qp"], tolerance=0.01, is_slow=True
)


def diagnose_build(student: Student, failure: Failure) -> Mistake | None:
    """The parts of the answer do not depend on each other, so every wrong one is named."""
    p = next(p for p in optima.mixed(student.bank) if p.C != 1)
    programme = Programme(student.build_qp(p.K, p.y, p.C), p.n)
    if misshapen := _describe_shapes(programme):
        return misshapen
    found = [P_MATRIX.find(student, failure), Q_VECTOR.find(student, failure)]
    excess = np.abs(programme.objective()[0]) - np.abs(p.K)
    if excess.diagonal().min() > 1e-14 and agree(excess, np.diag(excess.diagonal()), 1e-13):
        found[0] = named("qp-ridge", HARD)
    if not holds(student, [p], lambda p: expect_box(programme, p)):
        found.append(_describe_box(programme, p))
    else:
        found.append(_describe_hard_box(student, Problem(p.X, p.y, np.inf)))
    if not holds(student, [p], lambda p: expect_balance(programme, p)):
        found.append(_describe_balance(programme, p))
    return joined(found)


def _describe_shapes(programme: Programme) -> Mistake | None:
    given = {name: programme.parts[name] for name in "GA" if programme.parts[name] is not None}
    shapes = {name: np.atleast_2d(array(part, name)).shape for name, part in given.items()}
    for name, (rows, columns, *_) in shapes.items():
        if rows and columns and columns != programme.n:
            cause = (
                f"Your {name} does not have a column for each multiplier. Each constraint is a row."
            )
            return Mistake("qp-constraint-shape", cause, FORM)
    if len(shapes) == 2 and shapes["G"][0] == 1 and shapes["A"][0] >= programme.n:
        return Mistake("qp-parts-order", "You return A and b before G and h.", FORM)
    return None


def _describe_hard_box(student: Student, p: Problem) -> Mistake | None:
    programme = Programme(student.build_qp(p.K, p.y, p.C), p.n)
    try:
        expect_box(programme, p)
    except NotFinite:
        return HARD_MARGIN_BOUND
    except Failure:
        found = _describe_box(programme, p)
        return found and replace(found, cause=f"Only the case C = inf is wrong. {found.cause}")
    return None


def _describe_box(programme: Programme, p: Problem) -> Mistake | None:
    """Read off the bounds that G and h put on each multiplier."""
    G, h = programme.rows("G", "h")
    if np.any(np.count_nonzero(G, axis=1) != 1):
        cause = "Some row of G holds several multipliers, or none. Each row has to bound one."
        return Mistake("qp-inequalities", cause, FORM)
    lows = np.where(G < 0, -h[:, None], -np.inf).max(axis=0, initial=-np.inf)
    highs = np.where(G > 0, h[:, None], np.inf).min(axis=0, initial=np.inf)
    bounds = set(zip((lows + 0).round(9).tolist(), (highs + 0).round(9).tolist(), strict=True))
    if len(bounds) > 1:
        cause = "Your bounds differ from point to point. They are the same for all, whatever y is."
        return Mistake("qp-inequalities", cause, FORM)
    ((low, high),) = bounds
    usual = {
        (0, np.inf): named("qp-no-upper-bound"),
        (-np.inf, p.C): named("qp-no-lower-bound"),
        (-p.C, 0): named("qp-bounds-swapped"),
    }
    if np.isinf(p.C) and low == 0 and high > 0:
        return HARD_MARGIN_BOUND
    ends = [{p.C: "C", -p.C: "-C"}.get(end, f"{end:g}") for end in (low, high)]
    cause = f"Your G and h say {ends[0]} <= alpha <= {ends[1]}."
    return usual.get((low, high), Mistake("qp-inequalities", cause, FORM))


def _describe_balance(programme: Programme, p: Solved) -> Mistake:
    A, b = programme.rows("A", "b")
    if len(A) == 1 and A.any() and np.ptp(A) == 0:
        return named("qp-equality-without-labels")
    if len(A) == 1 and agree(abs(A[0] @ p.y), np.sqrt(p.n)) and b.any():
        return Mistake("qp-equality-not-zero", "A is right, but the b beside it is not 0.", FORM)
    return named("qp-equality")


def diagnose_solve(student: Student, failure: Failure) -> Mistake | None:
    if _is_refusal(failure) and np.isfinite(getattr(failure.subject, "C", np.inf)):
        return SOFT_MARGIN_REFUSED
    problems = optima.mixed(student.bank)[:5]
    runs = [(p, vector(student.solve_qp(p.K, p.y, p.C), None)) for p in problems]
    if any(len(alpha) != p.n for p, alpha in runs):
        is_support = all(len(alpha) >= np.count_nonzero(p.alpha) for p, alpha in runs)
        return ONLY_SUPPORT if is_support and all(len(a) <= p.n for p, a in runs) else None
    if sum(agree(alpha, p.alpha, 0.02) for p, alpha in runs) >= len(runs) - 1:
        hard_margin = _diagnose_hard_margin(student, failure)
        return hard_margin or (
            named("qp-small-multipliers-dropped") if _drops_small(student, problems[0]) else None
        )
    counts = {
        "qp-no-upper-bound": sum(alpha.max() > 1.01 * p.C for p, alpha in runs),
        "qp-no-lower-bound": sum(alpha.min() < -0.01 * p.C for p, alpha in runs),
        "qp-equality": sum(not is_balanced(alpha, p) for p, alpha in runs),
    }
    broken = [name for name, count in counts.items() if count > 1]
    return OPTIMUM.find(student, failure) or (named(broken[0]) if len(broken) == 1 else None)


def _is_refusal(failure: Failure) -> bool:
    """Whether it is a `raise ValueError` of the student's own, with no other error behind it."""
    if not isinstance(failure, StudentError) or failure.site is None:
        return False
    return failure.site.operation == "raise" and "ValueError" in failure.kinds


def _drops_small(student: Student, p: Solved) -> bool:
    """A larger K with a smaller C gives the same optimum at a smaller scale."""
    scale = 3e-4 / p.alpha[p.alpha > 0].min()
    alpha = vector(student.solve_qp(p.K / scale, p.y, p.C * scale), p.n)
    return not alpha[p.alpha > 0].all()


def _diagnose_hard_margin(student: Student, failure: Failure) -> Mistake | None:
    p = failure.subject
    if not isinstance(p, Problem) or np.isfinite(p.C):
        return None
    if isinstance(failure, StudentError):
        if (found := exceptions.explain(failure)) or not isinstance(p, Solved):
            return found
        if failure.site is not None and "h" in failure.site.arguments:
            return HARD_MARGIN_BOUND
        return named("hard-margin-refuses-separable", HARD) if _is_refusal(failure) else None
    if not isinstance(p, Solved):
        return named("hard-margin-not-refused", HARD)
    alpha = solve_qp(student, p)
    is_capped = alpha.max() < 0.99 * p.alpha.max() and agree(alpha.max(), round(alpha.max()), 1e-4)
    return HARD_MARGIN_BOUND if is_capped and alpha.max() > 0.5 else None


def draw_solve(student: Student, failure: Failure) -> list[Figure]:
    if not isinstance(p := failure.subject, Solved) or not failure.calls:
        return []
    alpha = vector(failure.calls[-1].answer, p.n)
    return pictures.beside_optimum(p, alpha, p.bias_for(alpha))


DIAGNOSES = {
    "dual_objective": VALUE.diagnose,
    "build_qp": Diagnosis(FORM, diagnose_build),
    "solve_qp": Diagnosis(FORM, diagnose_solve),
}
PICTURES = {"solve_qp": draw_solve}
