"""No mark rests on a guess of the grader's, on its seed or on the clock."""

import pytest

from tests.any_svm.support import adapter_in, failed, own_course, solver

NEEDS_WORDS = """
import numpy as np
def train(X, y, C, epochs, lr):
    signs = np.array([1 if word.startswith("y") else -1 for word in y])
    w = np.zeros(X.shape[1])
    for _ in range(epochs):
        w -= lr * (w - C * (signs * (signs * (X @ w) < 1)) @ X)
    return w
"""
ASCENT = """
import numpy as np
class ScratchSVM:
    def __init__(self, num_iter, lr):
        self.num_iter, self.lr = num_iter, lr
    def fit(self, X, y):
        lam = np.ones(len(y))
        for _ in range(self.num_iter):
            lam = np.maximum(lam + self.lr * (1 - y * (X @ X.T @ (lam * y))), 0)
        self.lam_sv, self.X_sv, self.y_sv = (each[lam > 1e-5] for each in (lam, X, y))
    def predict(self, X):
        return np.where(X @ self.X_sv.T @ (self.lam_sv * self.y_sv) > 0, 1, -1)
"""
SLOW_ASCENT = """
import numpy as np
class ScratchSVM:
    def fit(self, X, y):
        self.X, self.y, self.lamda = X, y, np.zeros(len(y))
        for _ in range(300):
            for i in range(len(y)):
                self.lamda[i] += 0.01 * (1 - y[i] * (X @ X[i]) @ (self.lamda * y))
                if self.lamda[i] < 0:
                    self.lamda[i] = 0
    def predict(self, X):
        return np.sign(X @ self.X.T @ (self.lamda * self.y))
"""
ODD_NAMES = """
import numpy as np
def pegasos(data, targets, lam, epochs):
    w = np.zeros(data.shape[1])
    for t in range(1, epochs + 1):
        inside = targets * (data @ w) < 1
        w = (1 - 1 / t) * w + (targets * inside) @ data / (lam * t * len(data))
    return w
"""
GRADIENT_CHECK = """
def hinge(w, X, y):
    return np.maximum(0, 1 - y * (X @ w)).sum()
def numerical_subgradient(w, X, y):
    slope, base = np.zeros(len(w)), hinge(w, X, y)
    for k, delta in enumerate(np.full(len(w), 1e-4)):
        w[k] += delta
        slope[k] = (hinge(w, X, y) - base) / delta
        w[k] -= delta
    return slope
"""
BESIDE_A_PERCEPTRON = """
def perceptron(X, y):
    return X.T @ y
def error_rate(X, y, w):
    return np.mean(np.sign(X @ w) != y)
"""


def test_a_call_that_failed_is_still_a_guess_when_it_is_pasted(graded):
    adapter = adapter_in(graded(NEEDS_WORDS).reason)
    pasted = graded(NEEDS_WORDS + adapter)
    assert pasted.score is None
    assert "delete the line that calls it a guess" in pasted.reason
    # Once the call works, the line may stay.
    corrected = adapter.replace("y=y", "y=np.where(y > 0, 'yes', 'no')")
    assert graded(NEEDS_WORDS + corrected).score == 100


def test_deleting_the_line_about_the_guess_gives_a_crash_its_mark(graded):
    head, guess, *rest = adapter_in(graded(NEEDS_WORDS).reason).splitlines()
    assert "only a guess" in guess
    assert graded(NEEDS_WORDS, adapter="\n".join([head, *rest])).score == 0


def test_a_run_that_the_clock_ends_makes_even_right_code_wait(graded, tmp_path):
    stall = "        if len(y) > 50:\n            sum(range(10**12))\n        n, K ="
    with own_course(tmp_path / "course", limits="call_seconds = 2") as hurried:
        result = graded(solver("qp_class", ("        n, K =", stall)), hurried)
    assert result.score is None
    assert "raise call_seconds" in result.reason


@pytest.mark.parametrize("seed", [0, 71, 4426203763900286])
@pytest.mark.parametrize("text", [ASCENT, SLOW_ASCENT], ids=["in_one_step", "one_at_a_time"])
def test_an_ascent_to_a_hard_margin_is_right_with_any_seed(graded, text, seed):
    assert graded(text, seed=seed).score == 100


def test_an_ascent_whose_multipliers_may_fall_below_0_is_wrong(graded):
    assert graded(SLOW_ASCENT.replace("< 0:", "< -9:")).score < 100


def test_a_solver_that_fails_on_easy_data_is_marked_whatever_it_calls_its_data(graded):
    assert graded(ODD_NAMES).score == 100
    assert graded(ODD_NAMES.replace("* w + (", "* w - (")).score <= 20


