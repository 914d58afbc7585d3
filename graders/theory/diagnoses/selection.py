"""Mistakes in stage `selection`."""

from typing import Any

import numpy as np

from graders.theory import selection
from graders.theory.cases.bank_tools import Rng
from graders.theory.cases.seeded import draw_point_sets
from graders.theory.core.estimators import decide, read_labels
from graders.theory.diagnoses.matching import Suspects, agree, holds, match
from graders.theory.selection import TOLERANCE, Deal, Raw
from graders.theory.slips import handed_on
from graders.theory.slips.comparison import Arguments
from graders.theory.slips.exceptions import with_exceptions
from graders.theory.slips.probes import Probes
from svmgrade.checks import Failure, Mistake, Student, instance, vector
from svmgrade.results import Figure

FOLDS = "handout/selection.md#stratified-folds"
GRID = "handout/selection.md#the-grid"
SEARCH = "handout/selection.md#the-search"
LEAKAGE = "handout/selection.md#leakage"
MODEL = "handout/selection.md#the-model"
SAVING = "handout/selection.md#saving"

FROM_ONE = Mistake("folds-from-one", "The folds are numbered from 1. Start at 0.", FOLDS)
UNSTRATIFIED = Mistake(
    "folds-not-stratified", "The folds are even in size, but take no notice of the classes.", FOLDS
)
RESTARTS = Mistake(
    "folds-restart-each-class",
    "Each class is spread evenly, but the rows left over always go to the same folds. Let a class "
    "begin where the last one ended.",
    FOLDS,
)


def diagnose_folds(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: Deal) -> np.ndarray:
        return vector(student.stratified_folds(p.labels, p.k, p.seed), len(p.labels))

    def is_even(folds: np.ndarray, k: int) -> bool:
        return bool(np.ptp(np.sum(folds[:, None] == np.arange(k), axis=0)) <= 1)

    seen = [(p, ask(p)) for p in selection.awkward_deals(student.bank)]
    if all(set(folds) == set(range(1, p.k + 1)) for p, folds in seen):
        return FROM_ONE
    if not all(set(folds) == set(range(p.k)) for p, folds in seen):
        return None
    by_size = all(is_even(folds, p.k) for p, folds in seen)
    by_class = all(is_even(folds[p.labels == c], p.k) for p, folds in seen for c in set(p.labels))
    return {(True, False): UNSTRATIFIED, (False, True): RESTARTS}.get((by_size, by_class))


def draw_ranges(rng: Rng) -> list[Arguments]:
    return [
        {"low": 0.5, "high": 8.0, "count": 5},
        {"low": 0.1, "high": 3.0, "count": 4},
        {"low": 2.0, "high": 7.0, "count": 3},
    ]


LOG_GRIDS = Probes("selection.log_grid", GRID, draw_ranges)
GAMMA_GRIDS = Probes(
    "selection.gamma_grid",
    GRID,
    lambda rng: [{"X": p.A / 5, "decades": 1 + p.degree % 2} for p in draw_point_sets(rng)[:3]],
)


ONE_FOLD = Mistake("scores-of-one-fold", "Only one fold counts. Average over all.", SEARCH)
NOT_STANDARDISED = Mistake("not-standardised", "The machine is given the raw columns.", LEAKAGE)
OWN_STATISTICS = Mistake(
    "new-rows-own-statistics",
    "The rows to predict are standardised by their own statistics, not by the training rows'.",
    LEAKAGE,
)
SEEN_ROWS = Mistake(
    "training-accuracy",
    "The accuracy is taken on rows that the machine was trained on. Train on the other folds "
    "alone, and test on this one.",
    SEARCH,
)
WAYS = {
    "leaky": Mistake(
        "standardised-before-split",
        "The mean and deviation come from all rows, so the held-out fold shapes the model that is "
        "tested on it. Fit a standardiser for each fold, on its training rows.",
        LEAKAGE,
    ),
    "raw": NOT_STANDARDISED,
    "own": OWN_STATISTICS,
    "seen": SEEN_ROWS,
    "swapped": Mistake(
        "fold-roles-swapped", "It trains on the fold and tests on the rest.", SEARCH
    ),
    "training": SEEN_ROWS,
    "pooled": Mistake(
        "scores-pooled", "Each row counts the same. Here each fold does, whatever its size.", SEARCH
    ),
    "first": ONE_FOLD,
    "last": ONE_FOLD,
    "sum": Mistake("scores-summed", "The folds' accuracies are summed, not averaged.", SEARCH),
    "errors": Mistake("error-rate", "That is the share of errors, not the accuracy.", SEARCH),
}


