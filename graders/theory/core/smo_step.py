"""Judges one step of SMO."""

import numpy as np

from graders.theory import formulas
from graders.theory.problems import Pair, State
from svmgrade.checks import Failure, Student, expect, parts, scalar, vector

SKIPPABLE = 1.1e-5
_NEAR_BOUND = 1e-4


def read_interval(answer: object) -> tuple[float, float]:
    low, high = parts(answer, "L", "H")
    return scalar(low, "L"), scalar(high, "H")


def expect_interval(answer: object, pair: Pair) -> None:
    for name, end, right in zip("LH", read_interval(answer), pair.interval, strict=True):
        if abs(end - right) <= 1e-9:
            continue
        effect = f"Both multipliers would also stay inside the box at {name} = {right:.6g}."
        for who, value in (("alpha_i", pair.partner(end)), ("alpha_j", end)):
            if not -1e-9 <= value <= pair.C + 1e-9:
                side = "below 0" if value < 0 else f"above C = {pair.C:g}"
                effect = f"That would push {who} to {value:.6g}, {side}."
        raise Failure(f"You return {name} = {end + 0:.6g}. {effect}")


def step(student: Student, p: State) -> tuple[np.ndarray, float]:
    alpha, b = parts(student.pair_step(p.K, p.y, p.alpha, p.b, p.i, p.j, p.C), "new_alpha", "new_b")
    return vector(alpha, p.n, "new_alpha"), scalar(b, "new_b")


def has_moved(alpha: np.ndarray, p: State) -> bool:
    return bool(np.abs(alpha - p.alpha)[[p.i, p.j]].max() >= SKIPPABLE)


def expect_some_move(alpha: np.ndarray, p: State) -> None:
    distance = abs(p.best[p.j] - p.alpha[p.j])
    expect(
        has_moved(alpha, p) or distance < 0.01,
        f"The pair does not move, although alpha_j would gain from a move of {distance:.4g}.",
    )


def free_of_pair(alpha: np.ndarray, p: State) -> list[int]:
    """By the student's own alpha. Nobody, if one is so near a bound that it could be either."""
    room = {k: min(alpha[k], p.C - alpha[k]) for k in (p.i, p.j)}
    if not has_moved(alpha, p) or any(0 < abs(gap) < _NEAR_BOUND for gap in room.values()):
        return []
    return [k for k, gap in room.items() if gap > 0]


def expect_on_margin(alpha: np.ndarray, b: float, p: State) -> None:
    if free := free_of_pair(alpha, p):
        m = formulas.margins(p.K, p.y, alpha, b)
        k = min(free, key=lambda k: abs(m[k] - 1))
        expect(
            abs(m[k] - 1) <= 1e-6 * max(1, abs(b)),
            f"new_alpha[{k}] = {alpha[k]:.4g} is free, but new_b = {b + 0:.6g} gives that point "
            f"the margin {m[k] + 0:.6g}, not 1.",
        )
