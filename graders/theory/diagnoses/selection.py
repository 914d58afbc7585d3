"""Mistakes in stage `selection`."""

import numpy as np

from graders.theory.cases.seeded import untidy_point_sets
from graders.theory.core.class_labels import read_labels
from graders.theory.core.estimators import decide
from graders.theory.diagnoses.matching import Suspects, agree, holds, match, recognise
from graders.theory.selection import folds_and_grids, search_cases, unscaled_cases
from graders.theory.selection.folds_and_grids import Deal, Table
from graders.theory.selection.search_cases import TOLERANCE
from graders.theory.selection.unscaled_cases import Raw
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

    seen = [(p, ask(p)) for p in folds_and_grids.awkward_deals(student.bank)]
    if all(set(folds) == set(range(1, p.k + 1)) for p, folds in seen):
        return FROM_ONE
    if not all(set(folds) == set(range(p.k)) for p, folds in seen):
        return None
    by_size = all(is_even(folds, p.k) for p, folds in seen)
    by_class = all(is_even(folds[p.labels == c], p.k) for p, folds in seen for c in set(p.labels))
    return {(True, False): UNSTRATIFIED, (False, True): RESTARTS}.get((by_size, by_class))


def steps(count: int, last: int) -> np.ndarray:
    return np.arange(count) / last


LOG_GRIDS: Suspects[tuple[float, float, int]] = {
    Mistake("grid-linear", "The steps have a constant difference, not ratio.", GRID): [
        lambda r: np.linspace(*r)
    ],
    Mistake("grid-exponents", "low and high are taken as exponents. They are the ends.", GRID): [
        lambda r: 10 ** np.linspace(*r)
    ],
    Mistake("grid-mixed-bases", "The logarithm and the power have different bases.", GRID): [
        lambda r, power=power: (r[0] * (r[1] / r[0]) ** steps(r[2], r[2] - 1)) ** power  # type: ignore[misc]
        for power in (np.log(10), 1 / np.log(10), np.log2(10), np.log10(2))
    ],
    Mistake("grid-stops-short", "high is left out: count values have count - 1 steps.", GRID): [
        lambda r: r[0] * (r[1] / r[0]) ** steps(r[2], r[2])
    ],
}


def around(centre: float, base: float = 10) -> np.ndarray:
    return centre * base ** np.arange(-2.0, 3)


GAMMA_GRIDS: Suspects[np.ndarray] = {
    Mistake("gamma-grid-centre", "The steps are right, but not the middle value.", GRID): [
        lambda X: around(1),
        lambda X: around(1 / X.shape[1]),
        lambda X: around(1 / X.var()),
        lambda X: around(1 / X.shape[1] / X.std()),
        lambda X: around(1 / X.var(axis=0).sum()),
    ],
    Mistake("gamma-grid-stops-short", "The last value is missing: range stops early.", GRID): [
        lambda X: around(1 / X.shape[1] / X.var())[:-1]
    ],
    Mistake("gamma-grid-falls", "The values fall. They must rise.", GRID): [
        lambda X: around(1 / X.shape[1] / X.var(), 0.1)
    ],
}


def diagnose_log_grid(student: Student, failure: Failure) -> Mistake | None:
    probes = [(0.5, 8.0, 5), (0.1, 3.0, 4)]
    return recognise(
        student,
        probes,
        lambda r: vector(student.log_grid(*r), None),
        lambda r: np.geomspace(*r),
        LOG_GRIDS,
    )


