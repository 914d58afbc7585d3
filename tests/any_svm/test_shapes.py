"""A right SVM gets 100 in any shape, and a call that cannot be confirmed waits for a person."""

import re
import textwrap

import pytest

from svmgrade.support import as_notebook
from tests.any_svm.support import SOLVERS, adapter_in, case, failed, remarks, solver
from tests.support import python

# For each of our solvers, something that its remarks must say.
SAYS = {
    "closure": "make_classifier(inputs=X",
    "coordinate_descent": "b is regularised",
    "fixed_c": "C is fixed",
    "globals_only": "student.EPOCHS, student.STEP_SIZE = epochs, lr",
    "hard_margin": "The margin is hard",
    "hinge_sgd": "Given 1 / (C * len(y))",
    "hinge_zero_one": "The labels are 0 and 1",
    "kernel_objects": "else Linear()",
    "kernel_pegasos": "The model has no b",
    "pegasos": "The model has no b",
    "qp_class": "kernel='linear'",
    "qp_functions": "compute_bias(",
    "smo_gram": "b, alpha = smo(K=np.inner(X, X)",
    "smo_table": "np.c_[X, y]",
}


@pytest.mark.parametrize("name", sorted(path.stem for path in SOLVERS.glob("*.py")))
def test_a_right_svm_gets_100(graded, name):
    result = graded(solver(name))
    assert result.score == 100, result.reason
    assert SAYS[name] in remarks(result)


@pytest.mark.parametrize("name", ["fixed_c", "globals_only", "hard_margin", "kernel_objects"])
def test_the_adapter_that_it_shows_can_be_pasted(graded, name):
    pasted = graded(f"{solver(name)}\n{adapter_in(remarks(graded(solver(name))))}")
    assert pasted.score == 100, pasted.reason


@pytest.mark.parametrize(
    "name", ["fixed_width", "unknown_argument", "zero_one_rbf", "dataframe_input"]
)
def test_an_awkward_call_is_found(graded, name):
    if name == "dataframe_input":
        pytest.importorskip("pandas")
    assert graded(case(name)).score == 100


def test_a_plain_script_is_judged_and_its_adapter_works_in_an_instructors_file(graded):
    result = graded(case("plain_script"))
    assert result.score == 100
    wrong = case("plain_script").replace("b = y[k] -", "b = y[k] +")
    assert "bias" in failed(graded(wrong, adapter=adapter_in(remarks(result))))


def test_the_adapter_that_it_shows_runs_without_the_grader(graded):
    text = solver("smo_table")
    use = "import numpy as np\nX = np.array([[1.0, 2], [-1, -2]])\n"
    use += "print(*train_svm_for_grading(X, np.array([1, -1]), 1)(X))"
    done = python("-c", f"{text}\n{adapter_in(remarks(graded(text)))}\n{use}")
    assert done.stdout.split() == ["1", "-1"], done.stderr


def test_a_notebook_with_its_kernels_in_another_file(any_judge, tmp_path):
    text = solver("qp_functions", ("b) ** 2) /", "b)) /"))
    kernels, rest = text.split("def solve_dual")
    (tmp_path / "kernels.py").write_text(kernels, encoding="utf-8")
    cells = ["%matplotlib inline\nfrom kernels import *", f"def solve_dual{rest}"]
    (tmp_path / "work.ipynb").write_text(as_notebook(("code", c) for c in cells), encoding="utf-8")
    result = any_judge.grade(tmp_path)
    assert [suspect.file for suspect in failed(result)["kernels"].suspects] == ["kernels.py"]


def test_a_comparison_with_scikit_learn_costs_nothing(graded):
    comparison = "from sklearn import svm\ndef fit_svc(X, y):\n    return svm.SVC().fit(X, y)\n"
    assert graded(solver("qp_class") + comparison).score == 100


def test_a_crash_on_an_unusual_problem_is_a_remark(graded):
    assert re.search(r"costs no point.*C = 0.01", remarks(graded(solver("qp_class"))))


OWN_DATA = solver(
    "qp_class", ("n, K = len(y),", "X, y = X.images, y.digits\n        n, K = len(y),")
)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("import numpy as np\nw = np.ones(2)\n", "could not confirm"),
        (OWN_DATA, "no attribute 'images'"),
        (case("helper_graded_alone"), "cannot call train_svm"),
        (case("kernel_half_unchecked"), "cannot call kernel_classify"),
        (solver("closure", ("np.exp(-0.5 *", "1 / (1 +")), "not linear, RBF or polynomial"),
    ],
    ids=["no SVM", "own data", "a trainer", "a predictor", "another kernel"],
)
def test_what_cannot_be_confirmed_is_not_graded(graded, text, reason):
    result = graded(text)
    assert (result.status, result.score) == ("ungraded", None)
    assert reason in result.reason
    compile(adapter_in(result.reason), "pasted", "exec")


