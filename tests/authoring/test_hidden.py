"""A hidden check's code, problems and answers are in no release that students can read."""

import json
import zipfile

import pytest

from svmgrade.authoring.cutting import without
from svmgrade.authoring.release import build_release
from svmgrade.course.config import load_course
from svmgrade.errors import CourseError
from svmgrade.judge.client import Judge
from svmgrade.support import read_tree
from tests.authoring.courses import extending
from tests.support import messages, one_file

SETTINGS = """
hidden = ["linear_kernel.secret", "rbf_kernel"]
[stages.kernels.tasks]
linear_kernel = { secret = 3 }
"""
FILES = {
    "datasets/secret_rows.csv": "271.828,1\n",
    "datasets/more/one.txt": "271.828\n",
    "graders/theory/own.py.orig": "SCALE = 314.159\n",
    "graders/theory/own copy.py": "SCALE = 314.159\n",
    "graders/theory/own.py": """
        from pathlib import Path
        import numpy as np
        from svmgrade.checks import stored

        # The secret scale.
        SCALE = 314.159

        @stored("own.secret")
        def problem(rng):
            A = np.loadtxt(Path(__file__).parents[2] / "datasets/secret_rows.csv", delimiter=",")
            return [SCALE * A[None], SCALE**2 * A @ A]
        """,
    "graders/test_kernels.py": '''
        from graders.theory import own

        CASES = {"folder": []}
        CASES["far"] = 314.159
        for name in ["datasets/more"]:
            CASES["folder"].append((name, 271.828))

        def test_linear_kernel_secret(student, bank):
            """It works far from the origin."""
            assert CASES
            A, answer = own.problem(bank)
            assert np.allclose(student.linear_kernel(A, A), answer)
        ''',
}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    course = extending(tmp_path_factory.mktemp("own"), SETTINGS, FILES)
    return course.select(["linear_kernel", "rbf_kernel"])


@pytest.mark.parametrize(("platform", "root"), [("github", "."), ("classroom50", "course")])
def test_a_public_release_holds_nothing_of_a_hidden_check(own, tmp_path, platform, root):
    build_release(own, tmp_path, platform)
    files = read_tree(tmp_path / root, "graders", "datasets", "assignment.toml")
    everything = "".join([*files, *(file.decode(errors="replace") for file in files.values())])
    for text in (
        "own.secret",
        "kernel_secret",
        "secret scale",
        "314.1",
        "271.8",
        "test_rbf_kernel",
    ):
        assert text not in everything
    released = load_course(tmp_path / root)
    assert (released.max_score, released.absent_points) == (2, 3 + 5)
    assert released.revision == own.revision
    if platform == "github":
        assert "hidden checks, worth 8 of" in (tmp_path / "README.md").read_text("utf-8")
        assert "`linear_kernel` 5 (3 hidden)" in (tmp_path / "handout/kernels.md").read_text(
            "utf-8"
        )
        assert "def rbf_kernel" in (tmp_path / "student_template/kernels.py").read_text("utf-8")
        assert json.loads((tmp_path / ".svmgrade-release.json").read_bytes())["revision"]


def test_gradescope_grades_with_the_hidden_checks(own, tmp_path):
    build_release(own, tmp_path / "built", "gradescope")
    zipfile.ZipFile(tmp_path / "built/autograder.zip").extractall(tmp_path)
    assert load_course(tmp_path / "course").tasks == own.tasks


def test_a_release_without_any_visible_check_is_refused(own, tmp_path):
    with pytest.raises(CourseError, match="every check is hidden"):
        build_release(own.select(["rbf_kernel"]), tmp_path, "github")


def test_a_second_copy_of_a_hidden_check_is_refused(tmp_path):
    files = FILES | {"graders/theory/older.py": "def test_linear_kernel_secret(): pass"}
    course = extending(tmp_path / "own", SETTINGS, files).select(["linear_kernel"])
    with pytest.raises(CourseError, match=r"older\.py holds the hidden test_linear_kernel_secret"):
        build_release(course, tmp_path / "built", "github")


def test_a_hidden_check_names_an_exception_but_not_its_text(own, tmp_path):
    with Judge(own) as judge:
        source = "def rbf_kernel(A, B, gamma):\n    raise KeyError(f'saw {A}')"
        said = messages(judge.grade(one_file(tmp_path, source), only=["rbf_kernel"]))
    assert "Your code raised KeyError." in said
    assert "saw [" not in said


def test_what_a_visible_check_needs_stays():
    files = {
        "g/cases.py": b"shared = 1\nonly = 2\nunused = 4\n",
        "g/named.py": b"by_name = 3\n",
        "g/other.py": b"only = 5\n",
        "g/test_a.py": b"from .cases import only, shared\nfrom . import other, named\n"
        b"def test_open(): return shared, other.only, getattr(named, 'by_name')\n"
        b"def test_called(): pass\n"
        b"def test_hidden(): return only, shared, named.by_name, test_called(), 'both'\n"
        b"DATA = 'both'\n",
        "data/both.csv": b"1",
    }
    cut = without(files, "g.test_a.test_hidden".__eq__)
    assert cut.keys() == files.keys()
    assert cut["g/cases.py"] == b"shared = 1\nunused = 4\n"
    assert cut["g/named.py"] == files["g/named.py"]
    assert cut["g/other.py"] == files["g/other.py"]
    assert cut["g/test_a.py"].startswith(b"from .cases import shared\n")
    assert (b"test_called" in cut["g/test_a.py"], b"hidden" in cut["g/test_a.py"]) == (True, False)


def test_a_table_loses_an_entry_and_a_module_that_is_left_empty_goes():
    files = {
        "g/causes.py": b"from g.more.one import solve\nTABLE = {'kept': len, 'other': solve}\n",
        "g/more/__init__.py": b"",
        "g/more/one.py": b'"""Helpers."""\nimport os\ndef solve(): return os\n',
    }
    assert without(files, "g.causes.TABLE[other]".__eq__) == {
        "g/causes.py": b"TABLE = {'kept': len}\n"
    }


def test_a_question_about_an_experiment_that_is_left_out_is_refused(tmp_path):
    settings = "[questions.mercer]\n[stages.kernels.tasks]\nsigmoid_kernel = 0"
    with pytest.raises(CourseError, match="question mercer is about the experiment spectra"):
        build_release(extending(tmp_path / "own", settings), tmp_path / "built", "github")
