"""Rules for what steers a solver between its steps: its start, its pairs, its sweeps, its end."""

import itertools
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from graders.theory import formulas
from graders.theory.certificates import TOL_ALLOWANCE, is_balanced, kkt_violations, outside_box
from graders.theory.diagnoses.bias import NO_FREE_CASE
from graders.theory.solvers.run import ROUND_OFF, Attempt, Run, floats
from graders.theory.solvers.step import (
    SKIPPABLE,
    Finding,
    Step,
    first,
    holds_errors,
    is_close,
    least_violation,
)
from graders.theory.solvers.step_rules import ETA_ZERO, STEP, can_gain, known_error, no_move
from svmgrade.checks import Mistake, Origin, SourceLine, StudentError, ancestors

SWEEPS = "handout/smo.md#quiet-sweeps-for-simplified_smo"
GAP = "handout/smo.md#the-gap-for-solve_smo"

_STALLED = 300  # moments without a move
_INNER_LOOP_LINES = 4
_CLEAR_VIOLATION = 0.02
_MANY_SWEEPS = 7


def wrong_start(run: Run) -> Finding | None:
    written = list(filter(run.is_alpha, run.made()))
    if not is_balanced(run.start, run.problem) or outside_box(run.start, run.problem).any():
        cause = (
            f"Every multiplier starts at {run.start[0]:.4g}, where sum(alpha * y) is "
            f"{run.start @ run.problem.y:.4g}. Steps of a pair never change that sum."
        )
        return Finding(Mistake("solver-infeasible-start", cause, STEP), first(written))
    is_whole = all(np.array(origin.value).dtype.kind == "i" for origin in written)
    if is_whole and any(origin.time > run.first_round for origin in written):
        cause = f"`{written[0].name}` is an array of integers, so each new multiplier is cut short."
        return Finding(Mistake("integer-array", cause, STEP), written[0])
    return None


def wrong_exception(run: Run) -> Finding | None:
    """Explain an exception that comes from a bad index or set, equal points, or none free."""
    p, failure, alpha = run.problem, run.recording.failure, run.alpha_at(run.end)
    if not isinstance(failure, StudentError):
        return None
    raised = [one for one in run.statements(0) if one.line in failure.suspects[:1]][-1:]
    is_done = 2 * least_violation(p, alpha) <= run.tol

    def is_too_large(origin: Origin) -> bool:
        return type(origin.value) is int and origin.value == p.n and origin.time > run.first_round

    indices = [one for statement in raised for one in statement.inputs if is_too_large(one)]
    if "IndexError" in failure.kinds and indices:
        cause = f"The points are numbered from 0 to {p.n - 1}, but one is picked as {p.n}."
        picked = list(filter(is_too_large, ancestors(indices, is_too_large)))
        return Finding(Mistake("point-out-of-range", cause, STEP), picked[-1])
    sketches = (failure.site.arguments or failure.site.values).values() if failure.site else ()
    if "ValueError" in failure.kinds and not is_done and any(0 in one.shape for one in sketches):
        cause = "It picks a point from an empty set, although a pair could still move."
        return Finding(Mistake("empty-search", cause, GAP), first(raised))
    if not run.attempts or {"NameError", "TypeError"} & set(failure.kinds):
        return None
    is_flat = Step.at(run, run.attempts[-1].pair, run.end, run.end).is_flat
    if "ZeroDivisionError" in failure.kinds and is_flat:
        return Finding(ETA_ZERO, first(raised))
    has_free = np.minimum(alpha, p.C - alpha).max() > 1e-7
    return Finding(NO_FREE_CASE, first(raised)) if is_done and not has_free else None


def endless_inner_loop(run: Run) -> Finding | None:
    """Explain a short `while` loop, such as the draw of a partner, that goes round for ever."""
    start = max(run.end - _STALLED, 0)
    heads = [head for head in run.statements(start, "while") if head.inputs]
    is_short = len({one.line for one in run.statements(start)}) <= _INNER_LOOP_LINES
    values = {(o.name, o.value) for head in heads for o in head.inputs if type(o.value) is int}
    if not (run.recording.is_cut_short and is_short and 0 < len(values) == len(dict(values))):
        return None
    held = " and ".join(f"`{name}` is {value}" for name, value in sorted(values))
    cause = f"An inner loop never ends. Every time that its test is made, {held}."
    renewed = [origin for origin in heads[-1].inputs if origin.time >= start]
    return Finding(Mistake("inner-loop", cause, SWEEPS), first(renewed or heads))


