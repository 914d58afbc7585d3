"""Stage `large_scale`: its checks, its page, and its reference beside scikit-learn and SciPy."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.svm import LinearSVC

from graders.theory import large_scale as theory
from reference import kernels, large_scale, margins, smo
from svmgrade.checks import Bank
from svmgrade.judge.client import Judge
from tests.assignment.electives import stages
from tests.assignment.handout.pages import read
from tests.support import edited_reference

X, Y = np.eye(2), np.array([-1.0, 1.0])


@pytest.fixture(scope="module")
def judge(course):
    with Judge(course.select(["large_scale"])) as warm:
        yield warm


@pytest.fixture(scope="module")
def bank(course):
    return Bank(course, 0)


def mistakes_by_check(judge, folder, old, new):
    edited_reference(folder, "large_scale", old, new)
    (task,) = judge.grade(folder, only=["dual_coordinate_descent"]).tasks
    return {check.name: check.mistake for check in task.checks if check.status == "failed"}


def test_right_code_gets_all_and_stubs_nothing(judge):
    stages.assert_right_code_gets_all_and_stubs_nothing(judge, "large_scale")


@pytest.mark.parametrize(
    "answer",
    [
        *stages.LAZY_ANSWERS,
        "(np.zeros(first.shape[1]), np.zeros(len(first)))",
        "(np.zeros(first.shape[1]), 0.0)",
        "np.zeros((len(first), 50))",
    ],
)
def test_a_lazy_answer_earns_nothing(judge, course, tmp_path, answer):
    assert judge.grade(stages.lazy_stubs(course, "large_scale", tmp_path, answer)).score == 0


def test_a_gram_matrix_runs_out_of_memory_even_in_single_precision(judge, tmp_path):
    gram = "np.diag(np.float32(X) @ np.float32(X).T)"
    found = mistakes_by_check(judge, tmp_path, "np.sum(X * X, axis=1)", gram)
    assert found == {"large": "descent-gram-matrix"}


def test_a_qp_solver_is_refused(judge, tmp_path):
    line = "rng = np.random.default_rng(seed)"
    found = mistakes_by_check(judge, tmp_path, line, f"cvxopt.solvers.qp(X, y); {line}")
    assert set(found.values()) == {"ready-made-solver"}


def test_the_page_is_true(course):
    names = vars(kernels) | vars(margins) | vars(smo) | vars(large_scale)
    stages.assert_page_is_true(course, SimpleNamespace(**names))


def test_the_fourier_check_raises_a_false_alarm_less_than_once_in_a_million(bank):
    chance = 2 * np.exp(-theory.FOURIER_FEATURES * theory.FOURIER_ERROR**2 / 8)
    entries = sum(len(p.A) * (len(p.A) + 1) // 2 for p in theory.fourier_point_sets(bank))
    terms = theory.FOURIER_SEEDS * theory.FOURIER_FEATURES
    assert entries * chance + 2 * np.exp(-terms * theory.FOURIER_BIAS**2 / 8) < 1e-8
    sentence = r"For ([\d,]+) features and an error of ([\d.]+), that is below (\S+)\."
    count, error, stated = re.search(sentence, read("large_scale")).groups()
    assert (count, float(error)) == (
        f"{theory.FOURIER_FEATURES:,}",
        theory.FOURIER_ERROR,
    )
    assert float(stated) / 2 < chance < float(stated)


def test_each_eigenvalue_of_the_landmarks_is_a_clear_case(bank):
    for p in [*theory.landmarks(bank), *theory.repeated_landmarks(bank)]:
        values = np.abs(np.linalg.eigvalsh(p.k(p.L, p.L)))
        assert np.all((values < 1e-13) | (values >= 0.01))


def test_coordinate_descent_agrees_with_scikit_learn(bank):
    for p in [*theory.untidy_linear(bank), *theory.with_zero_rows(bank)]:
        w, _ = large_scale.dual_coordinate_descent(p.X, p.y, p.C, 1e-10, 0)
        theirs = LinearSVC(C=p.C, loss="hinge", fit_intercept=False, tol=1e-9, max_iter=10**6)
        assert w == pytest.approx(
            theirs.set_params(random_state=0).fit(p.X, p.y).coef_[0], abs=1e-4
        )


def test_the_l1_optimum_and_its_zeros_agree_with_scipy(bank):
    """scikit-learn's L1 SVM squares the hinge loss, so it solves another problem."""
    for best in theory.sparse(bank):
        p, (n, d) = best.problem, best.problem.X.shape
        signed = p.y[:, None] * np.column_stack([p.X, -p.X, np.ones(n), -np.ones(n)])
        cost = [*np.ones(2 * d), 0, 0, *np.full(n, p.C)]
        theirs = linprog(cost, -np.column_stack([signed, np.eye(n)]), -np.ones(n))
        ours = p.l1_objective(*large_scale.l1_svm(p.X, p.y, p.C))
        assert ours == pytest.approx(theirs.fun, rel=1e-5)
        assert not (theirs.x[:d] - theirs.x[d : 2 * d])[best.unused].any()


def test_the_cosine_kernel_agrees_with_scikit_learn(bank):
    for (A, B), stored in theory.cosines_with_zero_rows(bank):
        assert stored == pytest.approx(cosine_similarity(A, B))


def test_fourier_features_agree_with_scikit_learn(bank):
    for p in theory.fourier_point_sets(bank):
        ours = large_scale.fourier_features(p.A, 100_000, p.gamma, 0)
        theirs = RBFSampler(gamma=p.gamma, n_components=100_000, random_state=0).fit_transform(p.A)
        assert ours @ ours.T == pytest.approx(theirs @ theirs.T, abs=0.025)


def test_nystroem_features_agree_with_scikit_learn(bank):
    for p in [*theory.landmarks(bank), *theory.repeated_landmarks(bank)]:
        ours = large_scale.nystroem_features(p.A, p.L, p.gamma)
        theirs = Nystroem(gamma=p.gamma, n_components=len(p.L), random_state=0).fit(p.L)
        Z = theirs.transform(p.A)
        assert ours @ ours.T == pytest.approx(Z @ Z.T, abs=1e-8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: large_scale.dual_coordinate_descent(X, Y + 1, 1, 0.1, 0), "both -1 and"),
        (lambda: large_scale.dual_coordinate_descent(X, Y, np.inf, 0.1, 0), "C must be"),
        (lambda: large_scale.dual_coordinate_descent(X, Y, 1, 0, 0), "tol must be"),
        (lambda: large_scale.l1_svm(X[:1], Y, 1), "y has 2"),
        (lambda: large_scale.l1_svm(X, Y, -1), "C must be"),
        (lambda: large_scale.cosine_kernel(X, np.eye(3)), "2 features"),
        (lambda: large_scale.fourier_features(X, 0, 1, 0), "n_features must be"),
        (lambda: large_scale.fourier_features(X * np.nan, 2, 1, 0), "NaN"),
        (lambda: large_scale.nystroem_features(X, X[:0], 1), "number of landmarks"),
        (lambda: large_scale.nystroem_features(X, X, 0), "gamma must be"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
