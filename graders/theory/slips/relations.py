"""Says how wrong answers relate to the right ones: by a sign, a factor, a shape and so on.

Nothing here knows the task, so it also explains mistakes that nobody has catalogued.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from graders.theory.slips.comparison import Arguments, Comparison, joined
from svmgrade.checks import Mistake
from svmgrade.checks.failures import TRANSPOSED

Change = Callable[[np.ndarray], Any]
Place = Callable[[Arguments], np.ndarray]  # a mask of some entries of the answer to a probe

_CHANGES: dict[tuple[str, str], Change] = {
    ("negated", "has the opposite sign."): np.negative,
    ("absolute-value", "is the absolute value of the right one. The sign is lost."): np.abs,
    ("sign-for-value", "is only the sign of the right one, not its value."): np.sign,
    ("squared", "is the square of the right one."): np.square,
    ("square-root", "is the square root of the right one."): np.sqrt,
    ("exp-too-many", "is exp of the right one."): np.exp,
    ("exp-missing", "is the logarithm of the right one. An exp is missing."): np.log,
    ("tanh-missing", "is the number that tanh should still be applied to."): np.arctanh,
    ("inverted", "is 1 divided by the right one."): np.reciprocal,
    ("complement", "is 1 minus the right one."): lambda right: 1 - right,
    ("cut-at-zero", "has 0 in place of each negative value."): lambda right: right.clip(min=0),
    ("integers", "has lost its fractions, as in an array of integers."): np.trunc,
    ("only-sum", "is the sum of the entries, not the entries themselves."): np.sum,
    ("only-mean", "is the mean of the entries, not the entries themselves."): np.mean,
    ("only-smallest", "is only the smallest entry. All of them are needed."): np.min,
    ("only-largest", "is only the largest entry. All of them are needed."): np.max,
    ("only-first", "is only the first entry or row. Does a loop end early?"): lambda r: r[0],
    ("only-last", "is only the last entry or row. Are the others overwritten?"): lambda r: r[-1],
    ("only-diagonal", "is only the diagonal of the right one."): np.diagonal,
    ("first-missing", "lacks the first entry or row."): lambda right: right[1:],
    ("last-missing", "lacks the last entry or row."): lambda right: right[:-1],
    ("reversed", "has its entries or rows in reverse order."): lambda right: right[::-1],
    ("flattened", "has the right numbers, but flattened into one row."): np.ravel,
}
# Where a loop with a wrong range leaves entries wrong, as a mask made from the entries' indices.
_POSITIONS: dict[str, Change] = {
    "first entry or row": lambda index: index[0] == 0,
    "last entry or row": lambda index: index[0] == index[0].max(),
    "first column": lambda index: index[-1] == 0,
    "last column": lambda index: index[-1] == index[-1].max(),
    "entries or rows after the first": lambda index: index[0] > 0,
    "diagonal": lambda index: index[0] == index[1],
    "entries off the diagonal": lambda index: index[0] != index[1],
    "entries above the diagonal": lambda index: index[0] < index[1],
    "entries below the diagonal": lambda index: index[0] > index[1],
}


def to_right_answer(case: Comparison) -> Mistake | None:
    """Find one simple change that turns the right answers into the student's."""
    return _change(case, case.right) if case.is_complete else None


def to_known_slip(case: Comparison) -> Mistake | None:
    """Find a known slip and a factor or term that together give the student's answers."""
    rest = replace(case, subject="Apart from that, it")
    for slip, answers in case.single_slips():
        if change := _factor_or_term(rest, answers):
            return joined([slip, change])
    return None


def in_one_place(case: Comparison, places: Mapping[str, Place]) -> Mistake | None:
    """Find the one part of the answer that holds every wrong entry."""
    if any(a is None or a.size != r.size for a, r in zip(case.answers, case.right, strict=True)):
        return None
    pairs = zip(case.answers, case.right, strict=True)
    wrong = np.concatenate(
        [
            ~np.isclose(np.ravel(a), r.ravel(), case.tolerance, case.tolerance)
            for a, r in pairs
            if a is not None
        ]
    )
    for words, place in places.items():
        inside = np.concatenate([place(probe) for probe in case.probes])
        if not wrong[~inside].any():
            return case.says("partly-wrong", f"is wrong only {words}.")
    for words, mask in _POSITIONS.items():
        if case.right[0].ndim >= (2 if "diagonal" in words else 1):
            inside = np.concatenate([mask(np.indices(r.shape)).ravel() for r in case.right])
            if not wrong[~inside].any() and wrong[inside].mean() > 0.8:
                return case.says("partly-wrong", f"is wrong only in the {words}.")
    return None