def short_loop(run: Run) -> tuple[str, SourceLine] | None:
    """Find a loop over the points that leaves out the first or the last."""
    n, seen = run.problem.n, defaultdict(set)
    for head in run.statements(0, "for"):
        moment, made = run.moments[head.time], run.flow.made[head.time]
        sizes = [moment.values.get(name) for name in moment.line.reads]
        if len(made) == 1 and ("len" in moment.line.reads or n in sizes):
            seen[moment.line.source].add(made[0].number)
    for (line, points), k in itertools.product(seen.items(), (0, n - 1)):
        if points == set(range(n)) - {k}:
            return f"One of your loops leaves out point {k}.", line
    return None


def wrong_final_bias(run: Run) -> Finding | None:
    """Judge the b that a solver returns with an alpha that needs no further step."""
    p, alpha, b, allowed = run.problem, run.alpha, run.b, TOL_ALLOWANCE * run.tol
    if alpha is None or b is None or not least_violation(p, alpha) <= allowed / 2:
        return None
    if kkt_violations(alpha, b, p).max() <= allowed:
        return None
    returned = first([one for one in run.flow.made[-1] if not isinstance(one.value, list)][-1:])
    free = np.flatnonzero(np.minimum(alpha, p.C - alpha) > 1e-4 * p.C)
    if not free.size:
        return Finding(NO_FREE_CASE, returned)
    cause = "Your alpha is optimal, but the b that you return does not fit it."
    if 0 < abs(b) <= run.tol:
        cause += " It is as small as the gap between two ends, but b must lie between those ends."
        return Finding(Mistake("bias-is-gap", cause, GAP), returned)
    return Finding(Mistake("solver-bias", cause, GAP), returned)


# The rules below are for solve_smo.


def wrong_ending(run: Run) -> Finding | None:
    """Explain a solver whose steps are right, but that stops too early or never stops."""
    moved, is_endless = run.last_move(ROUND_OFF), run.recording.is_cut_short
    gap = 2 * least_violation(run.problem, run.alpha_at(run.end))
    if run.recording.failure or (run.end - moved < _STALLED if is_endless else gap <= run.tol):
        return None
    attempts = [a for a in run.attempts if a.start > moved and (a.end < run.end or not is_endless)]
    if found := _pair_turned_down(run, attempts, may_skip=False):
        return found
    stop = first([one for one in run.statements(moved) if run.reads_tol(one)][-1:])
    if len({frozenset(attempt.pair) for attempt in attempts}) == 1:
        indices = attempts[-1].indices
    else:  # the points whose gap the stopping test looks at
        read = ancestors(stop.inputs if stop else [], lambda one: type(one.value) is float)
        indices = [one for one in read[::-1] if run.is_index(one.value) and one.time > moved]
    if len(indices) == 2 and (found := _useless_pair(run, indices, gap)):
        return found
    tests = [one for one in run.statements(moved, "if", "while") if _is_own(run, one)]
    if is_endless:
        cause = f"alpha is optimal already, with a gap of {gap + 0:.2g}, but the loop goes on."
        wrong = stop or first(tests)
        return Finding(Mistake("stopping-rule", cause, GAP), wrong) if gap <= run.tol else None
    cause = f"It stops although the gap is {gap:.3g}, which is more than tol = {run.tol:g}."
    for origin in [one for one in floats(stop.inputs if stop else []) if one.time > moved][:1]:
        cause += f" Your `{origin.name}` is {origin.number:.3g}."
    if not any(map(run.reads_tol, run.statements(run.first_round))) and gap < 0.1:
        cause += " Your loop never looks at tol, so its stopping test uses some other number."
    if stop and not run.moves:
        cause += " It makes no step at all. Check the errors, and which points may be picked."
    return Finding(Mistake("stopping-rule", cause, GAP), first(tests[-1:]) or stop)


def step_limit(run: Run) -> list[SourceLine]:
    """Return the lines that would end a run after a fixed number of steps."""
    if not run.recording.is_complete or len(run.moves) < 2:
        return []
    counts: dict[tuple[SourceLine, str], dict[int, float]] = defaultdict(dict)
    is_in_while = any(_is_own(run, head) for head in run.statements(0, "while"))
    for statement in run.statements(0, "for", "while", "if"):
        line, seen = run.moments[statement.time].line, statement.inputs
        if line.kind == "for":
            seen = (
                run.flow.made[statement.time] if "range" in line.reads and not is_in_while else []
            )
        for origin in seen if _is_own(run, statement) and "%" not in line.source.text else ():
            if type(origin.value) is int:
                counts[line.source, origin.name][statement.time] = origin.number
    return [
        line
        for (line, _), values in reversed(counts.items())
        if min(values) < run.moves[1].start and max(values) > run.moves[-2].end
        if len(values) > 2 and (np.diff(list(values.values())) == 1).all()
    ]


