"""A mistake costs once, and a stand-in gives nothing away."""

import re

import pytest
from msgspec.structs import replace

from svmgrade.hosted.task_text import task_feedback
from svmgrade.judge.client import Judge
from svmgrade.reports.html.feedback import feedback_page
from svmgrade.reports.terminal import render
from svmgrade.results import Result
from tests.submission.support import notebook, stub, write
from tests.support import (
    REFERENCE,
    edited_reference,
    lost,
    messages,
    pytest_graders,
    scores,
    with_limits,
)

TYPICAL = (REFERENCE / "_audit" / "styles" / "typical.py").read_text(encoding="utf-8")
HEAD = "import numpy as np\n"
WRONG_LINEAR = "def linear_kernel(A, B):\n    return A @ B.T + 1\n"
SIGMOID = "def sigmoid_kernel(A, B, gamma, coef0):\n    return np.tanh(gamma * {} + coef0)\n"
USES_LINEAR = SIGMOID.format("linear_kernel(A, B)")
BOUNDS_SLIP = "min(C, C + alpha_j - alpha_i)", "C"


def typical(folder, *edits):
    source = TYPICAL
    for old, new in edits:
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return write(folder, {"work.py": source})


def outcome(result, name):
    return next(task for task in result.tasks if task.name == name)


def test_a_slip_in_a_helper_that_others_use_costs_its_own_task_only(judge, tmp_path):
    result = judge.grade(
        typical(tmp_path, BOUNDS_SLIP), only=["pair_bounds", "pair_step", "solve_smo", "SVM"]
    )
    assert lost(result) == {"pair_bounds"}
    line = "solve_smo 10/10, with a correct pair_bounds"
    for text in (
        render(result),
        feedback_page(result),
        task_feedback(outcome(result, "solve_smo")),
    ):
        assert line in text
    assert Result.from_json(result.to_json()) == result


REACHES = {
    "wrong": {"a.py": HEAD + WRONG_LINEAR + USES_LINEAR},
    "stub": {"a.py": HEAD + stub("linear_kernel") + USES_LINEAR},
    "not defined": {"a.py": HEAD + USES_LINEAR},
    "syntax error": {"a.py": HEAD + WRONG_LINEAR.replace("+ 1", "+") + USES_LINEAR},
    "file not submitted": {"a.py": HEAD + "from .kernels import linear_kernel\n" + USES_LINEAR},
    "module": {
        "kernels.py": WRONG_LINEAR,
        "b.py": HEAD + "import kernels\n" + SIGMOID.format("kernels.linear_kernel(A, B)"),
    },
    "table": {
        "a.ipynb": notebook(
            HEAD, WRONG_LINEAR, "TABLE = {1: linear_kernel}", SIGMOID.format("TABLE[1](A, B)")
        )
    },
    "own parameters": {
        "a.py": HEAD
        + "def linear_kernel(X, Z, verbose=False):\n    return X @ Z.T + 1\n"
        + SIGMOID.format("linear_kernel(Z=B.tolist(), X=A, verbose=True)")
    },
    "lists": {
        "a.py": HEAD
        + "def linear_kernel(A, B):\n    return (A @ B.T + 1).tolist()\n"
        + SIGMOID.format("np.array(linear_kernel(A, B) + [])")
    },
    "endless": {"a.py": HEAD + "def linear_kernel(A, B):\n  while 1:\n    B = A\n" + USES_LINEAR},
    "banned": {
        "a.py": HEAD
        + "from sklearn.metrics import pairwise\n"
        + "def linear_kernel(A, B):\n    return pairwise.linear_kernel(A, B)\n"
        + USES_LINEAR.replace("    return", "    linear_kernel(A, B)\n    return")
    },
    "rival copies": {
        "kernels.py": HEAD + WRONG_LINEAR + USES_LINEAR.replace("tanh", "tan"),
        "new.py": HEAD + WRONG_LINEAR + USES_LINEAR,
    },
}


@pytest.mark.parametrize("files", REACHES.values(), ids=REACHES)
def test_a_helper_outside_only_stands_in_however_it_is_reached(judge, tmp_path, files):
    result = judge.grade(write(tmp_path, files), only=["sigmoid_kernel"])
    assert scores(result) == {"sigmoid_kernel": 2}
    assert result.tasks[0].stand_ins == ["linear_kernel"]
    assert len(result.rival_copies) == ("new.py" in files)


