"""Mistakes in stage `model`."""

from typing import Any

import numpy as np

from graders.theory import pictures
from graders.theory.cases.seeded import untidy_point_sets
from graders.theory.core import svm_cases
from graders.theory.core.class_labels import LABEL_PAIRS, read_labels
from graders.theory.core.estimators import decide
from graders.theory.core.svm_cases import Fit
from graders.theory.diagnoses import bias
from graders.theory.diagnoses.matching import Suspects, agree, holds, match, recognise
from graders.theory.formulas import gram
from graders.theory.problems import Points
from svmgrade.checks import Failure, Mistake, Student, instance, matrix, scalar, vector
from svmgrade.results import Figure

SCALING = "handout/model.md#standardising"
GAMMA = "handout/model.md#choosing-gamma"
LABELS = "handout/model.md#labels"
ESTIMATOR = "handout/model.md#the-estimator"
CLOSE = 0.03

SCALINGS: Suspects[Points] = {
    Mistake(
        "test-statistics",
        "transform takes a mean or deviation from the data that it is given. New data must be "
        "scaled by what fit saw, or the same point would map to different places.",
        SCALING,
    ): [
        lambda p: (p.B - p.B.mean(axis=0)) / p.B.std(axis=0),
        lambda p: (p.B - p.B.mean(axis=0)) / p.A.std(axis=0),
        lambda p: (p.B - p.A.mean(axis=0)) / p.B.std(axis=0),
    ],
    Mistake("sample-deviation", "The deviation divides by n - 1. Here it is n.", SCALING): [
        lambda p: (p.B - p.A.mean(axis=0)) / p.A.std(axis=0, ddof=1)
    ],
    Mistake("variance-for-deviation", "The divisor is the variance, not its root.", SCALING): [
        lambda p: (p.B - p.A.mean(axis=0)) / p.A.var(axis=0)
    ],
    Mistake(
        "statistics-of-all-columns", "All columns share one statistic. Each needs its own.", SCALING
    ): [
        lambda p: (p.B - p.A.mean()) / p.A.std(),
        lambda p: (p.B - p.A.mean()) / p.A.std(axis=0),
        lambda p: (p.B - p.A.mean(axis=0)) / p.A.std(),
    ],
}
CONSTANT_COLUMN = Mistake(
    "constant-column",
    "Other columns are right. One with deviation 0 must not be divided by it, nor by a tiny "
    "number, and is still centred.",
    SCALING,
)
GAMMAS: Suspects[Points] = {
    Mistake("gamma-deviation", "That is the deviation, where the variance is needed.", GAMMA): [
        lambda p: 1 / (p.A.shape[1] * p.A.std())
    ],
    Mistake("gamma-count", "The factor must be the number of features, X.shape[1].", GAMMA): [
        lambda p: 1 / (len(p.A) * p.A.var()),
        lambda p: 1 / p.A.var(),
    ],
    Mistake(
        "gamma-other-variance",
        "That is not the population variance of all entries together.",
        GAMMA,
    ): [
        lambda p: 1 / (p.A.shape[1] * p.A.var(ddof=1)),
        lambda p: 1 / p.A.var(axis=0).sum(),
    ],
    Mistake("gamma-brackets", "The variance multiplies. It belongs in the divisor.", GAMMA): [
        lambda p: p.A.var() / p.A.shape[1]
    ],
}


def diagnose_standardizer(student: Student, failure: Failure) -> Mistake | None:
    def ask(p: Points) -> np.ndarray:
        scaler = instance(student.Standardizer())
        scaler.fit(p.A.copy())
        return matrix(scaler.transform(p.B), (len(p.B), p.B.shape[1]))

    def right(p: Points) -> np.ndarray:
        deviation = p.A.std(axis=0)
        return np.asarray((p.B - p.A.mean(axis=0)) / (deviation + (deviation == 0)))

    probes = untidy_point_sets(student.bank)[-2:]
    if not holds(student, probes, lambda p: agree(ask(p), right(p))):
        return recognise(student, probes, ask, right, SCALINGS)
    flat = Points(np.array([[3.0, 1.0], [3.0, 2.0]]), np.array([[5.0, 1.0]]), 1, 1, 0)
    return None if holds(student, [flat], lambda p: agree(ask(p), right(p))) else CONSTANT_COLUMN


def diagnose_gamma(student: Student, failure: Failure) -> Mistake | None:
    return recognise(
        student,
        untidy_point_sets(student.bank)[:3],
        lambda p: scalar(student.scale_gamma(p.A)),
        lambda p: 1 / p.A.var() / p.A.shape[1],
        GAMMAS,
    )


def with_bias(formula: Any) -> Any:
    return lambda p: p.expected - p.b + formula(p)


