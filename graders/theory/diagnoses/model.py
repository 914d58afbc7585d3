"""Mistakes in stage `model`."""

from functools import cache
from typing import Any

import numpy as np

from graders.theory import pictures
from graders.theory.cases.bank_tools import Rng
from graders.theory.core import svm_cases
from graders.theory.core.estimators import decide
from graders.theory.core.svm_cases import Fit, draw_fit
from graders.theory.diagnoses.matching import agree, holds
from graders.theory.samples import cloud
from graders.theory.slips import handed_on
from graders.theory.slips.comparison import Arguments
from graders.theory.slips.exceptions import has_other_parameters, with_exceptions
from graders.theory.slips.probes import Draw, Probes, first_wrong
from svmgrade.checks import Failure, Mistake, Student, array, stored
from svmgrade.results import Figure

SCALING = "handout/model.md#standardising"
GAMMA = "handout/model.md#choosing-gamma"
LABELS = "handout/model.md#labels"
ESTIMATOR = "handout/model.md#the-estimator"
CLOSE = 0.03

CONSTANT_COLUMN = Mistake(
    "constant-column",
    "A constant column goes wrong. Its deviation is 0, so it must not be divided by that, nor by "
    "a tiny number. It is still centred.",
    SCALING,
)
STALE_STATISTICS = Mistake(
    "fit-keeps-state", "A second fit keeps some statistics of the first one.", SCALING
)
SHARED_STATISTICS = Mistake(
    "state-shared", "Fitting one object changes another. They share their statistics.", SCALING
)
LABELS_AS_THEY_COME = Mistake(
    "labels-not-mapped",
    "It works for the labels -1 and +1, but not for others. Somewhere they are used as they come.",
    LABELS,
)
ONE_ROW = Mistake(
    "decision-for-one-row",
    "decision_function goes wrong for a single row. A row's value must not depend on how many "
    "rows come with it.",
    ESTIMATOR,
)
HIGH_THRESHOLD = Mistake(
    "support-threshold-too-high",
    "Points with small multipliers are left out of the support vectors. The threshold is too high.",
    ESTIMATOR,
)
ONE_CLASS_KEPT = Mistake(
    "support-of-one-class",
    "The support vectors of one class are all left out. alpha decides who is one, not the label.",
    ESTIMATOR,
)
WRONG_EXPANSION = Mistake(
    "svm-wrong-expansion",
    "Your solver is given the right K and C, and support_ is right. So the slip is in how f is "
    "put together from alpha, the labels, the kernel and b.",
    ESTIMATOR,
)
OTHER_PARAMETERS = Mistake(
    "other-parameters",
    'Your parameters differ from those of the stub: SVM(C=1.0, kernel="rbf", gamma="scale", '
    "degree=3, coef0=0.0, tol=1e-3), fit(X, labels), decision_function(X) and predict(X).",
    ESTIMATOR,
)
IN_PREDICT = Mistake(
    "predict-disagrees",
    "The decision values are right, so the slip is in how predict turns them into labels.",
    ESTIMATOR,
)
STALE_FIT = Mistake(
    "fit-keeps-state",
    "A new model is right, but a second fit is not. Something of the first fit survives, such as "
    'the number that gamma="scale" was settled to.',
    GAMMA,
)


def draw_sets(rng: Rng, **more: object) -> list[Arguments]:
    """Draw training rows X and new rows, with columns of different means and spreads."""
    return [
        {"X": cloud(rng, n, d) * np.arange(1, d + 1) + 1, "new": cloud(rng, m, d), **more}
        for n, m, d in [(4, 3, 2), (3, 3, 3), (5, 2, 3)]
    ]


def draw_constant(rng: Rng) -> list[Arguments]:
    return [{"X": np.array([[3.0, 1.0], [3.0, 2.0]]), "new": np.array([[5.0, 1.0], [3.0, 4.0]])}]


def ask_scaled(solution: Any, X: np.ndarray, new: np.ndarray, other_fit: str = "") -> object:
    scaler = solution.Standardizer()
    if other_fit == "before":
        scaler.fit(2 * X + 1)
    scaler.fit(X)
    if other_fit == "beside":
        solution.Standardizer().fit(2 * X + 1)
    return scaler.transform(new)


SCALED = Probes(
    "model.Standardizer",
    SCALING,
    draw_sets,
    {
        CONSTANT_COLUMN: draw_constant,
        STALE_STATISTICS: lambda rng: draw_sets(rng, other_fit="before"),
        SHARED_STATISTICS: lambda rng: draw_sets(rng, other_fit="beside"),
    },
    ask_scaled,
    subject="The answer of transform",
)
GAMMAS = Probes(
    "model.scale_gamma",
    GAMMA,
    lambda rng: [{"X": p["X"]} for _ in range(2) for p in draw_sets(rng)],
)


@cache
def _fits() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    return {
        "linear": draw_fit(rng, least_bias=1.1, kernel="linear", C=2.0),
        "rbf": draw_fit(rng, kernel="rbf", C=3.0, gamma=0.3),
        "poly": draw_fit(rng, kernel="poly", C=0.5, gamma=0.6, degree=2, coef0=1.5),
        "default rbf": draw_fit(rng, stretch=2.0),
        "default poly": draw_fit(rng, stretch=1.5, kernel="poly"),
    }