def test_a_numerical_gradient_is_no_trainer(graded):
    assert graded(ODD_NAMES + GRADIENT_CHECK).score == 100


def test_a_number_of_classes_is_not_taken_for_the_epochs(graded):
    head = "epochs, n_classes=10):\n    assert len([0 for _ in range(n_classes)]) == 2\n"
    assert graded(ODD_NAMES.replace("epochs):\n", head)).score == 100


def test_the_l2_term_is_the_strength_beside_an_l1_term(graded):
    text = ODD_NAMES.replace("lam, epochs", "epochs, lambda_l1=0, lambda_l2=0.1")
    assert graded(text.replace("(lam * t", "(lambda_l2 * t")).score == 100


def test_a_table_for_testing_has_the_form_of_the_training_table(graded):
    head = "train, lam, epochs, test):\n    data, targets = train[:, :-1], train[:, -1]\n"
    text = ODD_NAMES.replace("data, targets, lam, epochs):\n", head)
    assert (
        graded(text.replace("    return", "    print(test[:, :-1] @ w)\n    return")).score == 100
    )


@pytest.mark.parametrize(
    "kernel",
    [
        "def rbf_kernel(a, b, sigma=1.0):\n    return np.exp(-np.sum((a - b) ** 2) / 2)\n",
        "def poly_kernel(a, b, degree=3):\n    return (a @ b + 1) ** 2\n",
    ],
    ids=["sigma", "degree"],
)
def test_a_kernel_must_use_its_setting(graded, kernel):
    lost = failed(graded(solver("qp_class") + kernel))
    assert {name: check.mistake for name, check in lost.items()} == {
        "kernels": "setting-has-no-effect"
    }


def test_kernels_may_share_settings_that_only_some_of_them_use(graded):
    kernel = "def rbf_kernel(a, b, gamma=1, s=2):\n    return np.exp(-np.sum((a - b) ** 2) / s)\n"
    assert graded(solver("qp_class") + kernel).score == 100


def test_a_model_must_use_the_gamma_that_it_is_given(graded):
    edits = (
        ("self.gamma * (", "0.5 * ("),
        ("self.kernel, self.gamma = C, kernel, gamma", "self.kernel = C, kernel"),
    )
    assert failed(graded(solver("qp_class", *edits)))["kernels"].mistake == "setting-has-no-effect"


def test_a_kernel_class_may_have_its_name_in_another_language(graded):
    kernel = "class Gaussien:\n    def __call__(self, a, b):\n"
    kernel += "        return np.exp(-np.linalg.norm(a - b))\n"
    assert list(failed(graded(solver("qp_class") + kernel))) == ["kernels"]


def test_a_wrong_count_of_errors_waits_if_it_may_be_for_another_method(graded):
    text = ODD_NAMES + BESIDE_A_PERCEPTRON
    assert graded(text).score == 100
    assert "error_rate disagrees" in graded(text.replace("(X @ w) !=", "(X @ w - 0.6) !=")).reason


def test_a_c_that_does_not_reach_the_script_makes_the_mark_wait(graded):
    script = (
        ODD_NAMES
        + "X, y = np.load('data.npy')\nfor lam in [0.04]:\n    w = pegasos(X, y, lam, 999)\n"
    )
    adapter = "def svm(X, y, C):\n    student(X=X, y=y, lam=1 / C)\n    return student.w"
    assert "leave C unused" in graded(script, adapter=adapter).reason
    assert graded(script, adapter=adapter.replace(", lam=1 / C", "")).score == 100


def test_multipliers_may_be_kept_in_another_unit_if_the_predictions_make_up_for_it(graded):
    kept = ("= a[used], X", "= a[used] / self.C, X")
    used = ("(self.alphas * self.signs)", "(self.C * self.alphas * self.signs)")
    assert graded(solver("qp_class", kept, used)).score == 100
    assert graded(solver("qp_class", kept)).score < 100


def test_a_larger_c_does_not_hide_a_wrong_b_once_alpha_has_rested_on_c(graded):
    kernel = ("np.exp(-self.gamma * ((A[:, None] - B) ** 2).sum(axis=2))", "(A @ B.T + 1) ** 5")
    edits = ('kernel="rbf", gamma=1.0', ""), ("C, kernel, gamma\n", "C, 0, 0\n"), kernel
    text = solver("qp_class", *edits)
    assert graded(text).score == 100
    assert list(failed(graded(text.replace("[free])", "[used][0])")))) == ["bias"]
