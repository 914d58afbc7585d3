"""Mistakes in stage `margins`."""

from graders.theory.cases.bank_tools import Rng
from graders.theory.cases.seeded import draw_planes
from graders.theory.slips import Arguments
from graders.theory.slips.probes import BY_LABEL, Draw, Probes, term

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
    "margins.primal_objective",
    PRIMAL,
    planes(*"XywbC", rounds=2),
    helpers=["functional_margins"],
    parts={
        "the term with the length of w": term("primal_objective", "C", 0, 1),
        "the term with the hinge losses": term("primal_objective", "C", 1, 0),
    },
)
W = Probes("margins.primal_weights", WEIGHTS, draw_multipliers)

DIAGNOSES = {
    "functional_margins": FUNCTIONAL.diagnose,
    "geometric_margins": GEOMETRIC.diagnose,
    "primal_objective": OBJECTIVE.diagnose,
    "primal_weights": W.diagnose,
}
