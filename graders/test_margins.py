"""Stage `margins`: the two margins, and the primal problem."""

import numpy as np

from graders.theory.cases import optima
from graders.theory.cases.bank_tools import Rng, with_answers
from graders.theory.cases.seeded import draw_planes, untidy_planes
from graders.theory.cases.strategies import planes
from graders.theory.formulas import dots, hinge_objective
from graders.theory.problems import Plane
from svmgrade.checks import Bank, Student, expect, expect_close, given, scalar, show, vector

on_any_plane = given(planes(), also=untidy_planes)


@on_any_plane
def test_functional_margins_values(student: Student, p: Plane) -> None:
    """m[i] = y[i] (w . X[i] + b)."""
    m = vector(student.functional_margins(p.X, p.y, p.w, p.b), len(p.y))
    expect_close(m, p.margins, "m")


@on_any_plane
def test_functional_margins_sign(student: Student, p: Plane) -> None:
    """A margin is positive on the point's own side of the boundary, negative on the other."""
    m = vector(student.functional_margins(p.X, p.y, p.w, p.b), len(p.y))
    wrong = (np.sign(m) != np.sign(p.margins)) & (np.abs(p.margins) > 1e-6)
    k = int(wrong.argmax())
    side = "its own" if p.margins[k] > 0 else "the wrong"
    expect(not wrong.any(), f"Point {k} is on {side} side, but its margin is {m[k] + 0:.4g}.")


def draw_geometric_examples(rng: Rng) -> list[tuple[object, ...]]:
    smallest = Plane(np.eye(2), np.array([1.0, -1.0]), np.array([3.0, 4.0]), -1.0, 1.0)
    return [(p.X, p.y, p.w, p.b) for p in [smallest, *draw_planes(rng)]]


geometric_answers = with_answers("margins.geometric_margins", draw_geometric_examples)


def test_geometric_margins_values(student: Student, bank: Bank) -> None:
    """The geometric margin is y[i] (w . X[i] + b) / ||w||."""
    for arguments, wanted in student.each(geometric_answers(bank)):
        expect_close(vector(student.geometric_margins(*arguments), len(wanted)), wanted, "margins")


@on_any_plane
def test_geometric_margins_scale_invariance(student: Student, p: Plane) -> None:
    """Scale invariance: (w, b) times 4 gives the same margins, and times -1 flips them."""

    def scaled(factor: float) -> np.ndarray:
        return vector(student.geometric_margins(p.X, p.y, factor * p.w, factor * p.b), len(p.y))

    before = scaled(1)
    expect_close(scaled(4), before, "With (4 w, 4 b), margins")
    expect_close(scaled(-1), -before, "With (-w, -b), margins")
    seen = f"The margins are {show(before)}, however far each point is from the boundary."
    expect(before.any() or not p.margins.any(), seen)
    expect(np.ptp(np.abs(before)) > 0 or np.ptp(np.abs(p.margins)) < 1e-6, seen)


@on_any_plane
def test_primal_objective_values(student: Student, p: Plane) -> None:
    """The objective is 1/2 ||w||^2 + C times the sum of the hinge losses."""
    value = scalar(student.primal_objective(p.X, p.y, p.w, p.b, p.C))
    expect_close(value, hinge_objective(float(p.w @ p.w), p.margins, p.C), "The objective")


def test_primal_objective_equals_dual(student: Student, bank: Bank) -> None:
    """Strong duality: at the optimum, the primal objective equals the dual."""
    for p in student.each(optima.mixed(bank)):
        w = p.X.T @ (p.y * p.alpha)
        value = scalar(student.primal_objective(p.X, p.y, w, p.b, p.C))
        expect_close(value, p.dual, "At the optimum the objective")


@on_any_plane
def test_primal_weights_values(student: Student, p: Plane) -> None:
    """w is the sum of alpha[i] y[i] X[i]."""
    alpha = p.C * np.resize([1.0, 0.5, 0.0, 0.25, 0.002], len(p.y))
    w = vector(student.primal_weights(p.X, p.y, alpha), p.X.shape[1])
    expect_close(w, p.X.T @ (p.y * alpha), "w")


def test_primal_weights_decisions(student: Student, bank: Bank) -> None:
    """At the optimum, w . x gives the same decisions as the sum over the support vectors."""
    for p in student.each(optima.mixed(bank)):
        w = vector(student.primal_weights(p.X, p.y, p.alpha), p.X.shape[1])
        expect_close(p.X @ w, dots(p.X, p.X) @ (p.y * p.alpha), "(X @ w)")