def fits(*names: str, classes: Any = (-1.0, 1.0), rows: int | None = None, **more: bool) -> Draw:
    """Draw these problems. Their first label is the positive and the negative one by turns."""

    def arguments(k: int, p: Fit) -> Arguments:
        order = np.roll(np.arange(p.n), -int(np.argmax(p.y == (-1) ** k)))
        labels = np.array(classes)[(p.y[order] > 0).astype(int)]
        return {"options": p.asked, "X": p.X[order], "labels": labels, "new": p.new[:rows], **more}

    return lambda rng: [arguments(k, Fit(**_fits()[name])) for k, name in enumerate(names)]


def trained(solution: Any, probe: Arguments) -> Any:
    model = solution.SVM(**probe["options"])
    if probe.get("is_second_fit"):
        model.fit(probe["X"] / 3, probe["labels"])
    model.fit(probe["X"], probe["labels"])
    return model


def ask_decisions(solution: Any, **probe: Any) -> object:
    return trained(solution, probe).decision_function(probe["new"])


CLASSES = Probes(
    "model.SVM.classes",
    LABELS,
    fits("linear", "rbf", classes=(4, 9)),
    ask=lambda solution, **probe: trained(solution, probe).classes_,
    subject="classes_",
    tolerance=CLOSE,
)
DECISIONS = Probes(
    "model.SVM.decisions",
    ESTIMATOR,
    fits("linear", "rbf", "poly"),
    {LABELS_AS_THEY_COME: fits("rbf", classes=(0, 1)), ONE_ROW: fits("rbf", rows=1)},
    ask_decisions,
    subject="The answer of decision_function",
    tolerance=CLOSE,
)
DEFAULTS = Probes(
    "model.SVM.defaults",
    GAMMA,
    fits("default rbf", "default poly"),
    {STALE_FIT: fits("default rbf", is_second_fit=True)},
    ask_decisions,
    subject="The answer of decision_function",
    tolerance=CLOSE,
)
PREDICTIONS = Probes(
    "model.SVM.predictions",
    LABELS,
    fits("linear", "rbf", classes=(4, 9)),
    ask=lambda solution, **probe: trained(solution, probe).predict(probe["new"]),
    subject="The answer of predict",
    tolerance=CLOSE,
)
SUPPORT = Probes(
    "model.SVM.support",
    ESTIMATOR,
    fits("linear", "rbf"),
    ask=lambda solution, **probe: np.sort(array(trained(solution, probe).support_), axis=None),
    subject="support_",
    tolerance=CLOSE,
)


_stored_fits = stored("probes.model.fits")(lambda rng: list(_fits().values()))


def _one_of_each(student: Student) -> list[Fit]:
    """Return a problem for each kernel, and two with the default options."""
    return [Fit(**data) for data in _stored_fits(student.bank)]


def _wrong_arguments(student: Student) -> Mistake | None:
    problems = _one_of_each(student)
    found = next(filter(None, (handed_on.in_fit(student, p) for p in problems)), None)
    return found or handed_on.in_fit(student, problems[0], classes=(3, 10))


def _wrong_answers(student: Student) -> Mistake | None:
    p = _one_of_each(student)[0]
    if not holds(student, [p], lambda p: decide(p.trained(student), p.new)) and (
        found := handed_on.solver_returns_column(student, p)
    ):
        return found
    if found := first_wrong(CLASSES, DECISIONS, DEFAULTS, PREDICTIONS, SUPPORT)(student, None):
        return found
    if any(_drops_small_multipliers(student, p) for p in svm_cases.explicit(student.bank)):
        return HIGH_THRESHOLD
    for p in _one_of_each(student):
        if not agree(decide(p.trained(student), p.new), p.expected, CLOSE):
            return handed_on.in_decisions(student, p) or _after_the_solver(student, p)
    (predictions,) = PREDICTIONS.compare(student)
    return IN_PREDICT if predictions.is_complete and not predictions.is_right else None


def _after_the_solver(student: Student, p: Fit) -> Mistake | None:
    """Say which part can still be wrong, if the student's solver is given the right problem."""
    if not handed_on.gets_right_problem(student, p):
        return None
    support = array(p.trained(student).support_).ravel()
    missing = np.setdiff1d(np.flatnonzero(p.alpha), support)
    if not missing.size:
        return WRONG_EXPANSION
    is_one_class = np.array_equal(missing, np.flatnonzero(p.alpha * (p.y == p.y[missing[0]])))
    return ONE_CLASS_KEPT if is_one_class else None


def _drops_small_multipliers(student: Student, p: Fit) -> bool:
    is_kept = np.isin(np.arange(p.n), array(p.trained(student).support_))
    return bool(0 < p.alpha[~is_kept].max(initial=0) < p.alpha[is_kept].min(initial=p.C))


def diagnose_svm(student: Student, failure: Failure) -> Mistake | None:
    if has_other_parameters(failure):
        return OTHER_PARAMETERS
    return student.once(_wrong_arguments) or student.once(_wrong_answers)


def draw_svm(student: Student, failure: Failure) -> list[Figure]:
    if not isinstance(p := failure.subject, Fit) or p.X.shape[1] != 2:
        return []
    model = p.trained(student)
    if agree(decide(model, p.new), p.expected, CLOSE):
        return []
    return pictures.model_beside_optimum(p, lambda points: decide(model, points))


DIAGNOSES = with_exceptions(
    {"Standardizer": SCALED.diagnose, "scale_gamma": GAMMAS.diagnose, "SVM": diagnose_svm}
)
UNANSWERED = {"SVM": lambda student, failure: student.once(_wrong_arguments)}
PICTURES = {"SVM": draw_svm}
