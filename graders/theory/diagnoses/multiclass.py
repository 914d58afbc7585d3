"""Mistakes in stage `multiclass`."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np

from graders.theory import multiclass
from graders.theory.cases.bank_tools import Rng
from graders.theory.multiclass import TOLERANCE, Trained
from graders.theory.slips import handed_on
from graders.theory.slips.comparison import Arguments
from graders.theory.slips.exceptions import with_exceptions
from graders.theory.slips.probes import Draw, Probes, first_wrong
from svmgrade.checks import Failure, Mistake, Student

REST = "handout/multiclass.md#one-against-the-rest"
DUELS = "handout/multiclass.md#duels"
VOTE = "handout/multiclass.md#the-vote"
CONFIDENCE = "handout/multiclass.md#summed-confidence"
CLASSIFIERS = "handout/multiclass.md#the-classifiers"

LABELS_AS_NUMBERS = Mistake(
    "labels-as-class-numbers",
    "It works for the labels 0 to k - 1, but not for others. A class's number is the place of its "
    "label in sorted order.",
    REST,
)
PREDICTS_NUMBERS = Mistake(
    "predict-class-number",
    "predict works for the labels 0 to k - 1, but not for others. It should return the label, not "
    "the class's number.",
    CLASSIFIERS,
)
STALE = Mistake(
    "machines-kept", "A new model is right, but a second fit keeps parts of the first.", CLASSIFIERS
)
AT_ZERO = Mistake("vote-at-zero", "A value of exactly 0 must be a win for the earlier class.", VOTE)


def labels(first: int) -> Draw:
    return lambda rng: [{"labels": np.add(c, first)} for c in ([2, 0, 1, 2], [1, 3, 1, 0, 2])]


def draw_duels(rng: Rng) -> list[Arguments]:
    """The square roots keep any two sums apart, so that round-off decides no winner."""
    roots = np.sqrt([2, 3, 5, 7, 11, 13])
    tables = [(multiclass.draw_outcomes(rng, k), k) for k in (3, 4)]
    return [{"values": values * roots[: values.shape[1]], "k": k} for values, k in tables]


def draw_zeros(rng: Rng) -> list[Arguments]:
    return [{"values": np.array(list(product((0.0, 1.0, -1.0), repeat=3))), "k": 3}]


@cache
def _problem() -> Trained:
    return Trained(**multiclass.draw_telling(np.random.default_rng(0)))


def training(*rules: str, first: int = 0, is_second_fit: bool = False) -> Draw:
    """Draw a problem for each rule. All right solvers decide its new points alike."""

    def arguments(rule: str) -> Arguments:
        p = _problem()
        values, table = (p.duels.values, p.duels.sums) if rule else (p.rest, p.rest)
        is_firm = (np.abs(values).min(axis=1) > 0.02) & (multiclass.lead(table) > 0.05)
        options = [p.C, p.gamma, rule] if rule else [p.C, p.gamma]
        order = np.argsort(-p.codes)  # so that the classes do not appear in sorted order
        codes = p.codes[order]
        fits = [p.k - 1 - codes] * is_second_fit + [codes + first]
        return {"options": options, "X": p.X[order], "fits": fits, "new": p.new[is_firm]}

    return lambda rng: [arguments(rule) for rule in rules]


def classifier(task: str, reading: str, *rules: str) -> tuple[Probes, Probes]:
    """Make the probes of a classifier's decision values, and those of its predictions."""

    def part(
        method: str, drawn_for: tuple[str, ...], special: dict[Mistake, Draw], tolerance: float
    ) -> Probes:
        def ask(solution: Any, options: list[Any], X: Any, fits: list[Any], new: Any) -> object:
            model = getattr(solution, task)(*options)
            for each in fits:
                model.fit(X, each)
            return getattr(model, method)(new)

        name, subject = f"multiclass.{task}.{method}", f"The answer of {method}"
        return Probes(
            name, reading, training(*drawn_for), special, ask, subject=subject, tolerance=tolerance
        )

    return (
        part(
            "decision_function",
            rules[:1],
            {STALE: training(rules[0], is_second_fit=True)},
            TOLERANCE / 2,
        ),
        part("predict", rules, {PREDICTS_NUMBERS: training(rules[0], first=10)}, 0.01),
    )


TARGETS = Probes("multiclass.rest_targets", REST, labels(0), {LABELS_AS_NUMBERS: labels(1)})
VOTES = Probes("multiclass.vote_winners", VOTE, draw_duels, {AT_ZERO: draw_zeros})
SUMS = Probes(
    "multiclass.summed_confidence",
    CONFIDENCE,
    lambda rng: [{**probe, "values": probe["values"][2::3][:3]} for probe in draw_duels(rng)],
)
REST_VALUES, REST_PREDICTIONS = classifier("OneVsRest", REST, "")
DUEL_VALUES, DUEL_PREDICTIONS = classifier("OneVsOne", DUELS, "vote", "confidence")


def _wrong_options(student: Student, rule: str) -> Mistake | None:
    p = multiclass.clouds(student.bank)[0]
    return handed_on.to_machines(student, lambda: p.model(student, rule), p.C, p.gamma)


def diagnose_rest(student: Student, failure: Failure) -> Mistake | None:
    found = first_wrong(REST_VALUES, REST_PREDICTIONS)(student, failure)
    return found or _wrong_options(student, "")


def diagnose_duels(student: Student, failure: Failure) -> Mistake | None:
    found = first_wrong(DUEL_VALUES, DUEL_PREDICTIONS)(student, failure)
    return found or _wrong_options(student, "vote")


DIAGNOSES = with_exceptions(
    {
        **{probes.name: probes.diagnose for probes in (TARGETS, VOTES, SUMS)},
        "OneVsRest": diagnose_rest,
        "OneVsOne": diagnose_duels,
    }
)
