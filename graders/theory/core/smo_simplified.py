"""Judges simplified SMO by count, because its random partner makes right code miss now and then."""

import itertools

from graders.theory.certificates import (
    expect_kkt,
    expect_optimal_value,
    kkt_violations,
    shortfall,
)
from graders.theory.core.solver_calls import simplified
from graders.theory.problems import Problem, Solved
from svmgrade.checks import Failure, Student

SEEDS = 5
MISSES_THAT_FAIL = 10
CLEAN_RUN, MORE_FOR_A_MISS = 24, 8
KKT_ERROR, DUAL_ERROR = 0.05, 1e-3
FEW_PASSES, NEAR_ENOUGH = 3, 0.05


def miss(student: Student, p: Solved) -> Failure | None:
    """The first seed's failure, if no seed comes near the optimum."""
    failures = []
    for seed in range(SEEDS):
        student.about(p)
        alpha, b = simplified(student, p, 200, seed)
        try:
            expect_optimal_value(alpha, p, DUAL_ERROR * p.dual)
            expect_kkt(alpha, b, p, KKT_ERROR, slack=0.01 * p.alpha.max())
        except Failure as failure:
            failures.append(student.explain(failure))
        else:
            return None
    return failures[0]


def expect_nearly_always_optimal(student: Student, problems: list[Solved]) -> None:
    """A clean run passes early. Each miss asks for more problems."""
    misses: list[Failure] = []
    for tried, p in enumerate(problems, start=1):
        if failure := miss(student, p):
            misses.append(failure)
        if len(misses) == MISSES_THAT_FAIL:
            first = misses[0]
            first.seen = (
                f"It missed the optimum on {len(misses)} of {tried} problems, with each of "
                f"{SEEDS} seeds. On the first of them: {first.seen}"
            )
            raise first
        if tried >= CLEAN_RUN + MORE_FOR_A_MISS * len(misses):
            return


def expect_keeps_going(student: Student, problems: list[Solved]) -> None:
    """Right code gets near on most runs. A fixed number of sweeps gets near on none."""
    for seed in range(SEEDS):
        for p in student.each(problem for problem in problems if problem.kernel == "rbf"):
            alpha, _ = simplified(student, p, FEW_PASSES, seed)
            gap = shortfall(alpha, p) / p.dual
            if abs(gap) <= NEAR_ENOUGH:
                return
    raise Failure(
        f"With max_passes = {FEW_PASSES}, D(alpha) ends {abs(gap):.0%} away from the optimum, and "
        f"no run of {2 * SEEDS} came within {NEAR_ENOUGH:.0%}."
    )


def expect_both_labels_tested(student: Student) -> None:
    """One point faces three of the other class. Its first partner is often not the nearest.

    That nearest point must then be found as a violator. With only four points, right code tries
    every pair many times, so it solves this with every seed.
    """
    for label, seed in itertools.product((1, -1), range(SEEDS)):
        p = Problem([[1.0], [-4.0], [-2.5], [-1.0]], [label, -label, -label, -label], 5.0)
        # Few passes are usually enough, and far quicker.
        if kkt_violations(*simplified(student, p, 10, seed), p).max() > KKT_ERROR:
            student.about(p)
            expect_kkt(*simplified(student, p, 200, seed), p, KKT_ERROR)
