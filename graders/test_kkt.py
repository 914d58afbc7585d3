"""Stage `kkt`: the bias, and each point's distance from its KKT condition."""

import numpy as np

from graders.theory import formulas
from graders.theory.cases import optima
from graders.theory.cases.seeded import kkt_states, with_round_off
from graders.theory.cases.strategies import states
from graders.theory.certificates import expect_kkt
from graders.theory.problems import Solved, State
from svmgrade.checks import Bank, Student, expect_close, given, scalar, vector

BIAS_ERROR = 1e-6


def expect_optimal_bias(student: Student, problems: list[Solved]) -> None:
    """Ask with multipliers exactly at their bounds first, and then with a solver's round-off."""
    for is_exact in (True, False):
        for p in student.each(problems if is_exact else problems[:10]):
            alpha = p.alpha if is_exact else with_round_off(p.alpha, p.C)
            b = scalar(student.compute_bias(p.K, p.y, alpha, p.C), "b")
            expect_kkt(p.alpha, b, p, BIAS_ERROR, slack=0)


def test_compute_bias_some_free(student: Student, bank: Bank) -> None:
    """b puts the points with a free multiplier on the margin."""
    expect_optimal_bias(student, [*optima.mixed(bank), *optima.well_posed(bank)[:12]])


def test_compute_bias_none_free(student: Student, bank: Bank) -> None:
    """With no free multiplier, b still meets every point's KKT condition."""
    expect_optimal_bias(student, optima.none_free(bank))


@given(states(), also=kkt_states)
def test_kkt_violations_values(student: Student, p: State) -> None:
    """The violation is max(0, 1 - m) at 0, abs(m - 1) if free, and max(0, m - 1) at C."""
    found = vector(student.kkt_violations(p.K, p.y, p.alpha, p.b, p.C), p.n)
    m = formulas.margins(p.K, p.y, p.alpha, p.b)
    expect_close(found, formulas.violations(m, p.alpha, p.C, 1e-7), "violations")


def test_kkt_violations_at_optimum(student: Student, bank: Bank) -> None:
    """KKT complementary slackness: nothing is violated at the optimum, and something beside it."""
    for p in student.each(optima.mixed(bank)):
        found = vector(student.kkt_violations(p.K, p.y, p.alpha, p.b, p.C), p.n)
        expect_close(found, np.zeros(p.n), "At the optimum, violations")
        found = vector(student.kkt_violations(p.K, p.y, p.alpha, p.b + 0.5, p.C), p.n)
        expect_close(found.max(), 0.5, "With b too large by 0.5, the largest violation")
