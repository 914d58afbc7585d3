"""Calls the student's solvers of the dual, and reads their answers."""

import numpy as np

from graders.theory.certificates import TOL
from graders.theory.problems import Problem
from svmgrade.checks import Student, parts, scalar, vector


def solve_qp(student: Student, p: Problem) -> np.ndarray:
    return vector(student.solve_qp(p.K, p.y, p.C), p.n, "alpha")


def simplified(
    student: Student, p: Problem, max_passes: int, seed: int = 0
) -> tuple[np.ndarray, float]:
    return read_solution(student.simplified_smo(p.K, p.y, p.C, TOL, max_passes, seed), p)


def solve_smo(student: Student, p: Problem, tol: float = TOL) -> tuple[np.ndarray, float]:
    return read_solution(student.solve_smo(p.K, p.y, p.C, tol), p)


def solve_weighted(student: Student, p: Problem) -> tuple[np.ndarray, float]:
    return read_solution(student.solve_weighted_dual(p.K, p.y, p.C), p)


def read_solution(answer: object, problem: Problem) -> tuple[np.ndarray, float]:
    alpha, b = parts(answer, "alpha", "b")
    return vector(alpha, problem.n, "alpha"), scalar(b, "b")


def read_alpha(answer: object, problem: Problem) -> np.ndarray:
    """Read only alpha, so that a wrong b does not fail this check."""
    return vector(parts(answer, "alpha", "b")[0], problem.n, "alpha")
