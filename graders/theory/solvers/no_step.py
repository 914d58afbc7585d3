"""Explains why a solver does not move: its pair cannot, or its search offers the wrong pair."""

from dataclasses import replace

import numpy as np

from graders.theory.solvers import EQUAL_POINTS, GAP, STEP
from graders.theory.solvers.measures import FLAT, errors_of, has_room, steepest_pair
from graders.theory.solvers.origins import last_writers, lines_of, numbers
from graders.theory.solvers.quantities import Quantities
from graders.theory.solvers.run import Attempt, Run
from graders.theory.solvers.wrong_step import wrong_move
from graders.theory.solvers.wrong_value import wrong_bounds_call, wrong_value
from svmgrade.checks import Mistake, Origin, ancestors

_SMALL_MOVE = 1e-3

_EQUAL_POINTS = Mistake(
    "equal-points-not-moved",
    "But the two points are equal, so eta is 0, and your step does not move such a pair that way.",
    EQUAL_POINTS,
)
_SMALL_MOVE_SKIPPED = Mistake(
    "small-move-skipped", f"But the best move is less than {_SMALL_MOVE:g}, and it is skipped.", GAP
)
_TURNED_DOWN = Mistake(
    "pair-turned-down", "But a test turns the pair down before its step is computed.", STEP
)


def first_turned_down(run: Run, attempts: list[Attempt], *, may_skip: bool) -> Mistake | None:
    """Explain the first pair that stayed where it was, though it had room and D would have risen.

    With `may_skip`, the solver is allowed to leave out small moves and equal points.
    """
    for (i, j), attempt in {attempt.pair: attempt for attempt in attempts[::-1]}.items():
        q = Quantities.at(run, (i, j), attempt.start, attempt.end)
        way, least = int(np.sign(q.slope(j))), _SMALL_MOVE if may_skip else 1e-8
        if abs(q.slope(j)) <= run.tol or (may_skip and q.state.eta < FLAT):
            continue
        if q.state.can_gain(q.state.alpha[j] + way * least, way):
            found = why_unmoved(q, attempt.start)
            return found and about_pair(run, attempt.indices, found)
    return None


def about_pair(run: Run, indices: list[Origin], found: Mistake) -> Mistake:
    pair = " and ".join(str(index.value) for index in indices)
    when = "again and again" if run.recording.is_cut_short else "near the end"
    return replace(found, cause=f"Points {pair} are chosen {when}, and do not move. {found.cause}")


def why_unmoved(q: Quantities, start: int) -> Mistake | None:
    """Explain why the moments from `start` on do not move a pair that should move."""
    p, run, way = q.state, q.run, int(np.sign(q.slope(q.state.j)))
    rounds = (time for time in range(start, q.window.stop) if run.moments[time].kind == "round")
    end = next(rounds, q.window.stop)
    made = run.made_between(start, end)
    tests = [run.test_at(time) for time in run.statements(start, "if") if time < end][::-1]
    tests = [test for test in tests if any(o.time >= start for o in numbers(test.inputs))]
    divisions = list(filter(q.divides_by_eta, made))
    found = wrong_bounds_call(q)
    if not found and p.eta < FLAT:
        guards = [test for test in tests if any(q.ingredients(o) == {"K"} for o in test.inputs)]
        chosen = [o for o in numbers(made) if o.test and o.test.line in lines_of(guards)]
        functions = {line.function for line in lines_of(guards)}
        later = [
            t for t in tests if t.line and t.line.function in functions and t.time > guards[0].time
        ]
        ran = run.statements(guards[0].time + 1) if guards and not chosen else []
        steps = [*chosen[:1], *map(run.test_at, ran[:1]), *later[-1:], *guards, *divisions]
        found = _EQUAL_POINTS.at(*lines_of(steps or tests))
    if not found and not p.can_gain(p.alpha[p.j] + way * _SMALL_MOVE, way):
        found = _SMALL_MOVE_SKIPPED.at(*lines_of(tests or divisions))
    for origin in [*divisions, *(each for test in tests for each in test.inputs)]:
        found = found or wrong_value(q, origin)
    if not found and divisions:
        found = wrong_move(q, p.alpha, q.recent(made), tests)
    if not found and tests and not run.reads_tol(tests[0].time):  # that is the stopping rule
        fed = last_writers(origin for origin in tests[0].inputs if origin.time >= start)
        found = _TURNED_DOWN.at(*lines_of([tests[0], *fed]))
    opening = f"D would rise if alpha[{p.j}] went {'up' if way > 0 else 'down'}, and there is room."
    return found and replace(found, cause=f"{opening} {found.cause}")


