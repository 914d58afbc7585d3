"""Tests that prove an answer to the dual right or wrong, without a solver."""

from collections.abc import Callable

import numpy as np

from graders.theory import formulas
from graders.theory.cases import optima
from graders.theory.problems import Problem, Solved
from svmgrade.checks import Failure, Student, show

TOL = 1e-3
TOL_ALLOWANCE = 10
BALANCE = 1e-3
BOX = 1e-6
AT_BOUND = 1e-5


def is_balanced(alpha: np.ndarray, problem: Problem) -> bool:
    return bool(abs(alpha @ problem.y) <= BALANCE)


def outside_box(alpha: np.ndarray, problem: Problem) -> np.ndarray:
    slack = BOX * _scale(alpha, problem)
    return np.asarray((alpha < -slack) | (alpha > problem.C + slack))


def kkt_violations(
    alpha: np.ndarray, b: float, problem: Problem, slack: float | None = None
) -> np.ndarray:
    m = formulas.margins(problem.K, problem.y, alpha, b)
    slack = AT_BOUND * _scale(alpha, problem) if slack is None else slack
    return formulas.violations(m, alpha, problem.C, slack)


def shortfall(alpha: np.ndarray, problem: Solved) -> float:
    """Return how far D(alpha) is below the optimum, corrected for a slight imbalance."""
    reached = formulas.dual(problem.K, problem.y, alpha) - problem.b * (alpha @ problem.y)
    return float(problem.dual - reached)


def expect_balanced(alpha: np.ndarray, problem: Problem) -> None:
    if not is_balanced(alpha, problem):
        raise Failure(f"sum(alpha * y) is {alpha @ problem.y:.4g}, with alpha = {show(alpha)}.")


def expect_in_box(alpha: np.ndarray, problem: Problem) -> None:
    if (outside := outside_box(alpha, problem)).any():
        k = int(outside.argmax())
        side = (
            "below 0" if alpha[k] < 0 else f"above C = {np.broadcast_to(problem.C, problem.n)[k]:g}"
        )
        raise Failure(f"alpha[{k}] is {alpha[k]:.6g}, which is {side}.")


def expect_feasible(alpha: np.ndarray, problem: Problem) -> None:
    expect_in_box(alpha, problem)
    expect_balanced(alpha, problem)


def expect_kkt(
    alpha: np.ndarray, b: float, problem: Problem, allowed: float, slack: float | None = None
) -> None:
    """Expect a feasible alpha that meets the KKT conditions. That proves it optimal."""
    expect_feasible(alpha, problem)
    violations = kkt_violations(alpha, b, problem, slack)
    k = int(violations.argmax())
    if not violations[k] <= allowed:
        m = formulas.margins(problem.K, problem.y, alpha, b)[k]
        side, need = ("below C", "at least") if m < 1 else ("above 0", "at most")
        raise Failure(
            f"Point {k} has alpha = {alpha[k]:.4g}, which is {side}, so its margin y f(x) must be "
            f"{need} 1. With b = {b + 0:.6g} it is {m + 0:.7g}. Points that miss their condition "
            f"by more than {allowed:g}: {np.sum(violations > allowed)} of {problem.n}."
        )


def expect_optimal_value(alpha: np.ndarray, problem: Solved, allowed: float) -> None:
    expect_feasible(alpha, problem)
    if not abs(shortfall(alpha, problem)) <= allowed:
        reached = formulas.dual(problem.K, problem.y, alpha)
        raise Failure(f"D(alpha) is {reached:.7g}, but CVXOPT's optimum is {problem.dual:.7g}.")


def expect_real_attempt(student: Student, solve: Callable[[Problem], np.ndarray]) -> None:
    """Expect a quarter of the optimum on some problem, since alpha = 0 meets every constraint."""
    for problem in student.each(optima.far_below_c(student.bank)):
        alpha = solve(problem)
        gain = formulas.dual(problem.K, problem.y, alpha)
        if gain > 0.25 * problem.dual and len(set(alpha.tolist())) > 1:
            return
    raise Failure(
        f"alpha = {show(alpha)} gives D(alpha) = {gain + 0:.4g}, and the optimum is "
        f"{problem.dual:.4g}. To earn this point, D(alpha) must reach a quarter of the optimum."
    )


def _scale(alpha: np.ndarray, problem: Problem) -> float:
    C: float | np.ndarray = problem.C  # it may hold a bound for each point
    largest = float(C.max() if isinstance(C, np.ndarray) else C)
    return max(1.0, largest if largest < np.inf else float(alpha.max()))
