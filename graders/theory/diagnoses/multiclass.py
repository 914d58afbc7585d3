"""Mistakes in stage `multiclass`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graders.theory.core.class_labels import read_labels
from graders.theory.diagnoses.matching import Suspects, agree, holds, match, recognise
from graders.theory.multiclass import cases, votes
from graders.theory.multiclass.cases import LABEL_SETS, TOLERANCE, Trained
from graders.theory.multiclass.votes import Duels
from svmgrade.checks import Failure, Mistake, Student, matrix, vector

REST = "handout/multiclass.md#one-against-the-rest"
DUELS = "handout/multiclass.md#duels"
VOTE = "handout/multiclass.md#the-vote"
CONFIDENCE = "handout/multiclass.md#summed-confidence"
CLASSIFIERS = "handout/multiclass.md#the-classifiers"

BY_APPEARANCE = Mistake(
    "classes-by-appearance", "The classes follow their order of appearance. Sort them.", REST
)
LABELS_AS_NUMBERS = Mistake(
    "labels-as-class-numbers",
    "It is right for labels 0 to k - 1, and only for them. A class's number is the place of its "
    "label in sorted order.",
    REST,
)
PREDICTS_NUMBERS = Mistake(
    "predict-class-number", "predict returns the class's number, not its label.", CLASSIFIERS
)
STALE = Mistake(
    "machines-kept", "A new model is right, but a second fit keeps parts of the first.", CLASSIFIERS
)
OTHER_ORDER = Mistake(
    "duel-order", "The duels come in another order. All those of class 0 come first.", DUELS
)
EARLIER_POSITIVE = Mistake(
    "duel-sign", "The sign is turned: a positive value speaks for the later class.", DUELS
)
WRONG_RULE = Mistake("rule-ignored", "predict follows the other rule.", CLASSIFIERS)
LAST_OF_TIE = Mistake("vote-tie-highest", "A tie goes to the highest number, not the lowest.", VOTE)
TIE_BY_SUM = Mistake(
    "vote-tie-by-confidence", "A tie is broken by confidence. Here the lowest number wins.", VOTE
)


def one_hot(codes: np.ndarray) -> np.ndarray:
    return np.asarray(np.eye(codes.max() + 1)[codes])


def appearance(codes: np.ndarray) -> np.ndarray:
    return np.array(list(dict.fromkeys(codes.tolist())))


TARGETS: Suspects[np.ndarray] = {
    Mistake("rest-is-zero", "The other classes get 0. The solver needs -1.", REST): [one_hot],
    Mistake("rest-is-positive", "The sign is turned: the class itself gets +1.", REST): [
        lambda codes: 1 - 2 * one_hot(codes)
    ],
    BY_APPEARANCE: [lambda codes: 2 * one_hot(codes)[:, appearance(codes)] - 1],
}


def diagnose_targets(student: Student, failure: Failure) -> Mistake | None:
    def ask(labels: np.ndarray) -> np.ndarray:
        return matrix(student.rest_targets(labels), (len(labels), len(set(labels))))

    def right(codes: np.ndarray) -> np.ndarray:
        return np.asarray(2 * one_hot(codes) - 1)

    probes = votes.unsorted_numbers(student.bank)
    if not holds(student, probes, lambda codes: agree(ask(codes), right(codes))):
        return recognise(student, probes, ask, right, TARGETS)
    shifted = holds(student, probes, lambda codes: agree(ask(codes + 1), right(codes)))
    return None if shifted else LABELS_AS_NUMBERS


def by_later_class(k: int) -> np.ndarray:
    """The columns in the order (0, 1), (0, 2), (1, 2), (0, 3), ..."""
    return np.asarray(np.lexsort(np.triu_indices(k, 1)))


def misread(p: Duels) -> Duels:
    return Duels(p.values[:, np.argsort(by_later_class(p.k))], p.k)


def last_best(table: np.ndarray) -> np.ndarray:
    return np.asarray(table.shape[1] - 1 - table[:, ::-1].argmax(axis=1))


def tie_by_sum(p: Duels) -> np.ndarray:
    return np.asarray((p.wins + p.sums / 1000).argmax(axis=1))


VOTES: Suspects[Duels] = {
    EARLIER_POSITIVE: [
        lambda p: (-p.wins).argmax(axis=1),
        lambda p: Duels(-p.values, p.k).wins.argmax(axis=1),
    ],
    OTHER_ORDER: [lambda p: misread(p).wins.argmax(axis=1)],
    LAST_OF_TIE: [lambda p: last_best(p.wins)],
    TIE_BY_SUM: [tie_by_sum],
    Mistake("vote-is-sum", "The values are summed. In a vote, each win counts 1.", VOTE): [
        lambda p: p.sums.argmax(axis=1)
    ],
    Mistake("vote-at-zero", "A value of exactly 0 must be a win for the earlier class.", VOTE): [
        lambda p: Duels(p.values + (p.values == 0), p.k).wins.argmax(axis=1),
        lambda p: (np.sign(p.values) @ p.signs).argmax(axis=1),
        lambda p: Duels(np.sign(p.values), p.k).won.argmax(axis=1),
    ],
}
SUMS: Suspects[Duels] = {
    EARLIER_POSITIVE: [lambda p: -p.sums],
    OTHER_ORDER: [lambda p: misread(p).sums],
    Mistake("confidence-one-sided", "Each duel counts for one of its classes only.", CONFIDENCE): [
        lambda p: p.won,
        lambda p: p.values @ np.maximum(p.signs, 0),
        lambda p: p.values @ np.minimum(p.signs, 0),
    ],
    Mistake(
        "confidence-same-sign", "Both classes gain f. The earlier one must lose it.", CONFIDENCE
    ): [lambda p: p.values @ np.abs(p.signs)],
    Mistake("confidence-is-vote", "That counts wins. Sum the values themselves.", CONFIDENCE): [
        lambda p: p.wins,
        lambda p: np.sign(p.values) @ p.signs,
    ],
}


def diagnose_votes(student: Student, failure: Failure) -> Mistake | None:
    # Square roots, so that no two sums are equal and round-off decides nothing.
    probes = [*votes.every_outcome(student.bank), *votes.with_zeros(student.bank)]
    return recognise(
        student,
        [
            Duels(p.values * np.sqrt([2, 3, 5, 7, 11, 13])[: len(p.signs)], p.k)
            for p in probes
            if p.k < 5
        ],
        lambda p: vector(student.vote_winners(p.values, p.k), len(p.values)),
        lambda p: p.wins.argmax(axis=1),
        VOTES,
    )


def diagnose_sums(student: Student, failure: Failure) -> Mistake | None:
    return recognise(
        student,
        votes.every_outcome(student.bank)[-4:],
        lambda p: matrix(student.summed_confidence(p.values, p.k), (len(p.values), p.k)),
        lambda p: p.sums,
        SUMS,
    )


Seen = tuple[Trained, np.ndarray]  # a problem, and the model's own decision values
REST_VALUES: Suspects[Trained] = {
    Mistake("rest-is-positive", "The sign is turned: the class itself gets +1.", REST): [
        lambda p: -p.rest
    ],
    Mistake("machines-give-signs", "These are the machines' predictions, not their f.", REST): [
        lambda p: np.sign(p.rest)
    ],
    BY_APPEARANCE: [lambda p: p.rest[:, appearance(p.codes)]],
    Mistake(
        "one-machine-refitted",
        "All columns are the last machine's: one object is fitted again and again. Make a new one "
        "each time.",
        CLASSIFIERS,
    ): [lambda p: p.rest[:, [-1] * p.k]],
}
REST_RULES: Suspects[Seen] = {
    Mistake(
        "first-to-claim",
        "predict looks at signs. Several machines may claim a point, or none: compare the values.",
        REST,
    ): [
        lambda seen: (seen[1] > 0).argmax(axis=1),
        lambda seen: last_best(seen[1] > 0),
        lambda seen: np.maximum(seen[1], 0).argmax(axis=1),
    ],
    Mistake("largest-magnitude", "predict compares |f|. A large negative f means no.", REST): [
        lambda seen: np.abs(seen[1]).argmax(axis=1)
    ],
}
DUEL_VALUES: Suspects[Trained] = {
    EARLIER_POSITIVE: [lambda p: -p.duels.values],
    OTHER_ORDER: [lambda p: p.duels.values[:, by_later_class(p.k)]],
    Mistake(
        "duel-on-all-points",
        "Each machine is trained on all points. A duel sees those of its two classes alone.",
        DUELS,
    ): [
        lambda p: p.rest[:, np.triu_indices(p.k, 1)[1]],
        lambda p: -p.rest[:, np.triu_indices(p.k, 1)[0]],
    ],
}


def of_duels(formula: Callable[[Duels], np.ndarray]) -> list[Callable[[Seen], Any]]:
    return [lambda seen: formula(Duels(seen[1], seen[0].k))]


BY_VOTE, BY_SUM = (of_duels(lambda p: p.wins.argmax(1)), of_duels(lambda p: p.sums.argmax(1)))
RULES: dict[str, tuple[Callable[[Seen], Any], Suspects[Seen]]] = {
    "": (lambda seen: seen[1].argmax(axis=1), REST_RULES),
    "vote": (
        BY_VOTE[0],
        {
            WRONG_RULE: BY_SUM,
            LAST_OF_TIE: of_duels(lambda p: last_best(p.wins)),
            TIE_BY_SUM: of_duels(tie_by_sum),
        },
    ),
    "confidence": (BY_SUM[0], {WRONG_RULE: BY_VOTE}),
}


def diagnose_classifier(student: Student, failure: Failure, *rules: str) -> Mistake | None:
    def right(p: Trained) -> np.ndarray:
        return p.duels.values if rules[0] else p.rest

    def decide(model: Any, p: Trained) -> np.ndarray:
        return matrix(model.decision_function(p.new), (len(p.new), right(p).shape[1]))

    probes = cases.clouds(student.bank)
    for rule in rules:
        models = [p.model(student, rule) for p in probes]
        seen = [(p, decide(model, p)) for p, model in zip(probes, models, strict=True)]
        if not all(agree(values, right(p), TOLERANCE) for p, values in seen):
            suspects = DUEL_VALUES if rule else REST_VALUES
            return _match_clear(seen, right, suspects)
        chosen = [vector(m.predict(p.new), len(p.new)) for p, m in zip(probes, models, strict=True)]
        if not all(agree(c, RULES[rule][0](s)) for c, s in zip(chosen, seen, strict=True)):
            return match(seen, chosen, *RULES[rule])
    p = probes[0]
    named = p.model(student, rules[0], LABEL_SETS[0][p.codes])
    if all(isinstance(x, int) for x in read_labels(named.predict(p.new), len(p.new), "predict")):
        return PREDICTS_NUMBERS
    named.fit(p.X, p.k - 1 - p.codes)
    named.fit(p.X, p.codes)
    is_fresh = holds(student, [p], lambda p: agree(decide(named, p), right(p), TOLERANCE))
    return None if is_fresh else STALE


def _match_clear(
    seen: list[Seen], right: Callable[[Trained], np.ndarray], suspects: Suspects[Trained]
) -> Mistake | None:
    """Values near 0 are left out: a right solver may give them either sign."""
    found = [
        mistake
        for mistake, formulas in suspects.items()
        for formula in formulas
        if all(
            agree(values[clear], formula(p)[clear], TOLERANCE)
            for p, values in seen
            for clear in [np.abs(right(p)) > TOLERANCE]
        )
    ]
    return found[0] if len(found) == 1 else None


DIAGNOSES = {
    "rest_targets": diagnose_targets,
    "vote_winners": diagnose_votes,
    "summed_confidence": diagnose_sums,
    "OneVsRest": lambda student, failure: diagnose_classifier(student, failure, ""),
    "OneVsOne": lambda student, failure: diagnose_classifier(
        student, failure, "vote", "confidence"
    ),
}
