"""Explains a wrong solver on the smallest problem that shows its mistake, and prints its steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from graders.theory import formulas, pictures
from graders.theory.cases import optima
from graders.theory.cases.seeded import degenerate_problems
from graders.theory.certificates import TOL, TOL_ALLOWANCE, expect_kkt, is_balanced, outside_box
from graders.theory.core.smo import read_solution
from graders.theory.diagnoses import bias
from graders.theory.problems import Problem, Solved, State
from graders.theory.solvers import loop_rules, step_rules
from graders.theory.solvers.run import Move, Run
from graders.theory.solvers.step import SKIPPABLE, Finding, Step, first
from svmgrade.checks import (
    Failure,
    Mistake,
    Student,
    StudentError,
    TimedOut,
    Unanswered,
    Watch,
    show,
    watch_here,
)
from svmgrade.results import Figure, Layer

_STATEMENTS = 4000  # of one watched call
_MOST_WATCHED = 5
_LARGEST = 20  # points
_LONGEST_CALL = 200  # characters
_MOST_STEPS, _STEPS_PRINTED = 60, 12
_TIGHT = 1e-6
_MAY_COME_FROM_A_SHORT_LOOP = ("stale-errors", "wrong-error", "wrong-search", "stopping-rule")

STEP_LIMIT = Mistake(
    "solver-gives-up-on-long-runs",
    "It solves short problems, but your loop ends after a fixed number of steps, and this problem "
    "needs more. Only the KKT conditions can say when to stop.",
    loop_rules.GAP,
)


@dataclass(eq=False)
class Verdict:
    """The first thing that is wrong in a run, and the step at which it goes wrong, if any."""

    run: Run
    finding: Finding
    move: Move | None = None

    @property
    def mistake(self) -> Mistake:
        found = self.finding.mistake.at(*self.finding.lines)
        if found.name in _MAY_COME_FROM_A_SHORT_LOOP and (short := loop_rules.short_loop(self.run)):
            return replace(found, cause=f"{found.cause} {short[0]}").at(short[1], *found.suspects)
        return found

    @property
    def seen(self) -> str:
        run, opening = self.run, f"On {self.run.problem.summary}"
        if move := self.move:
            pair = run.pair_of(move)
            names = " and ".join(f"alpha[{k}]" for k in pair)
            seen = f"takes {names} from {_shown(move.before[pair])} to {_shown(move.after[pair])}"
            return f"{opening}, step {move.number} {seen}. {_should_be(run, move)}".strip()
        if run.alpha is None or run.b is None:
            return f"{opening}, it gives no answer. alpha gets to {_shown(run.alpha_at(run.end))}."
        seen = f"{opening}, it returns alpha = {_shown(run.alpha)} and b = {run.b + 0:.4g}."
        return f"{seen} {_unsolved(run)}".strip()


def judge(run: Run, max_passes: int | None) -> Verdict | None:
    """A wrong step comes first, because a wrong b or ending is often only its consequence."""
    if run.multipliers is None:
        found = loop_rules.wrong_final_bias(run)
        return Verdict(run, found) if found else None
    if found := loop_rules.wrong_start(run):
        return Verdict(run, found)
    moves = [move for move in run.finished_moves[:_MOST_STEPS] if not move.size <= SKIPPABLE]
    caches = step_rules.caches(run)
    for move in moves:
        if found := _wrong_move(run, move) or step_rules.stale_cache(run, move, caches):
            return Verdict(run, found, move)
    if found := loop_rules.wrong_exception(run) or loop_rules.endless_inner_loop(run):
        return Verdict(run, found)
    for move in moves if max_passes else ():
        if found := _wrong_new_bias(run, move):
            return Verdict(run, found, move)
    found = loop_rules.wrong_sweeps(run, max_passes) if max_passes else loop_rules.wrong_ending(run)
    found = found or loop_rules.wrong_final_bias(run)
    return Verdict(run, found) if found else None


def print_steps(
    solver: Callable[..., object], p: Problem, C: float, tol: float, *rest: int
) -> None:
    """Run a solver, and print its steps beside what each should have been.

    `rest` is max_passes and seed, for simplified SMO. The "Try it" of a solver calls this.
    """
    p.C = C
    run = Run(p, tol, watch_here(_STATEMENTS, solver, p.K.copy(), p.y.copy(), C, tol, *rest))
    verdict = judge(run, rest[0] if rest else None)
    print(f"y = {show(p.y)}\n{'step':6}{'points':10}{'before':20}{'after':20}{'D(alpha)':10}")
    last = verdict.move.number + 2 if verdict and verdict.move else len(run.moves)
    for move in run.finished_moves[:last][-_STEPS_PRINTED:]:
        pair, dual = run.pair_of(move), formulas.dual(p.K, p.y, move.after)
        values = (
            f"{pair!s:10}{_shown(move.before[pair]):20}{_shown(move.after[pair]):20}{dual:<10.4g}"
        )
        print(f"{move.number:<6}{values}{_should_be(run, move) or 'The move is right.'}")
    if run.recording.failure:
        print(run.recording.failure.seen)
    if verdict:
        print(verdict.seen, verdict.mistake.cause, sep="\n")
    elif run.recording.is_complete:
        print(_unsolved(run) or "The answer is optimal.")


@dataclass(frozen=True)
class Solver:
    """Explains one of the student's two solvers. Only simplified SMO has `max_passes`."""

    task: str
    max_passes: int | None = None

    def diagnose(self, student: Student, failure: Failure) -> Mistake | None:
        """All failed checks of a task get the first mistake that is found."""
        if isinstance(failure, Unanswered) and not isinstance(failure, TimedOut):
            return None
        found = student.once(_found, self.task)
        if not any(found.values()) and len(found) < 3:
            verdict = self._search(student, self._examples(student, failure, is_first=not found))
            found[verdict or failure] = self._told(student, verdict) if verdict else None
        return next(filter(None, found.values()), None) or self._step_limit(student, failure)

    def draw(self, student: Student, failure: Failure) -> list[Figure]:
        """Draw the steps on the problem that is shown, and the answer beside the optimum."""
        verdicts = [one for one in student.once(_found, self.task) if isinstance(one, Verdict)]
        if not verdicts:
            return []
        run, figures = verdicts[0].run, _steps_figure(verdicts[0])
        p, alpha, b = run.problem, run.alpha, run.b
        if isinstance(p, Solved) and alpha is not None and b is not None and _unsolved(run):
            figures += (
                pictures.beside_optimum(p, alpha, b) if np.isfinite([*alpha, b]).all() else []
            )
        return figures

    def watch(self, student: Student, p: Problem, tol: float, watch: Watch) -> Run:
        student.about(p)
        with student.watching(watch) as recording:
            getattr(student, self.task)(p.K, p.y, p.C, tol, *self._options)
        if recording.failure:
            student.explain(recording.failure)
        return Run(p, tol, recording)

    @property
    def _options(self) -> tuple[int, ...]:
        return (self.max_passes, 0) if self.max_passes else ()

    def _search(
        self, student: Student, examples: Iterator[tuple[Problem, float]]
    ) -> Verdict | None:
        """Return the first verdict that a second problem bears out, or else the first."""
        verdicts: dict[str, Verdict] = {}
        for p, tol in islice(examples, _MOST_WATCHED):
            run = self.watch(student, p, tol, Watch(statements=_STATEMENTS))
            if verdict := judge(run, self.max_passes):
                if (name := verdict.finding.mistake.name) in verdicts:
                    return verdicts[name]
                verdicts[name] = verdict
        return next(iter(verdicts.values()), None)

    def _examples(
        self, student: Student, failure: Failure, *, is_first: bool
    ) -> Iterator[tuple[Problem, float]]:
        """Yield the problems that the solver gets wrong, the smallest first, each with its tol.

        Those with equal points or C = 1 come late, because many values are equal there by chance.
        """
        bank, failed = student.bank, failure.subject
        plain = [
            *optima.well_posed(bank)[:12],
            *optima.mixed(bank)[:4],
            *optima.none_free(bank)[:6],
        ]
        plain = (
            sorted((p for p in plain if p.n > 3 and p.C != 1), key=lambda p: p.n)
            if is_first
            else []
        )
        rare: list[Problem] = degenerate_problems(bank)[:5] if is_first else []
        if isinstance(failed, Problem) and failed.n <= _LARGEST:
            rare.append(failed)
        examples = [(p, TOL) for p in [*plain, *rare]]
        if not self.max_passes:
            examples += [(p, _TIGHT) for p in [*plain[-4:], *rare[-1:]]]
        for p, tol in examples:
            if len(self._call(p, tol)) <= _LONGEST_CALL:
                run = self.watch(student, p, tol, Watch(statements=_STATEMENTS, loops_only=True))
                if _unsolved(run):
                    yield p, tol
        # Quiet sweeps can be miscounted on a problem that is solved all the same.
        yield from examples[: 2 if self.max_passes else 0]

    def _call(self, p: Problem, tol: float) -> str:
        name, rest = print_steps.__name__, ", ".join(map(str, (p.C, tol, *self._options)))
        return f"{p.recipe}; from {__name__} import {name}; {name}({self.task}, p, {rest})"

    def _told(self, student: Student, verdict: Verdict) -> Mistake:
        run, mistake = verdict.run, verdict.mistake
        shown = run.recording.failure
        if verdict.move or not isinstance(shown, StudentError):
            shown = Failure(verdict.seen)
            shown.subject, shown.call = run.problem, self._call(run.problem, run.tol)

        def bias_of(p: Problem) -> float:
            options = (40, 0) if self.max_passes else ()
            return read_solution(getattr(student, self.task)(p.K, p.y, p.C, TOL, *options), p)[1]

        if mistake.name == "solver-bias" and (known := bias.recognise(student, bias_of)):
            mistake = replace(known, cause=f"Your alpha is optimal. {known.cause}")
        return mistake.at(*verdict.mistake.suspects).shown_by(shown)

    def _step_limit(self, student: Student, failure: Failure) -> Mistake | None:
        is_long = isinstance(failure.subject, Problem) and failure.subject.n > _LARGEST
        if self.max_passes or isinstance(failure, TimedOut) or not is_long:
            return None
        run = self.watch(student, optima.mixed(student.bank)[0], TOL, Watch(statements=_STATEMENTS))
        return STEP_LIMIT.at(*lines) if (lines := loop_rules.step_limit(run)) else None


