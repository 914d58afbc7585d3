"""Stage `large_scale`: solvers with no Gram matrix, and explicit features for a kernel."""

import itertools
from typing import Any

import numpy as np
import pytest

from graders.theory import formulas, large_scale
from graders.theory.cases.bank_tools import new_seed
from graders.theory.certificates import BOX, TOL
from graders.theory.large_scale import (
    FOURIER_ERROR,
    FOURIER_FEATURES,
    GAP_ALLOWANCE,
    LOOSE_TOL,
    NYSTROEM_ERROR,
    Landmarks,
    Linear,
    descend,
    fourier,
)
from graders.theory.samples import cloud
from svmgrade.checks import (
    Bank,
    OutOfMemory,
    Student,
    expect,
    expect_close,
    given,
    matrix,
    parts,
    scalar,
    show,
    vector,
)

L1_ERROR = 1e-4
ZERO_WEIGHT = 1e-3

on_any_problem = given(large_scale.linear_problems(), also=large_scale.untidy_linear)


def expect_in_box(alpha: np.ndarray, p: Linear) -> None:
    k = int(np.abs(alpha - p.C / 2).argmax())
    seen = f"alpha[{k}] is {alpha[k]:.6g}, which is not from 0 to C = {p.C:g}."
    expect(-BOX * p.C <= alpha[k] <= (1 + BOX) * p.C, seen)


def expect_small_gap(student: Student, p: Linear, tol: float) -> None:
    """A small gap proves the answer right, because the optimum lies between D and P."""
    w, alpha = descend(student, p, tol)
    expect_in_box(alpha, p)
    primal, dual = p.primal(w), p.dual(alpha)
    if not primal - dual <= GAP_ALLOWANCE * tol * primal:
        raise large_scale.OpenGap(
            f"P(w) is {primal:.8g} and D(alpha) is {dual + 0:.8g}. The gap is "
            f"{1 - dual / primal:.2g} of P(w), but tol is {tol:g}."
        )


def test_dual_coordinate_descent_invariants(student: Student, bank: Bank) -> None:
    """0 <= alpha <= C, and w = sum of alpha_i y_i x_i."""
    climbs = False
    for tol, p in itertools.product((LOOSE_TOL, 0.01), large_scale.untidy_linear(bank)):
        student.about(p)
        w, alpha = descend(student, p, tol)
        expect_in_box(alpha, p)
        expect_close(w, p.weights(alpha), "Given your alpha, w")
        climbs |= p.dual(alpha) > 0.25 * p.primal(w) and len(set(alpha.tolist())) > 1
    seen = f"alpha = {show(alpha)} is feasible. "
    seen += "To earn this point, D(alpha) must also reach a quarter of P(w)."
    expect(climbs, seen)


@on_any_problem
def test_dual_coordinate_descent_gap(student: Student, p: Linear) -> None:
    """The duality gap P(w) - D(alpha) is at most tol * P(w)."""
    expect_small_gap(student, p, TOL)


def test_dual_coordinate_descent_tolerance(student: Student, bank: Bank) -> None:
    """A tol of 1e-6 is met, however many sweeps it takes."""
    for p in student.each([large_scale.untidy_linear(bank)[4], large_scale.slow(bank)]):
        expect_small_gap(student, p, 1e-6)


def test_dual_coordinate_descent_zero_rows(student: Student, bank: Bank) -> None:
    """The gap closes also when a point is all zeros."""
    for p in student.each(large_scale.with_zero_rows(bank)):
        expect_small_gap(student, p, TOL)


@pytest.mark.large
def test_dual_coordinate_descent_large(student: Student, bank: Bank) -> None:
    """20,000 points fit the limits on time and memory."""
    student.about(p := large_scale.twenty_thousand(bank))
    try:
        expect_small_gap(student, p, 0.01)
    except OutOfMemory as failure:
        failure.mistake = large_scale.GRAM_MATRIX
        raise


def fit_l1(student: Student, p: Linear) -> tuple[np.ndarray, object]:
    student.about(p)
    w, b = parts(student.l1_svm(p.X, p.y, p.C), "w", "b")
    return vector(w, p.X.shape[1], "w"), b


def test_l1_svm_optimum(student: Student, bank: Bank) -> None:
    """||w||_1 + C sum(hinge) agrees with the optimum of the linear programme."""
    for best in large_scale.sparse(bank):
        w, b = fit_l1(student, best.problem)
        reached = best.problem.l1_objective(w, scalar(b, "b"))
        expect_close(reached, best.objective, "The objective at your w and b", L1_ERROR)


def test_l1_svm_sparsity(student: Student, bank: Bank) -> None:
    """Useless features get the weight 0, and the most useful one does not."""
    for best in large_scale.sparse(bank)[-3:]:
        w, _ = fit_l1(student, best.problem)
        j = int((np.abs(w) * best.unused).argmax())
        seen = (
            f"w[{j}] is {w[j]:.3g}, but it is 0 at the optimum, like {best.unused.sum() - 1} more."
        )
        expect(np.abs(w[best.unused]).max() < ZERO_WEIGHT, seen)
        j = int(np.abs(best.w).argmax())
        seen = f"w[{j}] is {w[j] + 0:.3g}, but it is {best.w[j]:.3g} at the optimum."
        expect(w[j] * np.sign(best.w[j]) >= ZERO_WEIGHT, seen)


