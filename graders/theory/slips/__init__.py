"""General ways to find out what a wrong answer is. The diagnoses of every stage use them.

`probes` compares answers with those of the catalogue's mistakes, `relations` compares them with
the right ones, `machines` looks at what a task gives to a solver, and `exceptions` reads a crash.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from graders.theory.slips import exceptions
from svmgrade.checks import Failure, Mistake, Student, catalogued, stored

T = TypeVar("T")
Arguments = dict[str, Any]
Finder = Callable[[Student, Failure], Mistake | None]
_MOST_MISTAKES = 3
_ALSO = " Also: "


class Diagnosis:
    """Asks each finder in turn for a task's mistake. If none has one, it explains the exception.

    `reading` is the task's section of the handout, which is given even when no cause is found.
    """

    def __init__(self, reading: str, *finders: Finder) -> None:
        self.reading, self._finders = reading, finders

    def __call__(self, student: Student, failure: Failure) -> Mistake | None:
        for find in self._finders:
            with suppress(Failure):
                if found := find(student, failure):
                    return _in_words(found, _causes(student.bank.public))
        return exceptions.explain(failure)


def named(name: str, reading: str = "") -> Mistake:
    """Stand for a catalogued mistake that a property has shown. `Diagnosis` adds its cause."""
    return Mistake(name, f"<{name}>", reading)


@stored("catalogue.causes")
def _causes(rng: object) -> dict[str | None, str]:
    solutions = sorted((Path(__file__).parents[3] / "reference").glob("*.py"))
    return {e.diagnosis: e.cause for path in solutions for e in catalogued(path) if e.cause}


def _in_words(mistake: Mistake, causes: dict[str | None, str]) -> Mistake:
    cause = re.sub(r"<([a-z0-9-]+)>", lambda name: causes.get(name[1], ""), mistake.cause)
    return replace(mistake, cause=_ALSO.join(dict.fromkeys(cause.split(_ALSO))))


def once(find: Callable[[Student], Mistake | None]) -> Finder:
    """Make a finder of a function that needs no failure. All checks of a task share its result."""
    return lambda student, failure: student.once(find)


def each_of(*finders: Finder) -> Finder:
    """Make a finder that names what all of these find. They must not depend on each other."""

    def find_all(student: Student, failure: Failure) -> Mistake | None:
        found = []
        for find in finders:
            with suppress(Failure):
                found.append(find(student, failure))
        return joined(found)

    return find_all


def joined(mistakes: Iterable[Mistake | None], reading: str = "") -> Mistake | None:
    """Make one Mistake of several. `reading` is used if they name no place in the handout."""
    found: list[Mistake] = []
    for mistake in filter(None, mistakes):
        if not any(mistake.cause in other.cause for other in found):
            found.append(mistake)
    if not (found := found[:_MOST_MISTAKES]):
        return None
    return Mistake(
        "+".join(dict.fromkeys(mistake.name for mistake in found)),
        _ALSO.join(mistake.cause for mistake in found),
        found[0].reading or reading,
        holds=found[0].holds if len(found) == 1 else "in our notation",
        is_vague=any(mistake.is_vague for mistake in found),
    ).at(*(line for mistake in found for line in mistake.suspects))


def agree(answer: Any, wanted: Any, tolerance: float = 1e-6) -> bool:
    if np.shape(answer) != np.shape(wanted):
        return False
    return bool(np.all(np.abs(np.subtract(answer, wanted)) <= tolerance * (1 + np.abs(wanted))))


def holds(student: Student, probes: Iterable[T], check: Callable[[T], object]) -> bool:
    """Whether `check` passes on every probe: it neither fails nor returns False."""
    try:
        return all(check(probe) is not False for probe in student.each(probes))
    except Failure:
        return False