def recomputes_errors(run: Run) -> bool:
    """Whether the errors after each step are made without the errors from before it."""

    def errors_among(origins: list[Origin], alpha: np.ndarray) -> list[Origin]:
        vectors = [origin for origin in origins if run.is_vector(origin.value) and origin.line]
        return [one for one in vectors if holds_errors(np.array(one.value), run.problem, alpha)]

    for move, following in itertools.pairwise(run.moves):
        new = errors_among(run.made(move.start, following.start), move.after)
        recent = [one for one in run.made(move.start, following.start) if not run.is_alpha(one)]
        if not new or errors_among(ancestors(new, recent.__contains__), move.before):
            return False
    return len(run.moves) > 2


def _pair_turned_down(run: Run, attempts: list[Attempt], *, may_skip: bool) -> Finding | None:
    """Explain a pair that stayed where it was, though D would have risen.

    With `may_skip`, the solver is allowed to leave out small moves and equal points.
    """
    for (i, j), attempt in {attempt.pair: attempt for attempt in attempts}.items():
        step = Step.at(run, (i, j), attempt.start, attempt.end)
        if i == j or not can_gain(step, run.tol):
            continue
        if may_skip and (step.is_flat or np.abs(step.about_best - step.before).max() < 2e-3):
            continue
        if found := no_move(step, attempt.start):
            cause = f"Points {i} and {j} are chosen and could raise D, but do not move."
            found.mistake = replace(found.mistake, cause=f"{cause} {found.mistake.cause}")
        return found
    return None


def _useless_pair(run: Run, indices: list[Origin], gap: float) -> Finding | None:
    """Explain why the search offers a pair that has nothing to gain."""
    p, pair = run.problem, [int(index.number) for index in indices]
    step = Step.at(run, pair, run.end, run.end)
    room = np.minimum(step.before, p.C - step.before)
    if can_gain(step, run.tol):
        return None
    is_apart = np.ptp(step.errors()[pair]) > run.tol
    for k in [k for k in pair if is_apart and 0 < room[k] < 1e-7]:
        cause = (
            f"alpha[{k}] misses its bound by {room[k]:.1g}, which is round-off. So it counts as "
            "able to move, but has no room."
        )
        writes = [one for one in run.made() if run.is_alpha(one)]
        last = [one for one in writes if abs(np.array(one.value)[k]) == step.before[k]]
        return Finding(Mistake("round-off-left-free", cause, GAP), first(last))
    if gap <= run.tol and not is_apart:
        return None
    cause = f"Your search offers points {pair[0]} and {pair[1]}, "
    if is_apart:
        cause += "but one is at its bound and cannot move that way. Check which points it may pick."
    else:
        cause += f"which have nothing to gain, although another pair has a gap of {gap:.3g}."
    # The first point is a right choice if it has the whole gap with some partner.
    gaps = [2 * least_violation(p, step.before, [pair[0], other]) for other in range(p.n)]
    wrong = indices[1] if is_close(max(gaps), gap) else indices[0]
    return Finding(Mistake("wrong-search", cause, GAP), wrong)


# The rules below are for simplified_smo.


def wrong_sweeps(run: Run, max_passes: int) -> Finding | None:
    """Explain a solver whose steps are right, but whose sweeps are not."""
    moved = run.last_move(SKIPPABLE)
    attempts = [attempt for attempt in run.attempts if attempt.start > moved]
    found = _pair_turned_down(run, attempts[:-1], may_skip=True)
    if found or run.recording.failure:
        return found
    if run.recording.is_cut_short:
        return _never_quiet(run, moved, max_passes)
    return (
        _sweep_cut_short(run, moved)
        or _overlooked_point(run, moved, attempts)
        or _same_partner(run, attempts)
        or _too_few_sweeps(run, moved, max_passes)
    )


def tries_satisfied_points(run: Run) -> bool:
    """Whether a finished run tried, after its last move, a pair with no violator in it."""
    p, bias = run.problem, run.bias_at(run.attempts[-1].start) if run.attempts else None
    if not run.recording.is_complete or not run.moves or bias is None:
        return False
    violations = kkt_violations(run.alpha_at(run.end), bias.number, p, slack=0)
    visits = _visits(run, run.moves[-1].end)
    # A solver may look for the violators of a whole sweep before it begins.
    late = [a for a in run.attempts if len(visits) >= p.n and a.start > visits[-p.n].time]
    return any(violations[list(attempt.pair)].max() < run.tol / 2 for attempt in late)