ONLY_FREE = Mistake("support-only-free", "The points at C are missing. They count too.", ESTIMATOR)
DECISIONS: Suspects[Fit] = {
    ONLY_FREE: [lambda p: p.decisions(p.new, p.alpha * p.free, p.b)],
    Mistake(
        "positive-class-by-order",
        "Which class is positive depends on which label comes first. It is classes_[1].",
        LABELS,
    ): [lambda p: p.y[0] * p.expected, lambda p: -p.y[0] * p.expected],
    **{mistake: [with_bias(f) for f in found] for mistake, found in bias.SUSPECTS.items()},
    Mistake(
        "linear-weights-with-kernel",
        "New points are scored with w . x, whatever the kernel. Only the linear kernel has such "
        "a w; the others need K(x_i, x).",
        ESTIMATOR,
    ): [lambda p: p.new @ p.X.T @ (p.y * p.alpha) + p.b],
    Mistake("decision-is-sign", "That is sign(f). decision_function returns f.", ESTIMATOR): [
        lambda p: np.sign(p.expected)
    ],
    Mistake("expansion-without-labels", "The sum for f lacks the labels y_i.", ESTIMATOR): [
        lambda p: p.gram(p.new) @ p.alpha + p.b
    ],
    Mistake("first-class-positive", "The sign is turned: classes_[1] is positive.", LABELS): [
        lambda p: -p.expected
    ],
}
GAMMA_FROM_NEW: Suspects[Fit] = {
    Mistake(
        "gamma-from-new-data",
        'gamma="scale" is worked out again from the points to predict. It is settled at fit.',
        GAMMA,
    ): [lambda p: gram(p.new, p.X, "rbf", 0.5 / p.new.var()) @ (p.y * p.alpha) + p.b],
}
SUPPORT: Suspects[Fit] = {
    ONLY_FREE: [lambda p: np.flatnonzero(p.free)],
    Mistake("support-all-points", "Points with alpha = 0 are listed too.", ESTIMATOR): [
        lambda p: np.arange(p.n)
    ],
    Mistake("support-mask", "That is a mask. support_ holds indices.", ESTIMATOR): [
        lambda p: np.sort(p.alpha > 0).astype(float)
    ],
}
LABELS_AS_THEY_COME = Mistake(
    "labels-not-mapped",
    "It is right for labels -1 and +1, and only for them. The solver needs those two, so map "
    "other labels to them in fit.",
    LABELS,
)
UNSORTED = Mistake(
    "classes-unsorted", "classes_ follows the order of appearance. It must be sorted.", LABELS
)
PREDICTS_SIGNS = Mistake(
    "predict-not-labels", "predict returns a code for the class, not the label itself.", LABELS
)
STALE_FIT = Mistake(
    "fit-keeps-state",
    "A new model is right, but a second fit is not: something of another fit survives, such as "
    'the number that gamma="scale" was settled to.',
    GAMMA,
)


def diagnose_svm(student: Student, failure: Failure) -> Mistake | None:
    def values(p: Fit) -> np.ndarray:
        return decide(p.trained(student), p.new)

    probes, plain = svm_cases.explicit(student.bank), svm_cases.by_default(student.bank)
    answers = [values(p) for p in probes]
    runs = list(zip(answers, probes, strict=True))
    is_right_but_for_sign = all(agree(np.abs(a), np.abs(p.expected), CLOSE) for a, p in runs)
    if is_right_but_for_sign and (found := _diagnose_labels(student, probes[0])):
        return found
    if not all(agree(a, p.expected, CLOSE) for a, p in runs):
        found = match(probes, answers, lambda p: p.expected, DECISIONS, CLOSE)
        return found or _diagnose_options(student, runs)
    if failure.subject in plain:
        if not holds(student, plain, lambda p: agree(values(p), p.expected, CLOSE)):
            return recognise(
                student, plain[:2], values, lambda p: p.expected, GAMMA_FROM_NEW, CLOSE
            )
        return STALE_FIT
    return recognise(
        student,
        probes,
        lambda p: np.sort(vector(p.trained(student).support_, None)),
        lambda p: np.flatnonzero(p.alpha),
        SUPPORT,
    )


def _diagnose_options(student: Student, runs: list[tuple[np.ndarray, Fit]]) -> Mistake | None:
    wrong = [p for values, p in runs if not agree(values, p.expected, CLOSE)]
    before, p = runs[2]  # "poly" has every option
    for option, other in {"C": 0.05, "gamma": 0.2, "degree": 3, "coef0": 0.3}.items():
        model = instance(student.SVM(**{**p.asked, option: other}))
        model.fit(p.X, p.y)
        if np.ptp(before) > 0 and np.array_equal(decide(model, p.new), before):
            cause = f"With the polynomial kernel, changing {option} changes nothing."
            return Mistake("svm-ignores-option", cause, ESTIMATOR)
    if wrong == [p for _, p in runs if p.kernel == wrong[0].kernel]:
        cause = (
            f'Only kernel="{wrong[0].kernel}" goes wrong. Look at the options that it is given, '
            "and their order, both in fit and for new points."
        )
        return Mistake("svm-one-kernel-wrong", cause, ESTIMATOR)
    return None


def _diagnose_labels(student: Student, p: Fit) -> Mistake | None:
    def works(classes: np.ndarray) -> bool:
        model = p.trained(student, classes[(p.y > 0).astype(int)])
        return agree(np.abs(decide(model, p.new)), np.abs(p.expected), CLOSE)

    if not any(holds(student, [classes], works) for classes in LABEL_PAIRS[:2]):
        return LABELS_AS_THEY_COME
    labels = np.where(p.y == p.y[0], 9, 4)
    model = p.trained(student, labels)
    if read_labels(model.classes_, 2, "classes_") == [9, 4]:
        return UNSORTED
    predicted = read_labels(model.predict(p.new), len(p.new), "predict")
    return PREDICTS_SIGNS if all(label in (-1, 0, 1) for label in predicted) else None


def draw_svm(student: Student, failure: Failure) -> list[Figure]:
    if not isinstance(p := failure.subject, Fit) or p.X.shape[1] != 2:
        return []
    model = p.trained(student)
    if agree(decide(model, p.new), p.expected, CLOSE):
        return []
    return pictures.model_beside_optimum(p, lambda points: decide(model, points))


DIAGNOSES = {
    "Standardizer": diagnose_standardizer,
    "scale_gamma": diagnose_gamma,
    "SVM": diagnose_svm,
}
PICTURES = {"SVM": draw_svm}
