"""Mistakes in stage `qp`."""

import numpy as np

from graders.theory import formulas, pictures
from graders.theory.cases import optima
from graders.theory.certificates import is_balanced, shortfall
from graders.theory.core.qp_constraints import Programme, expect_balance, expect_box
from graders.theory.core.solver_calls import solve_qp
from graders.theory.diagnoses.matching import Suspects, agree, holds, match, recognise
from graders.theory.problems import Problem, Solved
from svmgrade.checks import Failure, Mistake, Student, StudentError, scalar
from svmgrade.results import Figure

DUAL = "handout/qp.md#the-dual"
FORM = "handout/qp.md#the-standard-form"
HARD = "handout/qp.md#the-hard-margin"


def quadratic(p: Solved) -> float:
    return float(2 * (p.alpha.sum() - p.dual))


VALUE: Suspects[Solved] = {
    Mistake("dual-negated", "That is -D, which CVXOPT minimises. D is maximised.", DUAL): [
        lambda p: -p.dual
    ],
    Mistake("dual-quadratic-factor", "The factor of the double sum is not -1/2.", DUAL): [
        lambda p: p.alpha.sum() - quadratic(p),
        lambda p: p.alpha.sum() + quadratic(p) / 2,
    ],
    Mistake("dual-without-labels", "The labels are left out of the double sum.", DUAL): [
        lambda p: p.alpha.sum() - p.alpha @ p.K @ p.alpha / 2
    ],
    Mistake("dual-linear-term", "The first term is not the plain sum of alpha.", DUAL): [
        lambda p: -quadratic(p) / 2,
        lambda p: p.alpha.mean() - quadratic(p) / 2,
    ],
}
P_MATRIX: Suspects[Solved] = {
    Mistake("qp-p-without-labels", "P lacks the products of the labels, y_i y_j.", FORM): [
        lambda p: p.K,
        lambda p: p.y * p.K,
        lambda p: p.y[:, None] * p.K,
        lambda p: p.n * p.K,
    ],
    Mistake(
        "qp-p-factor", "P has a factor too many. CVXOPT's form holds the 1/2, and minimises.", FORM
    ): [
        lambda p: p.y * p.K * p.y[:, None] / 2,
        lambda p: p.y * p.K * p.y[:, None] * 2,
        lambda p: -p.y * p.K * p.y[:, None],
    ],
}
LINEAR_TERM = Mistake(
    "qp-linear-term",
    "Nothing rewards a larger alpha, so alpha = 0 is best. The term q' alpha has to carry the "
    "sum(alpha) of D, with the sign for a minimum.",
    FORM,
)
RIDGE = Mistake(
    "qp-ridge",
    "A ridge on the diagonal changes the problem: it makes any classes look separable.",
    HARD,
)
NO_UPPER_BOUND = Mistake("qp-no-upper-bound", "Nothing keeps alpha from passing C.", FORM)
NO_LOWER_BOUND = Mistake("qp-no-lower-bound", "Nothing keeps alpha from going below 0.", FORM)
INEQUALITIES = Mistake(
    "qp-inequalities",
    "G alpha <= h shuts out feasible multipliers. Each row has to bound one alpha_i, whatever "
    "its label, and a lower bound needs its sign turned.",
    FORM,
)
EQUALITY = Mistake("qp-equality", "The constraint sum(alpha * y) = 0 is not imposed.", FORM)
HARD_MARGIN_BOUND = Mistake(
    "hard-margin-bound",
    "With C = inf there is no upper bound at all. CVXOPT cannot take inf, and a large number in "
    "its place is still a soft margin.",
    HARD,
)
NOT_REFUSED = Mistake(
    "hard-margin-not-refused",
    "CVXOPT's answer is returned as if it were an optimum. When there is none it gives up with "
    "huge multipliers, or with a ridge reports success. Test what it returns.",
    HARD,
)
ALWAYS_REFUSED = Mistake(
    "hard-margin-refuses-separable", "ValueError is raised for separable classes too.", HARD
)
SIGNED = Mistake("alpha-times-labels", "That is alpha * y. Return alpha itself.", DUAL)


def diagnose_dual(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: Solved) -> float:
        return scalar(student.dual_objective(p.K, p.y, p.alpha))

    return recognise(student, optima.mixed(student.bank), ask, lambda p: p.dual, VALUE)