def _is_own(run: Run, origin: Origin) -> bool:
    """Whether a statement is in the function that has the solver's outermost loop."""
    loops = [
        run.moments[time].frame for time in run.rounds if time < run.last_move(0) or not run.moves
    ]
    return run.moments[origin.time].frame == min(loops, default=0)


def _visits(run: Run, since: int) -> list[Origin]:
    """Return the values of the variable with which the solver sweeps over the points."""
    loops: dict[SourceLine | None, list[Origin]] = defaultdict(list)
    for origin in run.made():
        if origin.is_loop_head and run.is_index(origin.value):
            loops[origin.line].append(origin)
    # Sums over the points are loops too. The sweep is the outermost loop of many rounds.
    frames = {line: run.moments[values[-1].time].frame for line, values in loops.items()}
    outermost = min(frames.values(), default=0)
    functions = {line.function for line, frame in frames.items() if line and frame == outermost}
    own = [values for line, values in loops.items() if line and line.function in functions]
    every = max(own, key=len, default=[])
    # The moment at which a loop ends shows its last point once more.
    kept = every[:1] + [now for old, now in itertools.pairwise(every) if now.value != old.value]
    return [origin for origin in kept if origin.time > since]


def _count_tests(run: Run, since: int) -> list[Origin]:
    """Return the statements that compare a count with max_passes."""
    tests = run.statements(since, "while", "if")
    return [test for test in tests if any(map(_is_max_passes, test.inputs))]


def _is_max_passes(origin: Origin) -> bool:
    return origin.name.endswith("max_passes")


def _never_quiet(run: Run, moved: int, max_passes: int) -> Finding | None:
    tests = _count_tests(run, moved)
    counts = [one for test in tests[-1:] for one in test.inputs if not _is_max_passes(one)]
    if len(tests) <= max_passes + 2 or not counts:
        return None
    cause = (
        f"No multiplier has moved for more than {max_passes} sweeps, but `{counts[0].name}` is "
        f"{counts[0].value}, so the loop goes on. A sweep is quiet if no pair moves in it, even if "
        "some were tried."
    )
    deciding = [*counts[0].inputs, *(counts[0].test.inputs if counts[0].test else ())]
    flags = [one for one in deciding if isinstance(one.value, int) and one.value and one.line]
    flags = [one for one in flags if not one.is_loop_head and one.name != counts[0].name]
    for flag in [one for one in flags if one.time < tests[0].time][:1]:
        cause += f" `{flag.name}` is still {flag.value} from earlier sweeps."
    return Finding(
        Mistake("never-quiet", cause, SWEEPS), first(flags) or counts[0].test or counts[0]
    )


def _sweep_cut_short(run: Run, moved: int) -> Finding | None:
    """Find a `break` that ends every quiet sweep before its last point."""
    breaks = [
        one for one in run.statements(moved) if one.line and one.line.text.startswith("break")
    ]
    points = {int(visit.number) for visit in _visits(run, moved) or _visits(run, 0)[-1:]}
    if len(breaks) < _MANY_SWEEPS or not points or run.problem.n - 1 in points:
        return None
    cause = f"Each quiet sweep ends at point {max(points)}, and never looks at the points after it."
    return Finding(Mistake("sweep-cut-short", cause, SWEEPS), breaks[-1])