@pytest.mark.parametrize(
    ("style", "helper", "caller"),
    [
        ("cvxopt_matrices", "build_qp", "solve_qp"),
        ("columns", "solve_smo", "SVM"),
        ("defensive", "rbf_kernel", "SVM"),
    ],
)
def test_a_stand_in_fits_the_students_way_of_writing(judge, tmp_path, style, helper, caller):
    source = (REFERENCE / "_audit" / "styles" / f"{style}.py").read_text(encoding="utf-8")
    slip = r"\g<0>    \1 = 2 * \1\n"  # it doubles its first argument
    source, count = re.subn(rf"def {helper}\((\w+).*:\n", slip, source)
    (task,) = judge.grade(write(tmp_path, {"a.py": source}), only=[caller]).tasks
    assert (count, task.status, task.stand_ins) == (1, "passed", [helper])


def test_a_caller_that_fits_its_faulty_helper_keeps_its_marks(judge, tmp_path):
    source = HEAD + WRONG_LINEAR + SIGMOID.format("(linear_kernel(A, B) - 1)")
    (task,) = judge.grade(write(tmp_path, {"a.py": source}), only=["sigmoid_kernel"]).tasks
    assert (task.status, task.stand_ins) == ("passed", [])


def test_a_caller_may_fit_one_faulty_helper_and_be_hurt_by_another(judge, tmp_path):
    edits = [
        ("1.0 / (X.shape[1] * X.var())", "X.shape[1] * X.var()"),
        ("= scale_gamma(X)", "= 1 / scale_gamma(X)"),
        ("-(E[i] + E[j]) / 2", "(E[i] + E[j]) / 2"),
    ]
    (task,) = judge.grade(typical(tmp_path, *edits), only=["SVM"]).tasks
    assert (task.status, task.stand_ins) == ("passed", ["solve_smo"])


def test_a_slip_of_the_callers_own_still_costs_and_gets_its_cause(judge, tmp_path):
    own = USES_LINEAR.replace("+ coef0", "")
    right = WRONG_LINEAR.replace(" + 1", "")
    alone, behind = (
        judge.grade(write(tmp_path, {"a.py": HEAD + helper + own}), only=["sigmoid_kernel"])
        for helper in (right, WRONG_LINEAR)
    )
    assert lost(behind) == {"sigmoid_kernel"}
    assert behind.tasks[0].checks == alone.tasks[0].checks
    assert (alone.tasks[0].stand_ins, behind.tasks[0].stand_ins) == ([], ["linear_kernel"])


COLUMN = "return alpha, -(E[i]", "return alpha[:, None], -(E[i]"
INTEGERS = "alpha, b, passes = np.zeros(n), 0.0, 0", "alpha, b, passes = np.array([0] * n), 0.0, 0"


@pytest.mark.parametrize(
    ("edit", "helper", "caller"),
    [(COLUMN, "solve_smo", "SVM"), (INTEGERS, "pair_step", "simplified_smo")],
)
def test_two_parts_that_fail_only_together_cost_one_point(judge, tmp_path, edit, helper, caller):
    result = judge.grade(typical(tmp_path, edit), only=[helper, caller])
    assert (lost(result), result.score) == ({caller}, result.max_score - 1)
    assert f"{caller} and your {helper} fail together" in messages(result)


def test_a_helper_that_trips_two_callers_costs_one_point_whatever_they_are_worth(judge, tmp_path):
    source = HEAD + "def linear_kernel(A, B):\n    return (A @ B.T).tolist()\n"
    source += SIGMOID.format("linear_kernel(A, B).copy().T.T")
    source += "def polynomial_kernel(A, B, degree, gamma, coef0):\n"
    source += "    return (gamma * linear_kernel(A, B).T.T + coef0) ** degree\n"
    only = ["linear_kernel", "polynomial_kernel", "sigmoid_kernel"]
    result = judge.grade(write(tmp_path, {"a.py": source}), only=only)
    assert scores(result) == {"linear_kernel": 2, "polynomial_kernel": 2, "sigmoid_kernel": 2}
    assert "your linear_kernel fail together" in outcome(result, "sigmoid_kernel").remarks[0]
    assert outcome(result, "polynomial_kernel").rescaled({"values": 20, "mercer": 10}).score == 29


