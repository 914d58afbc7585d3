"""Goes through the steps of a watched run, and returns the first thing that is wrong."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from graders.theory import formulas
from graders.theory.certificates import is_balanced, outside_box
from graders.theory.diagnoses.bias import NO_FREE_CASE
from graders.theory.problems import Solved
from graders.theory.slips.exceptions import is_empty_selection
from graders.theory.solvers import GAP, INTERVAL, STEP
from graders.theory.solvers.measures import FLAT, SKIPPABLE, errors_of, is_close, steepest_pair
from graders.theory.solvers.multipliers import Move
from graders.theory.solvers.origins import lines_of
from graders.theory.solvers.quantities import Quantities
from graders.theory.solvers.run import Run
from graders.theory.solvers.stale_cache import cache_names, stale_cache
from graders.theory.solvers.wrong_bias import wrong_new_bias
from graders.theory.solvers.wrong_step import ETA_ZERO, wrong_step
from svmgrade.checks import Mistake, Origin, SourceLine, StudentError, ancestors
from svmgrade.results import Figure, Layer

_MOST_STEPS = 150
_MAY_COME_FROM_A_SHORT_LOOP = ("stale-errors", "wrong-error", "wrong-search", "stopping-rule")


@dataclass
class Fault:
    """A mistake, with the run that shows it and the step at which it does."""

    run: Run | None
    mistake: Mistake
    move: Move | None = None

    def told(self) -> Mistake:
        """Return the mistake, with words on where it was seen."""
        if self.run is None:
            return self.mistake
        found = _with_short_loop(self.run, self.mistake)
        step = f" Step {self.move.number} goes wrong first." if self.move else ""
        opening = f"Your solver was watched on {self.run.problem.summary}.{step}"
        return replace(found, cause=f"{opening} {found.cause}")

    def figures(self) -> list[Figure]:
        """Draw D(alpha) step by step, until some time after the first wrong step."""
        if self.run is None or not self.run.moves:
            return []
        p, shown = self.run.problem, 2 * self.move.number + 20 if self.move else _MOST_STEPS
        states = [self.run.alpha_at(0), *(move.after for move in self.run.moves[:shown])]
        values = [formulas.dual(p.K, p.y, alpha) for alpha in states]
        values = values[: np.argmin(np.abs([*values, np.inf]) < 1e9)]
        steps = [float(step) for step in range(len(values))]
        layers = [Layer("line", steps, values, "your steps", "blue")]
        if isinstance(p, Solved):
            layers.append(
                Layer("line", [0, len(steps) - 1], [p.dual] * 2, "optimum", style="dashed")
            )
        if self.move and (k := self.move.number) < len(values):
            layers.append(Layer("points", [k], [values[k]], "first wrong step", "red", "ring"))
        caption = f"Your solver on the problem that it was watched on: {p.summary}."
        return [Figure("D(alpha), step by step", layers, "step", "D(alpha)", caption)]


def first_wrong_step(run: Run) -> Fault | None:
    """Find the first step that is not feasible, is not the best move, or spoils the cache."""
    if run.multipliers is None:
        return None
    p, start = run.problem, run.multipliers.start
    if not is_balanced(start, p) or outside_box(start, p).any():
        cause = (
            f"Every multiplier starts at {start[0]:.4g}, where sum(alpha * y) is "
            f"{start @ p.y:.4g}. Steps of a pair never change that sum."
        )
        first = next(filter(run.is_alpha, run.made_between(0, len(run.moments))), None)
        lines = lines_of(filter(None, [first]))
        return Fault(run, Mistake("solver-infeasible-start", cause, STEP).at(*lines))
    if found := _wrong_penalty(run) or _whole_numbers(run):
        return Fault(run, found)
    caches = cache_names(run)
    for move in _finished_moves(run):
        if found := _wrong_move(run, move) or stale_cache(run, move, caches):
            return Fault(run, found, move)
    return None


def first_wrong_bias(run: Run) -> Fault | None:
    """Find the first step after which a solver that keeps a b has a wrong one."""
    for move in _finished_moves(run):
        later = [attempt.start for attempt in run.attempts if attempt.start > move.end]
        new_b = run.bias_at(later[0]) if later else None
        if new_b and len(move.moved) == 2 and move.size > SKIPPABLE:
            if _levels_free_points(run, move.after, new_b.number):
                return None
            q = Quantities.at(run, move.moved, move.start, later[0], move.after)
            if found := wrong_new_bias(q, move.after, new_b, run.beginning_of(move)):
                return Fault(run, found, move)
    return None


def case_left_out(run: Run) -> Fault | None:
    """Explain an exception that comes from a bad index or set, equal points, or none free."""
    p, failure, end = run.problem, run.recording.failure, len(run.moments)
    if isinstance(failure, StudentError) and "IndexError" in failure.kinds:
        return _point_out_of_range(run, failure)
    if not isinstance(failure, StudentError) or not run.multipliers:
        return None
    gap, *best = steepest_pair(p, run.alpha_at(end))
    if gap > run.tol and failure.site and is_empty_selection(failure.site, set(failure.kinds)):
        cause = (
            f"It picks a point from an empty set, although points {best[0]} and {best[1]} could "
            "still move. Check which points belong to that set."
        )
        return Fault(run, Mistake("empty-search", cause, GAP))
    if not run.attempts:
        return None
    state = Quantities.at(run, run.attempts[-1].pair, end, end).state
    if "ZeroDivisionError" in failure.kinds and state.eta < FLAT:
        return Fault(run, ETA_ZERO)
    is_done = gap <= run.tol
    has_free = np.minimum(state.alpha, p.C - state.alpha).max() > 1e-7
    is_only_here = is_done and not has_free and not {"NameError", "TypeError"} & set(failure.kinds)
    return Fault(run, NO_FREE_CASE) if is_only_here else None


def changed_labels(run: Run) -> list[SourceLine]:
    """Return the line that gave y a second name, and the line that then changed it."""
    for time in run.statements(0):
        if "y" in run.moments[time].changed and "y" in run.moments[time].before:
            written = {origin.name for origin in run.flow.made[time]}
            aliases = [origin for origin in run.flow.read[time] if origin.name in written]
            return [*lines_of(aliases), run.line_at(time)]
    return []


def _point_out_of_range(run: Run, failure: StudentError) -> Fault | None:
    """Find the statement that made the index n, if the statement that raised has read it."""
    n, raised = run.problem.n, [line.line for line in failure.suspects[:1]]
    times = [time for time in run.statements(0) if run.line_at(time).line in raised]

    def is_too_large(origin: Origin) -> bool:
        return type(origin.value) is int and origin.value == n and origin.time > run.first_round

    indices = filter(is_too_large, run.flow.read[times[-1]] if times else ())
    lines = lines_of(filter(is_too_large, ancestors(indices, is_too_large)[::-1]))
    cause = f"The points are numbered from 0 to {n - 1}, but one is picked as {n}."
    return Fault(run, Mistake("point-out-of-range", cause, STEP).at(*lines)) if lines else None


def _wrong_penalty(run: Run) -> Mistake | None:
    """Find a helper whose parameter C is given tol, as when two arguments are swapped."""
    for time, moment in enumerate(run.moments):
        if moment.kind == "call" and moment.values.get("C") == run.tol != run.problem.C:
            helper = moment.line.source.function
            callers = [t for t in run.statements(time) if run.moments[t].frame < moment.frame]
            cause = f"`{helper}` is given tol where it expects C."
            return Mistake("arguments-swapped", cause, STEP).at(*map(run.line_at, callers[:1]))
    return None


def _whole_numbers(run: Run) -> Mistake | None:
    """Find multipliers that are still integers after they were given new values."""
    written = list(filter(run.is_alpha, run.made_between(0, len(run.moments))))
    later = [origin for origin in written if origin.time > run.first_round]
    if not later or any(np.array(origin.value).dtype.kind != "i" for origin in written):
        return None
    cause = f"`{written[0].name}` is an array of integers, so each new multiplier is cut short."
    return Mistake("integer-array", cause, STEP).at(*lines_of(written[:1]))


def _finished_moves(run: Run) -> list[Move]:
    """Leave out the last step of a run that was ended in the middle of it."""
    rounds = [time for time, moment in enumerate(run.moments) if moment.kind == "round"]
    end = len(run.moments)
    if not run.recording.is_complete:
        end = max(rounds if run.recording.failure else rounds[:-2], default=0)
    return [move for move in run.moves[:_MOST_STEPS] if move.end < end]


def _levels_free_points(run: Run, alpha: np.ndarray, b: float) -> bool:
    """Whether the errors of more than two free points sum to 0. Such a b is a fair choice too."""
    free = np.minimum(alpha, run.problem.C - alpha) > SKIPPABLE
    return free.sum() > 2 and bool(is_close((errors_of(run.problem, alpha) + b)[free].sum(), 0))


def _wrong_move(run: Run, move: Move) -> Mistake | None:
    if move.size <= SKIPPABLE:
        return None
    p, writes = run.problem, run.writes(move)
    chosen = [attempt.pair for attempt in run.attempts if attempt.start <= move.start]
    pair = list(chosen[-1]) if chosen and set(move.moved) <= set(chosen[-1]) else move.moved
    if writes and len(set(pair)) == 2:
        return wrong_step(Quantities.at(run, pair, move.start, move.end), move.after, writes)
    if not is_balanced(move.after, p):
        cause = f"alpha changes at {move.moved}, and sum(alpha * y) becomes {move.after @ p.y:.4g}."
        return Mistake("solver-loses-balance", cause, STEP).at(*lines_of(writes[::-1]))
    if outside_box(move.after, p).any():
        cause = f"A multiplier leaves [0, C = {p.C:g}]."
        return Mistake("solver-leaves-box", cause, INTERVAL).at(*lines_of(writes[::-1]))
    return None


def _with_short_loop(run: Run, found: Mistake) -> Mistake:
    """Add a loop that leaves out the first or the last point, if that fits the mistake."""
    n, seen = run.problem.n, defaultdict(set)
    for time in run.statements(0, "for") if found.name in _MAY_COME_FROM_A_SHORT_LOOP else ():
        moment, made = run.moments[time], run.flow.made[time]
        sizes = [moment.values.get(name) for name in moment.line.reads]
        if len(made) == 1 and ("len" in moment.line.reads or n in sizes):
            seen[moment.line.source].add(made[0].number)
    for line, points in seen.items():
        for k in (0, n - 1):
            if points == set(range(n)) - {k}:
                cause = f"{found.cause} One of your loops leaves out point {k}."
                return replace(found, cause=cause).at(line, *found.suspects)
    return found
