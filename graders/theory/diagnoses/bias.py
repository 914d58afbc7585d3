"""Mistakes in finding b from an optimal alpha. `compute_bias` and the solvers share them."""

from collections.abc import Callable

from graders.theory.cases import optima
from graders.theory.cases.bank_tools import Rng
from graders.theory.cases.seeded import with_round_off
from graders.theory.formulas import dots
from graders.theory.problems import Problem, Solved
from graders.theory.slips import Arguments, joined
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


def draw_optima(rng: Rng, is_exact: bool = True) -> list[Arguments]:
    """With two free multipliers, a wrong b is the same whether it is their mean or their median."""
    drawn = [Solved(**data) for _ in range(2) for data in optima.draw_mixed(rng)]
    return [
        {
            "X": p.X,
            "y": p.y,
            "alpha": p.alpha if is_exact else with_round_off(p.alpha, p.C),
            "C": p.C,
        }
        for p in drawn
        if p.free.sum() == 2
    ][-8:]


BIAS = Probes(
    "kkt.compute_bias",
    READING,
    draw_optima,
    {ROUND_OFF: lambda rng: draw_optima(rng, is_exact=False)},
    ask=lambda solution, X, y, alpha, C: solution.compute_bias(dots(X, X), y, alpha, C),
    optional=["C", "alpha"],
    subject="Your b",
)


def recognise(student: Student, bias_of: Callable[[Problem], float]) -> Mistake | None:
    """Name the mistake in the b of a solver whose alpha is optimal."""
    answered = BIAS.compare(student, lambda X, y, alpha, C: bias_of(Problem(X, y, C)), 0.02)
    return joined([answered.known(most=1)], READING)
