import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from graders.theory import datasets
from graders.theory.selection import Folded
from reference import selection
from svmgrade.authoring.audit.catalogue import mistakes
from svmgrade.judge.client import Judge
from svmgrade.reports.html.feedback import feedback_page
from tests.assignment.electives import stages
from tests.support import REFERENCE, edited_reference


@pytest.fixture(scope="module")
def judge(course):
    with Judge(course.select(["selection"])) as warm:
        yield warm


def test_right_code_gets_all_and_stubs_nothing(judge):
    stages.assert_right_code_gets_all_and_stubs_nothing(judge, "selection")


@pytest.mark.parametrize("answer", stages.LAZY_ANSWERS)
def test_a_lazy_answer_earns_nothing(judge, course, tmp_path, answer):
    result = judge.grade(stages.lazy_stubs(course, "selection", tmp_path, answer))
    assert {check.status for task in result.tasks for check in task.checks} == {"failed"}


def test_the_page_shows_what_the_reference_returns(course):
    stages.assert_page_is_true(course, selection)


def catalogued(course, name, folder):
    (found,) = [m for m in mistakes(course.select(["selection"])) if m.name == name]
    return found.write(folder)


def failures(result):
    return {c.name: c.mistake for task in result.tasks for c in task.checks if c.status != "passed"}


def test_the_page_has_a_heat_map_for_right_code(judge):
    result = judge.grade(REFERENCE, only=["grid_scores"])
    ((cells,),) = [figure.layers for figure in result.tasks[0].figures]
    assert (cells.kind, len(cells.y), len(cells.x), len(cells.values)) == ("cells", 3, 4, 12)
    assert 'aria-label="Your search"' in feedback_page(result)


def test_a_leak_is_found_and_drawn(judge, course, tmp_path):
    result = judge.grade(catalogued(course, "search-leaks", tmp_path), only=["grid_scores"])
    assert failures(result)["no_leakage"] == "standardised-before-split"
    yours, right = (figure.layers[0].values for figure in result.tasks[0].figures)
    assert yours != right


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("saved-with-pickle", "saves-with-pickle"),
        ("saved-with-pickler", "saves-with-pickle"),
        ("saved-as-object-array", "saves-with-pickle"),
        ("saved-in-a-variable", "saved-elsewhere"),
    ],
)
def test_only_the_text_may_hold_the_model(judge, course, tmp_path, name, named):
    result = judge.grade(catalogued(course, name, tmp_path), only=["ScaledSVM"])
    assert failures(result) == {"saving": named, "saved_labels": named}


def test_a_file_does_not_outlive_the_process(judge, tmp_path):
    write = 'open("model", "w").write(json.dumps(saved))\n        return "{}"'
    edited_reference(tmp_path, "selection", "return json.dumps(saved)", write)
    edited_reference(tmp_path, "selection", "json.loads(text)", 'json.load(open("model"))')
    assert set(failures(judge.grade(tmp_path, only=["ScaledSVM"]))) == {"saving", "saved_labels"}


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_folds_are_as_even_as_scikit_learns(name):
    X, labels = datasets.load(name)
    ours, theirs = selection.stratified_folds(labels, 7, 0), np.zeros(len(X), dtype=int)
    for fold, (_, test) in enumerate(StratifiedKFold(7).split(X, labels)):
        theirs[test] = fold
    for rows in [labels == labels, *(labels == label for label in set(labels))]:
        assert sorted(np.bincount(ours[rows])) == sorted(np.bincount(theirs[rows]))


@pytest.mark.parametrize("name", ["clouds", "outlier", "wine", "breast_cancer"])
def test_the_search_agrees_with_scikit_learn(name):
    p = Folded(name, 2)  # with seed 1, f is exactly 0 at the outlier, and round-off decides
    pipeline = make_pipeline(StandardScaler(), SVC(tol=1e-6))
    grid = {"svc__C": p.Cs, "svc__gamma": p.gammas}
    theirs = GridSearchCV(pipeline, grid, cv=PredefinedSplit(p.folds)).fit(p.X, p.labels)
    scores = selection.grid_scores(p.X, p.labels, p.folds, p.Cs, p.gammas)
    assert scores.ravel() == pytest.approx(theirs.cv_results_["mean_test_score"])
    assert selection.best_setting(scores, p.Cs, p.gammas) == tuple(theirs.best_params_.values())


def test_a_loaded_model_agrees_with_a_pipeline():
    X, labels = datasets.load("breast_cancer")
    theirs = make_pipeline(StandardScaler(), SVC(tol=1e-6)).fit(X[:200], labels[:200])
    ours = selection.ScaledSVM().from_json(
        selection.ScaledSVM().fit(X[:200], labels[:200]).to_json()
    )
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=0.01)
    clear = X[np.abs(theirs.decision_function(X)) > 1e-3]  # within tol, either side is right
    assert len(clear) == len(X) - 1
    assert np.array_equal(ours.predict(clear), theirs.predict(clear))
    assert selection.gamma_grid(X, 2)[2] == pytest.approx(SVC().fit(X, labels)._gamma)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: selection.stratified_folds(np.arange(3), 4, 0), "k from 2"),
        (lambda: selection.log_grid(0.0, 1.0, 3), "low must be"),
        (lambda: selection.log_grid(2.0, 1.0, 3), "high - low must be"),
        (lambda: selection.gamma_grid(np.ones((2, 2)), 1), "variance"),
        (lambda: selection.grid_scores(np.eye(2), [0, 1], [0, 0], [1], [1]), "two folds"),
        (lambda: selection.best_setting(np.ones((2, 3)), np.ones(3), np.ones(2)), "Cs has 3"),
        (lambda: selection.ScaledSVM().from_json("[]"), "not a saved"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