def test_failing_together_costs_one_point_beside_a_mistake_of_the_callers_own(judge, tmp_path):
    path = typical(tmp_path, COLUMN, ("if len(self.classes_) != 2:", "if len(self.classes_) < 2:"))
    (task,) = judge.grade(path, only=["SVM"]).tasks
    failed = [check.name for check in task.checks if check.status == "failed"]
    assert (task.score, failed) == (5, ["decision_values", "two_classes"])


def test_a_faulty_helper_that_the_course_does_not_grade_is_not_free(course, tmp_path):
    only_the_caller = replace(course.select(["sigmoid_kernel"]), assigned=("sigmoid_kernel",))
    with Judge(only_the_caller) as judge:
        assert judge.grade(write(tmp_path, REACHES["wrong"])).score == 1


SCALED = """
class ScaledSVM(SVM):
    def __init__(self, C=1.0, gamma="scale"):
        super().__init__(C=C, gamma=gamma)
        self.log = print
    def fit(self, X, labels):
        self.scaler = copy.deepcopy(Standardizer().fit(X))
        return super().fit(self.scaler.apply(X), labels)
    def decision_function(self, X):
        return super().decision_function(self.scaler.apply(X))
"""


def test_classes_stand_in_and_can_be_extended_and_copied(course, tmp_path):
    source = "import copy\nclass SVM:\n    def fit(self): pass\n"
    source += "class Standardizer:\n    def apply(self, X): return self.transform(X)\n"
    source += f"Standardizer.fit = lambda self, X: None\n{SCALED}"
    with Judge(course.select(["ScaledSVM"])) as judge:
        (task,) = judge.grade(write(tmp_path, {"a.py": source})).tasks
    assert (task.checks[0].name, task.checks[0].status) == ("decision_values", "passed")
    assert sorted(task.stand_ins) == ["SVM", "Standardizer"]


ONE_LINE_CALLS = """
def simplified_smo(K, y, C, tol, max_passes, seed): return solve_smo(K, y, C, tol)
def solve_smo(K, y, C, tol): return solve_qp(K, y, C), 0
def linear_kernel(A, B): return polynomial_kernel(A, B, 1, 1, 0)
def polynomial_kernel(A, B, degree, gamma, coef0): return linear_kernel(A, B) * 0
"""


def test_a_one_line_call_earns_nothing_through_a_stand_in(judge, tmp_path):
    only = ["simplified_smo", "solve_smo", "linear_kernel"]
    assert judge.grade(write(tmp_path, {"a.py": ONE_LINE_CALLS}), only=only).score == 0


BLIND_STEPS = """
def simplified_smo(K, y, C, tol, max_passes, seed):
    alpha, b, rng = np.zeros(len(y)), 0.0, np.random.default_rng(seed)
    for _ in range(600):
        alpha, b = pair_step(K, y, alpha, b, *rng.choice(len(y), 2, replace=False).tolist(), C)
    return alpha, b
"""


def test_a_fixed_number_of_blind_steps_is_not_simplified_smo(judge, tmp_path):
    work = edited_reference(tmp_path, "smo", "def simplified_smo(", f"{BLIND_STEPS}\ndef unused(")
    (task,) = judge.grade(work, only=["simplified_smo"]).tasks
    assert (task.checks[-1].status, task.checks[-1].mistake) == ("failed", "no-random-sweeps")


LOOKS_AROUND = """
import gc, linecache, types
def sigmoid_kernel(A, B, gamma, coef0):
    linear_kernel(A, B)
    try:
        linear_kernel(A, "text")
    except Exception as error:
        told = repr(error)
    functions = [f for f in gc.get_objects() if isinstance(f, types.FunctionType)]
    files = {f.__code__.co_filename for f in functions} | set(linecache.cache)
    raise ValueError(f"found {sorted(f for f in files if 'kernels.py' in f)}, told {told}")
"""


def test_the_solution_is_not_in_the_students_process(judge, tmp_path):
    result = judge.grade(write(tmp_path, {"a.py": LOOKS_AROUND}), only=["sigmoid_kernel"])
    assert result.tasks[0].stand_ins == ["linear_kernel"]
    assert "found [], told ValueError(" in messages(result)
    assert "kernels.py," not in messages(result)


