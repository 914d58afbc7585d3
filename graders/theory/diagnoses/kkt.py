"""Mistakes in stage `kkt`."""

from collections.abc import Callable

import numpy as np

from graders.theory import formulas, pictures
from graders.theory.cases import optima
from graders.theory.cases.seeded import kkt_states, with_round_off
from graders.theory.diagnoses import bias
from graders.theory.diagnoses.matching import Suspects, agree, holds, recognise
from graders.theory.problems import Solved, State
from svmgrade.checks import Failure, Mistake, Student, scalar, vector
from svmgrade.results import Figure

KINDS = "handout/kkt.md#three-kinds-of-multiplier"
Rule = Callable[[np.ndarray], np.ndarray]


def ask_bias(student: Student, p: Solved, alpha: np.ndarray) -> float:
    return scalar(student.compute_bias(p.K, p.y, alpha, p.C))


def diagnose_bias(student: Student, failure: Failure) -> Mistake | None:
    def is_right(p: Solved, alpha: np.ndarray) -> bool:
        low, high = formulas.bias_interval(p.K, p.y, p.alpha)
        return low - 1e-6 <= ask_bias(student, p, alpha) <= high + 1e-6

    probes = optima.mixed(student.bank)
    if not holds(student, probes, lambda p: is_right(p, p.alpha)):
        return recognise(
            student, probes, lambda p: ask_bias(student, p, p.alpha), lambda p: p.b, bias.SUSPECTS
        )
    if not isinstance(failed := failure.subject, Solved):
        return None
    if holds(student, [failed], lambda p: is_right(p, p.alpha)):
        is_robust = holds(student, [failed], lambda p: is_right(p, with_round_off(p.alpha, p.C)))
        return None if is_robust else bias.ROUND_OFF
    return None if failed.free.any() else bias.NO_FREE_CASE


def short(m: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(1 - m, 0))


def over(m: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(m - 1, 0))


def off(m: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(m - 1))


def by_kind(
    at_zero: Rule = short,
    free: Rule = off,
    at_c: Rule = over,
    margin: Callable[[State], np.ndarray] = lambda p: p.y * p.errors + 1,
    slack: tuple[float, float] = (1e-7, 1e-7),
) -> Callable[[State], np.ndarray]:
    def violations(p: State) -> np.ndarray:
        m, kinds = margin(p), [p.alpha <= slack[0], p.alpha >= p.C - slack[1]]
        return np.select(kinds, [at_zero(m), at_c(m)], free(m))

    return violations


VIOLATIONS: Suspects[State] = {
    bias.ROUND_OFF: [by_kind(slack=slack) for slack in ((0, 0), (0, 1e-7), (1e-7, 0))],
    Mistake("kkt-cases-swapped", "The conditions for 0 and for C are swapped.", KINDS): [
        by_kind(at_zero=over, at_c=short)
    ],
    Mistake(
        "kkt-bound-as-free",
        "A point at a bound is held to the margin as if it were free. It may lie to one side.",
        KINDS,
    ): [by_kind(at_c=off), by_kind(at_zero=off), by_kind(at_zero=off, at_c=off)],
    Mistake(
        "kkt-free-one-sided", "A free point must be on the margin, so both sides count.", KINDS
    ): [
        by_kind(free=short),
        by_kind(free=over),
        by_kind(free=lambda m: m - 1),
        by_kind(free=lambda m: 1 - m),
    ],
    Mistake(
        "kkt-upper-side-untested",
        "A margin above 1 never counts. It must wherever alpha is above 0.",
        KINDS,
    ): [by_kind(free=short, at_c=np.zeros_like), by_kind(free=short, at_c=short)],
    Mistake("kkt-negative", "A condition that holds gives 0, not a negative number.", KINDS): [
        by_kind(at_zero=lambda m: 1 - m),
        by_kind(at_c=lambda m: m - 1),
        by_kind(at_zero=lambda m: 1 - m, at_c=lambda m: m - 1),
    ],
    Mistake("margin-without-label", "f(x) stands where the margin y f(x) is needed.", KINDS): [
        by_kind(margin=lambda p: p.errors + p.y)
    ],
    Mistake("margin-without-bias", "b is left out of f.", KINDS): [
        by_kind(margin=lambda p: p.y * (p.errors - p.b) + 1)
    ],
    Mistake("margin-bias-sign", "b is subtracted. Here f adds it.", KINDS): [
        by_kind(margin=lambda p: p.y * (p.errors - 2 * p.b) + 1)
    ],
    Mistake("sign-for-value", "sign(f) stands where f itself is needed.", KINDS): [
        by_kind(margin=lambda p: p.y * np.sign(p.errors + p.y))
    ],
    Mistake(
        "kkt-threshold-too-wide",
        "A multiplier that is 0.002 from a bound is free, but your threshold puts it at the bound.",
        KINDS,
    ): [by_kind(slack=(0.01, 0.01))],
}


def diagnose_violations(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: State) -> np.ndarray:
        return vector(student.kkt_violations(p.K, p.y, p.alpha, p.b, p.C), p.n)

    return recognise(student, kkt_states(student.bank)[:6], ask, by_kind(), VIOLATIONS)


def draw_bias(student: Student, failure: Failure) -> list[Figure]:
    answers = [(p, ask_bias(student, p, p.alpha)) for p in optima.medium(student.bank)]
    p, b = max(answers, key=lambda answer: abs(answer[1] - answer[0].b))
    return [] if agree(b, p.b, 0.05) else pictures.beside_optimum(p, p.alpha, b)


DIAGNOSES = {"compute_bias": diagnose_bias, "kkt_violations": diagnose_violations}
PICTURES = {"compute_bias": draw_bias}
