import json
import shutil
import sys

import pytest

from svmgrade.authoring.release import build_release
from svmgrade.support import read_tree
from tests.authoring.courses import solve
from tests.hosted.support import LOUD, NEEDS_A_MODULE, add_stray_modules, assert_no_solver, run
from tests.support import TEMPLATE, linux_only

pytestmark = linux_only

ENVIRONMENT = {
    "CLASSROOM": "ml",
    "ASSIGNMENT": "svm",
    "SUBMISSION_TAG": "submit/2026-06-01T14-32-05Z-a1b2c3d",
    "COMMIT_URL": "https://example.org/commit",
    "RELEASE_URL": "https://example.org/release",
    "REVIEW_URL": "https://example.org/review",
}


@pytest.fixture(scope="module")
def bundle(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    build_release(small, folder, "classroom50")
    return folder


@pytest.fixture
def clone(bundle, tmp_path):
    shutil.copytree(bundle / "course", tmp_path / "clone")
    shutil.copytree(TEMPLATE, tmp_path / "clone" / "student_template")
    return tmp_path / "clone"


def grade(clone, *command):
    env = ENVIRONMENT | {"GITHUB_OUTPUT": clone.parent / "output"}
    done = run(*command, cwd=clone, env=env)
    return done, json.loads((clone / "result.json").read_bytes())


def test_the_public_bundle_holds_no_solver_and_fits_the_platform(bundle):
    files = read_tree(bundle, ".")
    assert_no_solver(files)
    assert sum(map(len, files.values())) < 10 * 2**20


def test_the_bundle_grades_a_checkout_and_trusts_nothing_in_it(bundle, clone):
    (clone / "student_template" / "kernels.py").write_text(LOUD, encoding="utf-8")
    add_stray_modules(clone)
    for name in ("assignment.toml", "requirements.txt", "pytest.ini", "graders/test_kernels.py"):
        (clone / name).write_text("not what it was (", encoding="utf-8")
    (clone.parent / "elsewhere").write_text("kept", encoding="utf-8")
    (clone / "feedback.html").symlink_to(clone.parent / "elsewhere")
    git = ("git", "-c", "user.name=student-01", "-c", "user.email=student-01@example.org")
    date = {"GIT_COMMITTER_DATE": "2026-06-01T16:32:01+02:00"}
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "Work"]):
        assert run(*git, *arguments, cwd=clone, env=date).returncode == 0

    done, result = grade(clone, sys.executable, bundle / "autograder.py")
    assert done.returncode == 0, done.stderr
    tests = result.pop("tests")
    assert result == {
        "schema": "classroom50/result/v1",
        "classroom": "ml",
        "assignment": "svm",
        "submission": ENVIRONMENT["SUBMISSION_TAG"],
        "commit": ENVIRONMENT["COMMIT_URL"],
        "release": ENVIRONMENT["RELEASE_URL"],
        "review": ENVIRONMENT["REVIEW_URL"],
        "datetime": "2026-06-01T14:32:01Z",
        "score": 3,
        "max-score": 10,
    }
    assert [(t["test-name"], t["passed"], t["score"], t["max-score"]) for t in tests] == [
        ("kernels / linear_kernel", True, 3, 3),
        ("kernels / rbf_kernel", False, 0, 3),
        ("kkt / compute_bias", False, 0, 4),
    ]
    assert not [line for line in done.stdout.splitlines() if line.lstrip().startswith("::")]
    assert "Score: 3/10" in (clone / "release-body.md").read_text(encoding="utf-8")
    assert (clone.parent / "elsewhere").read_text(encoding="utf-8") == "kept"


def test_an_unreadable_submission_is_an_error_out_of_no_points(bundle, clone):
    shutil.rmtree(clone / "student_template")
    entry = (sys.executable, "-I", "-m", "svmgrade.hosted.classroom50")
    done, result = grade(clone, *entry, bundle / "course", clone)
    assert done.returncode == 0, done.stderr
    assert (result["score"], result["max-score"], result["tests"]) == (0, 0, [])
    assert "status=error\n" in (clone.parent / "output").read_text(encoding="utf-8")
    assert "Not graded" in (clone / "release-body.md").read_text(encoding="utf-8")


def test_a_missing_module_is_named_and_the_rest_gets_its_feedback(bundle, clone):
    solve(clone / "student_template", "kkt")
    (clone / "student_template" / "kernels.py").write_text(NEEDS_A_MODULE, encoding="utf-8")
    entry = (sys.executable, "-I", "-m", "svmgrade.hosted.classroom50")
    _, result = grade(clone, *entry, bundle / "course", clone)
    assert (result["score"], result["max-score"]) == (4, 10)
    assert "not_installed_here" in (clone / "release-body.md").read_text(encoding="utf-8")


def test_a_fault_of_the_grader_is_an_infrastructure_error(bundle, clone):
    course = shutil.copytree(bundle / "course", clone.parent / "course")
    shutil.rmtree(course / "graders" / "bank")
    (clone / "student_template" / "kkt.py").write_text("def compute_bias(*_): return 0", "utf-8")
    entry = (sys.executable, "-I", "-m", "svmgrade.hosted.classroom50")
    done, result = grade(clone, *entry, course, clone)
    assert (done.returncode, result["max-score"]) == (1, 0)
