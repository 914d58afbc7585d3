"""Finds the mistake in `pair_bounds` or `pair_step`."""

from collections import Counter
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from graders.theory.cases.bank_tools import Rng
from graders.theory.cases.seeded import all_pairs, draw_steps, untidy_states
from graders.theory.core.smo import free_of_pair
from graders.theory.problems import State
from graders.theory.slips.comparison import Arguments, joined
from graders.theory.slips.probes import Probes
from graders.theory.solvers import INTERVAL, NEW_BIAS, STEP
from graders.theory.solvers.measures import FLAT, SKIPPABLE
from graders.theory.solvers.no_step import why_unmoved
from graders.theory.solvers.origins import lines_of
from graders.theory.solvers.quantities import Quantities
from graders.theory.solvers.run import Run
from graders.theory.solvers.wrong_bias import wrong_new_bias
from graders.theory.solvers.wrong_step import ETA_ZERO, wrong_step
from svmgrade.checks import Failure, Mistake, Student, StudentError, Watch, array

OTHER_POINT_MOVES = Mistake("other-point-moves", "A multiplier outside the pair changes.", STEP)
# These say only what the step did. On another pair the same slip may show more of itself.
_VAGUE = ("step-length", "step-backwards")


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
    """Take the words from a known wrong answer if there is one, and the lines from watching."""
    failed = failure.subject
    if isinstance(failure, StudentError):
        is_flat = isinstance(failed, State) and failed.eta < FLAT
        return ETA_ZERO if is_flat and "ZeroDivisionError" in failure.kinds else None
    known, watched = student.once(_known_slip), student.once(_watched_slip)
    if not known and not watched and isinstance(failed, State):
        return _watch(student, failed)
    if known and watched:
        return known.at(*watched.suspects)
    return known or watched


def _known_slip(student: Student) -> Mistake | None:
    for probes in (MOVE, BIAS):
        if not (case := probes.compare(student)[0]).is_right:
            return joined([case.known_slip(most=2)], probes.reading)
    return None


def _watched_slip(student: Student) -> Mistake | None:
    """Watch several steps, and take the line that most of them point to."""
    states = sorted(untidy_states(student.bank)[:24], key=lambda p: -np.count_nonzero(p.alpha))
    found = list(filter(None, (_watch(student, p) for p in states)))
    found = [mistake for mistake in found if mistake.reading != NEW_BIAS] or found
    found = [mistake for mistake in found if mistake.name not in _VAGUE] or found
    votes = Counter(mistake.suspects[:1] for mistake in found)
    return max(found, key=lambda mistake: votes[mistake.suspects[:1]], default=None)


def _watch(student: Student, p: State) -> Mistake | None:
    with student.watching(Watch(statements=500)) as recording:
        student.pair_step(p.K, p.y, p.alpha, p.b, p.i, p.j, p.C)
    run = Run(p, 0, recording)
    returned = run.flow.made[-1] if run.moments else []
    vectors = [origin for origin in returned if run.is_vector(origin.value)]
    biases = [origin for origin in returned if not isinstance(origin.value, list)]
    if run.answer is None or not vectors or not biases:
        return None
    q = Quantities(run, p, range(len(run.moments)))
    if np.abs(run.answer - p.alpha).max() <= SKIPPABLE:
        may_stay = p.eta < FLAT or p.is_near_best(p.alpha, SKIPPABLE)
        return None if may_stay else why_unmoved(q, 0)
    made = [o for o in q.recent(vectors) if run.is_vector(o.value) and not o.is_copy]
    if not np.allclose(np.delete(run.answer - p.alpha, q.pair), 0):
        return OTHER_POINT_MOVES.at(*lines_of(made))
    writes = list(filter(q.holds_multipliers, made[::-1])) or vectors
    after = Quantities(run, p, q.window, run.answer)
    return wrong_step(q, run.answer, writes) or wrong_new_bias(after, run.answer, biases[-1], 1)
