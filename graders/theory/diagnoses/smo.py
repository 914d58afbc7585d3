"""Mistakes in stage `smo`."""

import numpy as np

from graders.theory.cases import optima
from graders.theory.certificates import shortfall
from graders.theory.core.smo_simplified import expect_keeps_going
from graders.theory.core.solver_calls import simplified, solve_smo
from graders.theory.diagnoses import smo_solvers, smo_steps
from graders.theory.diagnoses.matching import holds
from graders.theory.problems import Problem
from svmgrade.checks import Failure, Mistake, Student
from svmgrade.results import Figure

ENOUGH_PASSES = 40
FIXED_SWEEPS = Mistake(
    "sweeps-counted-not-quiet",
    "It does well with many passes, but with few it stops while pairs still move. A sweep in "
    "which a pair moved must not count towards max_passes.",
    smo_solvers.STOPPING,
)


def diagnose_simplified(student: Student, failure: Failure) -> Mistake | None:
    def solve(p: Problem) -> tuple[np.ndarray, float]:
        return simplified(student, p, ENOUGH_PASSES if p.n <= 16 else 2)

    found = smo_solvers.diagnose(student, failure, solve, may_miss=2)
    medium = optima.medium(student.bank)
    if failure.subject in medium and not holds(
        student, [medium], lambda m: expect_keeps_going(student, m)
    ):
        alpha, _ = simplified(student, medium[0], 200)
        if abs(shortfall(alpha, medium[0])) < 0.01 * medium[0].dual:
            return FIXED_SWEEPS
    return found


def diagnose_solve(student: Student, failure: Failure) -> Mistake | None:
    return smo_solvers.diagnose_exact(student, failure, lambda p, tol: solve_smo(student, p, tol))


def draw_simplified(student: Student, failure: Failure) -> list[Figure]:
    return smo_solvers.draw(student, lambda p: simplified(student, p, ENOUGH_PASSES))


def draw_solve(student: Student, failure: Failure) -> list[Figure]:
    return smo_solvers.draw(student, lambda p: solve_smo(student, p))


DIAGNOSES = {
    "pair_bounds": smo_steps.BOUNDS.diagnose,
    "pair_step": smo_steps.diagnose_step,
    "simplified_smo": diagnose_simplified,
    "solve_smo": diagnose_solve,
}
WHEN_STUCK = {"solve_smo": smo_solvers.STUCK}
PICTURES = {"simplified_smo": draw_simplified, "solve_smo": draw_solve}
