"""Stage `imbalance`: its checks, its page, and its reference beside scikit-learn."""

import re

import numpy as np
import pytest
from sklearn.metrics import recall_score, roc_curve
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from graders.theory import imbalance as theory
from graders.theory import samples
from reference import imbalance, kernels
from svmgrade.checks import Bank
from svmgrade.judge.client import Judge
from tests.assignment.electives import stages
from tests.assignment.handout.pages import read
from tests.support import edited_reference

Y = np.array([-1.0, 1.0])


@pytest.fixture(scope="module")
def judge(course):
    with Judge(course.select(["imbalance"])) as warm:
        yield warm


@pytest.fixture(scope="module")
def bank(course):
    return Bank(course, 0)


def test_right_code_gets_all_and_stubs_nothing(judge):
    stages.assert_right_code_gets_all_and_stubs_nothing(judge, "imbalance")


@pytest.mark.parametrize(
    "answer", [*stages.LAZY_ANSWERS, "np.ones(len(first))", "(np.zeros(len(first)), 0.0)"]
)
def test_a_lazy_answer_earns_nothing(judge, course, tmp_path, answer):
    assert judge.grade(stages.lazy_stubs(course, "imbalance", tmp_path, answer)).score == 0


def test_a_wrong_answer_is_drawn(judge, tmp_path):
    edited_reference(tmp_path, "imbalance", "[np.zeros(n), C]", "[np.zeros(n), 0 * C + C.max()]")
    (task,) = judge.grade(tmp_path, only=["solve_weighted_dual"]).tasks
    assert [figure.title for figure in task.figures] == ["Yours", "The optimum"]


def test_the_page_is_true(course):
    stages.assert_page_is_true(course, imbalance)
    (X, y), (new, truth) = samples.imbalance(60, 0), samples.imbalance(2000, 1)
    recalls = []
    for weights in (np.ones(60), imbalance.balanced_weights(y)):
        alpha, b = imbalance.solve_weighted_dual(X @ X.T, y, 0.1 * weights)
        recalls.append(imbalance.class_recalls(truth, np.sign(new @ X.T @ (alpha * y) + b)))
    stated = np.array(re.findall(r"from (\d+)% to (\d+)%", read("imbalance")), dtype=float)
    assert stated == pytest.approx(100 * np.transpose(recalls)[::-1], abs=0.5)


def test_the_bank_keeps_to_the_stated_ranges(bank):
    for source in (theory.clear, theory.none_free, theory.awkward, theory.plain_and_balanced):
        for p in source(bank):
            assert p.n <= 60
            assert 0.01 <= p.C.min() <= p.C.max() <= 50


def test_weights_recalls_and_curves_agree_with_scikit_learn(bank):
    for p in [*theory.untidy_scores(bank), *theory.tied_scores(bank)]:
        weights = compute_sample_weight("balanced", p.y)
        assert imbalance.balanced_weights(p.y) == pytest.approx(weights)
        predicted = np.where(p.scores >= 0, 1.0, -1.0)
        recalls = recall_score(p.y, predicted, average=None)
        assert imbalance.class_recalls(p.y, predicted) == pytest.approx(tuple(recalls))
        fpr, tpr, _ = roc_curve(p.y, p.scores, drop_intermediate=False)
        assert np.array(imbalance.roc_points(p.y, p.scores)) == pytest.approx(np.array([fpr, tpr]))
        chosen = p.point_of(imbalance.best_threshold(p.y, p.scores))
        assert (tpr - fpr)[chosen] == pytest.approx(max(tpr - fpr))


def test_the_weighted_dual_agrees_with_scikit_learn(bank):
    for p in theory.clear(bank):
        theirs = SVC(kernel="precomputed", tol=1e-8).fit(p.K, p.y, sample_weight=p.C)
        ours = p.decisions(p.X, *imbalance.solve_weighted_dual(p.K, p.y, p.C))
        assert ours == pytest.approx(theirs.decision_function(p.K), abs=1e-3)


def test_balanced_bounds_agree_with_scikit_learns_class_weights():
    X, y = samples.imbalance(60, 3)
    K = kernels.rbf_kernel(X, X, 0.5)
    alpha, b = imbalance.solve_weighted_dual(K, y, 2 * imbalance.balanced_weights(y))
    theirs = SVC(C=2, gamma=0.5, class_weight="balanced", tol=1e-8).fit(X, y)
    assert K @ (alpha * y) + b == pytest.approx(theirs.decision_function(X), abs=5e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: imbalance.balanced_weights(np.array([0.0, 1.0])), "both -1 and"),
        (lambda: imbalance.balanced_weights(np.ones(3)), "both -1 and"),
        (lambda: imbalance.solve_weighted_dual(np.eye(2), Y, 1.0), "C must have 1 dimension"),
        (lambda: imbalance.solve_weighted_dual(np.eye(2), Y, np.ones(3)), "C has 3"),
        (lambda: imbalance.solve_weighted_dual(np.eye(2), Y, Y), "C must be positive"),
        (lambda: imbalance.solve_weighted_dual(-9 * np.eye(2), Y, np.ones(2)), "kernel matrix"),
        (lambda: imbalance.class_recalls(Y, np.array([0.0, 1.0])), "predicted must hold"),
        (lambda: imbalance.roc_points(Y, np.array([np.nan, 1.0])), "NaN"),
        (lambda: imbalance.best_threshold(Y, np.ones(3)), "scores has 3"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