def rough(case: Comparison) -> Mistake | None:
    """Say what can still be said when no exact explanation was found."""
    pairs = [(a, r) for a, r in zip(case.answers, case.right, strict=True) if a is not None]
    larger = [a.shape for a, r in pairs if a.ndim > r.ndim and a.size > r.size]
    if larger and all(a.ndim > r.ndim for a, r in pairs):
        if all(len(shape) == 2 and shape[0] == shape[1] for shape in larger) and len(larger) > 1:
            return case.says(
                "broadcast",
                "has an axis too many. That happens when a column, of shape (n, 1), meets a flat "
                "array, of shape (n,): NumPy then combines every entry with every other.",
            )
        predicate = "has an axis too many, so a sum is missing. Mind that `*` does not sum."
        return case.says("not-summed", predicate)
    if not case.is_complete:
        return None
    if any(a.size != r.size for a, r in pairs):
        return None
    pairs = [(a.reshape(r.shape), r) for a, r in pairs]
    if np.ptp(np.concatenate([a.ravel() for a, _ in pairs])) == 0:
        return case.says("constant", f"is {pairs[0][0].flat[0]:g} for every input tried.")
    if any(r.size < 3 for _, r in pairs):
        return None
    if all(case.agree(a, r + np.mean(a - r)) for a, r in pairs):
        return case.says("shared-term", "is off by the same amount in every entry.")
    if all(case.agree(a, r * _factor(a, r)) for a, r in pairs):
        return case.says("shared-factor", "is off by the same factor in every entry.")
    return None


def _change(case: Comparison, base: list[np.ndarray]) -> Mistake | None:
    if case.matches(base) or np.ptp(np.concatenate([r.ravel() for r in base])) == 0:
        return None
    if case.matches([right.T for right in base]):
        return TRANSPOSED
    for (name, predicate), change in _CHANGES.items():
        try:
            if case.matches([change(right) for right in base]):
                return case.says(name, predicate)
        except (IndexError, ValueError):  # this change needs more axes than the answer has
            continue
    if any(case.matches([right.round(digits) for right in base]) for digits in range(5)):
        return case.says("rounded", "is rounded. All its digits are needed.")
    return _factor_or_term(case, base)


def _factor_or_term(case: Comparison, base: list[np.ndarray]) -> Mistake | None:
    if any(a is None or a.size != r.size for a, r in zip(case.answers, base, strict=True)):
        return None
    mine = np.concatenate([np.ravel(answer) for answer in case.answers if answer is not None])
    if np.ptp(mine) == 0:
        return None
    flat = np.concatenate([right.ravel() for right in base])
    for name, values in _quantities(case.probes):
        spread = np.repeat(values, [right.size for right in base])
        for power, words in ((1, "times"), (-1, "divided by")):
            scaled = flat * spread**power
            if case.agree(mine, (size := _factor(mine, scaled)) * scaled):
                times = "" if name and f"{size:.4g}" == "1" else f" times {size:.4g}"
                by = f" {words} {name}" if name else ""
                return case.says("wrong-factor", f"is the right one{times}{by}.")
        if case.agree(mine, flat + (size := _factor(mine - flat, spread)) * spread):
            amount = name if name and f"{abs(size):.4g}" == "1" else f"{abs(size):.4g}"
            amount += f" times {name}" if name and amount != name else ""
            side = "large" if size > 0 else "small"
            return case.says("wrong-term", f"is too {side} by {amount}.")
    return None


def _quantities(probes: list[Arguments]) -> Iterator[tuple[str, np.ndarray]]:
    """Yield what a stray factor or term may be, with its value in each probe. "" stands for 1."""
    yield "", np.ones(len(probes))
    for name, first in probes[0].items():
        if isinstance(first, int | float):
            yield name, np.array([probe[name] for probe in probes], dtype=float)
        elif isinstance(first, np.ndarray):
            shapes = np.array([probe[name].shape for probe in probes], dtype=float).T
            yield from zip((f"len({name})", f"{name}.shape[1]"), shapes, strict=False)


def _factor(answer: np.ndarray, base: np.ndarray) -> float:
    """The number that brings `base` closest to `answer`."""
    return float(np.vdot(answer, base) / np.vdot(base, base))
