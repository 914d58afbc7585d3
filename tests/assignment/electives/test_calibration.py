import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV, _sigmoid_calibration
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

from graders.theory import calibration as theory
from reference import calibration
from svmgrade.checks import Bank
from svmgrade.judge.client import Judge
from tests.assignment.electives import stages


@pytest.fixture(scope="module")
def judge(course):
    with Judge(course.select(["calibration"])) as warm:
        yield warm


def test_right_code_gets_all_and_stubs_nothing(judge):
    stages.assert_right_code_gets_all_and_stubs_nothing(judge, "calibration")


@pytest.mark.parametrize("answer", stages.LAZY_ANSWERS)
def test_a_lazy_answer_earns_nothing(judge, course, tmp_path, answer):
    result = judge.grade(stages.lazy_stubs(course, "calibration", tmp_path, answer))
    assert {check.status for task in result.tasks for check in task.checks} == {"failed"}


def test_the_page_shows_what_the_reference_returns(course):
    stages.assert_page_is_true(course, calibration)


@pytest.mark.parametrize("source", [theory.ordinary, theory.awkward, theory.large])
def test_the_sigmoid_is_as_good_as_scikit_learns(course, source):
    for p in source(Bank(course, 1)):
        ours, theirs = calibration.fit_platt(p.scores, p.y), _sigmoid_calibration(p.scores, p.y)
        targets = calibration.platt_targets(p.y)
        least, other = (calibration.platt_loss(p.scores, targets, *fit) for fit in (ours, theirs))
        assert least - 1e-9 <= other <= least + theory.LOSS_TOLERANCE


def test_the_loss_agrees_with_scikit_learn(course):
    for p in theory.untidy(Bank(course, 1)):
        theirs = log_loss(p.y, calibration.platt_probabilities(p.scores, p.A, p.B), normalize=False)
        assert calibration.platt_loss(p.scores, (p.y + 1) / 2, p.A, p.B) == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("name", "gamma"), [("moons", 0.7), ("overlap", 3), ("breast_cancer", 0.02)]
)
def test_the_model_agrees_with_scikit_learn(name, gamma):
    p = theory.Sample(name, 1)
    machine, cv = SVC(C=3.0, gamma=gamma, tol=1e-6), PredefinedSplit(p.folds)
    scores = cross_val_predict(machine, p.X, p.y, cv=cv, method="decision_function")
    assert calibration.held_out_scores(p.X, p.y, p.folds, 3.0, gamma) == pytest.approx(
        scores, abs=0.01
    )
    theirs = CalibratedClassifierCV(machine, cv=cv, ensemble=False).fit(p.X, p.y)
    ours = calibration.CalibratedSVM(3.0, gamma).fit(p.X, p.y, p.folds)
    assert ours.probability(p.new) == pytest.approx(theirs.predict_proba(p.new)[:, 1], abs=0.005)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: calibration.platt_targets(np.array([0.0, 1.0])), "both -1 and"),
        (lambda: calibration.platt_probabilities(np.array([np.nan]), -1, 0), "NaN"),
        (lambda: calibration.platt_loss(np.ones(2), np.ones(3), -1, 0), "targets has 3"),
        (lambda: calibration.fit_platt(np.ones(3), np.array([-1.0, 1.0])), "scores has 3"),
        (lambda: calibration.held_out_scores(np.eye(2), [-1, 1], [0], 1, 1), "folds has 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