def _too_few_sweeps(run: Run, moved: int, max_passes: int) -> Finding | None:
    """Find a run that stops after fewer quiet sweeps than it was told."""
    visits, tests = _visits(run, 0), _count_tests(run, 0)
    sweeps = max(len(_visits(run, moved)) // run.problem.n, len(_count_tests(run, moved)) - 2)
    if not visits or not run.moves or sweeps >= max_passes - 1:
        return None
    cause = (
        f"With max_passes = {max_passes}, it stops when the quiet sweeps in a row number {sweeps}."
    )
    counts = [one for test in tests for one in test.inputs if one.time > run.first_round]
    wrong, runs = first(counts[::-1]), Counter(one.line for one in run.statements(0))
    decision = wrong.test if wrong else None
    flags = {one.name for one in decision.inputs} if decision else set()
    cleared = [one for one in run.made(run.first_round) if one.name in flags and not one.value]
    if not tests or tests[-1].time < visits[-1].time:
        cause += " It leaves the loop without testing its count against max_passes."
        wrong = first([one for one in run.statements(0, "if", "while") if _is_own(run, one)][-1:])
    elif wrong and runs[wrong.line] > len(tests) + 1:
        cause += f" `{wrong.name}` is updated for each point, and not once after each sweep."
    elif cleared and runs[cleared[-1].line] > len(tests) + 1:
        wrong = cleared[-1]
        cause += f" `{wrong.name}` is set back within a sweep, so it forgets earlier moves."
    elif flags and not any(one.value for one in run.made() if one.name in flags):
        cause += " A pair moves, but your test for a move misses it, so the sweep counts as quiet."
        wrong = first([one for one in run.statements(moved, "if") if _is_own(run, one)])
    else:
        cause += " A move at any point of a sweep must start the count again."
    return Finding(Mistake("sweeps-counted-not-quiet", cause, SWEEPS), wrong)


def _overlooked_point(run: Run, moved: int, attempts: list[Attempt]) -> Finding | None:
    """Find a point that clearly violates its condition in every quiet sweep, yet gets no step."""
    p, visits = run.problem, _visits(run, moved)
    if (run.moves and not run.attempts) or len(visits) < 2 * (p.n - 1):
        return None
    end = visits[-1].time  # b may be computed anew after the last sweep
    if (bias := run.bias_at(end)) is None:
        return None
    alpha, tried = run.alpha_at(end), {attempt.pair[0] for attempt in attempts}
    margins = formulas.margins(p.K, p.y, alpha, bias.number)
    violators = np.flatnonzero(formulas.violations(margins, alpha, p.C, 1e-7) > _CLEAR_VIOLATION)
    if (k := min(set(violators.tolist()) - tried, default=None)) is None:
        return None
    seen = (
        f"Point {k} has y = {p.y[k]:+g}, alpha = {alpha[k] + 0:.4g} and the margin "
        f"{margins[k] + 0:.4g}, so it violates its KKT condition."
    )
    if k not in {visit.value for visit in visits}:
        cause = f"{seen} But the sweeps never visit it."
        return Finding(Mistake("solver-overlooks-point", cause, SWEEPS), visits[0])
    tests = {
        int(visit.number): first(
            list(filter(run.reads_tol, run.statements(visit.time, end=to.time)))
        )
        for visit, to in itertools.pairwise(visits[-2 * p.n :])
    }
    found = _wrong_tested_error(Step.at(run, (k, (k + 1) % p.n), end, end), tests)
    cause = "Your KKT test lets it pass. Check the sign and the bound in each half of the test."
    found = found or Finding(Mistake("kkt-test", cause, SWEEPS), tests.get(k))
    cause = f"{seen} But it gets no step. {found.mistake.cause}"
    return replace(found, mistake=replace(found.mistake, cause=cause))


def _wrong_tested_error(step: Step, tests: dict[int, Origin | None]) -> Finding | None:
    """Judge the number that the KKT test looks at, over all the points of a sweep."""
    p, run, test = step.p, step.run, tests.get(step.pair[0])
    read = {
        k: [origin for origin in floats(each.inputs) if origin.time > run.first_round]
        for k, each in tests.items()
        if each
    }
    if test is None or len(read) < p.n or any(len(found) != 1 for found in read.values()):
        return None
    origin, errors = read[step.pair[0]][0], step.errors() + step.b
    values = np.array([read[k][0].number for k in range(p.n)])
    if is_close(values, errors).all() and p.y.tolist() not in [one.value for one in test.inputs]:
        cause = f"Your KKT test looks at the error `{origin.name}` without the point's label."
        return Finding(Mistake("kkt-test", cause, SWEEPS), test)
    forms = [errors, p.y * errors, -p.y * errors, errors + p.y, p.y * errors + 1]
    if any(is_close(values, form).all() for form in forms):
        return None
    for factor in (1, p.y):
        if is_close(values * factor, step.errors()).all():
            cause = f"Your `{origin.name}` leaves out b."
            return Finding(Mistake("errors-without-bias", cause, SWEEPS), origin)
        if known := known_error(step, replace(origin, value=(values * factor).tolist())):
            return Finding(known, origin)
    return None


def _same_partner(run: Run, attempts: list[Attempt]) -> Finding | None:
    """Find a violator that is tried in every quiet sweep, but always with the same partner."""
    for point, count in Counter(attempt.pair[0] for attempt in attempts).items():
        own = [attempt for attempt in attempts if attempt.pair[0] == point]
        if count >= _MANY_SWEEPS and run.problem.n > 3 and len({each.pair for each in own}) == 1:
            cause = (
                f"Point {point} is tried in {count} sweeps, and each time with the partner "
                f"{own[0].pair[1]}. The partner must be drawn anew each time."
            )
            return Finding(Mistake("same-partner", cause, SWEEPS), own[-1].indices[1])
    return None
