"""Mistakes in stage `selection`."""

from functools import cache, partial
from typing import Any

import numpy as np

from graders.theory import selection
from graders.theory.cases.bank_tools import Rng, collect, new_seed, reference
from graders.theory.cases.seeded import draw_point_sets
from graders.theory.core.estimators import decide, read_labels
from graders.theory.selection import TOLERANCE, Deal, Raw
from graders.theory.slips import (
    Arguments,
    Diagnosis,
    agree,
    each_of,
    holds,
    joined,
    machines,
    named,
    once,
)
from graders.theory.slips.machines import Training
from graders.theory.slips.probes import Draw, Probes, in_turn
from svmgrade.checks import Failure, Mistake, Student, instance, vector
from svmgrade.results import Figure

FOLDS = "handout/selection.md#stratified-folds"
GRID = "handout/selection.md#the-grid"
SEARCH = "handout/selection.md#the-search"
LEAKAGE = "handout/selection.md#leakage"
MODEL = "handout/selection.md#the-model"
SAVING = "handout/selection.md#saving"

IN_BLOCKS = Mistake(
    "folds-uneven",
    "Neither the folds nor the classes in them come out even. Each row of a class must go to the "
    "fold after the last row's, so that no fold gets all the rows left over, or none at all.",
    FOLDS,
)


def _uneven_folds(student: Student) -> Mistake | None:
    def ask(p: Deal) -> np.ndarray:
        return vector(student.stratified_folds(p.labels, p.k, p.seed), len(p.labels))

    def is_even(folds: np.ndarray, k: int) -> bool:
        return bool(np.ptp(np.sum(folds[:, None] == np.arange(k), axis=0)) <= 1)

    seen = [(p, ask(p)) for p in selection.awkward_deals(student.bank)]
    if all(set(folds) == set(range(1, p.k + 1)) for p, folds in seen):
        return named("folds-from-one")
    if not all(set(folds) <= set(range(p.k)) for p, folds in seen):
        return None
    by_size = all(is_even(folds, p.k) for p, folds in seen)
    by_class = all(is_even(folds[p.labels == c], p.k) for p, folds in seen for c in set(p.labels))
    found = {
        (True, False): named("folds-not-stratified"),
        (False, True): named("folds-restart-each-class"),
        (False, False): IN_BLOCKS,
    }
    return found.get((by_size, by_class))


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


def draw_searches(rng: Rng) -> list[Arguments]:
    """Draw searches in which no right decision value is near 0. The last shows leakage."""

    def draw(count: int) -> Arguments | None:
        p = selection.Folded("clouds" if count < 2 else "outlier", new_seed(rng))
        accuracies = partial(reference("_splits").fold_accuracies, p.X, p.y, p.folds)
        ends = [accuracies(C, gamma, "right", 0.02) for C in p.Cs for gamma in p.gammas]
        is_clear = np.ptp(ends, axis=1).max() < 1e-9
        return (
            {n: getattr(p, n) for n in ("X", "labels", "folds", "Cs", "gammas")}
            if is_clear
            else None
        )

    return collect(3, draw)


def _machines_of_search(student: Student) -> Mistake | None:
    def run(p: selection.Folded, C: float = 2.0, gamma: float = 1.0) -> None:
        student.grid_scores(p.X, p.labels, p.folds, np.array([C]), np.array([gamma]))

    samples = [selection.Folded("clouds", seed) for seed in (1, 2)]
    examples = [
        Training(partial(run, p), p.X, list(~held), [p.X[rows] for rows in held])
        for p in samples
        for held in [p.folds == np.arange(3)[:, None]]
    ]
    options = machines.wrong_options(student, lambda given: run(samples[0], **given))
    rule = "A fold's machine sees the rows of all other folds."
    return joined([options, machines.wrong_rows(student, examples, rule)], LEAKAGE)


SCORES = Probes(
    "selection.grid_scores",
    SEARCH,
    draw_searches,
    tolerance=2e-3,
    is_slow=True,
    inside=_machines_of_search,
)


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

STALE = Mistake("fit-keeps-state", "A second fit keeps parts of the first.", MODEL)
IN_PREDICT = Mistake(
    "predict-disagrees", "predict does not return the later label where f is above 0.", MODEL
)
IN_SAVING = Mistake(
    "saved-incompletely",
    "The model is right until it is saved. to_json or from_json loses or mixes up something that f "
    "needs: the mean, the deviation, the settled gamma, the support vectors, their weights or b.",
    SAVING,
)
LOAD_NOT_SELF = Mistake("load-not-self", "from_json has to end with `return self`.", SAVING)