def test_the_function_that_it_asks_for_settles_it(graded):
    entry = """
        from types import SimpleNamespace
        def train_svm_for_grading(X, y, C, kernel):
            model = SVM(C, kernel).fit(SimpleNamespace(images=X), SimpleNamespace(digits=y))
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


def test_a_solver_under_a_main_guard_is_not_overlooked(graded):
    script = textwrap.indent(case("plain_script").replace("b = y[k] -", "b = y[k] +"), "    ")
    result = graded(f"{solver('hard_margin')}if __name__ == '__main__':\n{script}")
    assert "bias" in failed(result)


def test_an_instructors_adapter_may_share_the_students_name_and_ignore_c(graded):
    adapter = "import student\ndef svm(X, y, C):\n    return student.svm(y, X)\n"
    text = solver("hard_margin", ("widest_street(points, labels)", "svm(labels, points)"))
    result = graded(text, adapter=adapter)
    assert (result.score, "calls train_svm_for_grading" in remarks(result)) == (100, True)


# A script as courses on SciPy's `minimize` have it: global data, and a function of two coordinates.
LAB = """
import numpy as np
from scipy.optimize import minimize
classA, classB = np.random.randn(5, 2) + 3, np.random.randn(5, 2)
inputs = np.r_[classA, classB]
t = np.r_[np.ones(len(classA)), -np.ones(len(classB))]
C = 10
n_samp = 10
P = np.outer(t, t) * (inputs @ inputs.T)
B = [(0, C) for _ in range(n_samp)]
found = minimize(lambda a: a @ P @ a / 2 - a.sum(), np.zeros(n_samp), bounds=B, tol=1e-9,
                 jac=lambda a: P @ a - 1, constraints={"type": "eq", "fun": lambda a: a @ t})
alpha = found["x"]
k = np.argmax(np.minimum(alpha, C - alpha))
b = (alpha * t) @ inputs @ inputs[k] - t[k]
def indicator(x, y):
    return (alpha * t) @ inputs @ [x, y] - b
"""


def test_a_scripts_own_predictor_is_judged(graded):
    assert graded(LAB).score == 100
    assert graded(LAB.replace("[x, y] - b", "[x, y] + b")).score != 100


def test_a_scripts_formula_for_predictions_is_judged(graded):
    assert graded(case("plain_script").replace("X @ w + b", "X @ w - b")).score < 100


def test_a_b_under_any_name_is_not_overlooked(graded):
    solver_only = case("script_half_unchecked").split("if __name__")[0]
    rest = "def finish(alphas, G, s):\n    b = s[0] - alphas @ G[0]\n    return b\n"
    assert "cannot call finish" in graded(solver_only + rest).reason


def test_a_students_adapter_hides_no_part(graded):
    text = case("kernel_half_unchecked")
    assert "cannot call kernel_classify" in graded(text + adapter_in(graded(text).reason)).reason


def test_a_students_adapter_hides_no_kernel(graded):
    text = case("poly_trained_linear")
    assert "kernels" in failed(graded(f"{text}\n{adapter_in(remarks(graded(text)))}"))


def test_an_instructors_adapter_for_alpha_alone_hides_no_part(graded):
    adapter = "def svm(X, y, C):\n    return multipliers(X, y, C, np.inner)\n"
    assert "cannot call" in graded(case("kernel_half_unchecked"), adapter=adapter).reason


def test_only_an_instructor_can_leave_a_part_out(graded):
    adapter = "def svm(X, y, C):\n    return train_linear(X, y, C)\n"
    text, excuse = case("kernel_half_unchecked"), "not_judged = ['kernel_classify']\n"
    assert excuse in graded(text + excuse, adapter=adapter).reason
    assert graded(text, adapter=adapter + excuse).score == 100


def test_an_adapter_hides_no_second_trainer_of_a_class(graded):
    adapter = "def svm(X, y, C):\n    return SVM(C).fit_primal(X, y)\n"
    assert "bias" in failed(graded(case("two_solvers"), adapter=adapter))


def test_a_torch_module_is_passed_to_its_trainer(graded):
    pytest.importorskip("torch")
    assert graded(case("torch_module")).score == 100


def test_code_for_an_older_numpy_waits(graded):
    text = solver("qp_class", ("n, K = len(y),", "np.float\n        n, K = len(y),"))
    assert "older NumPy" in graded(text).reason


DESCENT = """
import numpy as np
class SVM:
    def __init__(self, features):
        self.w, self.b = np.zeros(features), 0.0
    def classify_batch(self, X, y):
        return y * (X @ self.w + self.b) < 1
    def fit(self, X, y, C, epochs, lr):
        X = X.images
        for _ in range(epochs):
            inside = self.classify_batch(X, y)
            self.w = self.w - lr * (self.w - C * y[inside] @ X[inside])
            self.b += lr * C * y[inside].sum()
    def kernel_dot(self, a, b):
        return np.exp(-np.sum((a - b) ** 2))
    def predict(self, X):
        return np.sign(X @ self.w + self.b)
