import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support import (
    REFERENCE,
    ROOT,
    edited_reference,
    one_file,
    pytest_graders,
    python,
    svmgrade,
)

WRONG = "def linear_kernel(A, B):\n    here = 'in my code'\n    {}\n    return A @ B.T + 1\n"


def test_the_reference_passes():
    done = pytest_graders("--submission", "reference")
    assert done.returncode == 0, done.stdout
    assert "100/100" in done.stdout


def test_the_template_is_one_line_a_stage_and_fails():
    done = pytest_graders()
    assert done.returncode == 1
    report = done.stdout.partition("from scratch")[2]
    assert report.count("not started") == 6 + 1  # and pytest's own last line
    assert "linear_kernel" in report
    assert len(done.stdout.splitlines()) < 32


def test_it_gives_the_result_that_grade_gives(tmp_path):
    path = edited_reference(tmp_path / "work", "smo", "eta, low), high)", "eta, low), C)")
    options = ["--only", "pair_step", "--only", "kkt", "--seed", "3"]
    page = tmp_path / "feedback.html"
    done = pytest_graders(
        "--submission", path, *options, "--result", tmp_path / "a", "--feedback", page
    )
    graded = svmgrade(
        "grade", path, *options, "--json", tmp_path / "b", "--html", tmp_path / "b.html"
    )
    assert (done.returncode, graded.returncode) == (1, 0)
    first, second = (json.loads((tmp_path / name).read_bytes()) for name in "ab")
    assert first["tasks"] == second["tasks"]
    _course, _, feedback = graded.stdout.partition("\n")
    assert feedback.strip() in done.stdout
    assert "clipped to C, not to H" in page.read_text(encoding="utf-8")
    assert page.read_bytes() == (tmp_path / "b.html").read_bytes()


def test_k_chooses_checks():
    done = pytest_graders("--submission", REFERENCE, "-k", "rbf_kernel")
    assert done.returncode == 0
    assert "3 passed" in done.stdout


@pytest.mark.parametrize(
    ("line", "options"),
    [("breakpoint()", []), ("1 / 0", ["--pdb", "-x"])],
    ids=["breakpoint", "pdb"],
)
def test_in_process_reaches_the_students_variables(tmp_path, line, options):
    path = one_file(tmp_path, WRONG.format(line))
    done = pytest_graders("--submission", path, "--in-process", *options, input="p here * 2\nq\n")
    assert "in my codein my code" in done.stdout


def test_pdb_opens_in_the_check_for_a_wrong_answer(tmp_path):
    options = ["--submission", one_file(tmp_path, WRONG.format("pass")), "--in-process", "--pdb"]
    assert "test_linear_kernel_values()" in pytest_graders(*options, "-x", input="q\n").stdout


ADDS_PLUGIN = "pythonpath = .\naddopts = -p plug --collect-only"
SETTINGS = {
    "pytest.ini": f"[pytest]\n{ADDS_PLUGIN}",
    "tox.ini": f"[pytest]\n{ADDS_PLUGIN}",
    "setup.cfg": f"[tool:pytest]\n{ADDS_PLUGIN}",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\naddopts = "-p plug"',
}


@pytest.mark.parametrize(
    ("settings", "command"),
    [
        ("pytest.ini", "pytest --submission PATH graders"),
        ("tox.ini", "py.test --submission PATH graders/test_kernels.py"),
        ("setup.cfg", "python -m pytest --submission PATH graders"),
        ("pyproject.toml", "pytest graders --submission=PATH"),
    ],
)
def test_a_submissions_configuration_has_no_effect(tmp_path, settings, command):
    marker = tmp_path / "ran"
    folder = tmp_path / "work"
    folder.mkdir()
    one_file(folder, WRONG.format("pass"), "kernels.py")
    for name in ("conftest.py", "sitecustomize.py", "numpy.py", "plug.py"):
        (folder / name).write_text(f"open({str(marker)!r}, 'w')")
    (folder / settings).write_text(SETTINGS[settings])
    program, *words = (word.replace("PATH", str(folder)) for word in command.split())
    program = shutil.which(program, path=sysconfig.get_path("scripts"))
    words += ["-k", "linear_kernel"]
    done = subprocess.run([program, *words], cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, marker.exists()) == (1, False)
    assert "Every entry is 1 too large" in done.stdout


def test_pytests_rewriting_hook_can_still_be_found():
    """activation.py finds it by this attribute, which pytest does not document."""
    assert sum(hasattr(finder, "mark_rewrite") for finder in sys.meta_path) == 1


def test_the_arguments_of_other_programs_are_left_alone():
    words = ["pytest", "graders", "--submission", "work"]
    assert python("-c", "import sys; print(sys.argv[1:])", *words).stdout.strip() == str(words)


@pytest.mark.parametrize("tests", [[], ["test_theirs.py"]])
def test_another_project_keeps_options_with_our_names(tmp_path, tests):
    (tmp_path / "conftest.py").write_text(
        "def pytest_addoption(parser):\n"
        "    parser.addoption('--submission', nargs=2)\n"
        "    parser.addoption('--seed')\n"
    )
    (tmp_path / "test_theirs.py").write_text(
        "def test_options(pytestconfig):\n"
        "    assert pytestconfig.option.submission == ['a', 'b']\n"
        "    assert not hasattr(pytestconfig.option, 'only')\n"
    )
    done = python("-m", "pytest", *tests, "--submission", "a", "b", cwd=tmp_path)
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def test_the_report_prints_in_a_windows_code_page(tmp_path):
    path = one_file(tmp_path, WRONG.format("raise ValueError('\u03b7 = 0')"))
    page = {"PYTHONIOENCODING": "cp1252"}
    for done in (
        pytest_graders("--submission", path, "--only", "linear_kernel", env=page),
        svmgrade("grade", path, "--only", "linear_kernel", env=page),
    ):
        assert "ValueError: \\u03b7 = 0\n" in done.stdout


def test_an_unreadable_submission_gives_its_reason(tmp_path):
    (tmp_path / "report.pdf").write_bytes(b"%PDF-1.7")
    done = pytest_graders("--submission", tmp_path / "report.pdf")
    assert done.returncode == 1
    assert "PDF" in done.stdout
    assert "Traceback" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["nowhere"], "There is no nowhere"),
        ([REFERENCE, "--only", "smoo"], "There is no stage or task 'smoo'"),
        ([REFERENCE, "--course", "nowhere"], "assignment.toml"),
    ],
)
def test_grade_fails_with_one_line(args, said):
    done = svmgrade("grade", *args)
    assert done.returncode == 1
    assert said in done.stderr
    assert len(done.stderr.splitlines()) == 1
