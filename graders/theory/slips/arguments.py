"""Finds out what the student's code does with an argument, by calling it with changed ones."""

import itertools
from collections.abc import Callable, Collection, Iterator

import numpy as np

from graders.theory.slips.comparison import Arguments, Comparison
from svmgrade.checks import Mistake

Ask = Callable[[Arguments], np.ndarray | None]
Undo = Callable[[Arguments], Arguments]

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


def misused(case: Comparison, ask: Ask) -> Mistake | None:
    """Find a change of the arguments with which the code gives the right answers."""
    for mistake, undo in _undoings(case):
        pairs = zip(case.probes, case.right, strict=True)
        if all(case.agree(ask(undo(probe)), right) for probe, right in pairs):
            return mistake
    return None


def ignored(case: Comparison, ask: Ask, optional: Collection[str]) -> Mistake | None:
    """Name the arguments that have no effect, although they should."""
    if unused := [name for name in without_effect(case, ask) if name not in optional]:
        return case.says("argument-ignored", f"stays the same when {' or '.join(unused)} changes.")
    return None


def without_effect(case: Comparison, ask: Ask) -> list[str]:
    """List the numbers among the arguments that can change without changing any answer."""

    def has_no_effect(name: str) -> bool:
        return all(
            answer is not None and case.agree(ask({**probe, name: other}), answer)
            for probe, answer in zip(case.probes, case.answers, strict=True)
            for other in (2 * probe[name] + 1, 3 * probe[name])
        )

    names = [name for name, value in case.probes[0].items() if isinstance(value, int | float)]
    return list(filter(has_no_effect, names))


def _undoings(case: Comparison) -> Iterator[tuple[Mistake, Undo]]:
    example = case.probes[0]
    for first, second in itertools.combinations(example, 2):
        if np.shape(example[first]) == np.shape(example[second]):
            cause = f"Your code uses {first} where {second} belongs, and the other way round."
            yield Mistake("arguments-swapped", cause), _swap(first, second)
    for name, value in example.items():
        changes = {int: _WHOLE_NUMBERS, float: _REAL_NUMBERS}.get(type(value), {})
        for used, change in changes.items():
            predicate = f"is the one for {used.format(name)} in place of {name}."
            yield case.says("argument-changed", predicate), _change(name, change)


def _swap(first: str, second: str) -> Undo:
    return lambda probe: {**probe, first: probe[second], second: probe[first]}


def _change(name: str, change: Callable[[float], float]) -> Undo:
    return lambda probe: {**probe, name: change(probe[name])}
