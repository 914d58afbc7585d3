"""An instructor's own course: `assignment.toml`, a new task, and a check with a bug."""

import shutil

import pytest

from svmgrade.authoring.new_course import copy_course
from svmgrade.course.config import load_course
from svmgrade.errors import CourseError
from svmgrade.judge.client import Judge
from svmgrade.support import write_tree
from tests.authoring import courses
from tests.support import REFERENCE, ROOT, messages, one_file, python


@pytest.fixture
def own(course, tmp_path):
    copy_course(course, tmp_path / "course")
    return tmp_path / "course"


def edit(folder, old, new):
    courses.edit(folder / "assignment.toml", old, new)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "call_seconds",
            "call_second",
            r"line 11: unknown key limits.call_second. Did you mean call_seconds\? Allowed: call_s",
        ),
        ("memory_mb = 512", 'memory_mb = "1 GB"', "limits.memory_mb is '1 GB'. Allowed: a whole"),
        ("values = 3", "values = 2.5", "tasks.rbf_kernel.values is 2.5. Allowed: a whole number"),
        ("values = 3", "values = -3", "tasks.rbf_kernel.values is -3"),
        ("{ values = 1, mercer = 1 }", "1", "linear_kernel has 2 checks, .* 1 is too few"),
        ("[stages.kkt.tasks]", "[stages.ktt.tasks]", "stages.ktt has no graders/test_ktt.py"),
        (
            "[stages.smo]",
            '[stages.smo]\nenabled = "no"',
            "stages.smo.enabled is 'no'. Allowed: true",
        ),
        ("scale_gamma =", "rbf_kernel =", "is also a task of stage kernels"),
        ('= ["log_grid",', '= ["log_grit",', "no task log_grit. Did you mean log_grid"),
        ("\n[stand_ins]", '\n[stand_ins]\npair_bounds = ["SVM"]', "would stand in for itself"),
        ("format = 1", "format = 2", "format is 2. Allowed: 1"),
        ("format = 1", "format 1", r"not valid TOML.*line 1"),
    ],
)
def test_a_slip_is_named_with_what_is_allowed(own, old, new, said):
    edit(own, old, new)
    with pytest.raises(CourseError, match=said):
        load_course(own)


def test_points_for_a_check_that_does_not_exist_are_refused(own):
    edit(own, "symmetry = 1, mercer", "symetry = 1, mercer")
    said = "rbf_kernel.symetry needs a function .* Allowed: mercer, symmetry, values"
    with Judge(load_course(own)) as judge, pytest.raises(CourseError, match=said):
        judge.start()


def test_a_file_saved_by_notepad_reads_the_same(own):
    path = own / "assignment.toml"
    before = load_course(own)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_course(own) == before


def test_points_rescale_and_limits_regrade(own, judge):
    before = load_course(own).fingerprint()
    result = judge.grade(REFERENCE, only=["rbf_kernel"])
    edit(own, "values = 3, symmetry = 1", "values = 7, symmetry = 0")
    assert load_course(own).fingerprint() == before
    assert result.rescaled(load_course(own).select(["rbf_kernel"])).score == 8
    assert result.rescaled(load_course(own)) is None
    edit(own, "call_seconds = 5", "call_seconds = 6")
    assert load_course(own).fingerprint() != before


@pytest.mark.parametrize(
    ("name", "regrades"),
    [
        ("datasets/points.npz", True),
        ("graders/theory/expected.json", True),
        ("reference/helpers/scaling.py", True),
        ("reference/_audit/styles/another.py", False),
        ("graders/.test_smo.py.swp", False),
        ("handout/smo.md", False),
    ],
)
def test_any_file_that_a_check_may_read_regrades(own, name, regrades):
    before = load_course(own).fingerprint()
    write_tree(own, {name: b"new"})
    assert (load_course(own).fingerprint() != before) == regrades


def test_a_mended_engine_of_the_same_version_regrades(own, tmp_path):
    engine = shutil.copytree(ROOT / "src/svmgrade", tmp_path / "site/svmgrade")
    code = "import svmgrade.course.config as a; print(a.load_course(a.Path()).fingerprint())"

    def fingerprint():
        return python("-c", code, cwd=own, env={"PYTHONPATH": str(engine.parent)}).stdout.strip()

    courses.append(engine / "cli/console.py", "# another summary\n")
    assert fingerprint() == load_course(own).fingerprint()
    courses.append(engine / "submission/analysis/slicing.py", "# another slice\n")
    assert fingerprint() not in ("", load_course(own).fingerprint())


def test_a_missing_part_of_the_engine_is_not_skipped(course, monkeypatch):
    monkeypatch.setattr("svmgrade.course.model.JUDGING_PARTS", ("checks", "moved_away"))
    with pytest.raises(CourseError, match="moved_away is missing"):
        course.fingerprint()


@pytest.mark.parametrize(
    ("old", "new"),
    [("follow_through = true", "follow_through = false"), ('["platt_probabilities"]', "[]")],
)
def test_a_change_to_follow_through_regrades(own, old, new):
    before = load_course(own).fingerprint()
    edit(own, old, new)
    assert load_course(own).fingerprint() != before


def test_helpers_of_helpers_stand_in_but_no_solver_for_a_solver(course):
    stand_ins = {task.name: set(task.stand_ins) for task in course.all_tasks}
    assert {"solve_smo", "pair_step", "pair_bounds"} < stand_ins["SVM"]
    solvers = {name for name in stand_ins if name.startswith("solve_")}
    solvers |= {"simplified_smo", "dual_coordinate_descent", "l1_svm", "SVM"}
    assert not any(stand_ins[name] & solvers for name in solvers - {"SVM"})


def add_task(folder, check):
    edit(folder, "[stages.margins.tasks]", "[stages.margins.tasks]\nhinge = { values = 3 }")
    with (folder / "graders" / "test_margins.py").open("a", encoding="utf-8") as file:
        file.write(f"\nimport pytest\n{check}\n")
    return load_course(folder).select(["hinge"])


def test_a_new_task_may_use_plain_pytest(own, tmp_path):
    check = """@pytest.mark.parametrize("m", [-1.0, 2.0, 0.5])
def test_hinge_values(student, m):
    assert student.hinge(m) == max(0, 1 - m)"""
    with Judge(add_task(own, check)) as judge:
        assert judge.grade(one_file(tmp_path, "def hinge(m): return max(0, 1 - m)")).score == 3
        wrong = judge.grade(one_file(tmp_path, "def hinge(m): return 1 - m"))
    assert wrong.score == 0
    assert "assert student.hinge(m) == max(0, 1 - m)" in messages(wrong)


@pytest.mark.parametrize("body", ["{}['key']", "pytest.skip()", "__import__('os')._exit(3)"])
def test_a_bug_in_a_check_is_ungraded_not_zero(own, tmp_path, body):
    with Judge(add_task(own, f"def test_hinge_values(student):\n    {body}")) as judge:
        result = judge.grade(one_file(tmp_path, "def hinge(m): return 0"))
    assert (result.status, result.score) == ("ungraded", None)
    assert result.reason.startswith("The grader failed, not the submission")


def test_checks_that_do_not_load_are_refused(own):
    with pytest.raises(CourseError, match=r"test_margins\.py do not load.*missing_package"):
        Judge(add_task(own, "import missing_package")).start()
