"""Explains a b that does not fit the solver's own alpha."""

import numpy as np

from graders.theory.certificates import TOL_ALLOWANCE, kkt_violations
from graders.theory.diagnoses.bias import NO_FREE_CASE
from graders.theory.solvers import GAP, NEW_BIAS
from graders.theory.solvers.measures import errors_of, holds_errors, is_close, steepest_pair
from graders.theory.solvers.multipliers import DUST
from graders.theory.solvers.origins import last_writers, lines_of, numbers, spoken
from graders.theory.solvers.quantities import Quantities
from graders.theory.solvers.run import Run
from svmgrade.checks import Mistake, Origin, ancestors

_CLEARLY = 1e-4


def wrong_new_bias(q: Quantities, after: np.ndarray, new_b: Origin, since: int) -> Mistake | None:
    """Judge b after a right step that began at the moment `since`."""
    p, b = q.state, new_b.number
    room = np.minimum(after, p.C - after)
    free = [k for k in q.pair if room[k] > _CLEARLY]
    if not free or any(0 < room[k] <= _CLEARLY for k in q.pair):
        return None
    needed = -errors_of(p, after)
    if abs(b - needed[free[0]]) <= _CLEARLY:
        return None
    seen = (
        f"alpha[{free[0]}] is now free, so its error must be 0. With your b = {b + 0:.4g} it is "
        f"{b - needed[free[0]]:.4g}."
    )
    [source] = last_writers([new_b])
    used = q.recent([source])
    if source.time < since or (b == p.b and b):
        cause = f"{seen} The step leaves {spoken(new_b)} as it was."
        made = numbers(q.run.made_between(since, q.window.stop))
        for origin in [o for o in made if is_close(o.number, needed[free[0]])][-1:]:
            cause += f" The right value is in {spoken(origin)}, but is not passed on."
        ran = (q.run.moments[time] for time in q.run.statements(since) if time <= q.window.stop)
        taken = [o for o in q.run.made_between(since, q.window.stop) if q.run.is_alpha(o)]
        taken = [origin for origin in taken if q.run.moments[origin.time].frame == 0]
        calls = [moment.line.source for moment in ran if "pair_step" in moment.line.reads]
        return Mistake("pair-bias-kept", cause, NEW_BIAS).at(
            *calls[:1], *lines_of([*taken[-1:], new_b])
        )
    without_b = [o for o in used if _is_error_without_b(q, o) and not o.is_copy]
    if p.b and without_b and is_close(b - needed[free[0]], p.b):
        cause = f"{seen} That is the old b: the errors that the new b is made from leave out b."
        return Mistake("errors-without-bias", cause, NEW_BIAS).at(*lines_of([*without_b, source]))
    if is_close(b, np.append(needed[q.pair], needed[q.pair].mean())).any():
        tests = [q.run.test_at(time) for time in q.run.statements(since) if time <= new_b.time]
        tests = [test for test in tests[::-1] if any(o.value == p.C for o in test.inputs)]
        cause = f"{seen} b is taken, at least in part, from the point of the pair that is not free."
        return Mistake("pair-bias-choice", cause, NEW_BIAS).at(*lines_of([*tests[:2], source]))
    cause = f"{seen} alpha is right, so the slip is in how the new b is computed."
    return Mistake("pair-bias-formula", cause, NEW_BIAS).at(
        *lines_of([*q.wrong_chain(source), source])
    )


def _is_error_without_b(q: Quantities, origin: Origin) -> bool:
    values = np.array(origin.value, dtype=float)
    if values.shape == q.errors.shape:
        return bool(is_close(values, q.errors).all())
    return values.size == 1 and bool(is_close(values, q.errors[q.pair]).any())


def wrong_final_bias(run: Run) -> Mistake | None:
    """Judge the b that a solver returns with an alpha that needs no further step."""
    p, alpha, b = run.problem, run.answer, run.returned_bias
    if alpha is None or b is None or steepest_pair(p, alpha)[0] > 2 * TOL_ALLOWANCE * run.tol:
        return None
    violations = np.nan_to_num(kkt_violations(alpha, b, p), nan=np.inf)
    if violations.max() <= 2 * TOL_ALLOWANCE * run.tol:
        return None
    returned = [o for o in run.flow.made[-1] if not isinstance(o.value, list)][-1:]
    sources = last_writers(returned)
    since = run.last_move(DUST)
    used = ancestors(sources, lambda o: o.time > since and not run.is_index(o.value))
    used = [o for o in used if o.time > since and not _are_errors(run, o, alpha)]
    kept = [o for source in sources for o in source.inputs if o is run.bias_at(source.time)]
    lines = lines_of(
        [
            *sources,
            *last_writers(kept),
            *(o for o in used if not run.is_index(o.value) and not o.is_copy),
        ]
    )
    free = np.flatnonzero(np.minimum(alpha, p.C - alpha) > _CLEARLY * p.C)
    if not free.size:
        return NO_FREE_CASE.at(*lines)
    cause = (
        f"The b that you return does not fit your own alpha. It is {b + 0:.4g}, which gives the "
        f"free point {free[0]} the error {errors_of(p, alpha)[free[0]] + b:.4g}, not 0."
    )
    made_from = [o for source in sources for o in source.inputs if o.line]
    made_from += [o for each in numbers(made_from) if each.time > since for o in each.inputs]
    is_from_errors = any(_are_errors(run, origin, alpha) for origin in made_from)
    if abs(b) <= run.tol and (is_from_errors or any(o.value for o in numbers(made_from))):
        cause += " It is as small as the gap, which is the difference of two ends. b must lie "
        return Mistake("bias-is-gap", f"{cause}between those ends.", GAP).at(*lines)
    return Mistake("solver-bias", cause, GAP).at(*lines)


def _are_errors(run: Run, origin: Origin, alpha: np.ndarray) -> bool:
    return run.is_vector(origin.value) and holds_errors(np.array(origin.value), run.problem, alpha)