@cache
def _raw() -> list[Raw]:
    return [Raw(**data) for data in selection.draw_own_units(np.random.default_rng(0))]


def raw_fits(**more: bool) -> Draw:
    names = ("options", "X", "labels", "new")
    return lambda rng: [{name: getattr(p, name) for name in names} | more for p in _raw()]


def ask_model(
    solution: Any, options: list[Any], X: Any, labels: Any, new: Any, **more: bool
) -> Any:
    model = solution.ScaledSVM(*options)
    if more.get("is_second_fit"):
        model.fit(3 * X, labels[::-1])
    model.fit(X, labels)
    if more.get("is_saved"):
        model, text = solution.ScaledSVM(), model.to_json()
        model.from_json(text)
    return model.decision_function(new)


def _machine_of_model(student: Student) -> Mistake | None:
    def run(p: Raw, C: float = 2.0, gamma: float = 1.0) -> None:
        ask_model(student, [C, gamma], p.X, p.labels, p.new)

    samples = selection.in_own_units(student.bank)[:2]
    examples = [Training(partial(run, p), p.X, [np.full(len(p.X), True)], [p.new]) for p in samples]
    options = machines.wrong_options(student, lambda given: run(samples[0], **given))
    return joined([options, machines.wrong_rows(student, examples, "It sees all of them.")])


_AS_A_SOLVER: Arguments = {"ask": ask_model, "tolerance": TOLERANCE / 3, "is_slow": True}
DECISIONS = Probes(
    "selection.ScaledSVM.decisions",
    MODEL,
    raw_fits(),
    {STALE: raw_fits(is_second_fit=True)},
    subject="The answer of decision_function",
    inside=_machine_of_model,
    **_AS_A_SOLVER,
)
LOADED = Probes(
    "selection.ScaledSVM.loaded",
    SAVING,
    raw_fits(is_saved=True),
    subject="After loading, the answer of decision_function",
    otherwise=IN_SAVING,
    **_AS_A_SOLVER,
)


def _in_predict(student: Student) -> Mistake | None:
    """Compare predict with the model's own decision values, right or wrong."""
    answers, differs, fits_when_scaled = [], [], []
    for p in selection.in_own_units(student.bank)[:2]:
        model, labels = instance(student.ScaledSVM()), np.where(p.labels == p.classes[1], 19, 14)
        model.fit(p.X, labels)
        wanted = np.where(decide(model, p.X) > 0, 19, 14)
        answers.append((vector(model.predict(p.X), len(p.X)), labels))
        differs.append(not agree(answers[-1][0], wanted))
        fits_when_scaled.append(agree(model.predict(machines.scaled(p.X, p.X)), wanted))
    if not all(differs):
        return None
    return machines.not_labels(answers) or (
        named("predicts-raw-rows") if all(fits_when_scaled) else IN_PREDICT
    )


def _in_saving(student: Student) -> Mistake | None:
    """Compare each loaded model with the one that was saved, right or wrong."""
    problems = selection.in_own_units(student.bank)
    models = [p.model(student) for p in problems]
    texts = [model.to_json() for model in models]

    def values(models: list[Any]) -> np.ndarray:
        return np.array([decide(instance(m), p.new) for m, p in zip(models, problems, strict=True)])

    def labels(models: list[Any]) -> list[object]:
        pairs = zip(models, problems, strict=True)
        return [read_labels(model.predict(p.new), len(p.new), "predict") for model, p in pairs]

    def loaded() -> list[Any]:
        return [instance(student.ScaledSVM()).from_json(text) for text in texts]

    if all(copy is None for copy in loaded()):
        return LOAD_NOT_SELF
    before, predicted = values(models), labels(models)
    if (change := np.abs(values(loaded()) - before).max()) > 1e-6:
        return named("saved-rounded", SAVING) if change < 0.02 else None
    if not holds(student, [predicted], lambda wanted: labels(loaded()) == wanted):
        return named("saved-without-labels", SAVING)
    student.restart()
    return (
        None
        if holds(student, [before], lambda f: agree(values(loaded()), f))
        else named("saved-elsewhere", SAVING)
    )


DIAGNOSES = {
    "stratified_folds": Diagnosis(FOLDS, once(_uneven_folds)),
    "log_grid": LOG_GRIDS.diagnose,
    "gamma_grid": GAMMA_GRIDS.diagnose,
    "grid_scores": Diagnosis(SEARCH, SCORES.find, once(_machines_of_search)),
    "best_setting": SETTINGS.diagnose,
    "ScaledSVM": Diagnosis(
        MODEL, each_of(in_turn(DECISIONS, LOADED), once(_in_predict), once(_in_saving))
    ),
}
PICTURES = {"grid_scores": draw_scores}
