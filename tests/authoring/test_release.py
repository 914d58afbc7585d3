import re
import shutil
import sys
import tomllib

import pytest

from svmgrade.authoring.new_course import copy_course
from svmgrade.authoring.release import build_release, engine_files
from svmgrade.errors import CourseError, SvmgradeError
from svmgrade.support import read_tree
from tests.authoring.courses import append, edit, small_course
from tests.support import REFERENCE, pytest_graders, svmgrade

ONE_TASK = "[stages.kernels.tasks]\nlinear_kernel = { values = 1 }\n"


def test_a_release_holds_what_is_on_and_has_points(tmp_path):
    course = small_course(tmp_path / "course")
    append(course.root / "student_template" / "kernels.py", "# A hint.\n")
    for name in ("graders/test_deleted.py", "handout/deleted.md"):
        append(course.root / name, "# of a stage that assignment.toml no longer has\n")
    append(course.root / "requirements.txt", "pandas\n")
    done = svmgrade("release", tmp_path / "out", "--course", course.root)
    assert done.returncode == 0, done.stderr
    assert "The reference scores 10/10, and the stubs 0" in done.stdout

    files = {n: c.decode(errors="replace") for n, c in read_tree(tmp_path / "out", ".").items()}
    for pattern in (r"graders/test_(\w+)\.py", r"handout/([a-z]+)\.md", r"student.*/([a-z]+)\.py"):
        assert {m[1] for name in files if (m := re.fullmatch(pattern, name))} == {"kernels", "kkt"}
    for name in ("kernels.py", "assignment.ipynb"):
        tasks = re.findall(r"def (\w+_kernel|is_mercer)\(", files[f"student_template/{name}"])
        assert tasks == ["linear_kernel", "rbf_kernel"]
    assert {"./engine", "pandas"} < set(files["requirements.txt"].splitlines())
    assert "# A hint." in files["student_template/kernels.py"]
    assert (
        "| [kernels](handout/kernels.md) | 6 | `linear_kernel`, `rbf_kernel` |"
        in files["README.md"]
    )
    engine = {name.split("/")[2] for name in files if name.startswith("engine/svmgrade/")}
    assert "worker" in engine
    assert not engine & {"authoring", "batch", "cli", "_course"}
    assert not [name for name in files if name.startswith(("reference", "stand_ins"))]


def test_the_students_engine_declares_what_it_imports_and_what_students_may(course):
    files = engine_files(course, plots=False)
    listed = tomllib.loads(files["engine/pyproject.toml"].decode())["project"]["dependencies"]
    declared = {re.split(r"[^\w-]", line)[0] for line in listed}
    assert {"scipy", "tqdm"} < declared
    declared = {name.replace("-", "_") for name in declared} | {"markdown_it"}
    assert any(line.startswith("markdown-it-py") for line in listed)
    is_module = re.compile(r"engine/svmgrade/.*\.py").fullmatch
    source = b"\n".join(content for name, content in files.items() if is_module(name)).decode()
    imported = re.findall(r"(?m)^ *(?:from ([\w.]+) import |import ([\w.]+)(?: as \w+)?$)", source)
    names = [(first or second).split(".") for first, second in imported]
    known = declared | sys.stdlib_module_names | {"svmgrade", "markupsafe", "_pytest"}
    assert {name[0] for name in names} <= known
    shipped = {name.split("/")[2].removesuffix(".py") for name in files if "/svmgrade/" in name}
    shipped.add("api")  # only type checkers import it
    assert {name[1] for name in names if name[0] == "svmgrade" and name[1:]} <= shipped


def test_a_copy_of_a_course_keeps_its_requirements(tmp_path):
    course = small_course(tmp_path / "first")
    append(course.root / "requirements.txt", "pandas\n")
    copy_course(course, tmp_path / "second")
    assert (tmp_path / "second" / "requirements.txt").read_text(encoding="utf-8") == "pandas\n"


def spoil_reference(root):
    edit(root / "reference" / "kernels.py", "np.asarray(A @ B.T)", "np.asarray(A @ B.T + 1)")


def leak_solver(root):
    shutil.make_archive(root / "handout" / "extras", "zip", REFERENCE, "smo.py")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (spoil_reference, r"the reference scores 0/1\. It fails linear_kernel\.values"),
        (leak_solver, r"handout/extras\.zip/smo\.py holds \w+ from reference/smo\.py"),
    ],
)
def test_a_faulty_course_is_not_released(tmp_path, spoil, message):
    course = small_course(tmp_path / "course", ONE_TASK)
    spoil(course.root)
    with pytest.raises(CourseError, match=message):
        build_release(course, tmp_path / "out", "github")
    assert not (tmp_path / "out").exists()


def test_stubs_that_earn_points_are_not_released(tmp_path):
    course = small_course(tmp_path / "course", ONE_TASK)
    edit(course.root / "student_template/kernels.py", "raise NotImplementedError", "return A @ B.T")
    with pytest.raises(CourseError, match="the stubs earn points in linear_kernel"):
        build_release(course, tmp_path / "out", "github")


def test_a_release_inside_the_handout_is_refused(course):
    with pytest.raises(SvmgradeError, match="inside the course's handout/"):
        build_release(course, course.root / "handout" / "out", "gradescope")


@pytest.mark.parametrize("command", ["release", "init"])
def test_a_folder_in_use_gets_one_line(tmp_path, command):
    (tmp_path / "thesis.tex").write_text("mine", encoding="utf-8")
    done = svmgrade(command, tmp_path)
    assert done.returncode == 1
    assert done.stderr.strip().endswith("is not empty, so it was left alone. Name a new folder.")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_init_makes_a_full_copy_that_can_be_edited_and_run(tmp_path):
    mine = tmp_path / "mine"
    assert svmgrade("init", mine, "--copy").returncode == 0
    assert read_tree(mine, "reference") == read_tree(REFERENCE.parent, "reference")
    edit(mine / "assignment.toml", "linear_kernel = { values = 1", "linear_kernel = { values = 41")
    done = pytest_graders("--submission", "reference", "--only", "linear_kernel", cwd=mine)
    assert done.returncode == 0, done.stdout
    assert "42/42" in done.stdout

    edit(mine / "reference" / "kernels.py", "Return the (n, m) matrix", "Give the matrix")
    assert svmgrade("template", "--course", mine).returncode == 0
    for name in ("kernels.py", "assignment.ipynb"):
        assert b"Give the matrix" in (mine / "student_template" / name).read_bytes()