"""


def test_the_proposed_adapter_leaves_the_effort_to_the_grader(graded):
    adapter = adapter_in(graded(DESCENT).reason)
    assert "(X, y, C, epochs=3000, lr=0.003)" in adapter
    assert graded(DESCENT.replace("X.images", "X") + adapter).score == 100


def test_a_scripts_own_loop_is_stopped_and_judged_by_what_it_has(graded):
    text = """
import numpy as np
X, y, C = np.load("X.npy"), np.load("y.npy"), 1.0
w, b = np.zeros(X.shape[1]), 0.0
while True:
    inside = y * (X @ w + b) < 1
    w, b = w - 0.01 * (w - C * y[inside] @ X[inside]), b + 0.01 * C * y[inside].sum()
    if w is None:
        plot(w)
"""
    result = graded(text)
    assert (result.score, failed(result)["margin"].mistake) == (72, "never-ends")


def test_a_script_may_prepare_its_own_data_and_keep_a_b_for_each_point(graded):
    prepare = ("n, C = ", "y = y.map({3: 1.0, 4: -1.0}).to_numpy()\nn, C = ")
    text = case("plain_script").replace(*prepare, 1).replace("b = y[k] -", "b = y[[k, k]] -")
    assert graded(text.replace("w + b", "w + b[0]")).score == 100


def test_the_proposed_adapter_runs_if_the_training_takes_test_points(graded):
    text = solver("hinge_sgd", ("fit(self, X, y):", "fit(self, X, y, X_test):\n        X_test[0]"))
    assert graded(text + adapter_in(remarks(graded(text)))).score == 100


def test_default_values_in_a_script_follow_the_graders_data(graded):
    text = """
import numpy as np
from scipy.optimize import minimize
X, y, C = np.random.randn(40, 2), np.resize([1.0, -1.0], 40), 10
def objective(alpha, Z=X * y[:, None]):
    return (alpha @ Z) @ (alpha @ Z) / 2 - alpha.sum()
def balance(alpha, y=y):
    return alpha @ y
equality = {"type": "eq", "fun": balance}
alpha = minimize(objective, np.zeros(len(y)), bounds=[(0, C)] * len(y), constraints=equality).x
w, k = (alpha * y) @ X, np.argmax(np.minimum(alpha, C - alpha))
b = y[k] - X[k] @ w
def indicator(point, w=w, b=b):
    return point @ w + b
"""
    assert graded(text).score == 100
    adapter = "def svm(X, y, C):\n    student(X=X, y=y, C=C)\n    return student.indicator\n"
    assert "mean over" not in remarks(result := graded(text, adapter=adapter))
    assert result.score == 100
    wrong = text.replace("indicator(point, w=w, b=b)", "indicator(point, w=y @ X, b=0)")
    assert "leave C unused" in graded(wrong, adapter=adapter).reason
    # It is an SVM with a mistake. Another method would earn nothing for its margin.
    adapter = adapter.replace(", C=C", "")
    assert 0 < failed(graded(wrong, adapter=adapter))["margin"].credit < 1


GLOBAL_GRAM = """
import numpy as np
from cvxopt import matrix, solvers
X_train = np.load("X.npy")
size = len(X_train)
K_train = X_train @ X_train.T
def machine(y, C):
    box = np.r_[-np.eye(size), np.eye(size)], np.r_[np.zeros(size), np.full(size, C)]
    found = solvers.qp(*map(matrix, (np.outer(y, y) * K_train, -np.ones(size), *box, y[None], 0.0)))
    alpha, b = np.ravel(found["x"]), found["y"][0]
    return alpha, b
"""
SPARSE_ROWS = """
def pegasos(rows, y, lam, epochs):
    w, t = {}, 0
    for _ in range(epochs):
        for row, label in zip(rows, y):
            t += 1
            is_inside = label * sum(w.get(k, 0) * v for k, v in row.items()) < 1
            for k, v in row.items():
                w[k] = w.get(k, 0) * (1 - 1 / t) + is_inside * label * v / (lam * t)
    return w
