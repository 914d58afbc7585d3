"""The autograder zip, in a mock of /autograder."""

import json
import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

from svmgrade.authoring.release import build_release, secret_seed
from svmgrade.hosted import gradescope
from svmgrade.hosted.gradescope import render
from svmgrade.results import Result
from tests.authoring.courses import extending, solve
from tests.hosted.support import LOUD, NEEDS_A_MODULE, assert_no_solver, run
from tests.support import linux_only, one_file

pytestmark = linux_only


@pytest.fixture(scope="module")
def image(small):
    """Not under pytest's own folder, which other users cannot enter."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        build_release(small, root / "built", "gradescope")
        zipfile.ZipFile(root / "built" / "autograder.zip").extractall(root / "source")
        shutil.copy(root / "source" / "run_autograder", root)
        yield root


@pytest.fixture(scope="module")
def installed(image):
    fit = "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))"
    if (
        not shutil.which("/usr/bin/python3")
        or run("/usr/bin/python3", "-c", fit, cwd="/").returncode
    ):
        pytest.skip("setup.sh would install system packages, or download a Python")
    done = run("bash", shutil.copy(image / "source" / "setup.sh", image), cwd="/")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def submission(image):
    for name in ("submission", "results"):
        shutil.rmtree(image / name, ignore_errors=True)
        (image / name).mkdir()
    return image / "submission"


def results(image):
    text = (image / "results" / "results.json").read_text(encoding="utf-8")
    assert (image / "source" / "seed").read_text(encoding="utf-8") not in text
    found = json.loads(text)
    assert (found["output_format"], found["test_output_format"]) == ("text", "text")
    assert found["score"] == sum(test.get("score", 0) for test in found["tests"])
    is_final = found["extra_data"]["status"] == "graded"
    assert found["output"].startswith("THIS SCORE IS NOT FINAL") != is_final
    assert ("hidden" in [test["visibility"] for test in found["tests"]]) != is_final
    assert all(test["status"] in ("passed", "failed") for test in found["tests"])
    return found


def run_autograder(image):
    done = run("bash", image / "run_autograder", cwd=image)
    assert done.returncode == 0, done.stderr
    return results(image)


def test_the_zip_has_its_scripts_and_a_secret_seed(image):
    with zipfile.ZipFile(image / "built" / "autograder.zip") as archive:
        for script in ("setup.sh", "run_autograder"):
            assert archive.getinfo(script).external_attr >> 16 & 0o111
            assert archive.read(script).startswith(b"#!/usr/bin/env bash\n")
        files = {name: archive.read(name) for name in archive.namelist()}
    seed = files.pop("seed")
    assert int(seed) > 2**60
    assert not [name for name, content in files.items() if seed in content]
    assert_no_solver({name: file for name, file in files.items() if "/stand_ins/" not in name})


def test_a_fix_keeps_the_seed_and_a_new_folder_draws_another(image, small, tmp_path):
    seed = (image / "source" / "seed").read_bytes()
    build_release(small.select(["linear_kernel"]), image / "built", "gradescope")
    assert zipfile.ZipFile(image / "built" / "autograder.zip").read("seed") == seed
    assert secret_seed(tmp_path) != int(seed)


@pytest.mark.parametrize(
    ("script", "start"), [("source", "/"), (".", "source"), ("built", "."), ("built", "source")]
)
def test_the_setup_finds_its_files_from_anywhere(image, script, start):
    text = (image / "source" / "setup.sh").read_text(encoding="utf-8")
    opening = image / script / "opening.sh"
    opening.write_text(text.partition("home=")[0] + 'echo "$root" "$PWD"', encoding="utf-8")
    assert run("bash", opening, cwd=image / start).stdout.split() == [f"{image}", f"{image}/source"]


@pytest.mark.usefixtures("installed")
def test_scipy_and_tqdm_are_installed(image, submission):
    (submission / "work.py").write_text(
        "import numpy as np, tqdm\nfrom scipy.spatial.distance import cdist\n"
        "def linear_kernel(A, B): return [B @ a for a in tqdm.tqdm(A)]\n"
        "def rbf_kernel(A, B, gamma): return np.exp(-gamma * cdist(A, B) ** 2)\n",
        encoding="utf-8",
    )
    assert run_autograder(image)["score"] == 6


@pytest.mark.usefixtures("installed")
def test_a_submission_gets_partial_credit(image, submission):
    solve(submission, "kkt")
    (submission / "kernels (1).py").write_text(LOUD, encoding="utf-8")
    found = run_autograder(image)
    assert [(t["name"], t["status"], t["score"], t["max_score"]) for t in found["tests"]] == [
        ("kernels / linear_kernel", "passed", 3, 3),
        ("kernels / rbf_kernel", "failed", 0, 3),
        ("kkt / compute_bias", "passed", 4, 4),
    ]
    assert found["extra_data"]["status"] == "graded"
    assert "ValueError" in found["tests"][1]["output"]


@pytest.mark.usefixtures("installed")
def test_student_code_reaches_neither_the_source_nor_the_results(image, submission):
    (submission / "work.py").write_text(
        f"def linear_kernel(A, B):\n    raise ValueError(open('{image}/source/seed').read())\n"
        f"def rbf_kernel(A, B, gamma):\n    open('{image}/results/results.json', 'w')\n",
        encoding="utf-8",
    )
    found = run_autograder(image)
    assert all("PermissionError" in test["output"] for test in found["tests"][:2])
    assert not any((image / name).stat().st_mode & 0o077 for name in ("source", "results"))
    assert ("user" in found["extra_data"]["confinement"]) == (os.geteuid() == 0)


@pytest.mark.usefixtures("installed")
def test_an_unreadable_submission_is_told_apart_from_a_zero(image, submission):
    (submission / "report.pdf").write_bytes(b"%PDF-1.7")
    found = run_autograder(image)
    assert found["extra_data"]["status"] == "ungraded"
    assert "report.pdf is a document" in found["tests"][0]["output"]


def test_a_right_helper_stands_in_and_cannot_be_read(image, submission):
    (submission / "work.py").write_text(
        f"import numpy as np\ndef linear_kernel(A, B):\n"
        f"    raise ValueError(open('{image}/source/course/stand_ins/kernels.py').read())\n"
        "def rbf_kernel(A, B, gamma):\n"
        "    lengths = (A * A).sum(axis=1)[:, None] + (B * B).sum(axis=1)\n"
        "    return np.exp(-gamma * (lengths - 2 * linear_kernel(A, B)))\n",
        encoding="utf-8",
    )
    gradescope.grade(image)
    linear, rbf, _ = results(image)["tests"]
    assert (linear["score"], rbf["score"]) == (0, 3)
    assert "PermissionError" in linear["output"]
    assert "correct linear_kernel" in rbf["output"]


def test_work_that_needs_a_missing_module_gets_the_score_so_far(image, submission):
    solve(submission, "kkt")
    (submission / "kernels.py").write_text(NEEDS_A_MODULE, encoding="utf-8")
    gradescope.grade(image)
    found = results(image)
    assert found["extra_data"]["status"] == "ungraded"
    assert ("not_installed_here" in found["output"], found["score"]) == (True, 4)


def test_there_is_a_result_even_without_a_python(image, tmp_path):
    shutil.copytree(image / "source", tmp_path / "source")
    shutil.copy(image / "run_autograder", tmp_path)
    assert run_autograder(tmp_path)["extra_data"]["status"] == "ungraded"


def test_at_the_deadline_a_stuck_task_leaves_the_others_graded(image, submission, monkeypatch):
    solve(submission, "kkt")
    stuck = "import time\ndef linear_kernel(A, B):\n    time.sleep(999)\n"
    (submission / "kernels.py").write_text(stuck, encoding="utf-8")
    within, shares = gradescope._within, []

    def hurried(seconds, judge, submission, seed, only):
        shares.append(seconds)
        is_stuck = only in ([], ["linear_kernel"])
        return within(0.2 if is_stuck else seconds, judge, submission, seed, only)

    monkeypatch.setattr(gradescope, "_within", hurried)
    gradescope.grade(image)
    assert len(shares) == 5  # the whole, each of three tasks, and the stuck one again
    assert max(shares[:2]) <= gradescope.DEADLINE_SECONDS / 3
    found = results(image)
    assert found["extra_data"]["status"] == "incomplete"
    assert ("linear_kernel could not be graded" in found["output"], found["score"]) == (True, 4)


def test_a_fault_that_quotes_the_seed_does_not_show_it(small):
    seed = 2**62 + 12345
    assert str(seed) not in render(small, Result.ungraded(small, seed, f"KeyError({seed})"))


def test_hidden_checks_show_only_after_the_due_date(tmp_path, judge):
    course = extending(tmp_path / "own", 'hidden = ["linear_kernel.mercer", "rbf_kernel"]')
    only = ["linear_kernel", "rbf_kernel"]
    source = "def linear_kernel(A, B): return A @ B.T\ndef rbf_kernel(A, B, gamma): return A"
    found = json.loads(
        render(course.select(only), judge.grade(one_file(tmp_path, source), 0, only))
    )
    assert [(t["visibility"], t["score"], t["max_score"]) for t in found["tests"]] == [
        ("visible", 1, 1),
        ("after_due_date", 1, 1),
        ("after_due_date", 0, 5),
    ]
    assert (found["score"], found["output"][:10]) == (2, "Score: 1/1")