def diagnose_build(student: Student, failure: Failure) -> Mistake | None:
    probes = optima.mixed(student.bank)[:3]
    built = [Programme(student.build_qp(p.K, p.y, p.C), p.n) for p in probes]
    p = probes[0]
    faults = [
        *_objective_faults(probes, built),
        *_box_faults(student, built[0], p),
        *([] if holds(student, [p], lambda p: expect_balance(built[0], p)) else [EQUALITY]),
    ]
    if faults:
        return faults[0] if len(faults) == 1 else None
    if isinstance(failure.subject, Problem) and np.isinf(failure.subject.C):
        hard = Programme(student.build_qp(p.K, p.y, np.inf), p.n)
        if not holds(
            student, [p], lambda p: bool(hard.meets_inequalities(1e15 * p.alpha[None])[0])
        ):
            return HARD_MARGIN_BOUND
    return None


def _objective_faults(probes: list[Solved], built: list[Programme]) -> list[Mistake | None]:
    def right(p: Solved) -> np.ndarray:
        return np.asarray(p.y * p.K * p.y[:, None])

    P, q = built[0].objective()
    excess = P - right(probes[0])
    faults: list[Mistake | None] = []
    if not agree(q, -np.ones(len(q))):
        faults.append(LINEAR_TERM if q.min() >= 0 else None)
    if excess.diagonal().min() > 1e-14 and agree(excess, np.diag(excess.diagonal()), 1e-13):
        faults.append(RIDGE)
    elif not agree(excess, 0 * excess):
        faults.append(match(probes, [one.objective()[0] for one in built], right, P_MATRIX))
    return faults


def _box_faults(student: Student, programme: Programme, p: Solved) -> list[Mistake | None]:
    if holds(student, [p], lambda p: expect_box(programme, p)):
        return []
    inside, above, below = programme.meets_inequalities(np.outer([1, 1e3, -1], p.alpha))
    if not inside:
        return [INEQUALITIES]
    return [None if above == below else NO_UPPER_BOUND if above else NO_LOWER_BOUND]


def diagnose_solve(student: Student, failure: Failure) -> Mistake | None:
    runs = [(p, solve_qp(student, p)) for p in optima.mixed(student.bank)[:5]]
    if all(abs(shortfall(alpha, p)) < 1e-4 * p.dual and alpha.min() > -1e-5 for p, alpha in runs):
        return _diagnose_hard_margin(student, failure)
    if all(agree(alpha, p.alpha * p.y, 0.02) for p, alpha in runs):
        return SIGNED
    faults = {
        NO_UPPER_BOUND: any(alpha.max() > 1.01 * p.C for p, alpha in runs),
        NO_LOWER_BOUND: any(alpha.min() < -0.01 * p.C for p, alpha in runs),
        EQUALITY: all(
            abs(alpha @ p.y) > 0.02 * p.C and not is_balanced(alpha, p) for p, alpha in runs
        ),
    }
    found = [mistake for mistake, is_there in faults.items() if is_there]
    return found[0] if len(found) == 1 else None


def _diagnose_hard_margin(student: Student, failure: Failure) -> Mistake | None:
    p = failure.subject
    if not isinstance(p, Problem) or np.isfinite(p.C):
        return None
    if isinstance(failure, StudentError):
        return ALWAYS_REFUSED if isinstance(p, Solved) and "ValueError" in failure.kinds else None
    if not isinstance(p, Solved):
        return NOT_REFUSED
    alpha = solve_qp(student, p)
    is_capped = alpha.max() < 0.99 * p.alpha.max() and agree(alpha.max(), round(alpha.max()), 1e-4)
    return HARD_MARGIN_BOUND if is_capped and alpha.max() > 0.5 else None


def draw_solve(student: Student, failure: Failure) -> list[Figure]:
    for p in optima.medium(student.bank):
        alpha = solve_qp(student, p)
        if abs(shortfall(alpha, p)) > 1e-3 * p.dual:
            b = formulas.best_bias(p.K, p.y, alpha)
            return pictures.beside_optimum(p, alpha, b)
    return []


DIAGNOSES = {
    "dual_objective": diagnose_dual,
    "build_qp": diagnose_build,
    "solve_qp": diagnose_solve,
}
PICTURES = {"solve_qp": draw_solve}
