"""Explains a simplified SMO whose steps are right, but whose sweeps are not."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from graders.theory import formulas
from graders.theory.solvers import QUIET_SWEEPS
from graders.theory.solvers.measures import SKIPPABLE, is_close
from graders.theory.solvers.no_step import first_turned_down
from graders.theory.solvers.origins import last_writers, lines_of, numbers
from graders.theory.solvers.quantities import Quantities
from graders.theory.solvers.run import Attempt, Run
from graders.theory.solvers.wrong_value import known_error
from svmgrade.checks import Mistake, Origin, SourceLine

_CLEAR_VIOLATION = 0.02
_MANY_DRAWS = 7


def wrong_sweeps(run: Run, max_passes: int) -> Mistake | None:
    """Explain how a run ends, if it has not solved its problem."""
    if run.multipliers is None:
        return None
    moved = run.last_move(SKIPPABLE)
    attempts = [attempt for attempt in run.attempts if attempt.start > moved]
    found = first_turned_down(run, attempts[:-1], may_skip=True)
    if found or run.recording.failure:
        return found
    if run.recording.is_cut_short:
        return _never_quiet(run, moved, max_passes)
    return (
        _cut_short(run, moved)
        or _overlooked(run, moved, attempts)
        or _same_partner(run, attempts)
        or _too_few(run, moved, max_passes)
    )


def miscount(run: Run) -> tuple[str, list[SourceLine]]:
    """Say how the count of quiet sweeps goes wrong, if that shows, and return its lines."""
    counts = [o for t in _count_tests(run, 0) for o in run.flow.read[t] if o.time > run.first_round]
    tests = [count.test for count in counts if count.test]
    # A flag that is cleared more often than it is tested forgets moves.
    runs = Counter(map(run.line_at, run.statements(0)))
    names = {flag.name: test.line for test in tests for flag in test.inputs if test.line}
    cleared = [
        flag
        for flag in run.made_between(0, len(run.moments))
        if flag.name in names and flag.line and not flag.value
        if runs[flag.line] > runs[names[flag.name]]
    ]
    unnoticed = _unnoticed_move(run, tests)
    rises = [count.test.line for count in counts if count.value and count.test]
    rounds = max((runs[line] for line in rises if line), default=0)
    said = ""
    if cleared:
        said = f"`{cleared[0].name}` is set back within a sweep, so it forgets earlier moves."
    elif rounds > len(_count_tests(run, 0)) + 1:
        said = f"`{counts[0].name}` is updated for each point, and not once after each sweep."
    elif unnoticed:
        said = "A pair moves, but your test for a move misses it, so the sweep counts as quiet."
    return said, [*lines_of(cleared), *unnoticed, *lines_of([*counts[::-1], *tests])]


def _unnoticed_move(run: Run, tests: list[Origin]) -> list[SourceLine]:
    """If a move left the flag as it was, return the test that should have seen it, and its data."""
    after = [test for test in tests if run.moves and test.time > run.moves[0].end]
    flags = [flag for test in after[-1:] for flag in test.inputs if flag.time > run.first_round]
    first = min(after, key=lambda test: test.time, default=None)
    if not first or not flags or any(flag.time > run.moves[0].start for flag in first.inputs):
        return []
    times = [t for t in run.statements(run.moves[0].end, "if") if run.moments[t].frame == 0]
    return lines_of(o for t in times[:1] for o in [run.test_at(t), *run.flow.read[t][::-1]])[:3]


def tries_satisfied_points(run: Run) -> bool:
    """Whether a finished run tried, after its last move, a pair with no violator in it."""
    p, end = run.problem, len(run.moments)
    bias = run.bias_at(run.attempts[-1].start) if run.attempts else None
    if not run.recording.is_complete or not run.moves or bias is None:
        return False
    alpha = run.alpha_at(end)
    violations = formulas.violations(formulas.margins(p.K, p.y, alpha, bias.number), alpha, p.C, 0)
    visits = _visits(run, run.moves[-1].end)
    # A solver may look for the violators of a whole sweep before it begins.
    late = [a for a in run.attempts if len(visits) >= p.n and a.start > visits[-p.n][0]]
    return any(violations[list(attempt.pair)].max() < run.tol / 2 for attempt in late)


def _count_tests(run: Run, since: int) -> list[int]:
    """Return the moments at which a count is compared with max_passes."""
    times = run.statements(since, "while", "if")
    return [t for t in times if any(o.name == "max_passes" for o in run.flow.read[t])]


def _never_quiet(run: Run, moved: int, max_passes: int) -> Mistake | None:
    heads = _count_tests(run, moved)
    if len(heads) <= max_passes + 2:
        return None
    counts = [o for o in run.flow.read[heads[-1]] if o.name != "max_passes"]
    tests = [count.test for count in counts if count.test and count.time > moved]
    inputs = [o for step in (*tests, *counts) for o in step.inputs if o not in counts]
    flags = [o for o in inputs if isinstance(o.value, int) and o.value and o.name not in ("i", "j")]
    said = "".join(f", but `{count.name}` is {count.value}" for count in counts[:1])
    cause = (
        f"No multiplier has moved for {len(heads) - 1} sweeps{said}, so the loop goes on. A sweep "
        "is quiet if no pair moves in it, even if some were tried."
    )
    if old := [flag for flag in flags if flag.time < heads[0] and flag.time > moved]:
        cause += f" `{old[0].name}` is still {old[0].value} from earlier sweeps."
        flags = [origin for origin in run.made_between(0, heads[0]) if origin.name == old[0].name]
    suspects = lines_of([*flags, *(flag.test for flag in flags if flag.test), *counts, *tests])
    return Mistake("never-quiet", cause, QUIET_SWEEPS).at(*suspects, run.line_at(heads[-1]))


def _cut_short(run: Run, moved: int) -> Mistake | None:
    """Find a `break` that ends every quiet sweep before its last point."""
    own = [run.line_at(time) for time in run.statements(moved) if run.moments[time].frame == 0]
    breaks = [line for line in own if line.text.startswith("break")]
    points = {point for _, point in _visits(run, moved)} or {p for _, p in _visits(run, 0)[-1:]}
    if len(breaks) < _MANY_DRAWS or not points or run.problem.n - 1 in points:
        return None
    cause = (
        f"Each quiet sweep ends at point {max(points)}, so it never looks at the points after it."
    )
    return Mistake("sweep-cut-short", cause, QUIET_SWEEPS).at(breaks[-1])


def _too_few(run: Run, moved: int, max_passes: int) -> Mistake | None:
    """Find a run that stops while it has violators, after fewer quiet sweeps than it was told."""
    visits = _visits(run, moved)
    sweeps = max(len(visits) // run.problem.n, len(_count_tests(run, moved)) - 2)
    if not _visits(run, 0) or not run.moves or sweeps >= max_passes - 1:
        return None
    cause = f"With max_passes = {max_passes}, it stops after {sweeps} quiet sweeps in a row."
    said, counting = miscount(run)
    cause, lines = f"{cause} {said}".strip(), [*run.last_decision(), *counting]
    if not _count_tests(run, _visits(run, 0)[-1][0]) and _count_tests(run, 0):
        cause += " It leaves the loop without testing its count."
        last_sweep = range(_visits(run, 0)[-1][0], len(run.moments))
        ran = [run.line_at(time) for time in last_sweep if run.moments[time].frame == 0]
        lines[:0] = [line for line in ran if line.text.startswith(("break", "return"))][:1]
    return Mistake("sweeps-counted-not-quiet", cause, QUIET_SWEEPS).at(*lines)


def _visits(run: Run, since: int) -> list[tuple[int, int]]:
    """Return each moment at which the solver's own loop turns to a point, with that point."""
    visits: dict[SourceLine, list[tuple[int, int]]] = {}
    for time in run.statements(0, "for"):
        points = [o for o in run.flow.made[time] if run.is_index(o.value)]
        if points and run.moments[time].frame == 0:
            visits.setdefault(run.line_at(time), []).append((time, int(points[0].number)))
    every = max(visits.values(), key=len, default=[])
    # The moment at which a loop ends shows its last point once more.
    kept = [
        visit
        for visit, before in zip(every, [(0, -1), *every], strict=False)
        if visit[1] != before[1]
    ]
    return [(time, point) for time, point in kept if time > since]


