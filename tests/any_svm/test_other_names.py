"""A mistake is not passed, and right code is not failed, because of what things are called."""

import pytest

from tests.any_svm.support import failed, remarks, solver

DUAL = """
import numpy as np
from cvxopt import matrix, solvers
def solve(X, y, C):
    n = len(y)
    parts = np.outer(y, y) * (X @ X.T), -np.ones(n), np.r_[-np.eye(n), np.eye(n)]
    parts += np.r_[np.zeros(n), np.full(n, C)], y[None], np.zeros(1)
    found = solvers.qp(*map(matrix, parts))
    alpha = np.ravel(found["x"])
    return alpha
"""
WITH_B = DUAL.replace("return alpha", 'return (alpha * y) @ X, found["y"][0]')
DATA = "X, y = np.array([[0.0, 1], [2, 3]]), np.array([-1.0, 1])\n"
IN_A_SCRIPT = "pesi = solve(X, y, 1.0)\nnormale = np.sum(pesi[:, None] * X, axis=0)\n"
IN_A_FUNCTION = """
def piano(valori, X, y):
    normale = X.T @ (valori * y)
    return normale, np.mean(y - X @ normale)
pesi = solve(X, y, 1.0)
piano(pesi, X, y)
"""
DESCENT = """
import numpy as np
class SVM:
    def __init__(self, C, giri=3):
        self.C, self.giri = C, giri
    def fit(self, X, y):
        self.w = np.zeros(X.shape[1])
        for _ in range(self.giri):
            self.w -= 1e-4 * (self.w - self.C * (y * (y * (X @ self.w) < 1)) @ X)
"""
C_ONLY_FOR_B = """
import numpy as np
def train(X, y, C, epochs):
    w, b = np.zeros(X.shape[1]), 0.0
    for t in range(epochs):
        inside = y * (X @ w + b) < 1
        w -= (w - y[inside] @ X[inside]) / (t + 50)
        b += 5 * C * y[inside].sum() / (t + 50)
    return w, b
"""
ONE_AGAINST_THE_REST = """
class Classifier:
    def fit(self, X, y):
        self.names = np.unique(y)
        self.parts = [SVM(1, "linear").fit(X, np.where(y == k, 1.0, -1.0)) for k in self.names]
    def predict(self, X):
        return self.names[np.argmax([part.decision_function(X) for part in self.parts], axis=0)]
"""


@pytest.mark.parametrize(
    ("more", "part"), [(IN_A_SCRIPT, "the script code"), (IN_A_FUNCTION, "piano")]
)
def test_code_that_builds_on_alpha_is_not_overlooked(graded, more, part):
    assert graded(DUAL + DATA + "pesi = solve(X, y, 1.0)\nprint(sum(pesi > 0))").score == 100
    assert f"cannot call {part}" in graded(DUAL + DATA + more).reason


def test_a_scripts_formula_is_judged_whatever_it_calls_the_points(graded):
    text = WITH_B + DATA + "w, b = solve(X, y, 1.0)\nnuovi = X\nprint(np.sign(nuovi @ w + b))"
    assert graded(text).score == 100
    assert list(failed(graded(text.replace("w + b", "w")))) == ["predictions"]


def test_a_predictor_gets_the_model_under_any_name(graded):
    text = WITH_B + "def predict(piano, X):\n    w, b = piano\n    return np.sign(X @ w + b)\n"
    assert graded(text).score == 100
    assert graded(text.replace("w + b", "w - b")).score < 100


@pytest.mark.parametrize("score", ["np.inner(w, x)", "w[0] * x[0] + w[1] * x[1]"])
def test_a_predictor_is_known_by_its_lines(graded, score):
    text = WITH_B + f"def lato(x, w, b):\n    return 1 if {score} + b > 0 else -1\n"
    assert graded(text.replace(" + b", " - b")).score < 100


def test_a_gaussian_under_any_name_is_right_or_waits(graded):
    text = WITH_B + "def simile(a, b):\n    return np.exp(-np.linalg.norm(a - b) ** 2)\n"
    assert graded(text).score == 100
    assert "RBF kernel in simile" in graded(text.replace(" ** 2", "")).reason


def test_a_descent_waits_if_its_epochs_may_have_an_unknown_name(graded):
    assert "does not know what a parameter means" in graded(DESCENT).reason
    assert graded(DESCENT.replace("giri", "epochs")).score == 100


@pytest.mark.parametrize("seed", [0, 5150])
def test_a_c_that_only_moves_b_has_no_effect(graded, seed):
    assert graded(C_ONLY_FOR_B, seed=seed).score < 100


def test_a_model_for_many_classes_costs_nothing_under_any_name(graded):
    assert graded(solver("qp_class") + ONE_AGAINST_THE_REST).score == 100


def test_a_crash_on_the_size_of_its_own_data_waits(graded):
    assert graded(DUAL.replace("n = len(y)", "n = quanti") + "quanti = 100\n").score is None


def test_the_mean_of_some_labels_is_taken_for_a_b(graded):
    text = DUAL.replace("return alpha", "return alpha, np.mean(y[alpha > 1e-4])")
    assert list(failed(graded(text))) == ["bias"]


def test_another_form_of_the_labels_does_not_hide_a_wrong_b(graded):
    # For a column of labels, this b is a whole matrix, which is not taken for a b.
    b = "(y - scores)[0] if y.ndim == 1 else y - scores"
    last = f"y, scores = given, X @ X.T @ (alpha * y)\n    return alpha, {b}"
    text = DUAL.replace("n = len(y)", "n, given, y = len(y), y, np.ravel(y)")
    assert list(failed(graded(text.replace("return alpha", last)))) == ["bias"]


@pytest.mark.parametrize("seed", [0, 20270102])
def test_gamma_is_a_width_if_the_kernel_is_that_of_scikit_learn(graded, seed):
    text = DUAL.replace("C):", "C, gamma=1):").replace("X @ X.T", "rbf_kernel(X, gamma=gamma)")
    result = graded(f"from sklearn.metrics.pairwise import rbf_kernel\n{text}", seed=seed)
    assert (result.score, "gamma=0.6" in remarks(result)) == (100, True)
