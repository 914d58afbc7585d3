"""Stage `kernels`: values, symmetry and the Mercer condition."""

import numpy as np

from graders.theory.cases.bank_tools import Rng, with_answers
from graders.theory.cases.seeded import (
    draw_point_sets,
    indefinite_matrices,
    singular_grams,
    untidy_point_sets,
)
from graders.theory.cases.strategies import point_sets
from graders.theory.core.mercer import expect_mercer, expect_symmetric
from graders.theory.formulas import dots, gram
from graders.theory.problems import Points
from svmgrade.checks import Bank, Student, boolean, expect, expect_close, given, matrix

on_any_points = given(point_sets(), also=untidy_point_sets)
# Fewer examples are enough for a property, because another check tests the values.
on_some_points = given(point_sets(), also=lambda bank: untidy_point_sets(bank)[::7])


def read(answer: object, A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return matrix(answer, (len(A), len(B)))


@on_any_points
def test_linear_kernel_values(student: Student, p: Points) -> None:
    """K[i, j] = A[i] . B[j]."""
    expect_close(read(student.linear_kernel(p.A, p.B), p.A, p.B), dots(p.A, p.B), "K")


@on_some_points
def test_linear_kernel_mercer(student: Student, p: Points) -> None:
    """Mercer: k(X, X) is symmetric and positive semidefinite."""
    X = np.vstack([p.A, p.A[0]])
    expect_mercer(read(student.linear_kernel(X, X), X, X), X)


@on_any_points
def test_polynomial_kernel_values(student: Student, p: Points) -> None:
    """K[i, j] = (gamma A[i] . B[j] + coef0) ** degree."""
    K = read(student.polynomial_kernel(p.A, p.B, p.degree, p.gamma, p.coef0), p.A, p.B)
    expect_close(K, gram(p.A, p.B, "poly", p.gamma, p.degree, p.coef0), "K")


@on_some_points
def test_polynomial_kernel_mercer(student: Student, p: Points) -> None:
    """Mercer: with coef0 > 0, k(X, X) is symmetric and positive semidefinite."""
    X = np.vstack([p.A, p.A[0]])
    K = student.polynomial_kernel(X, X, p.degree, p.gamma, abs(p.coef0) or 1.0)
    expect_mercer(read(K, X, X), X)


@on_any_points
def test_rbf_kernel_values(student: Student, p: Points) -> None:
    """K[i, j] = exp(-gamma ||A[i] - B[j]||^2)."""
    for B in (p.B, p.A):
        student.about(p)
        K = read(student.rbf_kernel(p.A, B, p.gamma), p.A, B)
        expect_close(K, gram(p.A, B, "rbf", p.gamma), "K")


@on_some_points
def test_rbf_kernel_symmetry(student: Student, p: Points) -> None:
    """Symmetry: k(a, b) = k(b, a)."""

    def kernel(A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return read(student.rbf_kernel(A, B, p.gamma), A, B)

    expect_symmetric(kernel, p.A, p.B, gram(p.A, p.B, "rbf", p.gamma))


@on_some_points
def test_rbf_kernel_mercer(student: Student, p: Points) -> None:
    """Mercer: k(X, X) is symmetric and positive semidefinite."""
    X = np.vstack([p.A, p.A[0]])
    expect_mercer(read(student.rbf_kernel(X, X, p.gamma), X, X), X)


def draw_sigmoid_examples(rng: Rng) -> list[tuple[object, ...]]:
    smallest = Points(np.array([[1.0, 2.0]]), np.array([[0.5, -1.0], [1.0, 0.0]]), 0.5, 1, 0.25)
    return [(p.A, p.B, p.gamma, p.coef0) for p in [smallest, *draw_point_sets(rng)]]


sigmoid_answers = with_answers("kernels.sigmoid_kernel", draw_sigmoid_examples)


def test_sigmoid_kernel_values(student: Student, bank: Bank) -> None:
    """K[i, j] = tanh(gamma A[i] . B[j] + coef0)."""
    for arguments, wanted in student.each(sigmoid_answers(bank)):
        expect_close(matrix(student.sigmoid_kernel(*arguments), wanted.shape), wanted, "K")


@on_some_points
def test_sigmoid_kernel_symmetry(student: Student, p: Points) -> None:
    """Symmetry: k(a, b) = k(b, a)."""

    def kernel(A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return read(student.sigmoid_kernel(A, B, p.gamma, p.coef0), A, B)

    # Far from 0, tanh is so flat that it may round to a constant.
    expect_symmetric(kernel, p.A, p.B, np.clip(p.gamma * dots(p.A, p.B) + p.coef0, -2, 2))


def expect_quadratic_map(student: Student, A: np.ndarray, B: np.ndarray) -> None:
    left = matrix(student.quadratic_features(A), (len(A), None))
    right = matrix(student.quadratic_features(B), (len(B), left.shape[1]))
    expect_close(left @ right.T, (dots(A, B) + 1) ** 2, "(phi(A) @ phi(B).T)")


@on_some_points
def test_quadratic_features_plane(student: Student, p: Points) -> None:
    """With two features, phi(a) . phi(b) = (a . b + 1) ** 2."""
    expect_quadratic_map(student, p.A[:, [0, -1]], p.B[:, [0, -1]])


@on_any_points
def test_quadratic_features_any_width(student: Student, p: Points) -> None:
    """With any number of features, phi(a) . phi(b) = (a . b + 1) ** 2."""
    expect_quadratic_map(student, p.A, p.B)


def expect_verdict(student: Student, K: np.ndarray, is_mercer: bool, because: str) -> None:
    student.about(K)
    verdict = boolean(student.is_mercer(K))
    expect(verdict == is_mercer, f"You return {verdict} for a matrix that {because}.")


def definite(p: Points) -> np.ndarray:
    X = np.vstack([p.A[:5], p.B[:3]])
    return np.asarray(dots(X, X) + np.eye(len(X)))


@on_any_points
def test_is_mercer_eigenvalues(student: Student, p: Points) -> None:
    """A symmetric matrix is accepted if, and only if, no eigenvalue is negative."""
    K = definite(p)
    expect_verdict(student, K, True, "is symmetric, with positive eigenvalues")
    K = K - np.ceil(np.linalg.eigvalsh(K)[0] + 0.5) * np.eye(len(K))
    expect_verdict(student, K, False, f"has the eigenvalue {np.linalg.eigvalsh(K)[0]:.3g}")


@on_any_points
def test_is_mercer_symmetry(student: Student, p: Points) -> None:
    """A matrix that is not symmetric is refused, whatever its eigenvalues."""
    expect_verdict(student, definite(p), True, "is symmetric, with positive eigenvalues")
    K = definite(p)
    i, j = (0, len(K) - 1) if p.degree % 2 else (len(K) - 1, len(K) - 2)
    K[i, j] += 0.5 if p.gamma > 0.5 else 0.03125
    expect_verdict(student, K, False, f"has K[{i}, {j}] = {K[i, j]:g}, K[{j}, {i}] = {K[j, i]:g}")


def test_is_mercer_round_off(student: Student, bank: Bank) -> None:
    """A singular Gram matrix is accepted despite round-off, but a negative eigenvalue is not."""
    for K in singular_grams(bank):
        expect_verdict(student, K, True, "is a Gram matrix: singular, and exact but for round-off")
    for K in indefinite_matrices(bank):
        expect_verdict(student, K, False, f"has the eigenvalue {np.linalg.eigvalsh(K)[0]:.2g}")