SIMPLIFIED = Solver("simplified_smo", max_passes=8)
EXACT = Solver("solve_smo")


def watch_step(student: Student, p: State) -> Mistake | None:
    """Explain what `pair_step` does wrong in this state."""
    with student.watching(Watch(statements=_STATEMENTS // 4)) as recording:
        student.pair_step(p.K, p.y, p.alpha, p.b, p.i, p.j, p.C)
    run = Run(p, 0, recording)
    step = Step(run, (p.i, p.j), p.alpha, p.b, range(run.end))
    if isinstance(recording.failure, StudentError):
        is_by_zero = "ZeroDivisionError" in recording.failure.kinds
        return step_rules.ETA_ZERO if step.is_flat and is_by_zero else None
    returned = run.flow.made[-1] if run.moments else []
    vectors = [origin for origin in returned if run.is_vector(origin.value)]
    biases = [origin for origin in returned if not isinstance(origin.value, list)]
    if run.alpha is None or not vectors or not biases:
        return None
    writes = [one for one in step.behind(vectors) if run.is_vector(one.value)]
    writes = [one for one in writes if one.entries & vectors[0].entries - _entries(p.alpha)]
    found: Finding | None
    if np.abs(run.alpha - p.alpha).max() <= SKIPPABLE:
        should_move = not step.is_flat and step_rules.can_gain(step, SKIPPABLE * step.curvature)
        found = step_rules.no_move(step, 0) if should_move else None
    elif not np.allclose(np.delete(run.alpha - p.alpha, step.pair), 0):
        cause = "A multiplier outside the pair changes."
        found = Finding(Mistake("other-point-moves", cause, step_rules.STEP), first(writes))
    elif not step_rules.is_right_move(step, run.alpha):
        found = step_rules.wrong_move(step, run.alpha, writes or vectors)
    else:
        step = Step(run, step.pair, p.alpha, p.b, step.window, run.alpha)
        found = step_rules.wrong_new_bias(step, run.alpha, biases[-1], 1)
    return found.mistake.at(*found.lines) if found else None


def _shown(alpha: np.ndarray) -> str:
    return show(alpha.round(12))


def _entries(vector: np.ndarray) -> set[tuple[type, float]]:
    return {(float, value) for value in vector.tolist()}


def _found(student: Student, task: str) -> dict[Verdict | Failure, Mistake | None]:
    """Hold what the searches in one task of one submission have found."""
    return {}


def _unsolved(run: Run) -> str:
    """Say why the answer is not optimal. Return "" if it is."""
    if run.alpha is None or run.b is None:
        return "It does not return alpha and b."
    try:
        expect_kkt(run.alpha, run.b, run.problem, TOL_ALLOWANCE * run.tol)
    except Failure as failure:
        return failure.seen
    return ""


def _step_of(run: Run, move: Move) -> Step | None:
    pair = run.pair_of(move)
    return Step.at(run, pair, move.start, move.end) if len(set(pair)) == 2 else None


def _should_be(run: Run, move: Move) -> str:
    """Say where a wrong move should have ended. Return "" for a right one."""
    if (step := _step_of(run, move)) is None:
        return "Exactly two multipliers should move."
    if move.size <= SKIPPABLE or step_rules.is_right_move(step, move.after):
        return ""
    if not step.is_inside(step.before) or not is_balanced(step.before, run.problem):
        return "The steps before have broken the constraints."
    decimals = int(np.log10(4000 / run.problem.C))  # as many as the grid is good for
    return f"They should become about {show(step.about_best[step.pair].round(decimals))}."


def _wrong_move(run: Run, move: Move) -> Finding | None:
    writes = list(filter(run.is_alpha, run.made(move.start, move.end + 1)))
    if (step := _step_of(run, move)) and writes:
        is_right = step_rules.is_right_move(step, move.after)
        return None if is_right else step_rules.wrong_move(step, move.after, writes)
    if is_balanced(move.after, run.problem) and not outside_box(move.after, run.problem).any():
        return None
    cause = f"After it, sum(alpha * y) is {move.after @ run.problem.y:.4g}."
    if is_balanced(move.after, run.problem):
        cause = "A multiplier leaves [0, C]."
    return Finding(Mistake("solver-loses-balance", cause, step_rules.STEP), first(writes[::-1]))


def _wrong_new_bias(run: Run, move: Move) -> Finding | None:
    """Judge the b with which a solver goes on to its next pair."""
    later = [attempt.start for attempt in run.attempts if attempt.start > move.end]
    if not later or len(move.moved) != 2 or (new_b := run.bias_at(later[0])) is None:
        return None
    step = Step.at(run, move.moved, move.start, later[0], move.after)
    return step_rules.wrong_new_bias(step, move.after, new_b, run.beginning_of(move))


def _steps_figure(verdict: Verdict) -> list[Figure]:
    """Draw D(alpha) step by step, until some time after the first wrong step."""
    run, p, wrong = verdict.run, verdict.run.problem, verdict.move
    if not run.moves:
        return []
    moves = run.moves[: wrong.number + 20 if wrong else _MOST_STEPS]
    values = [formulas.dual(p.K, p.y, alpha) for alpha in [run.start, *(m.after for m in moves)]]
    values = values[: np.argmin(np.abs([*values, np.inf]) < 1e9)]
    layers = [Layer("line", list(map(float, range(len(values)))), values, "your steps", "blue")]
    if isinstance(p, Solved):
        layers.append(Layer("line", [0, len(values) - 1], [p.dual] * 2, "optimum", style="dashed"))
    if wrong and (k := wrong.number) < len(values):
        layers.append(Layer("points", [k], [values[k]], "first wrong step", "red", "ring"))
    return [Figure("D(alpha), step by step", layers, "step", "D(alpha)", f"On {p.summary}.")]
