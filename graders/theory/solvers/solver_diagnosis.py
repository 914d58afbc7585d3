"""Finds the mistake in a whole SMO solver, by watching it on small problems that it gets wrong."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from graders.theory import pictures
from graders.theory.cases import optima
from graders.theory.cases.seeded import degenerate_problems
from graders.theory.certificates import (
    TOL,
    TOL_ALLOWANCE,
    is_balanced,
    kkt_violations,
    outside_box,
    shortfall,
)
from graders.theory.core.smo import read_solution
from graders.theory.diagnoses import bias
from graders.theory.problems import Problem
from graders.theory.solvers import GAP, endings, first_fault
from graders.theory.solvers.first_fault import Fault
from graders.theory.solvers.run import Run
from graders.theory.solvers.sweeps import wrong_sweeps
from graders.theory.solvers.wrong_bias import wrong_final_bias
from svmgrade.checks import Failure, Mistake, Student, StudentError, TimedOut, Unanswered, Watch
from svmgrade.results import Figure

_SMALL, _LARGEST = 16, 60  # numbers of points
_STATEMENTS = 4000
_MOST_SEARCHES = 3
_OTHER_SEEDS = (1, 2, 3, 4)  # a fault may show with some partners only
_PATIENT = 40  # quiet sweeps

STEP_LIMIT = Mistake(
    "solver-gives-up-on-long-runs",
    "It solves short problems, but your loop ends after a fixed number of steps, and this problem "
    "needs more. Only the KKT conditions can say when to stop.",
    GAP,
)


@dataclass(frozen=True)
class Solver:
    """Explains one of the student's two solvers. Only simplified SMO has `max_passes`."""

    task: str
    max_passes: int | None = None

    def diagnose(self, student: Student, failure: Failure) -> Mistake | None:
        """Search for the cause. All failed checks of a task get the first cause that is found."""
        if isinstance(failure, Unanswered) and not isinstance(failure, TimedOut):
            return None
        searches = student.once(_searches, self.task)
        if not any(searches) and len(searches) < _MOST_SEARCHES:
            searches.append(None)
            searches[-1] = self._search(student, failure, is_first=len(searches) == 1)
        return fault.told() if (fault := searches[-1]) else None

    def draw(self, student: Student, failure: Failure) -> list[Figure]:
        """Draw the steps that were watched, and the first problem whose answer shows the fault."""
        found = filter(None, student.once(_searches, self.task))
        figures = [figure for fault in found for figure in fault.figures()]
        for p in [*optima.medium(student.bank), *optima.mixed(student.bank)]:
            with student.watching(Watch()) as recording:
                alpha, b = self._solve(student, p, TOL, _PATIENT)
            if not recording.is_complete:
                break
            if not _is_solved(alpha, b, p, 0.15) or abs(shortfall(alpha, p)) > 0.02 * p.dual:
                yours, best = pictures.beside_optimum(p, alpha, b)
                yours.caption = f"On another problem, {p.summary}: {yours.caption}"
                return [*figures, yours, best]
        return figures

    def watch(self, student: Student, p: Problem, tol: float = TOL, seed: int = 0) -> Run:
        with student.watching(Watch(statements=_STATEMENTS // (1 + p.n // 30))) as recording:
            self._solve(student, p, tol, self.max_passes, seed)
        if recording.moments and not isinstance(recording.failure, StudentError | Unanswered):
            recording.failure = None  # it returned, whatever was wrong with its answer
        return Run(p, tol, recording)

    def _search(self, student: Student, failure: Failure, *, is_first: bool) -> Fault | None:
        """A wrong step comes first, because a wrong b or ending is often only its consequence."""
        runs = []
        for run in self._failing_runs(student, failure, is_first):
            if fault := first_fault.first_wrong_step(run):
                return fault
            runs.append(run)
        if isinstance(failure, StudentError):
            return next(filter(None, map(first_fault.case_left_out, runs)), None)
        if isinstance(failure, TimedOut):
            runs = [run for run in runs if run.recording.is_cut_short]
        runs.sort(key=lambda run: not run.moves)  # a run with steps shows more
        if fault := next(filter(None, map(self._wrong_course, runs)), None):
            return fault
        for run in runs:
            if found := wrong_final_bias(run):
                return Fault(run, self._name_bias(student, found))
        if self.max_passes or isinstance(failure, TimedOut) or len(runs) > 1:
            return None
        short = self.watch(student, optima.mixed(student.bank)[0])
        is_long = isinstance(failure.subject, Problem) and failure.subject.n > _SMALL
        limits = endings.step_limit(short) if is_long else []
        return Fault(None, STEP_LIMIT.at(*limits)) if limits else None

    def _wrong_course(self, run: Run) -> Fault | None:
        """Look at all that steers the solver between its steps."""
        if found := endings.endless_inner_loop(run):
            return Fault(run, found)
        if self.max_passes and (fault := first_fault.first_wrong_bias(run)):
            return fault
        found = wrong_sweeps(run, self.max_passes) if self.max_passes else endings.wrong_ending(run)
        return Fault(run, found) if found else None

    def _failing_runs(self, student: Student, failure: Failure, is_first: bool) -> Iterator[Run]:
        """Watch untidy problems first, on which no two values are equal by chance."""
        bank, failed = student.bank, failure.subject
        problems: list[Problem] = []
        if is_first:
            problems += sorted(optima.mixed(bank), key=lambda p: p.n)[:3]
        if isinstance(failed, Problem) and failed.n > _SMALL:
            small = [*optima.well_posed(bank)[:24], *degenerate_problems(bank)]
            failed = next((p for p in small if not self._solves(student, p)), failed)
        if isinstance(failed, Problem) and failed.n <= _LARGEST and failed not in problems:
            problems.append(failed)
        for p in problems:
            run = self.watch(student, p)
            if p is failed and _has_solved(run) and not self.max_passes:
                run = self.watch(student, p, 1e-6)
            for seed in _OTHER_SEEDS if p is failed and self.max_passes else ():
                run = self.watch(student, p, seed=seed) if _has_solved(run) else run
            if not _has_solved(run):
                yield run

    def _solve(
        self, student: Student, p: Problem, tol: float, passes: int | None, seed: int = 0
    ) -> tuple[np.ndarray, float]:
        options = (passes, seed) if self.max_passes else ()
        return read_solution(getattr(student, self.task)(p.K, p.y, p.C, tol, *options), p)

    def _solves(self, student: Student, p: Problem) -> bool:
        try:
            return _is_solved(*self._solve(student, p, TOL, _PATIENT), p, TOL_ALLOWANCE * TOL)
        except Failure:
            return False

    def _name_bias(self, student: Student, found: Mistake) -> Mistake:
        """Add what the wrong b is, if it is one of the known wrong ways to compute it."""
        if found.name != "solver-bias":
            return found
        known = bias.recognise(student, lambda p: self._solve(student, p, TOL, _PATIENT)[1])
        if known is None:
            return found
        return replace(known, cause=f"{found.cause} {known.cause}", suspects=found.suspects)


def _searches(student: Student, task: str) -> list[Fault | None]:
    """Hold what the searches in one task of one submission have found."""
    return []


def _is_solved(alpha: np.ndarray, b: float, p: Problem, allowed: float) -> bool:
    is_feasible = is_balanced(alpha, p) and not outside_box(alpha, p).any()
    return is_feasible and bool(kkt_violations(alpha, b, p).max() <= allowed)


def _has_solved(run: Run) -> bool:
    if run.answer is None or run.returned_bias is None:
        return False
    return _is_solved(run.answer, run.returned_bias, run.problem, TOL_ALLOWANCE * run.tol)


SIMPLIFIED = Solver("simplified_smo", max_passes=8)
EXACT = Solver("solve_smo")