def _overlooked(run: Run, moved: int, attempts: list[Attempt]) -> Mistake | None:
    """Find a point that clearly violates its condition in every quiet sweep, yet gets no step."""
    p, visits = run.problem, _visits(run, moved)
    if (run.moves and not run.attempts) or len(visits) < 2 * (p.n - 1):
        return None
    end = visits[-1][0]  # b may be computed anew after the last sweep
    alpha, bias = run.alpha_at(end), run.bias_at(end)
    if bias is None:
        return None
    margins = formulas.margins(p.K, p.y, alpha, bias.number)
    violations = formulas.violations(margins, alpha, p.C, 1e-7)
    tried = {attempt.pair[0] for attempt in attempts}
    k = next((k for k in range(p.n) if violations[k] > _CLEAR_VIOLATION and k not in tried), None)
    if k is None:
        return None
    seen = (
        f"Point {k} has y = {p.y[k]:+g}, alpha = {alpha[k] + 0:.4g} and the margin "
        f"{margins[k] + 0:.4g}, so it violates its KKT condition."
    )
    if k not in {point for _, point in visits}:
        cause = f"{seen} But the sweeps never visit it."
        return Mistake("solver-overlooks-point", cause, QUIET_SWEEPS).at(run.line_at(visits[0][0]))
    tests = {point: _kkt_tests(run, time, end) for (time, point), (end, _) in pairwise(visits)}
    q = Quantities.at(run, (k, (k + 1) % p.n), end, end)
    if found := _wrong_error(run, {point: each[0] for point, each in tests.items()}, q):
        return replace(found, cause=f"{seen} But it gets no step. {found.cause}")
    # Where the test has two halves, the one with -tol is for a margin that is too small.
    halves = sorted(tests[k], key=lambda test: _has_minus_tol(run, test) != (margins[k] < 1))
    flags = run.flow.made[halves[0].time]
    # If that half is true, the fault is in the statement that uses it.
    true = [flag for flag in flags if flag.value is True]
    users = [t for t in run.statements(halves[0].time + 1) if set(true) & set(run.flow.read[t])]
    users += run.statements(halves[0].time + 1, "if") if true else []
    lines = lines_of([*map(run.test_at, users[:1]), halves[0]])
    fed = [o for o in halves[0].inputs if type(o.value) is not int and not run.is_alpha(o)]
    unknown = last_writers(o for o in fed if q.role(o) not in ("error", "bias", "given"))
    cause = f"{seen} But your KKT test lets it pass, so it never gets a step."
    if true:
        cause += f" `{true[0].name}` is True for it, and that alone must be enough."
    elif not attempts:
        way = (
            "below 1 matters while alpha can rise"
            if margins[k] < 1
            else "above 1 matters while alpha can fall"
        )
        cause += f" A margin {way}. Check the sign and the bound in that half of the test."
    return Mistake("kkt-test", cause, QUIET_SWEEPS).at(*lines, *lines_of([*unknown, *fed]))