def useless_pair(run: Run, indices: list[Origin], time: int) -> Mistake | None:
    """Explain why the search offers a pair that has nothing to gain."""
    p, alpha = run.problem, run.alpha_at(time)
    errors = errors_of(p, alpha)
    rising, falling = sorted((int(index.number) for index in indices), key=lambda k: errors[k])
    ways = [(rising, 1), (falling, -1)] if errors[falling] - errors[rising] > run.tol else []
    blocked = [k for k, way in ways if not has_room(p, alpha, k, way)]
    for k in blocked:
        if 0 < (left := min(alpha[k], p.C - alpha[k])):
            cause = (
                f"alpha[{k}] misses its bound by {left:.1g}, which is round-off. So it counts as "
                "able to move, but has no room."
            )
            return Mistake("round-off-left-free", cause, GAP).at(*lines_of(_last_writes(run, k)))
    gap, *best = steepest_pair(p, alpha)
    if gap <= run.tol or (ways and not blocked):
        return None
    cause = f"Points {best[0]} and {best[1]} could still move, with a gap of {gap:.3g}. "
    if blocked:
        cause += f"But your search offers point {blocked[0]}, which is at its bound already."
    else:
        cause += f"But your search offers points {rising} and {falling}, with no gap above tol."
    offered = {rising, falling}
    for k, way in zip(best, (1, -1), strict=True):
        position = sum(has_room(p, alpha, other, way) for other in range(k))
        if k not in offered and position in offered - set(best) and best[way > 0] in offered:
            cause += f" {position} is the position of point {k} within its set, and not its index."
    wrong = [index for index in indices if index.value in blocked]
    wrong += [o for o in indices if not np.isclose(errors[int(o.number)], errors[best]).any()]
    suspects = _search(run, [*wrong, *indices[::-1]], alpha)
    return Mistake("wrong-search", cause, GAP).at(*lines_of(suspects))


def _search(run: Run, indices: list[Origin], alpha: np.ndarray) -> list[Origin]:
    """Return the statements that chose these points. A wrong set of points comes first."""
    p = run.problem

    def hides_points(origin: Origin) -> bool:
        return not run.is_vector(origin.value) or bool(np.isinf(origin.value).any())

    found = [o for o in ancestors(indices, hides_points) if o.time > run.first_round]
    lists = [o for o in found if isinstance(o.value, list) and o.value and hides_points(o)]
    masks = [[has_room(p, alpha, k, way) for k in range(p.n)] for way in (1, -1)]
    sets = [*masks, *(np.flatnonzero(mask).tolist() for mask in masks)]
    outermost = [o for o in lists if not any(o in other.inputs for other in lists if other != o)]
    wrong = [origin for origin in outermost if origin.value not in sets]
    # A list of points is only as good as the mask that it was made from.
    masks_behind = [o for each in wrong if _is_indices(each) for o in each.inputs if o in lists]
    wrong = [*masks_behind[:1], *wrong]
    chosen = last_writers(indices)
    tests = [o.test for o in chosen if o.test and o.test.time >= o.time - 1]
    return [*wrong[:1], *chosen[:1], *tests[:1], *chosen, *wrong, *lists]


def _is_indices(origin: Origin) -> bool:
    return isinstance(origin.value, list) and type(origin.value[0]) is int


def _last_writes(run: Run, k: int) -> list[Origin]:
    """Return the statements of the last step that changed multiplier k, the one that did first."""
    moves = [move for move in run.moves if move.after[k] != move.before[k]]
    writes = [o for move in moves[-1:] for o in run.writes(move)]
    return [o for o in writes if abs(np.array(o.value)[k]) == moves[-1].after[k]]
