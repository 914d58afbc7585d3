"""Stage `primal`: its checks, its page, and its reference beside scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.svm import SVC, LinearSVC

from graders.theory import primal as theory
from reference import margins, primal
from svmgrade.checks import Bank
from svmgrade.judge.client import Judge
from tests.assignment.electives import stages
from tests.support import edited_reference, lost

X, Y = np.eye(2), np.array([-1.0, 1.0])


@pytest.fixture(scope="module")
def judge(course):
    with Judge(course.select(["primal"])) as warm:
        yield warm


@pytest.fixture(scope="module")
def bank(course):
    return Bank(course, 0)


def test_right_code_gets_all_and_stubs_nothing(judge):
    stages.assert_right_code_gets_all_and_stubs_nothing(judge, "primal")


@pytest.mark.parametrize(
    "answer",
    [*stages.LAZY_ANSWERS, "(np.zeros(first.shape[1]), 0.0)", "np.zeros(first.shape[1])", "2.0"],
)
def test_a_lazy_answer_earns_nothing(judge, course, tmp_path, answer):
    assert judge.grade(stages.lazy_stubs(course, "primal", tmp_path, answer)).score == 0


@pytest.mark.parametrize(("share", "is_right"), [(-0.1, False), (0.3, True), (1.1, False)])
def test_a_point_on_the_kink_may_count_with_any_share_from_0_to_1(judge, tmp_path, share, is_right):
    shares = f"np.heaviside(1 - y * (X @ w + b), {share})"
    edited_reference(tmp_path, "primal", "(y * (X @ w + b) < 1)", shares)
    assert (not lost(judge.grade(tmp_path, only=["hinge_subgradient"]))) == is_right


@pytest.mark.parametrize(("unlucky", "is_right"), [((1,), True), ((1, 3), False)])
def test_pegasos_is_forgiven_one_bad_run_of_three(judge, tmp_path, unlucky, is_right):
    edited_reference(tmp_path, "primal", "size=n_steps", f"size=n_steps * (seed not in {unlucky})")
    assert (not lost(judge.grade(tmp_path, only=["pegasos"]))) == is_right


def test_the_page_is_true(course):
    stages.assert_page_is_true(course, primal)


def test_the_stored_optima_agree_with_scikit_learn(bank):
    for p in theory.qp_problems(bank):
        svc = SVC(C=p.strength, kernel="linear", tol=1e-8).fit(p.X, p.y)
        assert p.qp_objective(svc.coef_[0], svc.intercept_[0]) == pytest.approx(p.least, rel=1e-3)
    for p in theory.pegasos_problems(bank):
        options = {"loss": "hinge", "fit_intercept": False, "tol": 1e-8, "max_iter": 100_000}
        svc = LinearSVC(C=1 / (p.strength * len(p.y)), random_state=0, **options).fit(p.X, p.y)
        assert p.pegasos_objective(svc.coef_[0]) == pytest.approx(p.least, rel=1e-5)


def test_the_stored_gradients_agree_with_finite_differences(bank):
    def binary(z, X, y, C):
        return margins.primal_objective(X, y, z[:-1], z[-1], C)

    def multiclass(z, X, labels, lam):
        return primal.multiclass_hinge_loss(X, labels, z.reshape(X.shape[1], -1), lam)

    for (X, y, w, b, C), gradient in theory.binary_gradients(bank):
        slopes = approx_fprime(np.append(w, b), binary, 1e-7, X, y, C)
        assert slopes == pytest.approx(np.append(*gradient), abs=1e-4)
    for (X, labels, W, lam), gradient in theory.multiclass_gradients(bank):
        slopes = approx_fprime(W.ravel(), multiclass, 1e-7, X, labels, lam)
        assert slopes == pytest.approx(gradient.ravel(), abs=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: primal.solve_primal_qp(X, Y + 1, 1), "both -1 and"),
        (lambda: primal.hinge_subgradient(X, Y, np.ones(3), 0, 1), "w has 3"),
        (lambda: primal.pegasos(X, Y, 0, 10, 0), "lam must be"),
        (lambda: primal.multiclass_hinge_loss(X, Y, X, 0), "from 0 to 1"),
    ],
)
def test_the_reference_refuses_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