def _kkt_tests(run: Run, start: int, end: int) -> list[Origin]:
    """Return the statements of one visit that use tol or, if there is none, the last before."""
    earlier = [time for time in run.statements(0) if time < end and run.reads_tol(time)] or [start]
    return list(map(run.test_at, [time for time in earlier if time > start] or earlier[-1:]))


def _has_minus_tol(run: Run, test: Origin) -> bool:
    return bool(re.search(r"- ?tol", run.line_at(test.time).text))


def _wrong_error(run: Run, tests: dict[int, Origin], q: Quantities) -> Mistake | None:
    """Judge the number that the KKT test looks at, over all the points of a sweep."""
    p = q.state
    read = {
        k: [origin for origin in numbers(test.inputs) if origin.time > run.first_round]
        for k, test in tests.items()
    }
    if len(read) < p.n or any(len(found) != 1 for found in read.values()):
        return None
    origin, errors = read[p.i][0], q.errors + p.b
    values = np.array([read[k][0].number for k in range(p.n)])
    forms = [errors, p.y * errors, -p.y * errors]
    if re.search(r"\b1\b|- y", run.line_at(tests[p.i].time).text):  # it may look at f itself
        forms += [errors + p.y, p.y * errors + 1]
    lines = lines_of([*last_writers([origin]), origin, tests[p.i]])
    # With nothing but the error and tol, the test cannot have applied the label.
    others = [o for o in tests[p.i].inputs if o is not origin and not run.is_alpha(o)]
    has_label = any(o.value not in (run.tol, p.C) and not run.is_index(o.value) for o in others)
    if is_close(values, errors).all() and not has_label:
        cause = f"Your KKT test looks at the error `{origin.name}` without the point's label."
        return Mistake("kkt-test", cause, QUIET_SWEEPS).at(*lines_of([tests[p.i], origin]))
    if any(is_close(values, form).all() for form in forms):
        return None
    for factor in (1, p.y):
        if is_close(values * factor, q.errors).all():
            cause = f"Your `{origin.name}` leaves out b."
            return Mistake("errors-without-bias", cause, QUIET_SWEEPS).at(*lines)
        if found := known_error(q, replace(origin, value=(values * factor).tolist())):
            return found.at(*lines)
    return None


def _same_partner(run: Run, attempts: list[Attempt]) -> Mistake | None:
    """Find a violator that is tried in every quiet sweep, but always with the same partner."""
    for first, count in Counter(attempt.pair[0] for attempt in attempts).items():
        own = [attempt for attempt in attempts if attempt.pair[0] == first]
        if count >= _MANY_DRAWS and run.problem.n > 5 and len({each.pair for each in own}) == 1:
            cause = (
                f"Point {first} is tried in {count} sweeps, and each time with the partner "
                f"{own[0].pair[1]}. The partner must be drawn anew each time."
            )
            [partner] = last_writers(own[-1].indices[1:])
            later = run.statements(run.first_round)
            seeding = [run.line_at(t) for t in later if "seed" in run.moments[t].line.reads]
            return Mistake("same-partner", cause, QUIET_SWEEPS).at(*seeding, *lines_of([partner]))
    return None
