"""Mistakes in stage `margins`."""

from collections.abc import Callable

import numpy as np

from graders.theory.cases import optima
from graders.theory.cases.seeded import untidy_planes
from graders.theory.diagnoses.matching import Suspects, recognise
from graders.theory.problems import Plane, Solved
from svmgrade.checks import Failure, Mistake, Student, array, scalar, vector

MARGINS = "handout/margins.md#two-margins"
PRIMAL = "handout/margins.md#the-primal"
WEIGHTS = "handout/margins.md#weights-from-multipliers"

# Slips in y (w . x + b), which all three functions of a plane can make.
MARGIN: Suspects[Plane] = {
    Mistake(
        "margin-without-label",
        "The label is left out, so the sign does not tell whether a point is on its own side.",
        MARGINS,
    ): [lambda p: p.X @ p.w + p.b, lambda p: np.abs(p.margins)],
    Mistake("margin-without-bias", "b is left out.", MARGINS): [lambda p: p.y * (p.X @ p.w)],
    Mistake("margin-bias-sign", "b is subtracted. Here f(x) = w . x + b.", MARGINS): [
        lambda p: p.y * (p.X @ p.w - p.b)
    ],
    Mistake("margin-bias-outside", "The label multiplies w . x, but not b.", MARGINS): [
        lambda p: p.y * (p.X @ p.w) + p.b
    ],
    Mistake("sign-for-value", "sign(f) stands where f itself is needed.", MARGINS): [
        lambda p: np.sign(p.margins)
    ],
}
ONLY_SMALLEST = Mistake(
    "margin-only-smallest", "That is the smallest margin. Return one for each point.", MARGINS
)


def norm(p: Plane) -> float:
    return float(np.linalg.norm(p.w))


def hinge(m: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(1 - m, 0))


def carried(through: Callable[[Plane, np.ndarray], object]) -> Suspects[Plane]:
    """What each slip in the margin makes of a quantity that is computed from it."""

    def after(slip: Callable[[Plane], np.ndarray]) -> Callable[[Plane], object]:
        return lambda p: through(p, slip(p))

    return {mistake: [after(slip) for slip in slips] for mistake, slips in MARGIN.items()}


FUNCTIONAL: Suspects[Plane] = {
    **MARGIN,
    ONLY_SMALLEST: [lambda p: p.margins.min()],
    Mistake(
        "geometric-for-functional", "That is the geometric margin: it is divided by ||w||.", MARGINS
    ): [lambda p: p.margins / norm(p)],
}
GEOMETRIC: Suspects[Plane] = {
    **carried(lambda p, m: m / norm(p)),
    ONLY_SMALLEST: [lambda p: p.margins.min() / norm(p)],
    Mistake(
        "functional-for-geometric",
        "That is the functional margin, which grows with w. A distance must not.",
        MARGINS,
    ): [lambda p: p.margins],
    Mistake(
        "geometric-wrong-norm", "The divisor is not the Euclidean length of w alone.", MARGINS
    ): [
        lambda p: p.margins / norm(p) ** 2,
        lambda p: p.margins / np.abs(p.w).sum(),
        lambda p: p.margins / np.hypot(norm(p), p.b),
    ],
    Mistake("geometric-bias-unscaled", "w is scaled to unit length, but b is not.", MARGINS): [
        lambda p: p.y * (p.X @ p.w / norm(p) + p.b)
    ],
}
OBJECTIVE: Suspects[Plane] = {
    **carried(lambda p, m: norm(p) ** 2 / 2 + p.C * hinge(m).sum()),
    Mistake("primal-mean-hinge", "The hinge losses are averaged. They are summed.", PRIMAL): [
        lambda p: norm(p) ** 2 / 2 + p.C * hinge(p.margins).mean()
    ],
    Mistake("primal-norm-term", "The first term is not half the squared length of w.", PRIMAL): [
        lambda p: norm(p) ** 2 + p.C * hinge(p.margins).sum(),
        lambda p: norm(p) / 2 + p.C * hinge(p.margins).sum(),
        lambda p: (norm(p) ** 2 + p.b**2) / 2 + p.C * hinge(p.margins).sum(),
    ],
    Mistake("primal-c-misplaced", "C must weigh the hinge losses, and only them.", PRIMAL): [
        lambda p: norm(p) ** 2 / 2 + hinge(p.margins).sum(),
        lambda p: p.C * norm(p) ** 2 / 2 + hinge(p.margins).sum(),
        lambda p: p.C * (norm(p) ** 2 / 2 + hinge(p.margins).sum()),
    ],
    Mistake(
        "primal-other-loss",
        "That is not the hinge loss, which is 0 from a margin of 1 on, and linear below it.",
        PRIMAL,
    ): [
        lambda p: norm(p) ** 2 / 2 + p.C * (1 - p.margins).sum(),
        lambda p: norm(p) ** 2 / 2 + p.C * np.abs(1 - p.margins).sum(),
        lambda p: norm(p) ** 2 / 2 + p.C * (hinge(p.margins) ** 2).sum(),
        lambda p: norm(p) ** 2 / 2 + p.C * hinge(p.margins + 1).sum(),
    ],
}


def terms(p: Solved) -> np.ndarray:
    return np.asarray((p.y * p.alpha)[:, None] * p.X)


W: Suspects[Solved] = {
    Mistake("weights-without-labels", "The labels are left out of the sum.", WEIGHTS): [
        lambda p: p.X.T @ p.alpha
    ],
    Mistake("weights-averaged", "The terms are averaged. They are summed.", WEIGHTS): [
        lambda p: terms(p).mean(axis=0),
        lambda p: terms(p)[p.alpha > 0].mean(axis=0),
    ],
    Mistake(
        "loop-over-features",
        "Only the first d points are summed: the loop counts features where it needs points.",
        WEIGHTS,
    ): [lambda p: terms(p)[: p.X.shape[1]].sum(axis=0)],
}


def diagnose_functional(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: Plane) -> np.ndarray:
        return array(student.functional_margins(p.X, p.y, p.w, p.b)).squeeze()

    return recognise(student, untidy_planes(student.bank), ask, lambda p: p.margins, FUNCTIONAL)


def diagnose_geometric(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: Plane) -> np.ndarray:
        return array(student.geometric_margins(p.X, p.y, p.w, p.b)).squeeze()

    probes = untidy_planes(student.bank)
    return recognise(student, probes, ask, lambda p: p.margins / norm(p), GEOMETRIC)


def diagnose_objective(student: Student, failure: Failure) -> Mistake | None:
    return recognise(
        student,
        untidy_planes(student.bank),
        lambda p: scalar(student.primal_objective(p.X, p.y, p.w, p.b, p.C)),
        lambda p: norm(p) ** 2 / 2 + p.C * hinge(p.margins).sum(),
        OBJECTIVE,
    )


def diagnose_weights(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: Solved) -> np.ndarray:
        return vector(student.primal_weights(p.X, p.y, p.alpha), None)

    return recognise(student, optima.mixed(student.bank), ask, lambda p: terms(p).sum(axis=0), W)


DIAGNOSES = {
    "functional_margins": diagnose_functional,
    "geometric_margins": diagnose_geometric,
    "primal_objective": diagnose_objective,
    "primal_weights": diagnose_weights,
}
