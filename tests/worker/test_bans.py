import pytest

from tests.support import edited_reference, lost, messages, one_file

SOLVE = "    r = y.copy()\n"


def mistakes(result):
    return {check.mistake for task in result.tasks for check in task.checks}


@pytest.mark.parametrize(
    "source",
    [
        "from sklearn.metrics.pairwise import linear_kernel",
        "import sklearn.metrics as m\ndef linear_kernel(A, B): return m.pairwise.dot(A, B)",
        "def linear_kernel(A, B):\n    from libsvm.svmutil import svm_train\n    svm_train(A)",
        "import importlib\ndef linear_kernel(A, B):\n    importlib.import_module('sklearn').f()",
        """
        from sklearn.metrics.pairwise import linear_kernel as theirs
        def linear_kernel(A, B):
            try: return theirs(A, B)
            except BaseException: return A @ B.T
        """,
    ],
)
def test_a_banned_package_fails_the_task_that_calls_it(judge, tmp_path, source):
    result = judge.grade(one_file(tmp_path, source), only=["linear_kernel"])
    assert result.score == 0
    assert "not allowed" in messages(result)


def test_inheriting_the_work_is_refused(judge, tmp_path):
    source = "from sklearn.preprocessing import StandardScaler as S\nclass Standardizer(S): x = 1"
    result = judge.grade(one_file(tmp_path, source), only=["Standardizer"])
    assert (result.score, mistakes(result)) == (0, {"ready-made-solver"})


def test_a_comparison_elsewhere_costs_nothing(judge, tmp_path):
    source = """
    from sklearn.svm import SVC
    def linear_kernel(A, B): return A @ B.T
    def compare(X, y): return SVC(kernel=linear_kernel).fit(X, y)
    compare(np.eye(2), [0, 1])
    """
    assert lost(judge.grade(one_file(tmp_path, source), only=["linear_kernel"])) == set()


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("from .qp import solve_qp; solve_qp(K, y, C)", "cvxopt.solvers.qp"),
        ("from cvxopt.coneprog import coneqp; coneqp(K, y)", "cvxopt.coneprog.coneqp"),
        ("from scipy.optimize import minimize; minimize(sum, y)", "scipy.optimize.minimize"),
    ],
)
def test_a_qp_solver_is_banned_in_stage_smo_alone(judge, tmp_path, line, name):
    path = edited_reference(tmp_path, "smo", SOLVE, f"    {line}\n{SOLVE}")
    result = judge.grade(path, only=["solve_qp", "solve_smo"])
    assert lost(result) == {"solve_smo"}
    assert f"solve_smo calls {name}, which is not allowed in stage smo" in messages(result)
