"""Explains a solver whose steps are right, but that stops too early or never stops."""

import re
from collections import defaultdict

from graders.theory.solvers import GAP, QUIET_SWEEPS
from graders.theory.solvers.measures import steepest_pair
from graders.theory.solvers.multipliers import DUST
from graders.theory.solvers.no_step import about_pair, first_turned_down, useless_pair
from graders.theory.solvers.origins import last_writers, lines_of, numbers
from graders.theory.solvers.run import Run
from svmgrade.checks import Mistake, Origin, SourceLine, ancestors

_STALLED = 300  # moments without a move
_INNER_LOOP_LINES = 4


def wrong_ending(run: Run) -> Mistake | None:
    """Explain how a run of solve_smo ends, if it has not solved its problem."""
    end, moved, is_endless = len(run.moments), run.last_move(DUST), run.recording.is_cut_short
    if not run.multipliers or run.recording.failure or (is_endless and end - moved < _STALLED):
        return None
    gap, first, second = steepest_pair(run.problem, run.alpha_at(end))
    if not is_endless and gap <= run.tol:
        return None
    attempts = [a for a in run.attempts if a.start > moved and (a.end < end or not is_endless)]
    if found := first_turned_down(run, attempts, may_skip=False):
        return found
    stop = [run.test_at(time) for time in run.statements(moved) if run.reads_tol(time)][-1:]
    is_one_pair = len({frozenset(attempt.pair) for attempt in attempts}) == 1
    indices = attempts[-1].indices if is_one_pair else _indices_behind(run, stop, moved)
    if len(indices) == 2 and (found := useless_pair(run, indices, end)):
        return about_pair(run, indices, found) if is_one_pair else found
    lines = lines_of([*stop, *last_writers(o for test in stop for o in numbers(test.inputs))])
    if not is_endless:
        cause = (
            f"It stops although points {first} and {second} could still move, with a gap of "
            f"{gap:.3g}, which is more than tol = {run.tol:g}."
        )
        seen = [o for test in stop for o in numbers(test.inputs) if o.line and o.time > moved]
        cause += "".join(f" Your `{origin.name}` is {origin.number:.3g}." for origin in seen[:1])
        if not any(map(run.reads_tol, run.statements(run.first_round))) and gap < 0.1:
            cause += " Your loop never looks at tol, so its stopping test uses some other number."
        if stop and not run.moves:
            cause += " It makes no step at all, so check the signs of the errors and of the gap."
            lines += lines_of(o for o in run.made_between(0, run.first_round) if _is_signed(run, o))
        return Mistake("stopping-rule", cause, GAP).at(*run.last_decision(), *lines)
    if gap > run.tol:
        return None
    cause = f"alpha is optimal already, with a gap of {gap + 0:.2g}, but the loop goes on."
    tests = [run.line_at(time) for time in run.statements(moved, "while", "if")]
    return Mistake("stopping-rule", cause, GAP).at(*(lines or tests))


def _is_signed(run: Run, origin: Origin) -> bool:
    """Whether a value is y or -y, as the errors are before the first step."""
    return origin.value in (run.problem.y.tolist(), (-run.problem.y).tolist())


def endless_inner_loop(run: Run) -> Mistake | None:
    """Explain a short `while` loop, such as the draw of a partner, that goes round for ever."""
    start = max(len(run.moments) - _STALLED, 0)
    heads = [time for time in run.statements(start, "while") if run.flow.read[time]]
    lines = {run.line_at(time) for time in run.statements(start)}
    if not run.recording.is_cut_short or not heads or len(lines) > _INNER_LOOP_LINES:
        return None
    values = {
        (name, value)
        for moment in (run.moments[time] for time in heads)
        for name, value in moment.before.items()
        if name in moment.line.reads and type(value) is int
    }
    if not values or len(dict(values)) < len(values):
        return None
    held = " and ".join(f"`{name}` is {value}" for name, value in sorted(values))
    writers = [origin for origin in run.flow.read[heads[-1]] if origin.time >= start]
    cause = f"An inner loop never ends. Every time that its test is made, {held}."
    if len(values) == 2 and len(set(dict(values).values())) == 1 and run.problem.n == 2:
        cause += " The draw never gives the other point, so its range leaves one out."
    found = Mistake("inner-loop", cause, QUIET_SWEEPS)
    return found.at(*lines_of(writers), run.line_at(heads[-1]))


def step_limit(run: Run) -> list[SourceLine]:
    """Return the line that would end a run after a fixed number of steps, if there is one."""
    if not run.recording.is_complete or len(run.moves) < 2:
        return []
    counts: dict[tuple[SourceLine, str], dict[int, float]] = defaultdict(dict)
    is_in_while = any(m.line.kind == "while" and m.frame == 0 for m in run.moments)
    for time in run.statements(0, "for", "while", "if"):
        line, seen = run.moments[time].line, []
        if line.kind == "for" and "range" in line.reads and not is_in_while:
            seen = run.flow.made[time]
        elif line.kind != "for" and re.search("[<>]|==", line.source.text):
            seen = run.flow.read[time] if "%" not in line.source.text else []
        for origin in seen:
            if type(origin.value) is int and run.moments[time].frame == 0:
                counts[line.source, origin.name][time] = origin.number
    return [line for (line, _), values in counts.items() if _counts_steps(run, values)][::-1]


def _counts_steps(run: Run, values: dict[int, float]) -> bool:
    """Whether a number goes up by one from the first step to the last, and never starts again."""
    times, counts = list(values), list(values.values())
    is_throughout = times[0] < run.moves[1].start and times[-1] > run.moves[-2].end
    return (
        is_throughout and len(counts) > 2 and counts == [counts[0] + k for k in range(len(counts))]
    )


def _indices_behind(run: Run, stop: list[Origin], since: int) -> list[Origin]:
    """Return the points whose gap the stopping test looks at."""
    found = ancestors(stop, lambda o: o in stop or (type(o.value) is float and o.time > since))
    return [origin for origin in found[::-1] if run.is_index(origin.value) and origin.time > since]
