"""Stage `calibration`: Platt's sigmoid, fitted on decision values that were held out."""

from typing import Any

import numpy as np

from graders.theory import calibration
from graders.theory.calibration import (
    LOSS_TOLERANCE,
    PROBABILITY_TOLERANCE,
    SCORE_TOLERANCE,
    Calibrated,
    Scored,
    sigmoid,
)
from graders.theory.core.estimators import expect_fit_returns_self, expect_near
from svmgrade.checks import Bank, Student, expect, expect_close, given, instance, scalar, vector

on_any_scores = given(calibration.scored(), examples=12, also=calibration.untidy)


@on_any_scores
def test_platt_targets_values(student: Student, p: Scored) -> None:
    """Positive points get (P + 1) / (P + 2), and negative ones 1 / (N + 2)."""
    expect_close(vector(student.platt_targets(p.y), len(p.y)), p.targets, "targets")


def expect_probabilities(student: Student, p: Scored) -> None:
    found = vector(student.platt_probabilities(p.scores, p.A, p.B), len(p.y))
    expect_close(found, sigmoid(p.z), "p")


@on_any_scores
def test_platt_probabilities_values(student: Student, p: Scored) -> None:
    """p = 1 / (1 + exp(A f + B))."""
    expect_probabilities(student, p)


def test_platt_probabilities_large_scores(student: Student, bank: Bank) -> None:
    """Where exp overflows, p is still 0 or 1: no NaN and no error."""
    for p in student.each(calibration.extreme(bank)):
        expect_probabilities(student, p)


def expect_loss(student: Student, p: Scored) -> None:
    for t in (p.targets, (p.y + 1) / 2):
        expect_close(scalar(student.platt_loss(p.scores, t, p.A, p.B)), p.loss(p.z, t), "The loss")


@on_any_scores
def test_platt_loss_values(student: Student, p: Scored) -> None:
    """The loss is the sum of the cross-entropies between the targets and the probabilities."""
    expect_loss(student, p)


def test_platt_loss_large_scores(student: Student, bank: Bank) -> None:
    """The loss stays finite and exact where p rounds to 0 or 1."""
    for p in student.each(calibration.extreme(bank)):
        expect_loss(student, p)


@on_any_scores
def test_fit_platt_stationary(student: Student, p: Scored) -> None:
    """At the least loss its gradient vanishes: sum(t - p) = 0 and sum((t - p) f) = 0."""
    A, B = p.fitted(student)
    residuals = p.targets - sigmoid(A * p.scores + B)
    for name, weights in (("sum(t - p)", np.ones(len(p.y))), ("sum((t - p) f)", p.scores)):
        # The curvature is at most sum(weights^2) / 4, so a steeper slope leaves too much to gain.
        slope, most = residuals @ weights, np.sqrt(LOSS_TOLERANCE * (weights @ weights) / 2)
        seen = (
            f"With A = {A:.4g} and B = {B:.4g}, {name} is {slope:.3g}, not within {most:.2g} of 0."
        )
        expect(abs(slope) <= most, seen)


def expect_least_loss(student: Student, problems: list[Scored]) -> None:
    for p in student.each(problems):
        A, B = p.fitted(student)
        loss, least = p.loss(A * p.scores + B), p.loss(p.z)
        expect(
            loss <= least + LOSS_TOLERANCE,
            f"A = {A:.4g} and B = {B:.4g} have a loss of {loss:.6g}. The least is {least:.6g}, at "
            f"A = {p.A:.4g} and B = {p.B:.4g}.",
        )


def test_fit_platt_optimum(student: Student, bank: Bank) -> None:
    """The loss with the smoothed targets is within 0.001 of the least."""
    expect_least_loss(student, calibration.ordinary(bank))


def test_fit_platt_awkward(student: Student, bank: Bank) -> None:
    """It reaches the least loss with separated classes, a rare class, and equal scores."""
    expect_least_loss(student, calibration.awkward(bank))


def test_fit_platt_large_scores(student: Student, bank: Bank) -> None:
    """It reaches the least loss with scores in the thousands."""
    expect_least_loss(student, calibration.large(bank))


def test_held_out_scores_values(student: Student, bank: Bank) -> None:
    """Each row is scored by the CVXOPT optimum of the folds that it is not in."""
    for p in student.each([*calibration.in_the_plane(bank), calibration.by_heart(bank)]):
        expect_near(p.scores(student), p.held_out, "scores", SCORE_TOLERANCE)


def test_held_out_scores_real_data(student: Student, bank: Bank) -> None:
    """The same holds on the breast cancer data."""
    student.about(p := calibration.real(bank))
    expect_near(p.scores(student), p.held_out, "scores", SCORE_TOLERANCE)


def expect_calibrated(model: Any, p: Calibrated, new: np.ndarray) -> None:
    found = vector(model.probability(new), len(new))
    expect_near(found, p.expected[: len(new)], "probability(new)", PROBABILITY_TOLERANCE)


def test_calibratedsvm_probabilities(student: Student, bank: Bank) -> None:
    """fit starts afresh and returns self, and the probabilities are those of the exact optima."""
    for p in student.each([*calibration.in_the_plane(bank), calibration.real(bank)]):
        model = instance(student.CalibratedSVM(p.C, p.gamma))
        model.fit(p.X, -p.y, p.folds)
        expect_fit_returns_self(model, p.X, p.y, p.folds)
        expect_calibrated(model, p, p.new)
        expect_calibrated(model, p, p.new[:1])


def test_calibratedsvm_held_out(student: Student, bank: Bank) -> None:
    """A machine that overfits its training set does not make the probabilities too extreme."""
    student.about(p := calibration.by_heart(bank))
    expect_calibrated(p.model(student), p, p.new)
