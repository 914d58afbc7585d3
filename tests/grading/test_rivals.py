"""Where a submission can be read in several ways, each way is graded and the best counts."""

import pytest
from msgspec.structs import replace

from svmgrade.hosted.task_text import task_feedback
from svmgrade.reports.html.feedback import feedback_page
from svmgrade.reports.terminal import render
from svmgrade.results import Result
from tests.submission.support import notebook, write
from tests.support import REFERENCE, lost, pytest_graders

HEAD = "import numpy as np\n"


def linear(value):
    return f"{HEAD}def linear_kernel(A, B):\n    return {value}\n"


RIGHT, WRONG = linear("A @ B.T"), linear("A @ B.T + 1")


@pytest.mark.parametrize(
    "name", ["Copy of assignment.ipynb", "Untitled0.ipynb", "backup/kernels.py", "test_old.py"]
)
def test_the_right_copy_counts_whatever_it_is_called(judge, tmp_path, name):
    files = {"kernels.py": WRONG, name: notebook(RIGHT) if name.endswith("ipynb") else RIGHT}
    result = judge.grade(write(tmp_path, files), only=["linear_kernel"])
    assert lost(result) == set()
    (sentence,) = result.rival_copies
    assert f"counts: {name}" in sentence
    assert "Not counted: kernels.py, line 2." in sentence
    for report in (render(result), feedback_page(result), task_feedback(result.tasks[0])):
        assert sentence in report


def test_a_worse_copy_is_named_even_if_the_first_is_right(judge, tmp_path):
    files = {"kernels.py": RIGHT, "other.py": WRONG}
    result = judge.grade(write(tmp_path, files), only=["linear_kernel"])
    assert lost(result) == set()
    assert "Not counted: other.py" in result.rival_copies[0]


def test_two_right_copies_need_no_word(judge, tmp_path):
    files = {"svm.py": RIGHT, "svm (1).py": linear("np.dot(A, B.T)")}
    result = judge.grade(write(tmp_path, files), only=["linear_kernel"])
    assert (lost(result), result.rival_copies, result.notes) == (set(), [], [])


def test_the_better_copy_of_a_helper_is_named(judge, tmp_path):
    files = {"a.py": "from utils import T\n" + linear("A @ T(B)")}
    files |= {"utils.py": "T = lambda B: 2 * B.T", "utils (1).py": "T = lambda B: B.T"}
    result = judge.grade(write(tmp_path, files), only=["linear_kernel"])
    assert lost(result) == set()
    assert "counts: a.py, line 3, with utils (1).py." in result.rival_copies[0]


def test_pytest_graders_combines_the_best_copies_as_the_judge_does(judge, tmp_path):
    """Neither the plain files nor the numbered ones are all right, so they have to be mixed."""
    names = ("kernels", "smo", "model", "_arguments")
    files = {f"{name}.py": (REFERENCE / f"{name}.py").read_text("utf-8") for name in names}
    for name, task in (("kernels", "rbf_kernel"), ("smo", "solve_smo")):
        files[f"{name} (1).py"] = files[f"{name}.py"]
        files[f"{name}.py"] += f"\ndef {task}(*args):\n    return 0\n"
    work, only = write(tmp_path / "work", files), ["rbf_kernel", "solve_smo", "SVM"]
    options = [f"--only={task}" for task in only]
    done = pytest_graders("--submission", work, *options, "--result", tmp_path / "result.json")
    assert done.returncode == 0, done.stdout
    assert "failed" not in done.stdout.splitlines()[-1]
    at_home = Result.from_json((tmp_path / "result.json").read_bytes())
    assert len(at_home.rival_copies) == 3
    assert judge.grade(work, only=only).tasks == at_home.tasks


@pytest.mark.parametrize(("first", "status"), [(RIGHT, "graded"), (WRONG, "ungraded")])
def test_copies_past_the_limit_hold_the_mark_unless_one_is_right(judge, tmp_path, first, status):
    files = {"kernels.py": first} | {f"try{n}.py": linear(f"A @ B.T + {n}") for n in range(2, 8)}
    result = judge.grade(write(tmp_path, files), only=["linear_kernel"])
    assert result.status == status
    assert status == "graded" or "more than 6 different copies" in result.reason


def test_other_points_can_make_another_copy_the_best(judge, course, tmp_path):
    source = "def pair_bounds(a, b, s, t, C):\n    return {}\n"
    files = {
        "equal.py": source.format("max(0, a + b - C), min(C, a + b)"),
        "opposite.py": source.format("max(0, b - a), min(C, C + b - a)"),
    }
    stored = Result.from_json(judge.grade(write(tmp_path, files), only=["pair_bounds"]).to_json())
    chosen = course.select(["pair_bounds"])
    (stage,), (task,) = chosen.stages, chosen.tasks
    for check, file in (("opposite_labels", "opposite.py"), ("equal_labels", "equal.py")):
        tasks = (replace(task, points={**task.points, check: 9}),)
        stored = stored.rescaled(replace(chosen, all_stages=(replace(stage, tasks=tasks),)))
        assert stored.score == 9
        assert f"counts: {file}" in stored.rival_copies[0]


MERCER = "def is_mercer(K):\n    return np.allclose(K, K.T) and min(np.linalg.eigvalsh(K)) > -tol"


@pytest.mark.parametrize("later", ["tol = 0.5", "min, max = -2, 2", "for tol in (1, 9): pass"])
def test_a_name_that_a_later_cell_reuses_costs_nothing(judge, tmp_path, later):
    cells = notebook(HEAD, f"tol = 1e-8\n{MERCER}", "assert is_mercer(np.eye(2))", later)
    result = judge.grade(write(tmp_path, {"a.ipynb": cells}), only=["is_mercer"])
    assert (lost(result), result.rival_copies) == (set(), [])
    assert "cell 4, line 1 changes a name that is_mercer relies on" in result.notes[-1]


def test_in_a_running_notebook_only_the_latest_value_counts(judge, tmp_path):
    write(tmp_path, {"a.ipynb": notebook(HEAD, f"tol = 1e-8\n{MERCER}", "print(1)", "tol = 0.5")})
    result = judge.grade(tmp_path, only=["is_mercer"], in_notebook=True)
    assert (lost(result), result.notes) == ({"is_mercer"}, [])


def test_a_later_cell_that_corrects_a_constant_still_counts(judge, tmp_path):
    cells = notebook(HEAD, f"tol = 0.5\n{MERCER}", "tol = 1e-8")
    result = judge.grade(write(tmp_path, {"a.ipynb": cells}), only=["is_mercer"])
    assert (lost(result), result.notes) == (set(), [])


@pytest.mark.parametrize("name", ["a.py", "a.ipynb"])
def test_both_sides_of_a_merge_conflict_are_graded(judge, tmp_path, name):
    source = (
        "def linear_kernel(A, B):\n<<<<<<< HEAD\n    return A @ B\n=======\n"
        "    return A @ B.T\n>>>>>>> origin/main\n"
    )
    files = {name: source if name == "a.py" else notebook(source)}
    result = judge.grade(write(tmp_path, files), only=["linear_kernel"])
    assert lost(result) == set()
    assert "line 2 holds the marks of a Git merge conflict" in result.notes[0]
    assert "(the lower side of its merge conflict). Not counted" in result.rival_copies[0]