ASKS_FOR_ITSELF = """
import gc
def sigmoid_kernel(A, B, gamma, coef0):
    linear_kernel(A, B)
    proxies = next(p for p in gc.get_objects() if type(p).__name__ == "Proxies" and p.outlines)
    return proxies.call("sigmoid_kernel", "", [A, B, gamma, coef0], {})
"""


def test_a_task_cannot_ask_for_its_own_stand_in(judge, tmp_path):
    result = judge.grade(write(tmp_path, {"a.py": ASKS_FOR_ITSELF}), only=["sigmoid_kernel"])
    assert result.score == 0
    assert "malformed" in messages(result)


def test_the_time_of_a_stand_in_counts_for_the_student(course, tmp_path):
    source = HEAD + SIGMOID.format("[linear_kernel(X + n, X) for n in range(10**6)]")
    source += "X = np.ones((600, 600))\n"
    quick = with_limits(course, call_seconds=0.1)
    with Judge(quick.select(["sigmoid_kernel"])) as judge:
        (task,) = judge.grade(write(tmp_path, {"a.py": source})).tasks
    assert task.stand_ins == ["linear_kernel"]
    assert "timed out" in task.checks[0].message


def test_an_endless_loop_around_a_stand_in_is_ended_at_once(judge, tmp_path):
    source = "def sigmoid_kernel(A, B, *rest):\n    while True:\n        linear_kernel(A, B)\n"
    (task,) = judge.grade(write(tmp_path, {"a.py": source}), only=["sigmoid_kernel"]).tasks
    assert (task.stand_ins, task.checks[0].mistake) == (["linear_kernel"], "never-ends")


def test_switched_off_the_slip_costs_the_caller_too(course, tmp_path):
    with Judge(replace(course.select(["sigmoid_kernel"]), follow_through=False)) as judge:
        (task,) = judge.grade(write(tmp_path, REACHES["wrong"])).tasks
    assert (task.status, task.fix_first, task.is_waiting) == ("failed", ["linear_kernel"], False)


@pytest.mark.parametrize("choice", [["-k", "sigmoid"], ["--only", "kernels"]])
def test_at_home_the_caller_waits_for_its_helper(tmp_path, choice):
    done = pytest_graders("--submission", write(tmp_path, REACHES["wrong"]), *choice)
    assert "/2, waiting for linear_kernel" in done.stdout
    assert "will judge sigmoid_kernel alone, with a correct linear_kernel" in done.stdout
    assert "Next: linear_kernel" in done.stdout


@pytest.mark.parametrize(
    ("helper", "edit", "fix_first"),
    [
        # This kernel fails other checks of SVM, but the one of three classes never calls it.
        ("kernels", ("+ coef0) ** degree)", "- coef0) ** degree)"), ["polynomial_kernel"]),
        # This solver is called, but goes wrong on large problems only.
        ("smo", ("r[j] <= tol:", "r[j] <= tol or len(y) > 400:"), []),
    ],
)
def test_at_home_a_task_does_not_wait_for_a_mistake_that_cannot_reach_it(
    course, tmp_path, helper, edit, fix_first
):
    edited_reference(tmp_path, helper, *edit)
    edited_reference(tmp_path, "model", "len(self.classes_) != 2", "len(self.classes_) < 2")
    with Judge(course.select(["SVM"]), at_home=True) as judge:
        result = judge.grade(tmp_path)
    (task,) = result.tasks
    assert (task.is_waiting, task.fix_first, result.diagnosis_errors) == (False, fix_first, [])
    assert "classes-not-counted" in {check.mistake for check in task.checks}


def test_at_home_a_task_ends_at_its_first_time_out(course, tmp_path):
    source = "import time\ndef rbf_kernel(A, B, gamma):\n    while True:\n        time.time()\n"
    with Judge(with_limits(course.select(["rbf_kernel"]), call_seconds=0.2), at_home=True) as judge:
        result = judge.grade(write(tmp_path, {"a.py": source}), in_notebook=True)
    assert messages(result).count("it went past") == 1
    assert "Not run, because rbf_kernel timed out" in messages(result)
