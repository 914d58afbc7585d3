"""Watches a solver to see how it works, where its answers alone cannot tell.

A point is lost only on proof that the docstring is broken. A solver whose steps cannot be followed
is judged by its answers.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from graders.theory.cases import optima
from graders.theory.certificates import TOL, is_balanced
from graders.theory.core.smo import simplified
from graders.theory.problems import Problem
from graders.theory.solvers import GAP, QUIET_SWEEPS, STEP, sweeps
from graders.theory.solvers.first_fault import changed_labels
from graders.theory.solvers.measures import steepest_pair
from graders.theory.solvers.run import Run
from svmgrade.checks import Failure, Mistake, Recording, SourceLine, Student, Watch
from svmgrade.checks.failures import CHANGES_ARGUMENT

Check = Callable[..., None]

_OTHER = {"simplified_smo": "solve_smo", "solve_smo": "simplified_smo"}
_PASSES, _SEEDS = 3, 10
_CLEAR_MOVE = 5e-3

_TWO_POINTS = Problem([[1.0], [-1.0]], [1, -1], 1.0)
# It is solved in a few steps, and its b is far from 0.
_FOUR_POINTS = Problem([[0.0], [1.0], [1.5], [2.0]], [-1, -1, 1, 1], 1.0)
# Few pairs can move here, so a quiet sweep is often followed by one that is not.
_RARE_MOVES = Problem([[1.0], [-1], [-2], [-3], [-4], [5], [6]], [1, -1, -1, -1, -1, 1, 1], 5.0)

CALLS_OTHER_SOLVER = Mistake(
    "calls-other-solver", "Each of the two solvers must make its own steps.", GAP
)
NOT_IN_PAIRS = Mistake(
    "not-in-pairs", "This is another method than SMO, which moves two multipliers at a time.", STEP
)
COUNT_NOT_RESET = Mistake(
    "sweeps-counted-not-quiet",
    "Count whole sweeps in a row in which no pair moved. A move at any point of a sweep starts the "
    "count again.",
    QUIET_SWEEPS,
)


def own_smo(task: str) -> Callable[[Check], Check]:
    """Make a check fail if the task is not an SMO solver of its own, however good its answers."""

    def decorate(check: Check) -> Check:
        @functools.wraps(check)
        def run(student: Student, **others: Any) -> None:
            if failure := student.once(_proof_of_other_method, task):
                raise failure
            check(student=student, **others)

        return run

    return decorate


def short_run(student: Student, task: str) -> Run:
    """Watch a solver on a tiny problem. Call it through `student.once`."""
    return _watch(student, task, _FOUR_POINTS, Watch((_OTHER[task],), statements=600))


def expect_quiet_sweeps_in_a_row(student: Student) -> None:
    """Count the sweeps after the last move.

    On two points only the first sweep moves. That shows which loop makes the sweeps, and how many
    of its rounds a run must end with.
    """
    fewer, usual = (_last_rounds(student, _TWO_POINTS, m, 0) for m in (_PASSES - 2, _PASSES))
    loops = [loop for loop, count in usual.items() if count > fewer.get(loop, count)]
    for loop, seed in itertools.product(loops[:1], range(_SEEDS)):
        # A count of 0 means that alpha was not seen at all.
        count = _last_rounds(student, _RARE_MOVES, _PASSES, seed).get(loop) or usual[loop]
        if count < usual[loop]:
            seen = f"With max_passes = {_PASSES}, it stops before {_PASSES} quiet sweeps in a row."
            failure = student.explain(Failure(seen))
            said, lines = sweeps.miscount(student.once(short_run, "simplified_smo"))
            found = replace(COUNT_NOT_RESET, cause=said) if said else COUNT_NOT_RESET
            failure.mistake = found.at(*lines, loop)
            raise failure


def _last_rounds(student: Student, p: Problem, max_passes: int, seed: int) -> dict[SourceLine, int]:
    """For each outermost loop, count the last rounds, in which alpha is already the answer."""
    student.about(p)
    with student.watching(Watch(statements=50_000, loops_only=True)) as recording:
        alpha, _ = simplified(student, p, max_passes, seed)
    counts: dict[SourceLine, int] = defaultdict(int)
    for moment in recording.moments if recording.is_complete else ():
        vectors = [v for v in moment.values.values() if isinstance(v, list) and len(v) == p.n]
        is_final = any(np.abs(np.abs(vector) - alpha).max() < _CLEAR_MOVE for vector in vectors)
        counts[moment.line.source] = counts[moment.line.source] + 1 if is_final else 0
    return counts


def _watch(student: Student, task: str, p: Problem, watch: Watch, tol: float = TOL) -> Run:
    options = (1, 0) if task == "simplified_smo" else ()
    student.about(p)
    with student.watching(watch) as recording:
        getattr(student, task)(p.K, p.y, p.C, tol, *options)
    return Run(p, tol, recording)


def _proof_of_other_method(student: Student, task: str) -> Failure | None:
    glance, problems = student.once(short_run, task), optima.mixed(student.bank)[:3]
    failure = glance.recording.failure
    if failure and failure.mistake is CHANGES_ARGUMENT and (lines := changed_labels(glance)):
        # Every check would fail in this way. Here the lines are known too.
        return student.explain(Failure(failure.seen, CHANGES_ARGUMENT.at(*lines)))
    if calls := glance.recording.calls:
        # With this tol, a solver that only starts from the other's answer has more to do.
        runs = (_watch(student, task, p, Watch((_OTHER[task],)), 1e-6) for p in problems)
        if not all(map(_returns_what_it_got, runs)):
            return None
        seen = f"{task} only returns the alpha that it gets from {_OTHER[task]}."
        return Failure(seen, CALLS_OTHER_SOLVER.at(*filter(None, [calls[0].caller])))
    if any(len(move.moved) == 2 for move in glance.moves[:1]):
        return None
    run = _watch(student, task, problems[0], Watch(statements=3000))
    if _may_move_pairs(run) or (name := _approaches_answer(run)) is None:
        return None
    seen = f"`{name}` gets to the answer by steps that change many entries. No step moves one pair."
    return Failure(seen, NOT_IN_PAIRS)


def _returns_what_it_got(run: Run) -> bool:
    results = [Recording(answer=call.result) for call in run.recording.calls]
    got = Run(run.problem, run.tol, results[-1]).answer if results else None
    return got is not None and run.answer is not None and np.allclose(got, run.answer, 0, 1e-9)


def _vectors(run: Run) -> dict[tuple[str, str], list[np.ndarray]]:
    """Return the values of each vector of floats, of any length, by its function and its name."""
    found = defaultdict(list)
    for moment in run.moments:
        for name in moment.changed:
            value = moment.values[name]
            if isinstance(value, list) and float in map(type, value):
                found[moment.line.source.function, name].append(np.array(value, dtype=float))
    return found


def _may_move_pairs(run: Run) -> bool:
    """Whether two entries of some vector change by the same amount, at once or one by one."""
    for history in _vectors(run).values():
        pairs = [*itertools.pairwise(history), *zip(history, history[2:], strict=False)]
        for moves in (np.abs(new - old) for old, new in pairs if old.shape == new.shape):
            sizes = moves[moves > 1e-7]
            if len(sizes) == 2 and np.ptp(sizes) < 1e-5 * sizes[0]:
                return True
    # Multipliers in a dict could make pair steps that no vector shows.
    entries = tuple(f"[{k}]" for k in range(4, run.problem.n))
    return any(name.endswith(entries) for moment in run.moments for name in moment.changed)


def _approaches_answer(run: Run) -> str | None:
    """Name a vector that reaches an optimal answer, mostly by changing more than two entries."""
    p, answer = run.problem, run.answer
    if answer is None or not is_balanced(answer, p):
        return None
    # Another method leaves multipliers near their bounds, not on them.
    rounded = np.where(answer < 0.01 * p.C, 0, np.where(answer > 0.99 * p.C, p.C, answer))
    if steepest_pair(p, rounded)[0] > 0.2:
        return None
    for (_, name), history in _vectors(run).items():
        parts = [np.abs(values[: p.n]) for values in history if len(values) >= p.n]
        if len(parts) > 3 and np.abs(parts[-1] - answer).max() < 0.02 * answer.max():
            entries = np.sum(np.abs(np.diff(parts, axis=0)) > 1e-7, axis=1)
            if np.sum(entries > 2) > max(2, np.sum((entries == 1) | (entries == 2))):
                return name
    return None
