"""A faulty SVM loses points, and is told the cause and the line."""

import re

import pytest

from tests.any_svm.support import failed, solver
from tests.support import python

FREE = "(y - K @ (a * y))[free]"
SQUARED = "((A[:, None] - B) ** 2).sum(axis=2)"


@pytest.mark.parametrize(
    ("old", "new", "mistake"),
    [
        (FREE, "(y - K @ (a * y))[used]", "bias-mean-over-support-vectors"),
        (FREE, "y - K @ (a * y)", "bias-mean-over-all-points"),
        (FREE, "(y - K @ (a * y))[used][0]", "bias-from-any-support-vector"),
        (FREE, f"0 * {FREE}", "bias-left-out"),
        (FREE, f"-{FREE}", "bias-sign"),
        (FREE, f"0.7 * {FREE}", "wrong-bias"),
    ],
)
def test_a_wrong_b_costs_only_its_own_points(graded, old, new, mistake):
    (check,) = failed(graded(solver("qp_class", (old, new)), seed=5)).values()
    assert (check.name, check.mistake) == ("bias", mistake)
    assert "self.b = np.mean(" in check.suspects[0].text


# The solver, an edit, the score, the mistake, and a part of a suspect line.
@pytest.mark.parametrize(
    ("name", "edit", "score", "mistake", "line"),
    [
        ("qp_class", ("full(n, self.C)", "full(n, 2 * self.C)"), 85, "outside-the-box", "h = "),
        ("qp_class", (", matrix(y[None, :]), matrix(0.0)", ""), 20, "not-balanced", "qp("),
        ("qp_class", ("np.outer(y, y) * K", "K"), 0, "alpha-not-optimal", "P, q"),
        ("qp_class", (SQUARED, f"np.sqrt({SQUARED})"), 85, "wrong-with-rbf", "np.exp"),
        (
            "qp_class",
            ("self.gram(X, self.vectors)", "X @ self.vectors.T"),
            80,
            "predictions-ignore-alpha",
            "self.vectors.T",
        ),
        ("qp_functions", ("b) ** 2) /", "b)) /"), 85, "not-a-gaussian", "np.exp"),
        ("qp_functions", ("(a @ b + 1)", "(a @ b - 1)"), 85, "not-a-kernel", "degree"),
        ("closure", (" + offset)", ")"), 80, "bias-left-out", None),
        ("hard_margin", ("z[-1]", "z[-1] / 2"), 80, "wrong-bias", None),
        ("smo_gram", ("min(C, alpha[i] + alpha[j])", "C"), 85, "outside-the-box", "L, H"),
        ("smo_table", ("self.cost = cost", "self.cost = 1.0"), 20, "c-has-no-effect", None),
        ("hinge_zero_one", ("theta - C * (", "theta - 24 * ("), 20, "c-has-no-effect", None),
    ],
)
def test_a_fault_costs_points_and_is_named(graded, name, edit, score, mistake, line):
    result = graded(solver(name, edit))
    assert result.score == score, result.reason
    check = next(iter(failed(result).values()))
    assert check.mistake == mistake
    assert line is None or any(line in suspect.text for suspect in check.suspects)


LEAST_SQUARES = """
import numpy as np
def fit(X, y, C=1.0):
    A = np.c_[X, np.ones(len(X))]
    return np.linalg.solve(A.T @ A + np.eye(3) / C, A.T @ y)
"""
PERCEPTRON = """
import numpy as np
def svm(X, y):
    w, b = np.zeros(2), 0.0
    for x, sign in list(zip(X, y)) * 20:
        if sign * (x @ w + b) <= 0:
            w, b = w + sign * x, b + sign
    return w, b
"""
LOGISTIC = """
import numpy as np
def svm(X, y):
    A, w = np.c_[X, np.ones(len(X))] * y[:, None], np.zeros(3)
    for _ in range(300):
        w += 0.1 * (1 / (1 + np.exp(A @ w))) @ A
    return w
"""
PARZEN = """
import numpy as np
def svm(X, y, gamma):
    return lambda new: np.exp(-gamma * ((new[:, None] - X) ** 2).sum(axis=2)) @ y
"""
CONSTANT = """
class SVM:
    def fit(self, X, y): pass
    def predict(self, X): return [1] * len(X)
"""


@pytest.mark.parametrize(
    ("text", "score", "mistake"),
    [
        (LEAST_SQUARES, 20, "least-squares"),
        (PERCEPTRON, 20, "not-the-svm-objective"),
        (LOGISTIC, 20, "not-the-svm-objective"),
        (PARZEN, 20, "wrong-with-rbf"),
        (CONSTANT, 0, "not-the-svm-objective"),
    ],
    ids=["least squares", "perceptron", "logistic regression", "Parzen window", "constant"],
)
def test_another_classifier_is_no_svm(graded, text, score, mistake):
    result = graded(text)
    assert (result.score, failed(result)["margin"].mistake) == (score, mistake)


def test_a_wrapper_is_named_as_one(graded):
    text = "from sklearn.svm import SVC\ndef train(X, y, C):\n    return SVC(C=C).fit(X, y)\n"
    result = graded(text)
    check = failed(result)["margin"]
    assert (result.score, check.mistake, check.suspects[0].line) == (0, "ready-made-solver", 3)
    assert "sklearn.svm.SVC" in check.seen


def test_the_line_to_try_shows_the_wrong_prediction(graded, tmp_path):
    text = solver("qp_class", (FREE, f"-{FREE}"))
    check = failed(graded(text))["bias"]
    optimum = float(re.search(r"f\(x\) = (\S+) at", check.seen)[1])
    done = python("-c", f"{text}\n{check.call}\nprint(predictions[0])")
    assert float(done.stdout.split()[-1]) * optimum < 0