def diagnose_gamma_grid(student: Student, failure: Failure) -> Mistake | None:
    return recognise(
        student,
        [p.A for p in untidy_point_sets(student.bank)[:3]],
        lambda X: vector(student.gamma_grid(X, 2), None),
        lambda X: around(1 / X.shape[1] / X.var()),
        GAMMA_GRIDS,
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
    probes = [*search_cases.clouds(student.bank), search_cases.outlier(student.bank)]
    seen = [(p, p.scores(student)) for p in student.each(probes)]
    fitting = [w for w in ("right", *WAYS) if all(p.excess(s, w).max() <= 0 for p, s in seen)]
    found = set(map(WAYS.get, fitting))
    return found.pop() if len(found) == 1 else None


def draw_scores(student: Student, failure: Failure) -> list[Figure]:
    p = failure.subject
    if not isinstance(p, search_cases.Search):
        return []
    scores = p.scores(student)
    nearest = np.where(p.excess(scores) > 0, np.clip(scores, p.low, p.high), scores)
    return [p.heat_map("Your search", scores), p.heat_map("The nearest right scores", nearest)]


SETTINGS: Suspects[Table] = {
    Mistake("best-is-last", "The last of equal scores wins. The first must.", SEARCH): [
        lambda p: p.setting(*p.best_cells[-1])
    ],
    Mistake("best-gamma-first", "Ties go to the smallest gamma. C comes first.", SEARCH): [
        lambda p: p.setting(*min(p.best_cells.tolist(), key=lambda cell: cell[::-1]))
    ],
    Mistake("best-as-indices", "These are places in the grid, not its values.", SEARCH): [
        lambda p: p.best_cells[0]
    ],
    Mistake("best-swapped", "That is (gamma, C).", SEARCH): [
        lambda p: p.setting(*p.best_cells[0])[::-1]
    ],
    Mistake("best-is-lowest", "That is the lowest score.", SEARCH): [
        lambda p: p.setting(*Table(-p.scores).best_cells[0])
    ],
}


def diagnose_setting(student: Student, failure: Failure) -> Mistake | None:
    return recognise(
        student,
        folds_and_grids.one_best(student.bank) + folds_and_grids.several_best(student.bank)[:20],
        lambda p: vector(student.best_setting(p.scores, p.Cs, p.gammas), 2),
        lambda p: p.setting(*p.best_cells[0]),
        SETTINGS,
    )


LOAD_NOT_SELF = Mistake("load-not-self", "from_json has to end with `return self`.", SAVING)
DECISIONS: Suspects[Raw] = {
    NOT_STANDARDISED: [lambda p: p.values["raw"]],
    OWN_STATISTICS: [lambda p: p.values["own"]],
    Mistake("new-rows-raw", "Only the training rows are standardised. New ones too.", MODEL): [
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
    probes = unscaled_cases.in_own_units(student.bank)
    models = [p.model(student) for p in probes]
    before = [decide(model, p.new) for model, p in zip(models, probes, strict=True)]
    if not all(agree(f, p.expected, TOLERANCE) for f, p in zip(before, probes, strict=True)):
        return match(probes, before, lambda p: p.expected, DECISIONS, TOLERANCE / 2)
    if "from_json" not in (failure.call or ""):
        return None
    copies = [instance(student.ScaledSVM()).from_json(model.to_json()) for model in models]
    if all(copy is None for copy in copies):
        return LOAD_NOT_SELF
    after = [decide(instance(copy), p.new) for copy, p in zip(copies, probes, strict=True)]
    changes = np.subtract(after, before)
    if np.abs(changes).max() <= 1e-6:
        is_right = holds(
            student,
            zip(copies, probes, strict=True),
            lambda pair: (
                read_labels(pair[0].predict(pair[1].new), len(pair[1].new), "predict")
                == pair[1].predictions.tolist()
            ),
        )
        return IN_MEMORY if is_right else LABELS_LOST
    if agree(after, [p.values["unscaled"] for p in probes], TOLERANCE / 2):
        return NO_SCALER
    if np.ptp(changes, axis=1).max() <= 1e-6 and np.abs(changes).max() > 0.02:
        return NO_BIAS
    return ROUNDED if np.abs(changes).max() < 0.02 else None


DIAGNOSES = {
    "stratified_folds": diagnose_folds,
    "log_grid": diagnose_log_grid,
    "gamma_grid": diagnose_gamma_grid,
    "grid_scores": diagnose_scores,
    "best_setting": diagnose_setting,
    "ScaledSVM": diagnose_model,
}
PICTURES = {"grid_scores": draw_scores}
