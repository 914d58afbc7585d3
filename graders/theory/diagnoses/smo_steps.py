"""Mistakes in `pair_bounds` and `pair_step`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from graders.theory import formulas
from graders.theory.cases.seeded import all_pairs, untidy_states
from graders.theory.core.smo_step import free_of_pair, read_interval, step
from graders.theory.diagnoses.matching import Suspects, agree, holds, match, recognise
from graders.theory.problems import Pair, State
from svmgrade.checks import Failure, Mistake, Student

INTERVAL = "handout/smo.md#the-interval"
STEP = "handout/smo.md#the-pair-step"
NEW_BIAS = "handout/smo.md#the-new-bias"

H_IS_C = Mistake(
    "clip-to-c",
    "H is C here. alpha_i moves along with alpha_j, so it limits alpha_j too.",
    INTERVAL,
)
L_IS_ZERO = Mistake(
    "clip-to-zero",
    "L is 0 here. alpha_i moves along with alpha_j, so it limits alpha_j too.",
    INTERVAL,
)
WHOLE_BOX = Mistake(
    "clip-to-box",
    "alpha_j may take all of [0, C] here. alpha_i moves along with it, and must stay inside too.",
    INTERVAL,
)
ETA_ZERO = Mistake(
    "eta-zero",
    "It works on distinct points. Equal points have eta = 0, so the usual step divides by zero "
    "and that pair needs a case of its own.",
    "handout/smo.md#duplicate-points",
)

BOUNDS: Suspects[Pair] = {
    H_IS_C: [lambda p: (p.interval[0], p.C)],
    L_IS_ZERO: [lambda p: (0, p.interval[1])],
    WHOLE_BOX: [lambda p: (0, p.C)],
    Mistake(
        "bounds-cases-swapped",
        "That is the interval for the other case. Equal labels keep the pair's sum, and opposite "
        "labels its difference.",
        INTERVAL,
    ): [lambda p: replace(p, y_j=-p.y_j).interval],
    Mistake("bounds-reversed", "That is (H, L). The lower end comes first.", INTERVAL): [
        lambda p: p.interval[::-1]
    ],
    Mistake("bounds-of-partner", "That is the interval of alpha_i, not alpha_j.", INTERVAL): [
        lambda p: replace(p, alpha_i=p.alpha_j, alpha_j=p.alpha_i).interval
    ],
}


def diagnose_bounds(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: Pair) -> tuple[float, float]:
        return read_interval(student.pair_bounds(p.alpha_i, p.alpha_j, p.y_i, p.y_j, p.C))

    if not isinstance(failed := failure.subject, Pair):
        return None
    probes = all_pairs(failed.y_i * failed.y_j)
    return recognise(student, probes, ask, lambda p: p.interval, BOUNDS)


def move(
    errors: Callable[[State], np.ndarray] = lambda p: p.errors,
    eta: Callable[[State], float] = lambda p: p.eta,
    interval: Callable[[State], tuple[float, float]] = lambda p: p.interval,
    follow: Callable[[State], float] = lambda p: p.y[p.i] * p.y[p.j],
) -> Callable[[State], np.ndarray]:
    """The step of the handout with one part replaced."""

    def moved(p: State) -> np.ndarray:
        E, alpha = errors(p), p.alpha.copy()
        alpha[p.j] = np.clip(alpha[p.j] + p.y[p.j] * (E[p.i] - E[p.j]) / eta(p), *interval(p))
        alpha[p.i] -= follow(p) * (alpha[p.j] - p.alpha[p.j])
        return alpha.clip(0, p.C)

    return moved


MOVES: Suspects[State] = {
    H_IS_C: [move(interval=lambda p: (p.interval[0], p.C))],
    L_IS_ZERO: [move(interval=lambda p: (0, p.interval[1]))],
    WHOLE_BOX: [move(interval=lambda p: (0, p.C))],
    Mistake("step-not-clipped", "alpha_j is not clipped to [L, H].", INTERVAL): [
        move(interval=lambda p: (-np.inf, np.inf))
    ],
    Mistake("eta-doubled", "Every step is half as long as it should be: eta is doubled.", STEP): [
        move(eta=lambda p: 2 * p.eta)
    ],
    Mistake(
        "eta-cross-term",
        "The K[i, j] term of eta is wrong. eta is the pair's squared distance in feature space.",
        STEP,
    ): [move(eta=lambda p: p.eta + p.K[p.i, p.j]), move(eta=lambda p: p.eta + 4 * p.K[p.i, p.j])],
    Mistake(
        "step-backwards",
        "The step goes the wrong way. Either the two errors are swapped, or eta follows the "
        "other sign convention than your update does.",
        STEP,
    ): [move(errors=lambda p: -p.errors)],
    Mistake("step-without-label", "The step of alpha_j lacks its factor y_j.", STEP): [
        move(errors=lambda p: p.y[p.j] * p.errors),
        move(errors=lambda p: p.y[p.i] * p.y[p.j] * p.errors),
    ],
    Mistake("sign-for-value", "The error uses sign(f), where f itself is needed.", STEP): [
        move(errors=lambda p: np.sign(p.errors + p.y) - p.y)
    ],
    Mistake("error-label-count", "The error must subtract the label from f exactly once.", STEP): [
        move(errors=lambda p: p.errors - p.y),
        move(errors=lambda p: p.errors + p.y),
    ],
    Mistake("expansion-without-labels", "The sum for f lacks the labels y_i.", STEP): [
        move(errors=lambda p: p.K @ p.alpha - p.y)
    ],
    Mistake(
        "partner-does-not-follow",
        "alpha_j is right, but alpha_i does not make up for it, so sum(alpha * y) changes.",
        STEP,
    ): [
        move(follow=lambda p: 0),
        move(follow=lambda p: 1),
        move(follow=lambda p: -1),
        move(follow=lambda p: -p.y[p.i] * p.y[p.j]),
    ],
}
BIAS_KEPT = Mistake("pair-bias-kept", "The pair moves, but b comes back as it was.", NEW_BIAS)
BIAS_SIGN = Mistake(
    "bias-sign",
    "b changes with the opposite sign. Platt's paper subtracts b; here f adds it.",
    NEW_BIAS,
)
BIAS_CHOICE = Mistake(
    "pair-bias-choice",
    "b is right when both multipliers end up free, but not when only one does. Only a free one "
    "is on the margin.",
    NEW_BIAS,
)
BIAS_FORMULA = Mistake(
    "pair-bias-formula",
    "new_alpha is right, so the slip is in the update of b. Go through its signs, and through "
    "which index each entry of K has.",
    NEW_BIAS,
)


def diagnose_step(student: Student, failure: Failure) -> Mistake | None:
    probes = untidy_states(student.bank)[:48]
    answers = [step(student, p) for p in probes]
    # Clipped like the suspects, since many solutions snap a multiplier back into the box.
    moves = [alpha.clip(0, p.C) for p, (alpha, _) in zip(probes, answers, strict=True)]
    if not all(agree(alpha, p.best, 2e-5) for p, (alpha, _) in zip(probes, answers, strict=True)):
        return match(probes, moves, move(), MOVES, 2e-5)
    if isinstance(failure.subject, State) and failure.subject.eta < 1e-12:
        return None if holds(student, [failure.subject], lambda p: step(student, p)) else ETA_ZERO
    return _diagnose_bias(list(zip(probes, answers, strict=True)))


def _diagnose_bias(runs: list[tuple[State, tuple[np.ndarray, float]]]) -> Mistake | None:
    rows = []
    for p, (alpha, b) in runs:
        if free := free_of_pair(alpha, p):
            needed = p.y[free[0]] * (1 - formulas.margins(p.K, p.y, alpha, 0)[free[0]])
            rows.append((b, needed, p.b, len(free)))
    found, needed, before, free_count = np.array(rows).T
    if agree(found, needed, 1e-4):
        return None
    if agree(found, before):
        return BIAS_KEPT
    if agree(found, -needed, 1e-4) or agree(found - before, before - needed, 1e-4):
        return BIAS_SIGN
    both = free_count == 2
    if not agree(found[both], needed[both], 1e-4):
        return BIAS_FORMULA
    return BIAS_CHOICE if _is_other_candidate(runs) else BIAS_FORMULA


def _is_other_candidate(runs: list[tuple[State, tuple[np.ndarray, float]]]) -> bool:
    """Whether b always puts one of the pair on the margin, or lies halfway between the two."""
    for p, (alpha, b) in runs:
        if free_of_pair(alpha, p):
            own = (p.y - p.K @ (p.y * alpha))[[p.i, p.j]]
            if not any(agree(b, option, 1e-4) for option in (*own, own.mean(), p.b)):
                return False
    return True
