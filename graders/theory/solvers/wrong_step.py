"""Explains a step of a pair that does not end at the best point of its line."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graders.theory import formulas
from graders.theory.problems import State
from graders.theory.solvers import EQUAL_POINTS, INTERVAL, STEP
from graders.theory.solvers.measures import FLAT, NEAR, is_close
from graders.theory.solvers.origins import last_writers, lines_of, numbers
from graders.theory.solvers.quantities import Quantities
from graders.theory.solvers.wrong_value import wrong_bounds_call, wrong_value
from svmgrade.checks import Mistake, Origin

ETA_ZERO = Mistake(
    "eta-zero",
    "The two points are equal, so eta is 0, or by round-off a tiny number of either sign. Such a "
    "pair needs a case of its own, which does not divide by eta.",
    EQUAL_POINTS,
)


def wrong_step(q: Quantities, after: np.ndarray, writes: list[Origin]) -> Mistake | None:
    """Judge one step. `writes` are the values that alpha took during it, in order."""
    p, used = q.state, q.recent(writes)
    right = [k for k in q.pair if q.is_best(k, after[k])]
    if len(right) == 2 or (p.eta < FLAT and _is_harmless(p, after)):
        return None
    found = wrong_bounds_call(q)
    if not found and p.eta < FLAT and not (right and _is_uphill(q, after)):
        found = ETA_ZERO.at(*lines_of(list(filter(q.divides_by_eta, used[::-1])) or used))
    if not found and right:
        return _wrong_partner(q, after, used, right[0])
    found = found or wrong_value(q, writes[0]) or _unbalanced(q, after, writes)
    found = found or wrong_move(q, after, used)
    return replace(found, cause=f"{_outcome(p, after)} {found.cause}")


def wrong_move(
    q: Quantities, after: np.ndarray, used: list[Origin], tests: Sequence[Origin] = ()
) -> Mistake:
    """Explain a wrong move whose errors and eta look right.

    `used` are the values behind it and `tests` the `if`s that it passed, the latest first.
    """
    p, moves = q.state, (after - q.state.alpha)[q.pair]
    values = [o for o in numbers(used[::-1]) if not o.is_copy or q.divides_by_eta(o)]
    limits = list(filter(q.is_limit, values))
    divisions = list(filter(q.divides_by_eta, used[::-1]))[:1]
    later = [o for o in values if o not in limits and any(o.time >= d.time for d in divisions)]
    results = [o for o in later if is_close(abs(o.number), [*after[q.pair], *abs(moves)]).any()]
    found = _lost(q, later, used, tests) or _partners_limits(q, after, used)
    if found := found or _wrong_limits(q, after, limits, later, results):
        return found
    signed = [origin for origin in values[::-1] if q.role(origin) in ("error", "eta", "score")]
    first_wrong = numbers(q.wrong_chain(used[0]))[:1]
    lines = lines_of([*first_wrong, *divisions, *results[:1], *signed] or used)
    etas = [o for test in [*tests, *(u.test for u in used if u.test)] for o in numbers(test.inputs)]
    for eta in [o for o in etas if not divisions and is_close(o.number, -p.eta)][:1]:
        cause = (
            f"`{eta.name}` is {eta.number:.4g}, which is minus eta. So your test on it takes two "
            "different points for equal ones."
        )
        return Mistake("eta-sign", cause, STEP).at(*lines_of([eta]), *lines)
    if not moves.any():
        cause = "The step comes out as 0, as one in the wrong direction does after clipping."
        return Mistake("step-backwards", cause, STEP).at(*lines)
    if not _is_uphill(q, after):
        cause = "The step goes the wrong way, so a sign is wrong in it, in eta or in an error."
        return Mistake("step-backwards", cause, STEP).at(*lines)
    ratio = np.abs(moves).max() * p.eta / abs(q.slope(p.j))
    cause = f"The step is {ratio:.3g} times as long as the way to the top of the parabola."
    if ratio > 1 and q.is_end(after[p.j]):
        cause = "The step runs past the top of the parabola, as far as the wall."
    return Mistake("step-length", cause, STEP).at(*lines)


def _lost(
    q: Quantities, later: list[Origin], used: list[Origin], tests: Sequence[Origin]
) -> Mistake | None:
    """Find a variable that held the right new multiplier, which then did not reach alpha."""
    best = [o for o in later if o.value and any(q.is_best(k, o.number) for k in q.pair)]
    # A test that looks at the right value or move, and then leaves the pair alone, has lost it too.
    tested = [o for test in tests[:1] for o in numbers(test.inputs) if o.line and o.inputs]
    j, old = q.state.j, q.state.alpha[q.state.j]
    best += [o for o in tested if q.is_best(j, o.number) or q.is_best(j, old + o.number)]
    if not best:
        return None
    following = [origin for origin in used[::-1] if origin.time > best[-1].time]
    passed = [*tests, *(origin.test for origin in following if origin.test)]
    passed = [test for test in passed if test.time > best[-1].time]
    changed = [origin for origin in following if not origin.is_copy]
    cause = f"`{best[-1].name}` still holds the right value, so it is lost after that."
    if tests and best[-1] in tests[0].inputs:
        cause = f"`{best[-1].name}` still holds the right value, but a test then skips the move."
        if q.slope(j) < 0:
            cause += " A move downwards is negative, and it is only its size that counts."
    return Mistake("step-lost", cause, STEP).at(*lines_of([*passed[:1], *changed, *following]))


def _partners_limits(q: Quantities, after: np.ndarray, used: list[Origin]) -> Mistake | None:
    """Find a multiplier that stops at an end of its partner's interval, and not of its own."""
    for k, partner in (q.pair, q.pair[::-1]):
        is_inside = NEAR < after[k] < q.state.C - NEAR and after[k] != q.state.alpha[k]
        if is_inside and q.is_end(after[k], partner) and not q.is_end(after[k], k):
            cause = f"alpha[{k}] is clipped to the interval of its partner, alpha[{partner}]."
            calls = [caller for _, caller in q.calls_of("pair_bounds")]
            ends = [origin for origin in numbers(used[::-1]) if is_close(origin.number, after[k])]
            return Mistake("bounds-of-partner", cause, INTERVAL).at(*calls, *lines_of(ends))
    return None


