"""A rerun grades only what changed, and nothing that happens to a run loses a grade."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count

import pytest

from svmgrade.authoring.new_course import copy_course
from svmgrade.batch.execution.local_pool import LocalPool
from svmgrade.batch.run import Batch, run_batch
from svmgrade.batch.store import Verdicts, open_store
from svmgrade.course.config import load_course
from svmgrade.errors import SvmgradeError
from svmgrade.results import Result
from tests.authoring.courses import edit
from tests.batch.classes import RIGHT, TASK, WRONG, grades, numbered, scores, write_folder
from tests.batch.exports import BRIGHTSPACE

CONFINE = sys.platform == "linux"
BOTH = RIGHT + "def functional_margins(X, y, w, b):\n    return y * (X @ w + b)\n"


@pytest.fixture(scope="module")
def first_run(course, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    write_folder(folder / "class", {"a.py": BOTH, "b.py": WRONG, "c.ipynb": "{"})
    chosen = course.select([TASK, "functional_margins"])
    batch = Batch(course=chosen, path=folder / "class", out=folder / "out", jobs=1, confine=CONFINE)
    assert run_batch(batch).judged == 3
    assert scores(batch.out) == {"a": "4", "b": "0", "c": ""}
    return batch


@pytest.fixture
def batch(first_run, tmp_path):
    """A class that has been graded once."""
    shutil.copytree(first_run.out.parent, tmp_path, dirs_exist_ok=True)
    return replace(first_run, path=tmp_path / "class", out=tmp_path / "out")


def edited_course(batch, folder, file, old, new):
    copy_course(batch.course, folder)
    edit(folder / file, old, new)
    return replace(batch, course=load_course(folder).select(batch.course.chosen))


def seed_of(batch):
    return json.loads((batch.out / "results/a.json").read_bytes())["seed"]


def test_only_changed_content_is_graded_again(batch):
    os.utime(batch.path / "a.py")
    assert run_batch(batch).judged == 0
    write_folder(batch.path, {"b.py": RIGHT})
    assert run_batch(batch).judged == 1
    assert scores(batch.out) == {"a": "4", "b": "2", "c": ""}


def test_points_a_dropped_check_and_only_rescale_and_destroy_nothing(batch, tmp_path):
    points = "linear_kernel = { values = 1, mercer = 1 }"
    changed = "linear_kernel = { values = 7, mercer = 0 }"
    rescaled = edited_course(batch, tmp_path / "course", "assignment.toml", points, changed)
    assert run_batch(rescaled).judged == 0
    assert grades(batch.out)["a"]["score"] == grades(batch.out)["a"]["max_score"] == "9"

    (batch.path / "c.ipynb").unlink()
    assert run_batch(replace(batch, course=batch.course.select([TASK]))).judged == 0
    assert scores(batch.out)["a"] == "2"
    assert run_batch(replace(batch, course=batch.course.select(["scale_gamma"]))).judged == 2
    assert run_batch(batch).judged == 0
    assert scores(batch.out) == {"a": "4", "b": "0", "c": ""}


def test_a_changed_check_grades_again(batch, tmp_path):
    edited = edited_course(batch, tmp_path / "course", "graders/test_kernels.py", "\n", "\n\n")
    assert run_batch(edited).judged == 3


def test_another_seed_counts_for_one_run_and_the_secret_stays(batch):
    secret = seed_of(batch)
    assert run_batch(replace(batch, seed=5)).judged == 3
    assert seed_of(batch) == 5
    assert run_batch(batch).judged == 0
    assert seed_of(batch) == secret


def test_the_first_seed_is_kept_unless_it_is_the_public_one(tmp_path):
    with open_store(tmp_path / "a") as store:
        assert (store.seed(7), store.seed(None)) == (7, 7)
    with open_store(tmp_path / "b") as store:
        assert store.seed(0) == 0
        assert store.seed(None) > 10**6


def test_a_missing_student_keeps_the_grade_until_the_result_is_deleted(batch):
    (batch.path / "a.py").unlink()
    outcome = run_batch(batch)
    assert scores(batch.out)["a"] == "4"
    assert [cases for name, cases in outcome.attention.items() if "Missing" in name] == [["a"]]
    (batch.out / "results/a.json").unlink()
    run_batch(batch)
    assert list(scores(batch.out)) == ["b", "c"]
    assert not (batch.out / "feedback/a.html").exists()


def test_a_student_whom_the_lms_renames_stays_one_student(batch):
    shutil.rmtree(batch.path)
    for name in ("old_7_1_a.py", "new_7_1_a.py"):
        shutil.rmtree(batch.path, ignore_errors=True)
        write_folder(batch.path, {name: BOTH})
        run_batch(batch)
    assert scores(batch.out) == {"a": "4", "b": "0", "c": "", "old_7": "4"}


def test_a_roster_says_who_is_who(batch, tmp_path):
    github = "identifier,github_username,github_id,name\ns1,A,9,\n"
    write_folder(batch.path, {"classroom_roster.csv": github})
    write_folder(batch.out, {"roster.csv": "student;identifier\nb;0042\n"})
    write_folder(tmp_path, {"export.csv": BRIGHTSPACE.format("", "")})
    run_batch(replace(batch, gradebook=tmp_path / "export.csv"))
    assert (batch.out / "gradebook.csv").read_bytes() == BRIGHTSPACE.format(20, 0).encode()


@pytest.mark.parametrize("names_the_export", [False, True])
@pytest.mark.parametrize("is_from_0_1_0", [False, True])
@pytest.mark.parametrize(("only", "score"), [(TASK, "2"), ("scale_gamma", "0")])
def test_a_look_at_fewer_tasks_leaves_gradebook_and_adjustments_alone(
    batch, tmp_path, only, score, is_from_0_1_0, names_the_export
):
    export = BRIGHTSPACE.replace("#s1", "#a").replace("#s2", "#b")
    write_folder(tmp_path, {"export.csv": export.format("", "")})
    write_folder(batch.out, {"adjustments.csv": "student,points\nb,set 3\n"})
    whole = replace(batch, gradebook=tmp_path / "export.csv")
    run_batch(whole)
    if is_from_0_1_0:
        (batch.out / ".svmgrade/tasks.json").unlink()
    part = replace(whole if names_the_export else batch, course=batch.course.select([only]))
    for _ in range(2):
        outcome = run_batch(part)
        assert (batch.out / "gradebook.csv").read_bytes() == export.format(20, 15).encode()
        assert scores(batch.out) == {"a": score, "b": "0", "c": ""}
        assert not outcome.filled
        assert ["gradebook.csv", "adjustments.csv"] in outcome.attention.values()
    assert run_batch(batch).filled
    assert scores(batch.out) == {"a": "4", "b": "3", "c": ""}


@pytest.mark.parametrize("name", ["s2", "#0042", "Student Twö", '"Twö, Student"'])
def test_an_adjustment_may_name_a_student_as_the_gradebook_does(batch, tmp_path, name):
    write_folder(tmp_path, {"export.csv": BRIGHTSPACE.format("", "")})
    write_folder(batch.out, {"roster.csv": "student,identifier\nb,s2\n"})
    write_folder(batch.out, {"adjustments.csv": f"student,points\n{name},1\n"})
    run_batch(replace(batch, gradebook=tmp_path / "export.csv"))
    assert scores(batch.out)["b"] == "1"


def test_a_second_run_on_one_folder_is_refused(batch):
    with open_store(batch.out), pytest.raises(SvmgradeError, match="Another run"):
        run_batch(batch)
    assert run_batch(batch).judged == 0


@pytest.mark.parametrize("faults", [1, 3])
def test_a_fault_of_the_grader_is_retried_and_never_final(batch, monkeypatch, faults):
    calls, grade = count(), LocalPool.grade

    def flaky(judges, snapshot, seed):
        if next(calls) < faults:
            return Verdicts(Result.grader_fault(batch.course, seed, "test"))
        return grade(judges, snapshot, seed)

    monkeypatch.setattr(LocalPool, "grade", flaky)
    write_folder(batch.path, {"b.py": RIGHT})
    stays = faults == 3
    assert len(run_batch(batch).faults) == stays
    assert scores(batch.out)["b"] == ("" if stays else "2")
    assert run_batch(batch).judged == stays
    assert scores(batch.out)["b"] == "2"


def test_a_fault_that_lasts_is_not_retried_for_everyone(batch, monkeypatch):
    calls = []
    fault = Verdicts(Result.grader_fault(batch.course, 5, "test"))
    monkeypatch.setattr(LocalPool, "grade", lambda *_: calls.append(1) or fault)
    assert len(run_batch(replace(batch, seed=5)).faults) == 3
    assert len(calls) == 3 + 1 + 1


def outputs(out):
    paths = [out / "grades.csv", out / "index.html", *out.glob("feedback/*"), *out.glob("code/*/*")]
    return {path.relative_to(out): path.read_bytes() for path in paths}


def test_a_disk_that_fills_at_any_write_loses_nothing(batch, monkeypatch):
    expected = outputs(batch.out)
    for part in ("results", "feedback", "code", ".svmgrade/students"):
        shutil.rmtree(batch.out / part)
    (batch.out / "grades.csv").write_bytes(b"an older one")

    def one_more_write(descriptor):
        if next(writes):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", one_more_write)
    for failures in count():
        writes = count()
        try:
            assert run_batch(batch).judged == 0
        except SvmgradeError:
            assert (batch.out / "grades.csv").read_bytes() == b"an older one"
            assert failures < 50
        else:
            break
    assert failures > 8
    assert outputs(batch.out) == expected


def test_a_killed_run_keeps_its_results_and_ends_as_an_undisturbed_one(course, tmp_path):
    dawdles = f"import time\ndef {TASK}(A, B):\n    time.sleep(0.5)\n    raise ValueError\n"
    path = write_folder(tmp_path / "class", {**numbered(7), "the-last.py": dawdles})
    calm = Batch(
        course=course.select([TASK]), path=path, out=tmp_path / "calm", seed=3, confine=CONFINE
    )
    run_batch(replace(calm, jobs=1))

    out = tmp_path / "killed"
    options = ["--out", out, "--only", TASK, "--seed", "3", *["--no-confine"] * (not CONFINE)]
    with subprocess.Popen([sys.executable, "-m", "svmgrade", "batch", path, *options]) as process:
        while len(list(out.glob("results/*.json"))) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    finished = {path: path.read_bytes() for path in out.glob("results/*.json")}
    assert not (out / "grades.csv").exists()

    assert run_batch(replace(calm, out=out, seed=None, jobs=2)).judged <= 8 - len(finished)
    assert finished == {path: path.read_bytes() for path in finished}
    assert outputs(out) == outputs(calm.out)
    assert not list(out.rglob("*.partial"))
