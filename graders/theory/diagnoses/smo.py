"""Mistakes in stage `smo`."""

from graders.theory.slips.exceptions import with_exceptions
from graders.theory.solvers.solver_diagnosis import EXACT, SIMPLIFIED
from graders.theory.solvers.step_diagnosis import BOUNDS, diagnose_step

UNANSWERED = {"simplified_smo": SIMPLIFIED.diagnose, "solve_smo": EXACT.diagnose}
DIAGNOSES = with_exceptions(
    {
        "pair_bounds": BOUNDS.diagnose,
        "pair_step": diagnose_step,
        **UNANSWERED,
    }
)
PICTURES = {"simplified_smo": SIMPLIFIED.draw, "solve_smo": EXACT.draw}
