"""Mistakes in finding b from an optimal alpha. `compute_bias` and the solvers share them."""

from collections.abc import Callable

from graders.theory.cases import optima
from graders.theory.cases.bank_tools import Data
from graders.theory.cases.seeded import with_round_off
from graders.theory.formulas import dots
from graders.theory.problems import Problem, Solved
from graders.theory.slips.comparison import Arguments
from graders.theory.slips.probes import Probes
from svmgrade.checks import Mistake, Student

READING = "handout/kkt.md#the-bias"

NO_FREE_CASE = Mistake(
    "bias-no-free-case",
    "The case with no free multiplier goes wrong. The points at 0 and at C then each bound b from "
    "one side, and b must lie between those bounds.",
    READING,
)
ROUND_OFF = Mistake(
    "round-off-counted-as-free",
    "A multiplier that misses 0 or C only by round-off is taken for free. Compare with a small "
    "threshold, not exactly.",
    "handout/kkt.md#three-kinds-of-multiplier",
)


def _arguments(problems: Data, *, is_exact: bool = True) -> list[Arguments]:
    return [
        {
            "X": p.X,
            "y": p.y,
            "alpha": p.alpha if is_exact else with_round_off(p.alpha, p.C),
            "C": p.C,
        }
        for p in (Solved(**data) for data in problems)
    ]


BIAS = Probes(
    "kkt.compute_bias",
    READING,
    lambda rng: _arguments(optima.draw_mixed(rng)),
    {ROUND_OFF: lambda rng: _arguments(optima.draw_mixed(rng), is_exact=False)},
    ask=lambda solution, X, y, alpha, C: solution.compute_bias(dots(X, X), y, alpha, C),
    subject="Your b",
)


def recognise(student: Student, bias_of: Callable[[Problem], float]) -> Mistake | None:
    """Name the mistake in the b of a solver whose alpha is optimal."""
    return BIAS.recognise(student.bank, lambda X, y, alpha, C: bias_of(Problem(X, y, C)), 0.02)
