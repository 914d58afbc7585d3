"""Mistakes in stage `margins`."""

from graders.theory.cases.bank_tools import Rng
from graders.theory.cases.seeded import draw_planes, untidy_planes
from graders.theory.formulas import hinge_objective
from graders.theory.slips.comparison import Arguments
from graders.theory.slips.exceptions import with_exceptions
from graders.theory.slips.probes import BY_LABEL, Draw, Probes
from graders.theory.slips.terms import wrong_term
from svmgrade.checks import Failure, Mistake, Student, scalar

MARGINS = "handout/margins.md#two-margins"
PRIMAL = "handout/margins.md#the-primal"
WEIGHTS = "handout/margins.md#weights-from-multipliers"


def planes(*names: str, rounds: int = 1) -> Draw:
    """Draw small planes, with these attributes as the arguments."""
    return lambda rng: [
        {name: getattr(p, name) for name in names}
        for _ in range(rounds)
        for p in draw_planes(rng)[:4]
    ]


def draw_multipliers(rng: Rng) -> list[Arguments]:
    found = planes("X", "y")(rng)
    for probe in found:
        probe["alpha"] = rng.uniform(0.2, 2, len(probe["y"])).round(2)
        probe["alpha"][2] = 0
    return found


FUNCTIONAL = Probes("margins.functional_margins", MARGINS, planes(*"Xywb"), places=BY_LABEL)
GEOMETRIC = Probes(
    "margins.geometric_margins",
    MARGINS,
    planes(*"Xywb"),
    helpers=["functional_margins"],
    places=BY_LABEL,
)
OBJECTIVE = Probes(
    "margins.primal_objective", PRIMAL, planes(*"XywbC", rounds=2), helpers=["functional_margins"]
)
W = Probes("margins.primal_weights", WEIGHTS, draw_multipliers)


def diagnose_objective(student: Student, failure: Failure) -> Mistake | None:
    return OBJECTIVE.diagnose(student, failure) or wrong_term(
        untidy_planes(student.bank),
        lambda p, factor: scalar(student.primal_objective(p.X, p.y, p.w, p.b, factor * p.C)),
        lambda p, factor: hinge_objective(p.w @ p.w, p.margins, factor * p.C),
        {"the term with the length of w": 0, "the term with the hinge losses": 1},
        PRIMAL,
    )


DIAGNOSES = with_exceptions(
    {
        **{probes.name: probes.diagnose for probes in (FUNCTIONAL, GEOMETRIC, W)},
        "primal_objective": diagnose_objective,
    }
)
