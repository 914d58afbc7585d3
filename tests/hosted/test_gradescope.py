"""The autograder zip, in a mock of /autograder."""

import json
import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

from svmgrade.authoring.release.build import build_release
from svmgrade.hosted import gradescope
from svmgrade.reports.platforms.gradescope import render
from svmgrade.results import Result
from tests.authoring.courses import solve
from tests.hosted.support import LOUD, assert_no_solver, run
from tests.support import linux_only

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
    done = run("bash", image / "source" / "setup.sh", cwd="/")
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
    assert all(test["status"] in ("passed", "failed") for test in found["tests"])
    return found


def run_autograder(image):
    done = run("bash", image / "run_autograder", cwd=image)
    assert done.returncode == 0, done.stderr
    return results(image)


def test_the_zip_has_its_scripts_a_secret_seed_and_no_solver(image):
    with zipfile.ZipFile(image / "built" / "autograder.zip") as archive:
        for script in ("setup.sh", "run_autograder"):
            assert archive.getinfo(script).external_attr >> 16 & 0o111
            assert archive.read(script).startswith(b"#!/usr/bin/env bash\n")
        files = {name: archive.read(name) for name in archive.namelist()}
    seed = files.pop("seed")
    assert int(seed) > 2**60
    assert not [name for name, content in files.items() if seed in content]
    assert_no_solver(files)


@pytest.mark.usefixtures("installed")
def test_a_hand_in_gets_partial_credit(image, submission):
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
def test_an_unreadable_hand_in_is_told_apart_from_a_zero(image, submission):
    (submission / "report.pdf").write_bytes(b"%PDF-1.7")
    found = run_autograder(image)
    assert found["extra_data"]["status"] == "ungraded"
    assert found["output"].startswith("NOT GRADED")
    assert "A PDF cannot be graded" in found["tests"][0]["output"]


def test_there_is_a_result_even_without_a_python(image, tmp_path):
    shutil.copytree(image / "source", tmp_path / "source")
    shutil.copy(image / "run_autograder", tmp_path)
    assert run_autograder(tmp_path)["extra_data"]["status"] == "ungraded"


def test_at_the_deadline_a_stuck_task_costs_only_itself(image, submission, monkeypatch):
    solve(submission, "kkt")
    stuck = "import time\ndef linear_kernel(A, B):\n    time.sleep(999)\n"
    (submission / "kernels.py").write_text(stuck, encoding="utf-8")
    within, shares = gradescope._within, []

    def hurried(seconds, judge, handin, seed, only):
        shares.append(seconds)
        is_stuck = only in ([], ["linear_kernel"])
        return within(0.2 if is_stuck else seconds, judge, handin, seed, only)

    monkeypatch.setattr(gradescope, "_within", hurried)
    gradescope.grade(image)
    assert len(shares) == 5  # the whole, each of three tasks, and the stuck one again
    assert max(shares[:2]) <= gradescope.DEADLINE_SECONDS / 3
    found = results(image)
    assert (found["score"], found["extra_data"]["status"]) == (4, "incomplete")
    assert found["output"].startswith("INCOMPLETE: linear_kernel could not be graded.")


def test_a_fault_that_quotes_the_seed_does_not_show_it(small):
    seed = 2**62 + 12345
    assert str(seed) not in render(Result.ungraded(small, seed, f"KeyError({seed})"))