def diagnose_scores(student: Student, failure: Failure) -> Mistake | None:
    probes = [*selection.clouds(student.bank), selection.outlier(student.bank)]
    seen = [(p, p.scores(student)) for p in student.each(probes)]
    fitting = [w for w in ("right", *WAYS) if all(p.excess(s, w).max() <= 0 for p, s in seen)]
    found = set(map(WAYS.get, fitting))
    return found.pop() if len(found) == 1 else None


def draw_scores(student: Student, failure: Failure) -> list[Figure]:
    p = failure.subject
    if not isinstance(p, selection.Search):
        return []
    scores = p.scores(student)
    nearest = np.where(p.excess(scores) > 0, np.clip(scores, p.low, p.high), scores)
    return [p.heat_map("Your search", scores), p.heat_map("The nearest right scores", nearest)]


def draw_tables(rng: Rng) -> list[Arguments]:
    tables = [*selection.draw_one_best(rng)[::2], *selection.several_best()[::4]]
    return [{"scores": p.scores, "Cs": p.Cs, "gammas": p.gammas} for p in tables]


SETTINGS = Probes("selection.best_setting", SEARCH, draw_tables)

LOAD_NOT_SELF = Mistake("load-not-self", "from_json has to end with `return self`.", SAVING)
DECISIONS: Suspects[Raw] = {
    NOT_STANDARDISED: [lambda p: p.values["raw"]],
    OWN_STATISTICS: [lambda p: p.values["own"]],
    Mistake("new-rows-raw", "New rows are not standardised as the training rows are.", MODEL): [
        lambda p: p.values["unscaled"]
    ],
    Mistake(
        "gamma-from-raw-data", '"scale" is settled on the raw data, not the standardised.', MODEL
    ): [lambda p: p.values["raw gamma"]],
}
NO_SCALER = Mistake(
    "saved-without-standardiser",
    "The loaded model does not standardise. Save the mean and deviation with it.",
    SAVING,
)
NO_BIAS = Mistake("saved-without-bias", "All values are off by one amount: b is lost.", SAVING)
ROUNDED = Mistake("saved-rounded", "The numbers lose digits on their way into the text.", SAVING)
LABELS_LOST = Mistake(
    "saved-without-labels", "The values survive, but not the two labels or their type.", SAVING
)
IN_MEMORY = Mistake(
    "saved-elsewhere",
    "It loads in the process that saved it, and in no other. The text must hold the whole model, "
    "not point to a variable or a file.",
    SAVING,
)


def diagnose_model(student: Student, failure: Failure) -> Mistake | None:
    probes = selection.in_own_units(student.bank)
    models = [p.model(student) for p in probes]
    before = [decide(model, p.new) for model, p in zip(models, probes, strict=True)]
    if not all(agree(f, p.expected, TOLERANCE) for f, p in zip(before, probes, strict=True)):
        found = match(probes, before, lambda p: p.expected, DECISIONS, TOLERANCE / 2)
        first = probes[0]
        return found or handed_on.to_machines(student, lambda: first.model(student), *first.options)
    copies = [instance(student.ScaledSVM()).from_json(model.to_json()) for model in models]
    if all(copy is None for copy in copies):
        return LOAD_NOT_SELF
    after = [decide(instance(copy), p.new) for copy, p in zip(copies, probes, strict=True)]
    changes = np.subtract(after, before)
    if np.abs(changes).max() <= 1e-6:
        if not holds(student, [copies], lambda copies: _predicts_right(copies, probes)):
            return LABELS_LOST if _predicts_right(models, probes) else None
        texts = [model.to_json() for model in models]
        if not all(isinstance(text, str) for text in texts):
            return None
        student.restart()
        loads = holds(
            student, zip(texts, probes, before, strict=True), lambda saved: _loads(student, *saved)
        )
        return None if loads else IN_MEMORY
    if agree(after, [p.values["unscaled"] for p in probes], TOLERANCE / 2):
        return NO_SCALER
    if np.ptp(changes, axis=1).max() <= 1e-6 and np.abs(changes).max() > 0.02:
        return NO_BIAS
    return ROUNDED if np.abs(changes).max() < 0.02 else None


def _predicts_right(models: list[Any], probes: list[Raw]) -> bool:
    return all(
        read_labels(model.predict(p.new), len(p.new), "predict") == p.predictions.tolist()
        for model, p in zip(models, probes, strict=True)
    )


def _loads(student: Student, text: object, p: Raw, before: np.ndarray) -> bool:
    return agree(decide(instance(instance(student.ScaledSVM()).from_json(text)), p.new), before)


DIAGNOSES = with_exceptions(
    {
        "stratified_folds": diagnose_folds,
        "log_grid": LOG_GRIDS.diagnose,
        "gamma_grid": GAMMA_GRIDS.diagnose,
        "grid_scores": diagnose_scores,
        "best_setting": SETTINGS.diagnose,
        "ScaledSVM": diagnose_model,
    }
)
PICTURES = {"grid_scores": draw_scores}