def _wrong_limits(
    q: Quantities,
    after: np.ndarray,
    limits: list[Origin],
    later: list[Origin],
    results: list[Origin],
) -> Mistake | None:
    """Blame the clipping if the step was right before it, or if it stops at a false end."""
    reached = [limit for limit in limits if is_close(limit.number, after[q.pair]).any()]
    false_ends = [limit for limit in reached if not q.is_end(limit.number)]
    targets = [*after[q.pair], *(origin.number for origin in later)]
    targets += [q.state.alpha[q.state.j] + origin.number for origin in later]
    if not false_ends and not any(q.is_top(k, value) for value in targets for k in q.pair):
        return None
    steps = [*later, *(origin.test for origin in later if origin.test)]
    clips = [step for step in steps if any(q.is_limit(each) for each in numbers(step.inputs))]
    cause = "The move is not clipped to exactly the interval that keeps both in the box."
    suspects = [*false_ends[-1:], *clips[:2], *results[:1], *limits[::-1], *later]
    return Mistake("step-limits", cause, INTERVAL).at(*lines_of(suspects))


def _unbalanced(q: Quantities, after: np.ndarray, writes: list[Origin]) -> Mistake | None:
    """Blame the writes if they break the balance, unless a wall has cut one of them short."""
    change = (after - q.state.alpha) @ q.state.y
    moved = after[after != q.state.alpha]
    if abs(change) < NEAR or np.isin(moved, (0, q.state.C)).any():
        return None
    cause = f"The two do not move in step: sum(alpha * y) changes by {change:.4g}."
    return Mistake("solver-loses-balance", cause, STEP).at(*lines_of(last_writers(writes)))


def _wrong_partner(q: Quantities, after: np.ndarray, used: list[Origin], right: int) -> Mistake:
    """One of the pair is right. The slip comes after the statement that first had its value."""
    p, wrong, moves = q.state, sum(q.pair) - right, after - q.state.alpha
    start = min((origin.time for origin in used if q.divides_by_eta(origin)), default=0)
    values = [origin for origin in numbers(used[::-1]) if origin.time >= start]
    known = [o for o in values if is_close(abs(o.number), [after[right], abs(moves[right])]).any()]
    later = [o for o in values if known and o.time > known[0].time and not o.is_copy and o.inputs]
    later = [o for o in later if not is_close(o.number, [after[right], moves[right]]).any()]
    writes = [o for o in used[::-1] if q.holds_multipliers(o) and not o.is_copy]
    writes = [o for o in writes if is_close(abs(np.array(o.value)[wrong]), abs(after[wrong]))]
    cause = (
        f"alpha[{right}] rightly changes by {moves[right] + 0:.4g}, but alpha[{wrong}] changes by "
        f"{moves[wrong] + 0:.4g}. Their labels are {p.y[right]:+g} and {p.y[wrong]:+g}, so "
        f"sum(alpha * y) changes by {moves @ p.y:.4g}."
    )
    mirrored = np.clip(p.alpha[wrong] + p.y[right] * p.y[wrong] * moves[right], 0, p.C)
    if is_close(after[wrong], mirrored) and not q.is_top(wrong, after[wrong]):
        cause += " The partner goes the wrong way. Its direction depends on both labels."
    elif q.is_top(wrong, after[wrong]):
        cause += " One of the two is not kept to the interval that the other allows."
        later = [*(o for o in values if is_close(o.number, after[wrong]) and not o.is_copy), *later]
    tests = [origin.test for origin in used if origin.test and not origin.inputs]
    suspects = [*later[:1], *writes[:1], *later[::-1], *tests] or used
    return Mistake("partner-does-not-follow", cause, STEP).at(*lines_of(suspects))


def _is_uphill(q: Quantities, after: np.ndarray) -> bool:
    return any((after[k] - q.state.alpha[k]) * q.slope(k) > 0 for k in q.pair)


def _is_harmless(p: State, after: np.ndarray) -> bool:
    """Whether a step is feasible and no worse than none."""
    loss = formulas.dual(p.K, p.y, p.alpha) - formulas.dual(p.K, p.y, after)
    worst = max(-after.min(), after.max() - p.C, abs((after - p.alpha) @ p.y), loss)
    return bool(np.isfinite(after).all() and worst < NEAR)


def _outcome(p: State, after: np.ndarray) -> str:
    for k in (p.j, p.i):
        if not -NEAR <= after[k] <= p.C + NEAR:
            return f"alpha[{k}] becomes {after[k]:.4g}, which is outside [0, C = {p.C:g}]."
    k = p.j if after[p.j] != p.alpha[p.j] else p.i
    move = f"alpha[{k}] goes from {p.alpha[k] + 0:.4g} to {after[k] + 0:.4g}"
    before, now = (formulas.dual(p.K, p.y, alpha) for alpha in (p.alpha, after))
    if now < before - NEAR:
        return f"{move}, and D falls from {before + 0:.4g} to {now:.4g}."
    return f"{move}, which is not the best point of the pair's line."
