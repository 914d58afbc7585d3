"""Says how wrong answers relate to the right ones: by a sign, a factor, a shape and so on.

Nothing here knows the task, so it also explains mistakes that nobody has catalogued.
"""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from graders.theory.slips import Arguments
from svmgrade.checks import Mistake
from svmgrade.checks.failures import TRANSPOSED

EXACT = 1e-5  # wrong answers are stored in single precision
Answers = Sequence[np.ndarray | None]  # one for each probe; None where the code gave no numbers
Ask = Callable[[Arguments], np.ndarray | None]
Undo = Callable[[Arguments], Arguments]
_FOR_EACH_POINT = ("X", "A", "y", "labels", "alpha", "scores", "targets", "predicted", "values")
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
# What the code may use in place of an argument x, and the change of x that makes up for it.
_WHOLE_NUMBERS: dict[str, Callable[[float], float]] = {
    "{} + 1": lambda x: x - 1,
    "{} - 1": lambda x: x + 1,
}
_REAL_NUMBERS: dict[str, Callable[[float], float]] = {
    "-{}": lambda x: -x,
    "1 / {}": lambda x: 1 / x if x else x,
    "2 * {}": lambda x: x / 2,
    "{} / 2": lambda x: 2 * x,
    "{} ** 2": lambda x: abs(x) ** 0.5,
    "sqrt({})": lambda x: x**2,
    **_WHOLE_NUMBERS,
}


