"""Mistakes in `pair_bounds` and `pair_step`."""

from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from graders.theory.cases.bank_tools import Rng
from graders.theory.cases.seeded import all_pairs, draw_steps
from graders.theory.core.smo_step import free_of_pair, step
from graders.theory.diagnoses.matching import holds
from graders.theory.problems import State
from graders.theory.slips.comparison import Arguments
from graders.theory.slips.probes import Probes
from svmgrade.checks import Failure, Mistake, Student, array

INTERVAL = "handout/smo.md#the-interval"
STEP = "handout/smo.md#the-pair-step"
NEW_BIAS = "handout/smo.md#the-new-bias"

ETA_ZERO = Mistake(
    "eta-zero",
    "It works on distinct points. Equal points have eta = 0, so the usual step divides by zero "
    "and that pair needs a case of its own.",
    "handout/smo.md#duplicate-points",
)
BIAS_FORMULA = Mistake(
    "pair-bias-formula",
    "new_alpha is right, so the slip is in the new b, or in an error that it is computed from.",
    NEW_BIAS,
)


def draw_pairs(rng: Rng) -> list[Arguments]:
    return [asdict(p) for product in (1.0, -1.0) for p in all_pairs(product)[1::3]]


@cache
def _steps() -> list[tuple[State, np.ndarray]]:
    return draw_steps(np.random.default_rng(0), copies=1)


def _arguments(p: State) -> Arguments:
    return {"K": p.K, "y": p.y, "alpha": p.alpha, "b": p.b, "i": p.i, "j": p.j, "C": p.C}


def ask_move(solution: Any, **arguments: Any) -> np.ndarray:
    """Clip the answer, because many solutions put a stray multiplier back into the box."""
    return array(solution.pair_step(*arguments.values())[0]).clip(0, arguments["C"])


BOUNDS = Probes("smo.pair_bounds", INTERVAL, draw_pairs)
MOVE = Probes(
    "smo.pair_step.alpha",
    STEP,
    lambda rng: [_arguments(p) for p, _ in _steps()],
    ask=ask_move,
    subject="new_alpha",
)
# With one free multiplier, right solutions all take b from the same point of the pair.
BIAS = Probes(
    "smo.pair_step.b",
    NEW_BIAS,
    lambda rng: [_arguments(p) for p, best in _steps() if len(free_of_pair(best, p)) == 1],
    ask=lambda solution, **arguments: solution.pair_step(*arguments.values())[1],
    subject="new_b",
)


def diagnose_step(student: Student, failure: Failure) -> Mistake | None:
    if not (moves := MOVE.compare(student))[0].is_right:
        return MOVE.explain(student, moves)
    if isinstance(failure.subject, State) and failure.subject.eta < 1e-12:
        return None if holds(student, [failure.subject], lambda p: step(student, p)) else ETA_ZERO
    if not (biases := BIAS.compare(student))[0].is_right:
        return BIAS.explain(student, biases) or BIAS_FORMULA
    return None
