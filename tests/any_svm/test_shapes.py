"""A right SVM gets 100 in any shape, and a call that cannot be confirmed waits for a person."""

import re
import textwrap

import pytest

from svmgrade.support.ipynb import as_notebook
from tests.any_svm.support import SOLVERS, solver
from tests.support import python

# For each of our solvers, something that its remarks must say.
SAYS = {
    "closure": "exp(-gamma d^2) with gamma near 0.5",
    "coordinate_descent": "b is regularised",
    "fixed_c": "C is fixed",
    "globals_only": "w, b = train()",
    "hard_margin": "The margin is hard",
    "hinge_sgd": "b is subtracted",
    "hinge_zero_one": "The labels are 0 and 1",
    "kernel_objects": "alpha from result['dual_coef']",
    "kernel_pegasos": "Not checked: the multipliers",
    "pegasos": "The model has no b",
    "qp_class": "exp(-v d^2)",
    "qp_functions": "exp(-d^2 / (2 v^2))",
    "smo_gram": "b, alpha = smo(K=np.inner(X, X)",
    "smo_table": "np.c_[X, y]",
}


def remarks(result):
    return "\n".join(remark for task in result.tasks for remark in task.remarks)


@pytest.mark.parametrize("name", sorted(path.stem for path in SOLVERS.glob("*.py")))
def test_a_right_svm_gets_100(graded, name):
    result = graded(solver(name))
    assert result.score == 100, result.reason
    assert SAYS[name] in remarks(result)


def test_the_lines_that_it_shows_run(graded):
    name = "smo_table"
    lines = "\n".join(re.findall(r"^    (.*)", graded(solver(name)).tasks[0].remarks[0], re.M))
    done = python("-c", f"{solver(name)}\n{lines}\nprint(*np.sign(predictions) == y)")
    assert done.stdout.split() == ["True"] * 4, done.stderr


def test_a_notebook_with_its_kernels_in_another_file(any_judge, tmp_path):
    text = solver("qp_functions", ("b) ** 2) /", "b)) /"))
    kernels, rest = text.split("def solve_dual")
    (tmp_path / "kernels.py").write_text(kernels, encoding="utf-8")
    cells = ["%matplotlib inline\nfrom kernels import *", f"def solve_dual{rest}"]
    (tmp_path / "work.ipynb").write_text(as_notebook(("code", c) for c in cells), encoding="utf-8")
    result = any_judge.grade(tmp_path)
    suspects = [s.file for check in result.tasks[0].checks for s in check.suspects]
    assert (result.score, suspects) == (85, ["kernels.py"])


def test_a_comparison_with_scikit_learn_costs_nothing(graded):
    comparison = "from sklearn import svm\ndef fit_svc(X, y):\n    return svm.SVC().fit(X, y)\n"
    assert graded(solver("qp_class") + comparison).score == 100


def test_a_crash_on_an_unusual_problem_is_a_remark(graded):
    assert re.search(r"costs no point.*C = 0.01", remarks(graded(solver("qp_class"))))


OWN_DATA = solver(
    "qp_class", ("n, K = len(y),", "X, y = X.images, y.digits\n        n, K = len(y),")
)
RESCALES = solver(
    "qp_class",
    (
        "n, K = len(y),",
        "self.low = X.min(axis=0)\n        X = X / self.low\n        n, K = len(y),",
    ),
    ("self.gram(X, self.vectors)", "self.gram(X / self.low, self.vectors)"),
)
TWO_SVMS = solver("qp_class") + solver("fixed_c", ('+ found["y"][0]', ""))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("import numpy as np\nw = np.ones(2)\n", "no function or class"),
        (OWN_DATA, "no attribute 'images'"),
        (RESCALES, "It rescales the data"),
        (TWO_SVMS, "SVM.fit is right, but run_svm is not"),
        (solver("closure", ("np.exp(-0.5 *", "1 / (1 +")), "neither linear nor RBF"),
        (solver("qp_class", ("np.exp(", "np.expo(")), "runs with one kernel, but not"),
    ],
    ids=["script", "own data", "rescales", "two SVMs", "another kernel", "one kernel crashes"],
)
def test_what_cannot_be_confirmed_is_not_graded(graded, text, reason):
    result = graded(text)
    assert (result.status, result.score) == ("ungraded", None)
    assert reason in result.reason
    assert "def train_svm_for_grading(X, y, C)" in result.reason


def test_the_function_that_it_asks_for_settles_it(graded):
    entry = """
        from types import SimpleNamespace
        def train_svm_for_grading(X, y, C):
            model = SVM(C, "linear").fit(SimpleNamespace(images=X), SimpleNamespace(digits=y))
            return lambda points: model.predict(points)
    """
    assert graded(OWN_DATA + textwrap.dedent(entry)).score == 100


def test_a_missing_package_is_named(graded):
    result = graded(solver("qp_class", ("from cvxopt", "from another_solver")))
    assert (result.status, result.missing_modules) == ("ungraded", ["another_solver"])


def test_a_hard_margin_with_a_wide_rbf_kernel(graded):
    no_upper_bound = ("np.full(n, c)", "np.full(n, 1e9)")
    text = solver("closure", (", c=10", ""), no_upper_bound, ("-0.5 *", "-0.06 *"))
    result = graded(text)
    assert result.score == 100
    assert "The margin is hard" in remarks(result)
