"""Remarks on mistakes in a solver that leave its answers right. They cost nothing."""

import numpy as np

from graders.theory.cases import optima
from graders.theory.certificates import TOL
from graders.theory.core.smo import simplified
from graders.theory.core.smo_method import FOUR_POINTS, first_steps
from graders.theory.solvers import loop_rules
from graders.theory.solvers.run import Run
from svmgrade.checks import Student, Watch


def remark_on_simplified(student: Student) -> None:
    p = optima.well_posed(student.bank)[23]

    def answer(seed: int, random_stream: int = 0) -> list[float] | None:
        with student.watching(Watch(random_stream=random_stream)) as recording:
            alpha, _ = simplified(student, p, 1, seed)
        return np.ravel(alpha).tolist() if recording.is_complete else None

    first = answer(0)
    if first and first != answer(0, random_stream=1):
        student.remark("The same seed gives different answers. Draw the partners with `seed`.")
    elif (
        first
        and any(value % 1 for value in first)
        and all(answer(seed) == first for seed in (1, 2, 3))
    ):
        student.remark("Every seed gives the very same answer. Draw the partners with `seed`.")
    if loop_rules.tries_satisfied_points(_first_steps(student, "simplified_smo")):
        student.remark(
            "It tries steps for points that meet their KKT condition. That only wastes time here, "
            "but look again at your KKT test and at the error in it."
        )


def remark_on_solve(student: Student) -> None:
    run = _first_steps(student, "solve_smo")
    for line in loop_rules.step_limit(run)[:1]:
        student.remark(
            f"`{line.text[:80]}` ends your loop after a fixed number of steps. That was enough "
            "here, but a harder problem would come back unsolved."
        )
    if loop_rules.recomputes_errors(run):
        student.remark(
            "All errors are computed afresh after each step, which takes n * n operations. "
            "Updating them with two rows of K takes about n."
        )


def _first_steps(student: Student, task: str) -> Run:
    return Run(FOUR_POINTS, TOL, student.once(first_steps, task))
