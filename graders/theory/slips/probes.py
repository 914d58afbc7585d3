"""Names a mistake by comparing the student's answers with stored ones.

When the bank is built, the reference and its catalogued mistakes answer a few fixed inputs, the
probes. Only the numbers and the sentences are stored, so a release holds no formula for them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graders.theory.cases.bank_tools import Rng, reference
from graders.theory.slips import arguments, relations
from graders.theory.slips.comparison import Arguments, Comparison, KnownSlips, joined, packed
from svmgrade.checks import Bank, Failure, Mistake, Student, Unanswered, array
from svmgrade.checks.bank import StoredEntry
from svmgrade.checks.failures import TRANSPOSED

Draw = Callable[[Rng], list[Arguments]]
BY_LABEL: dict[str, relations.Place] = {
    "where y is -1": lambda probe: probe["y"] < 0,
    "where y is +1": lambda probe: probe["y"] > 0,
}
_EXACT = 1e-5  # the wrong answers are stored in single precision


@dataclass(eq=False)
class Probes(StoredEntry[dict[str, Any]]):
    """The inputs on which a task's wrong answers are recognised.

    task       "stage.task". Add ".part" if the task has several sets of probes
    reading    the section of the handout to read
    ordinary   draws the usual inputs. Each is a dict of arguments, in the order of the stub
    special    draws inputs for a special case, with the mistake to name if only they go wrong
    ask        `ask(solution, **arguments)` returns the numbers to compare. By default these are
               the task's own answer
    helpers    tasks whose catalogued mistakes can also occur inside this one
    optional   arguments that the reference uses, but other right code need not
    places     masks of parts of the answer, to say where it is wrong if nothing more is known
    subject    what these numbers are called in a message, if they are only a part of the answer
    tolerance  set it for a task that runs a solver. Such a task is slow and not exact, so only
               single mistakes are looked for
    """

    task: str
    reading: str
    ordinary: Draw
    special: Mapping[Mistake, Draw] = field(default_factory=dict)
    ask: Callable[..., object] | None = None
    helpers: Sequence[str] = ()
    optional: Sequence[str] = ()
    places: Mapping[str, relations.Place] = field(default_factory=dict)
    subject: str = "Your answer"
    tolerance: float = _EXACT

    def __post_init__(self) -> None:
        self.stage, self.name, *_ = self.task.split(".")
        super().__init__(lambda rng: self._build(), f"probes.{self.task}")

    def diagnose(self, student: Student, failure: Failure) -> Mistake | None:
        """Say what the student's answers are. Return None if they are right, or not recognised."""
        return first_wrong(self)(student, failure)

    def recognise(self, bank: Bank, ask: Callable[..., object], tolerance: float) -> Mistake | None:
        """Name the mistake in other code that should give the same answers, such as a solver."""
        case = self._compare(bank, 0, lambda probe: _numbers(lambda: ask(**probe)), tolerance)
        return None if case.is_right else joined([case.known_slip(most=1)], self.reading)

    def compare(self, student: Student) -> list[Comparison]:
        """Ask the student every probe: first the ordinary ones, then each special case."""
        return [
            self._compare(student.bank, k, lambda p: self._answer(student, p), self.tolerance)
            for k in range(1 + len(self.special))
        ]

    def explain(self, student: Student, cases: list[Comparison]) -> Mistake | None:
        """Name the mistakes that the result of `compare` shows."""
        ordinary, *special = cases
        if not ordinary.is_right:
            return joined([self._explain(student, ordinary)], self.reading)
        found = [
            TRANSPOSED if case.matches([right.T for right in case.right]) else mistake
            for mistake, case in zip(self.special, special, strict=True)
            if not case.is_right
        ]
        return joined(found, self.reading)

    def _compare(
        self, bank: Bank, k: int, ask: Callable[[Arguments], np.ndarray | None], tolerance: float
    ) -> Comparison:
        table = self(bank)
        probes, known = table["probes"][k], KnownSlips(table["slips"], table["wrong"])
        answers = list(map(ask, probes))
        return Comparison(probes, answers, table["right"][k], known, tolerance, self.subject)

    def _explain(self, student: Student, case: Comparison) -> Mistake | None:
        """Try the simplest explanations first: one mistake, and then two at once."""

        def ask(probe: Arguments) -> np.ndarray | None:
            return self._answer(student, probe)

        optional = [*self.optional, *self(student.bank)["without_effect"]]
        found = case.known_slip(most=1) or relations.to_right_answer(case)
        if self.tolerance > _EXACT:
            return found or arguments.ignored(case, ask, optional) or relations.rough(case)
        return (
            found
            or arguments.misused(case, ask)
            or case.known_slip(most=2)
            or relations.to_known_slip(case)
            or relations.in_one_place(case, self.places)
            or arguments.ignored(case, ask, optional)
            or relations.rough(case)
        )

    def _call(self, solution: Any, probe: Arguments) -> object:
        if self.ask is not None:
            return self.ask(solution, **probe)
        return getattr(solution, self.name)(*probe.values())

    def _answer(self, solution: Any, probe: Arguments) -> np.ndarray | None:
        return _numbers(lambda: self._call(solution, probe))

    def _build(self) -> dict[str, Any]:
        # With fixed random numbers the same code gets the same cause on every seed, and a special
        # case differs from the ordinary one in nothing else.
        drawn = [draw(np.random.default_rng(0)) for draw in (self.ordinary, *self.special.values())]
        most = 1 if self.tolerance > _EXACT else 2
        variants = reference("_variants").variants(self.stage, (self.name, *self.helpers), most)
        solution = reference(self.stage)
        with np.errstate(all="ignore"):
            right = [[array(self._call(solution, probe)) for probe in case] for case in drawn]
            wrong = packed([[self._answer(module, p) for p in drawn[0]] for _, module in variants])
            slips = [slips for slips, _ in variants]
            own = Comparison(
                drawn[0], right[0], right[0], KnownSlips([], wrong), self.tolerance, ""
            )
            unused = arguments.without_effect(own, lambda probe: self._answer(solution, probe))
        table = {"probes": drawn, "right": right, "slips": slips, "wrong": wrong}
        return table | {"without_effect": unused}


def first_wrong(*parts: Probes) -> Callable[[Student, Failure | None], Mistake | None]:
    """Make a diagnosis that explains the first of a task's `parts` with a wrong answer.

    Later parts often go wrong only as a result of that one.
    """

    def diagnose(student: Student, failure: Failure | None) -> Mistake | None:
        ruled_out: set[int] = set()
        for part in parts:
            cases = part.compare(student)
            if not all(case.is_right for case in cases):
                cases[0].known.ruled_out = ruled_out
                return part.explain(student, cases)
            ruled_out |= cases[0].rows_that_differ()
        return None

    return diagnose


def _numbers(ask: Callable[[], object]) -> np.ndarray | None:
    """Return None if the code raises, or if its answer is not finite numbers."""
    try:
        return array(ask())
    except Unanswered:
        raise
    except Exception:
        return None
