"""Code that is awkward to call, and the adapters that the feedback proposes for it."""

import pytest

from tests.any_svm.support import adapter_in, case, failed, remarks

DEMO = """
import numpy as np
def sgd_demo(y, X):
    max_iter = int(1e6)
    gamma = 1e-7
    lambda_ = 5e1
    w, costs = np.zeros(X.shape[1]), []
    for _ in range(max_iter):
        w -= gamma * (lambda_ * w - (y * (y * (X @ w) < 1)) @ X / len(y))
    print(costs[99_999])
"""
MAIN = """
import numpy as np
from cvxopt import matrix, solvers
def main():
    table = np.loadtxt("points.csv")
    inputs, targets = table[:, :-1], table[:, -1]
    C, n = 1000, len(targets)
    parts = np.outer(targets, targets) * (inputs @ inputs.T), -np.ones(n)
    parts += np.r_[-np.eye(n), np.eye(n)], np.r_[np.zeros(n), np.full(n, C)]
    found = solvers.qp(*map(matrix, (*parts, targets[None], np.zeros(1))))
    alpha = np.ravel(found["x"])
    w = (alpha * targets) @ inputs
    b = found["y"][0]
"""
GIVES_MAIN = """
def train_svm_for_grading(X, y, C):
    return locals_of(main, inputs=X, targets=y, C=C)
"""
ONE_STEP = """
import numpy as np
def train(X, y, theta, learning_rate, C=1):
    theta -= learning_rate * (theta - C * (y * (y * (X @ theta) < 1)) @ X)
    return theta
def main(path):
    data = np.loadtxt(path)
    theta = np.zeros(14)
    for _ in range(1000):
        theta = train(data[:, :-1], data[:, -1], theta, 0.001)
"""
VALIDATED = """
import numpy as np
class SVM:
    def fit(self, X_train=None, y_train=None, X_val=None, y_val=None, C=1, epochs=9, lr=0.1):
        assert len(set(y_val)) == 2 and len(X_val)
        X, y, self.w, self.b = X_train, y_train, np.zeros(X_train.shape[1]), 0.0
        for _ in range(epochs):
            pull = C * y * (y * (X @ self.w + self.b) < 1)
            self.w -= lr * (self.w - pull @ X)
            self.b += lr * pull.sum()
    def predict(self, X):
        return np.sign(X @ self.w + self.b)
"""
SPARSE = """
import numpy as np
from sklearn.datasets import load_svmlight_file
X_train, y_train = load_svmlight_file("australian")
w, eta, epochs = np.zeros(14), 0.01, 100
for _ in range(epochs):
    C = 1.2
    rows = X_train.toarray()
    w = w - eta * (w - C * (y_train * (y_train * (rows @ w) < 1)) @ rows)
"""
DUAL = """
import numpy as np
from cvxopt import matrix, solvers
def solve(K, y, C):
    n = len(y)
    parts = np.outer(y, y) * K, -np.ones(n), np.r_[-np.eye(n), np.eye(n)]
    parts += np.r_[np.zeros(n), np.full(n, C)], y[None] * 1.0, np.zeros(1)
    found = solvers.qp(*map(matrix, parts))
    return np.ravel(found["x"]), found["y"][0]
"""
TWO_STEPS = """
def train(X, y, C):
    alpha, b = solve(X @ X.T, y, C)
    return X.T @ (alpha * y), b
w, b = train(*np.load("train.npy"), 1.0)
X_test = np.load("test.npy")
scores = X_test @ w + b
y_pred = np.sign(scores)
"""
IN_A_LOOP = """
def train(X, y, C):
    alpha, b = solve(X @ X.T, y, C)
    return alpha, b
X, y = np.load("train.npy")
alpha, b = train(X, y, 1.0)
predictions = []
for point in X:
    total = b
    for i in range(len(X)):
        total += alpha[i] * X[i] @ point
    predictions.append(total > 0)
"""
OWN_WIDTH = """
class SVM:
    def __init__(self, C=1.0, gamma=None):
        self.C, self.gamma = C, gamma
    def gram(self, A, B):
        gamma = self.gamma if self.gamma is not None else 1 / (2 * B.var())
        return np.exp(-gamma * ((A[:, None] - B) ** 2).sum(axis=2))
    def fit(self, X, y):
        self.X, self.y = X, y
        self.alpha, self.b = solve(self.gram(X, X), y, self.C)
    def predict(self, X):
        return np.sign(self.gram(X, self.X) @ (self.alpha * self.y) + self.b)
"""
BASE_CLASS = """
class Machine:
    def __init__(self, kernel="linear", gamma=0.5):
        self.kernel, self.gamma = kernel, gamma
    def gram(self, A, B):
        if self.kernel == "rbf":
            return np.exp(-self.gamma * np.linalg.norm(A[:, None] - B, axis=2) ** 2)
        return A @ B.T
class SVM(Machine):
    def __init__(self, C=1.0, **kwargs):
        super().__init__(**kwargs)
        self.C = C
    def fit(self, X, y):
        self.X, self.y = X, y
        self.alpha, self.b = solve(self.gram(X, X), y, self.C)
    def predict(self, X):
        return np.sign(self.gram(X, self.X) @ (self.alpha * self.y) + self.b)
"""
SHUFFLED = """
import random
import numpy as np
from cvxopt import matrix, solvers
inputs, targets = np.load("data.npy")
order = list(range(len(inputs)))
random.shuffle(order)
inputs, targets = inputs[order], targets[order]
def kernel(u, v):
    sigma = 2
    return np.exp(-np.sum((u - v) ** 2, axis=-1) / (2 * sigma**2))
C, n = 10, len(inputs)
parts = np.outer(targets, targets) * kernel(inputs[:, None], inputs), -np.ones(n)
parts += np.r_[-np.eye(n), np.eye(n)], np.r_[np.zeros(n), np.full(n, C)]
found = solvers.qp(*map(matrix, (*parts, targets[None], np.zeros(1))))
alpha = np.ravel(found["x"])
k = np.flatnonzero(alpha > 1e-4)[0]
b = targets[k] - (alpha * targets) @ kernel(inputs, inputs[k])
def indicator(x):
    return (alpha * targets) @ kernel(inputs, x) + b
"""
CELL_BY_CELL = """
class SVM:
    def __init__(self, C=1.0):
        self.C = C
def fit(self, X, y):
    alpha, self.b = solve(X @ X.T, y, self.C)
    self.w = X.T @ (alpha * y)
SVM.fit = fit
def scores(self, X):
    return X @ self.w + self.b
SVM.scores = scores
def predict(self, X):
    return np.sign(self.scores(X))
SVM.predict = predict
X, y = np.load("train.npy")
SVM().fit(X, y)
"""
NAMED_LIKE_A_TRAINER = """
def svm_train(K, y, C):
    alpha, bias = solve(K, y, C)
    return alpha, bias
def svm_output(K_test, alpha, y, bias):
    return K_test @ (alpha * y) + bias
"""
COUNTS_ERRORS = """
def svm_fit(X, y, C):
    alpha, beta0 = solve(X @ X.T, y, C)
    beta = X.T @ (alpha * y)
    return beta, beta0
def misclassification(X, y, beta, beta0):
    return np.mean(np.sign(X @ beta + beta0) != y)
"""
OWN_DATA = """
from sklearn.datasets import make_classification
def train(X, y, C):
    alpha, b = solve(X @ X.T, y, C)
    w = X.T @ (alpha * y)
    return w, b
X, y = make_classification()
y = 2 * y - 1
w, b = train(X, y, 1.0)
"""
WITH_SIGMA = """
def gaussian_kernel(u, v, sigma=2.0):
    return np.exp(-np.sum((u - v) ** 2) / (2 * sigma**2))
"""
STOPS_EARLY = """
import numpy as np
def sgd(X, y, C, max_iterations=2000, stop_criterion=1e-9, learning_rate=1e-5):
    w = np.zeros(X.shape[1])
    for _ in range(max_iterations):
        step = learning_rate * (w - C * (y * (y * (X @ w) < 1)) @ X)
        w -= step
        if np.abs(step).max() < stop_criterion:
            break
    return w
"""
MATRICES = """
import numpy as np
def svm_train(X, y, w, eta, epco, C):
    for i in range(epco):
        pull = np.multiply(y, np.multiply(y, X * w) < 1)
        w = w - eta * (w - C * X.T * pull)
    return w
"""
OWN_CALL = (
    SHUFFLED[: SHUFFLED.index("k = np.flat")]
    + """
b = found["y"][0]
support = [(a * t, *x) for a, t, x in zip(alpha, targets, inputs)]
def indicator(svs, x, y, similarity):
    return sum(s[0] * similarity(np.array([x, y]), np.array(s[1:])) for s in svs) + b
grid = [[indicator(support, x, y, kernel) for x in range(5)] for y in range(5)]
"""
)
COLUMNS = """
import numpy as np
def train(x, y, x_test, y_test, C, lr, iteration):
    w = np.zeros(x.shape[1])
    for _ in range(iteration):
        pull = y[:, 0] * (y[:, 0] * (x @ w) < 1)
        w -= lr * (w - C * pull @ x)
        loss = np.maximum(0, 1 - y_test[:, 0] * (x_test @ w)).sum()
    return w
"""
BROKEN_EXPERIMENT = """
import numpy as np
def SGD_hinge(data, labels, C, eta, T):
    v = np.zeros(data.shape[1])
    for _ in range(T):
        v = v - eta * (v - C * (labels * (labels * (data @ v) < 1)) @ data)
    return v
def find_best_c(train_data, train_labels):
    for C in (1, 10):
        print(undefined_accuracy(SGD_hinge(train_data, train_labels, C, 0.01, 9)))
"""
DUAL_ASCENT = """
import numpy as np
class SVM:
    def fit(self, X, y, num_iter=100, lr=0.001):
        self.X, self.y, self.lam = np.c_[np.ones(len(X)), X], y, np.ones(len(y))
        for _ in range(num_iter):
            self.lam = self.lam + lr * (1 - y * (self.X @ self.X.T @ (self.lam * y)))
            self.lam = np.where(self.lam < 0, 0, self.lam)
    def predict(self, X):
        return np.sign(np.c_[np.ones(len(X)), X] @ self.X.T @ (self.lam * self.y))
"""
OWN_COLUMN = """
import numpy as np
def train(X, y, C, lr, epochs):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        inside = (X @ w + b).reshape(-1, 1) * y.reshape(-1, 1) < 1
        w -= lr * (w - C * np.sum(inside * y.reshape(-1, 1) * X, axis=0))
        b += lr * C * np.sum(y.reshape(-1, 1) * inside)
    return w, b
"""
COEFFICIENTS = """
def train(X, y, C):
    multipliers, b = solve(X @ X.T, y, C)
    alpha = np.linalg.pinv(X.T) @ X.T @ (multipliers * y)
    return alpha, b
def predict(X_test, X, alpha, b):
    return np.sign(X_test @ X.T @ alpha + b)
"""
WARMS_UP = """
import numpy as np
def train(X, y, C, lr=0.001, max_iter=2000, warmup_steps=0):
    w = np.zeros(X.shape[1])
    for t in range(max_iter):
        is_pulling = (y * (X @ w) < 1) | (t < warmup_steps)
        w -= lr * (w - C * (y * is_pulling) @ X)
    return w
"""
RIGHT = {
    "two_names_for_iterations": WARMS_UP,
    "coefficients_called_alpha": DUAL + COEFFICIENTS,
    "hard_margin_by_ascent": DUAL_ASCENT,
    "own_column_of_labels": OWN_COLUMN,
    "test_labels_as_a_column": COLUMNS,
    "beside_a_broken_experiment": BROKEN_EXPERIMENT,
    "methods_added_later": DUAL + CELL_BY_CELL,
    "predictor_named_like_a_trainer": DUAL + NAMED_LIKE_A_TRAINER,
    "counter_that_takes_the_model": DUAL + COUNTS_ERRORS,
    "own_labels": DUAL + OWN_DATA,
    "sigma": DUAL + OWN_DATA + WITH_SIGMA,
    "criterion_is_no_count": STOPS_EARLY,
    "matrices": MATRICES,
    "own_call_of_the_predictor": OWN_CALL,
    "settings_in_a_function": DEMO,
    "data_in_a_function": MAIN + GIVES_MAIN,
    "one_step_a_call": ONE_STEP,
    "validation_data": VALIDATED,
    "sparse_and_of_fixed_width": SPARSE,
    "formula_in_two_steps": DUAL + TWO_STEPS,
    "width_from_the_data": DUAL + OWN_WIDTH,
    "keywords_for_the_base_class": DUAL + BASE_CLASS,
}
SLIPS = {
    "own_column_of_labels": ("y.reshape(-1, 1) * inside", "y * inside"),
    "test_labels_as_a_column": ("(w - C", "(abs(w) - C"),
    "methods_added_later": ("self.w + self.b", "self.w - self.b"),
    "predictor_named_like_a_trainer": ("y) + bias", "y) - bias"),
    "own_labels": ("y = 2 * y - 1\n", ""),
    "sigma": ("(2 * sigma**2)", "2 * sigma**2"),
    "own_call_of_the_predictor": ("in svs) + b", "in svs) - b"),
    "settings_in_a_function": ("(X @ w) < 1", "(X @ w) * 0 < 1"),
    "data_in_a_function": ('b = found["y"][0]', "b = np.mean(targets - inputs @ w)"),
    "one_step_a_call": ("(theta - C", "(0 * theta - C"),
    "validation_data": ("self.b += lr", "self.b -= lr"),
    "formula_in_two_steps": ("X_test @ w + b", "X_test @ w"),
    "width_from_the_data": ("B.var()", "A.var()"),
    "keywords_for_the_base_class": ("axis=2) ** 2", "axis=2)"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_code_gets_100(graded, name):
    result = graded(RIGHT[name])
    assert result.score == 100, result.reason or failed(result)


@pytest.mark.parametrize("name", SLIPS)
def test_the_same_code_with_a_slip_does_not(graded, name):
    old, new = SLIPS[name]
    assert RIGHT[name].count(old) == 1
    result = graded(RIGHT[name].replace(old, new))
    # Where the grader has set a function's own variables, a person confirms a failure.
    assert failed(result) or (name == "settings_in_a_function" and result.score is None)


@pytest.mark.parametrize("name", ["settings_in_a_function", "one_step_a_call"])
def test_the_adapter_in_the_remark_gives_the_same_mark(graded, name):
    assert graded(RIGHT[name] + adapter_in(remarks(graded(RIGHT[name])))).score == 100


def test_a_function_that_loads_its_data_gets_an_adapter_that_runs(graded):
    adapter = adapter_in(graded(MAIN).reason)
    assert "locals_of(main, " in adapter
    assert graded(MAIN + adapter).score == 100


def test_a_predictor_that_is_a_loop_of_the_script_makes_the_mark_wait(graded):
    assert "cannot call the script code" in graded(DUAL + IN_A_LOOP).reason


def test_a_shuffled_script_with_a_wide_kernel_loses_only_its_bias(graded):
    assert list(failed(graded(SHUFFLED))) == ["bias"]


def test_a_predictor_that_cannot_be_called_gets_an_adapter_to_complete(graded):
    text = case("kernel_half_unchecked")
    reason = graded(text).reason
    assert "#     return lambda points: kernel_classify(queries=points, seen=..." in reason
    # Pasted as it is, the whole proposal costs no point.
    pasted = text + reason[reason.index("def train_svm_for_grading") :]
    assert "cannot call kernel_classify" in graded(pasted).reason


def test_a_stub_that_the_trainer_calls_is_a_crash(graded):
    stub = "def direction(w):\n    raise NotImplementedError\n"
    text = DEMO.replace("lambda_ * w", "lambda_ * direction(w)") + stub
    assert graded(text).score == 0


def test_a_choice_of_regulariser_is_made_for_an_svm(graded):
    text = ONE_STEP[: ONE_STEP.index("def train")] + (
        "def train(X, y, C, lr, epochs, regularization=None):\n"
        "    w = np.zeros(X.shape[1])\n"
        "    for _ in range(epochs):\n"
        "        shrink = w if regularization == 'l2' else 0\n"
        "        w = w - lr * (shrink - C * (y * (y * (X @ w) < 1)) @ X)\n"
        "    return w\n"
    )
    assert graded(text).score == 100


def test_reading_global_labels_beside_the_given_ones_makes_the_mark_wait(graded):
    text = DUAL + OWN_DATA.replace("X, y, C):", "X, labels, C):").replace("T, y, C", "T, labels, C")
    assert graded(text).score == 100  # its own call passes that very variable
    text = text.replace("train(X, y, 1.0)", "train(X_part, y_part, 1.0)")
    assert "also reads the global variable y" in graded(text).reason


def test_an_error_that_another_form_of_the_data_gets_past_is_no_verdict(graded):
    result = graded(COLUMNS.replace("y_test[:, 0]", "y_test[:, 0, 0]"))
    assert result.score is None


def test_a_proposal_does_not_hide_the_students_predict(graded):
    text = COLUMNS + "def predict(x, w):\n    return np.sign(x @ w)\n"
    assert graded(text + adapter_in(remarks(graded(text)))).score == 100


def test_an_adapter_may_call_the_predictor_through_a_helper(graded):
    adapter = (
        "def run(model, X, y):\n"
        "    model.fit(X, y)\n"
        "    return lambda points: model.predict(points)\n"
        "def svm(X, y, C):\n"
        "    return run(SVM(C), X, y)\n"
    )
    assert graded(DUAL + CELL_BY_CELL, adapter=adapter).score == 100
