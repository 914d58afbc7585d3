import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import label_binarize
from sklearn.svm import SVC

from graders.theory.multiclass import Duels, Sample, decided
from reference import multiclass
from svmgrade.judge.client import Judge
from tests.assignment.electives import stages

SAMPLES = [("iris", 0.3), ("wine", 0.08), ("digits", 0.03), (4, 0.6)]


@pytest.fixture(scope="module")
def judge(course):
    with Judge(course.select(["multiclass"])) as warm:
        yield warm


def test_right_code_gets_all_and_stubs_nothing(judge):
    stages.assert_right_code_gets_all_and_stubs_nothing(judge, "multiclass")


@pytest.mark.parametrize("answer", stages.LAZY_ANSWERS)
def test_a_lazy_answer_earns_nothing(judge, course, tmp_path, answer):
    result = judge.grade(stages.lazy_stubs(course, "multiclass", tmp_path, answer))
    assert {check.status for task in result.tasks for check in task.checks} == {"failed"}


def test_the_page_shows_what_the_reference_returns(course):
    stages.assert_page_is_true(course, multiclass)


@pytest.mark.parametrize(("name", "gamma"), SAMPLES)
def test_one_against_the_rest_agrees_with_scikit_learn(name, gamma):
    p = Sample(name, 1)
    ours = multiclass.OneVsRest(5.0, gamma).fit(p.X, p.labels)
    theirs = OneVsRestClassifier(SVC(C=5.0, gamma=gamma, tol=1e-6)).fit(p.X, p.labels)
    targets = label_binarize(p.labels, classes=p.classes, neg_label=-1)
    assert np.array_equal(multiclass.rest_targets(p.labels), targets)
    assert ours.decision_function(p.new) == pytest.approx(theirs.decision_function(p.new), abs=0.01)
    assert np.array_equal(ours.predict(p.new), theirs.predict(p.new))


@pytest.mark.parametrize(("name", "gamma"), SAMPLES)
def test_duels_agree_with_libsvm(name, gamma):
    p = Sample(name, 1)
    ours = multiclass.OneVsOne(5.0, gamma, "vote").fit(p.X, p.labels)
    theirs = SVC(C=5.0, gamma=gamma, tol=1e-6, decision_function_shape="ovo").fit(p.X, p.labels)
    values = -theirs.decision_function(p.new)  # LIBSVM's positive class is the earlier one
    assert ours.decision_function(p.new) == pytest.approx(values, abs=0.01)
    assert np.array_equal(p.classes[multiclass.vote_winners(values, p.k)], theirs.predict(p.new))
    assert name != 4 or Duels(**decided(values, p.k)).is_tied.any()

    # scikit-learn adds the sums to the votes, squeezed by s / (3 (|s| + 1)).
    sums = multiclass.summed_confidence(values, p.k)
    combined = theirs.set_params(decision_function_shape="ovr").decision_function(p.new)
    assert sums / (3 * (np.abs(sums) + 1)) == pytest.approx(combined - combined.round())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: multiclass.rest_targets(np.ones(3)), "at least two"),
        (lambda: multiclass.vote_winners(np.ones((2, 4)), 3), "4 columns"),
        (lambda: multiclass.summed_confidence(np.full((1, 3), np.nan), 3), "NaN"),
        (lambda: multiclass.OneVsOne(1.0, 1.0, "votes"), "rule must be"),
        (lambda: multiclass.OneVsOne(1.0, 1.0, "vote").fit(np.eye(4), np.arange(3)), "3 entries"),
        (lambda: multiclass.OneVsRest(0.0, 1.0).fit(np.eye(3), np.arange(3)), "C must be"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