"""
KERNEL_CLASSES = solver(
    "kernel_objects", ("* kernel(", "* kernel.compute("), ('"kernel"](', '"kernel"].compute(')
).replace("__call__", "compute")
EXPERIMENTS = '''
def sgd_log(X, y, eta, T):
    """Unlike the SVM, this does not test whether y * f(x) < 1."""
    w = np.zeros(X.shape[1])
    for t in range(T):
        w = w + eta * (y / (1 + np.exp(y * (X @ w)))) @ X
    return w
def question_2(X, y, C):
    folds = [SVM(C).fit(X[k], y[k]) for k in range(3)]
    return len(folds)
'''


@pytest.mark.parametrize(
    "text",
    [GLOBAL_GRAM, SPARSE_ROWS, KERNEL_CLASSES, solver("qp_class") + EXPERIMENTS],
    ids=["a global count", "dictionaries", "kernel classes", "experiments"],
)
def test_the_files_own_lines_show_how_to_call_it(graded, text):
    result = graded(text)
    assert result.score == 100, result.reason


def test_a_kernel_of_another_kind_waits_if_nothing_uses_it(graded):
    kernel = "def cauchy_kernel(a, b):\n    return a @ b\n"
    assert "cannot call cauchy_kernel" in graded(solver("qp_class") + kernel).reason


def test_a_predictor_with_no_assignment_is_not_overlooked(graded):
    predictor = "def predict(u, rows, c):\n    print([row @ u + c[0] for row in rows])\n"
    assert "cannot call predict" in graded(GLOBAL_GRAM + predictor).reason


def test_a_helper_that_later_lines_replace_costs_no_point(graded):
    first = "def size_of(y):\n    return len(y)\n"
    text = first + solver("qp_class", ("n, K = len(y),", "n, K = size_of(y),"))
    assert graded(text + "def size_of(X, y):\n    return len(y)\n").status == "ungraded"


def test_a_crash_on_a_number_that_the_grader_chose_waits(graded):
    text = solver("qp_class", ("n, K = len(y),", "self.C = self.C.value\n        n, K = len(y),"))
    assert graded(text).status == "ungraded"


def test_a_loop_that_a_clock_ends_is_not_endless(graded):
    edit = ("while True:", "while time.time() < math.inf:")
    assert (
        graded("import math, time\n" + solver("smo_table", edit, ("< 1e-3", "< -1"))).score == 100
    )


def test_a_scripts_b_for_a_second_svm_is_not_overlooked(graded):
    dual = case("script_half_unchecked").split("if __name__")[0]
    script = "w = alpha * y @ X\nb = np.mean(y - X @ w)\n"
    assert graded(solver("hard_margin") + dual + script).score != 100


KEEPS_ITS_MODEL = """
import numpy as np
def demo_svm_training(X, y, C, epochs, lr):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        inside = y * (X @ w + b) < 1
        w, b = w - lr * (w - C * y[inside] @ X[inside]), b + lr * C * y[inside].sum()
    print(np.mean(inside))
"""


def test_a_model_that_the_training_keeps_to_itself_is_judged(graded):
    result = graded(KEEPS_ITS_MODEL)
    assert result.score == 100, result.reason
    adapter = adapter_in(remarks(result))
    assert "locals_of(demo_svm_training" in adapter
    assert graded(KEEPS_ITS_MODEL + adapter).score == 100
    assert graded(KEEPS_ITS_MODEL.replace("b + lr", "b - lr"), adapter=adapter).score < 100


def test_a_predictor_is_told_the_kernel_that_the_training_has(graded):
    text = """
import numpy as np
from cvxopt import matrix, solvers
def svm(X, y, C, gamma):
    K, n = np.exp(-gamma * ((X[:, None] - X) ** 2).sum(axis=2)), len(y)
    box = np.r_[-np.eye(n), np.eye(n)], np.r_[np.zeros(n), np.full(n, C)]
    found = solvers.qp(*map(matrix, (np.outer(y, y) * K, -np.ones(n), *box, y[None], 0.0)))
    alpha, b = np.ravel(found["x"]), found["y"][0]
    return alpha, b
def predict(X_test, X, y, alpha, b, gamma, kernel_type="linear"):
    curved = np.exp(-gamma * ((X_test[:, None] - X) ** 2).sum(axis=2))
    return (curved if kernel_type == "rbf" else X_test @ X.T) @ (alpha * y) + b
"""
    assert graded(text).score == 100


def test_an_own_solver_that_cannot_be_called_is_no_wrapper(graded):
    text = (
        "from sklearn.svm import SVC\ndef fit_svm(data):\n    return data.a @ data.c - 1\nSVC()\n"
    )
    assert graded(text).status == "ungraded"


def test_a_counter_called_times_is_no_clock(graded):
    edits = ("while True:", "while times < 1:"), ("< 1e-3", "< -1")
    result = graded("times = 0\n" + solver("smo_table", *edits))
    assert failed(result)["margin"].mistake == "never-ends"