def expect_cosines(student: Student, examples: list[Any]) -> None:
    for (A, B), wanted in student.each(examples):
        expect_close(matrix(student.cosine_kernel(A, B), wanted.shape), wanted, "K")


def test_cosine_kernel_values(student: Student, bank: Bank) -> None:
    """K[i, j] is the cosine of the angle between A[i] and B[j]."""
    expect_cosines(student, large_scale.cosines(bank))


def test_cosine_kernel_zero_rows(student: Student, bank: Bank) -> None:
    """A row of zeros has the value 0 with every point, and changes no other entry."""
    expect_cosines(student, large_scale.cosines_with_zero_rows(bank))


def test_fourier_features_concentration(student: Student, bank: Bank) -> None:
    """Hoeffding: with 20,000 features, each entry of Z @ Z.T is within 0.1 of the RBF kernel."""
    rng = bank.rng("fourier seeds")
    for p in student.each(large_scale.fourier_point_sets(bank)):
        Z = fourier(student, p.A, FOURIER_FEATURES, p.gamma, new_seed(rng))
        expect_close(Z @ Z.T, formulas.gram(p.A, p.A, "rbf", p.gamma), "(Z @ Z.T)", FOURIER_ERROR)
    # Chance averages out over several seeds, but the bias of a wrong map does not.
    student.about(None)
    seeds = new_seed(rng) + np.arange(large_scale.FOURIER_SEEDS)
    at_origin = [
        fourier(student, np.zeros((1, 1)), FOURIER_FEATURES, 1.0, s) for s in seeds.tolist()
    ]
    name = f"At the origin, the mean of Z @ Z.T over {len(seeds)} seeds"
    expect_close(np.sum(np.square(at_origin)) / len(seeds), 1, name, large_scale.FOURIER_BIAS)


def test_fourier_features_same_map(student: Student, bank: Bank) -> None:
    """A point's features depend on the seed, and not on the other points."""
    for seed, p in enumerate(student.each(large_scale.fourier_point_sets(bank))):
        Z = fourier(student, p.A, 50, p.gamma, seed)
        expect(np.ptp(Z, axis=0).max() > 1e-6, "Every point gets the same features.")
        again = fourier(student, p.B, 50, p.gamma, seed)
        expect_close(again, Z[::-3], "For three of the same points and the same seed, Z")
        other = fourier(student, p.A, 50, p.gamma, seed + 10)
        expect(np.abs(other - Z).max() > 1e-6, "Another seed gives the same features.")


def nystroem(student: Student, X: np.ndarray, p: Landmarks, width: int | None = None) -> np.ndarray:
    Z = matrix(student.nystroem_features(X, p.L, p.gamma), (len(X), width))
    expect(Z.shape[1] <= len(p.L), f"{len(p.L)} landmarks give you {Z.shape[1]} columns.")
    return Z


def expect_approximation(student: Student, cases: list[Landmarks]) -> None:
    for p in student.each(cases):
        left = nystroem(student, p.A, p)
        products = left @ nystroem(student, p.B, p, left.shape[1]).T
        expect_close(products, p.approximation(p.A, p.B), "(Z(A) @ Z(B).T)", NYSTROEM_ERROR)


def test_nystroem_features_exact(student: Student, bank: Bank) -> None:
    """When every point is a landmark, Z @ Z.T is the kernel matrix itself."""
    for p in student.each(large_scale.landmarks(bank)):
        Z = nystroem(student, p.L, p)
        expect_close(Z @ Z.T, p.k(p.L, p.L), "(Z @ Z.T)", NYSTROEM_ERROR)


def test_nystroem_features_new_points(student: Student, bank: Bank) -> None:
    """Z(A) @ Z(B).T = k(A, L) @ inv(k(L, L)) @ k(L, B)."""
    expect_approximation(student, large_scale.landmarks(bank))


def test_nystroem_features_repeated_landmarks(student: Student, bank: Bank) -> None:
    """A landmark that comes twice changes nothing."""
    expect_approximation(student, large_scale.repeated_landmarks(bank))


def test_nystroem_features_same_decisions(student: Student, bank: Bank) -> None:
    """With the training points as landmarks, w . z(x) + b is the kernel SVM's f(x) everywhere."""
    new = cloud(bank.rng("new points"), 5, 2)
    for p in student.each(large_scale.kernel_machines(bank)):
        basis = Landmarks(p.X, new, new, p.gamma)
        w = (p.alpha * p.y) @ nystroem(student, p.X, basis)
        explicit = nystroem(student, new, basis, len(w)) @ w + p.b
        allowed = NYSTROEM_ERROR * p.alpha.sum()
        expect_close(explicit, p.decisions(new, p.alpha, p.b), "(Z(new) @ w + b)", allowed)