@dataclass
class Comparison:
    """What the student's code answered on some probes, beside the right answers."""

    probes: list[Arguments]
    answers: Answers
    right: list[np.ndarray]
    tolerance: float = EXACT
    subject: str = "Your answer"

    def says(self, name: str, predicate: str) -> Mistake:
        """Make a Mistake whose cause is a sentence about the student's answer."""
        cause = re.sub("^the ", "The ", f"{self.subject} {predicate}")
        if self.subject != "Your answer" or name.startswith(("argument", "partly")):
            return Mistake(name, cause)
        return Mistake(name, cause, holds="of the answer")

    def close(self, answer: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        allowed = self.tolerance * (1 + np.abs(wanted))
        return np.asarray((np.abs(answer - wanted) <= allowed) & np.isfinite(wanted))

    def agree(self, answer: np.ndarray | None, wanted: Any) -> bool:
        """Whether the numbers and the shape are the same. A column counts as a vector."""
        if answer is None or wanted is None or answer.squeeze().shape != np.squeeze(wanted).shape:
            return False
        return bool(self.close(answer.squeeze(), np.squeeze(wanted)).all())

    def matches(self, wanted: Sequence[Any]) -> bool:
        return all(map(self.agree, self.answers, wanted))

    @property
    def is_right(self) -> bool:
        return self.matches(self.right)

    @property
    def is_complete(self) -> bool:
        """Whether every probe got numbers, right or wrong."""
        return all(answer is not None for answer in self.answers)


def general_cause(
    arguments: list[Arguments], answers: Answers, right: list[np.ndarray]
) -> Mistake | None:
    """Explain the answers of a function about which nothing else is known."""
    case = Comparison(arguments, answers, right)
    if case.is_right or len(arguments) < 2:
        return None
    return to_right_answer(case) or rough(case)


def is_constant(answers: Answers) -> bool:
    """Whether the answers hold one number at most."""
    return len({n for a in answers if a is not None for n in a.round(9).ravel().tolist()}) < 2


def to_right_answer(case: Comparison) -> Mistake | None:
    """Find one simple change that turns the right answers into the student's."""
    if not case.is_complete or is_constant(case.answers) or is_constant(case.right):
        return None
    if case.matches([right.T for right in case.right]):
        return TRANSPOSED
    for (name, predicate), change in _CHANGES.items():
        with suppress(IndexError, ValueError):  # this change needs more axes than the answer has
            if case.matches([change(right) for right in case.right]):
                return case.says(name, predicate)
    if any(case.matches([right.round(digits) for right in case.right]) for digits in range(5)):
        return case.says("rounded", "is rounded. All its digits are needed.")
    return _factor_or_term(case)


def misused(case: Comparison, ask: Ask) -> Mistake | None:
    """Find a change of the arguments with which the code gives the right answers."""
    for mistake, undo in _undoings(case):
        pairs = zip(case.probes, case.right, strict=True)
        if all(case.agree(ask(probe | undo(probe)), right) for probe, right in pairs):
            return mistake
    return None


def ignored(
    case: Comparison, ask: Ask, optional: Collection[str], *, is_slow: bool
) -> Mistake | None:
    """Name the arguments that have no effect, although they should."""
    arrays = [name for name, value in case.probes[0].items() if isinstance(value, np.ndarray)]
    skipped = [*optional, *(arrays if is_slow else ())]
    if is_constant(case.answers) or not (unused := without_effect(case, ask, skipped)):
        return None
    names = " or ".join(unused)
    return case.says("argument-ignored", f"stays the same when {names} changes, but it should not.")


def with_points_reversed(case: Comparison, ask: Ask) -> str:
    """Say what becomes of the answers if the points come in reverse order: "same" or "reversed"."""

    def reverse(probe: Arguments) -> Arguments:
        arrays = {name: a for name, a in probe.items() if isinstance(a, np.ndarray)}
        points = {n: a[::-1].copy() for n, a in arrays.items() if n in _FOR_EACH_POINT}
        return probe | points | ({"K": arrays["K"][::-1, ::-1].copy()} if "K" in arrays else {})

    after = [ask(reverse(probe)) for probe in case.probes]
    if case.matches(after):
        return "same"
    turned = [None if answer is None else np.atleast_1d(answer)[::-1] for answer in after]
    return "reversed" if case.matches(turned) else ""


def in_order(case: Comparison, ask: Ask, wanted: str) -> Mistake | None:
    """Find out whether the order of the points matters, although it should not."""
    if not wanted or not case.is_complete or with_points_reversed(case, ask):
        return None
    return case.says(
        "depends-on-order",
        "depends on the order of the points, but it should not. In a loop over them, a value is "
        "carried over, overwritten or used before it is complete, or an index is another point's.",
    )


def without_effect(case: Comparison, ask: Ask, skipped: Collection[str] = ()) -> list[str]:
    """List the arguments that can change without changing any answer."""

    def others(value: Any) -> list[Any]:
        if isinstance(value, np.ndarray):
            return [value[::-1].copy(), np.roll(value, 1, axis=0)]
        return [2 * value + 1, 3 * value]

    def has_no_effect(name: str) -> bool:
        return all(
            answer is not None and case.agree(ask(probe | {name: other}), answer)
            for probe, answer in zip(case.probes, case.answers, strict=True)
            for other in others(probe[name])
        )

    kinds = int | float | np.ndarray
    names = [name for name, value in case.probes[0].items() if isinstance(value, kinds)]
    return [name for name in names if name not in skipped and has_no_effect(name)]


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
    if all(a.ndim == 2 and len(a) > 1 and a.any() and (a == a[0]).all() for a, _ in pairs):
        return case.says(
            "rows-all-alike",
            "has the same numbers in every row. The rows may all be one list or array, as "
            "`[row] * n` makes them, or the row's index is not used.",
        )
    if is_constant(case.answers):
        return case.says("constant", f"is {pairs[0][0].flat[0]:g} for every input tried.")
    if any(r.size < 3 for _, r in pairs):
        return None
    if all(case.agree(a, r + np.mean(a - r)) for a, r in pairs):
        return case.says("shared-term", "is off by the same amount in every entry.")
    if all(case.agree(a, r * _factor(a, r)) for a, r in pairs):
        return case.says("shared-factor", "is off by the same factor in every entry.")
    return None


def _factor_or_term(case: Comparison) -> Mistake | None:
    pairs = [(a, r) for a, r in zip(case.answers, case.right, strict=True) if a is not None]
    if any(answer.size != right.size for answer, right in pairs):
        return None
    mine, flat = (
        np.concatenate([part.ravel() for part in side]) for side in zip(*pairs, strict=True)
    )
    for name, values in _quantities(case.probes):
        spread = np.repeat(values, [right.size for right in case.right])
        for power, words in ((1, "times"), (-1, "divided by")):
            scaled = flat * spread**power
            if case.agree(mine, (size := _factor(mine, scaled)) * scaled):
                times = "" if name and f"{size:.4g}" == "1" else f" times {size:.4g}"
                by = f" {words} {name}" if name else ""
                kind = "argument-as-factor" if name else "wrong-factor"
                return case.says(kind, f"is the right one{times}{by}.")
        if case.agree(mine, flat + (size := _factor(mine - flat, spread)) * spread):
            amount = name if name and f"{abs(size):.4g}" == "1" else f"{abs(size):.4g}"
            amount += f" times {name}" if name and amount != name else ""
            side = "large" if size > 0 else "small"
            return case.says(
                "argument-as-term" if name else "wrong-term", f"is too {side} by {amount}."
            )
    return None


def _undoings(case: Comparison) -> Iterator[tuple[Mistake, Undo]]:
    """Yield ways to misuse an argument, each with the new arguments that make up for it."""
    example = {k: v for k, v in case.probes[0].items() if isinstance(v, int | float | np.ndarray)}
    for first, second in itertools.combinations(example, 2):
        if np.shape(example[first]) == np.shape(example[second]):
            cause = f"Your code uses {first} where {second} belongs, and the other way round."
            yield Mistake("arguments-swapped", cause), partial(_swapped, first, second)
    for name, value in example.items():
        changes = {int: _WHOLE_NUMBERS, float: _REAL_NUMBERS}.get(type(value), {})
        for used, change in changes.items():
            predicate = f"is the one for {used.format(name)} in place of {name}."
            yield case.says("argument-changed", predicate), partial(_changed, name, change)


def _swapped(first: str, second: str, probe: Arguments) -> Arguments:
    return {first: probe[second], second: probe[first]}


def _changed(name: str, change: Callable[[float], float], probe: Arguments) -> Arguments:
    return {name: change(probe[name])}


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
