"""A rerun grades only what changed, and nothing that happens to a run loses a grade."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from svmgrade.authoring import materials
from svmgrade.batch.judging import LocalPool
from svmgrade.batch.ledger import Verdicts
from svmgrade.batch.run import Batch, run_batch
from svmgrade.batch.store import Store
from svmgrade.errors import SvmgradeError
from svmgrade.results import Result
from tests.batch.classes import MARGINS, RIGHT, TASK, WRONG, numbered, scores, write_folder

CONFINE = sys.platform == "linux"
BOTH = RIGHT + MARGINS


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    write_folder(folder / "class", {"a.py": BOTH, "b.py": WRONG, "c.ipynb": "{"})
    only = [TASK, "functional_margins"]
    batch = Batch(
        materials=materials,
        only=only,
        path=folder / "class",
        out=folder / "out",
        jobs=1,
        confine=CONFINE,
    )
    assert run_batch(batch).judged == 3
    assert scores(batch.out) == {"a": "4", "b": "0", "c": ""}
    return batch


@pytest.fixture
def batch(first_run, tmp_path):
    """A class that has been graded once."""
    shutil.copytree(first_run.out.parent, tmp_path, dirs_exist_ok=True)
    return replace(first_run, path=tmp_path / "class", out=tmp_path / "out")


def seed_of(batch):
    return json.loads((batch.out / "results/a.json").read_bytes())["seed"]


def test_only_changed_content_is_graded_again(batch):
    os.utime(batch.path / "a.py")
    assert run_batch(batch).judged == 0
    write_folder(batch.path, {"b.py": RIGHT})
    assert run_batch(batch).judged == 1
    assert scores(batch.out) == {"a": "4", "b": "2", "c": ""}


def test_another_seed_counts_for_one_run_and_the_secret_stays(batch):
    secret = seed_of(batch)
    assert run_batch(replace(batch, seed=5)).judged == 3
    assert seed_of(batch) == 5
    assert run_batch(batch).judged == 0
    assert seed_of(batch) == secret


def test_the_first_seed_is_kept_unless_it_is_the_public_one(tmp_path):
    with Store(tmp_path / "a").locked() as store:
        assert (store.seed(7), store.seed(None)) == (7, 7)
    with Store(tmp_path / "b").locked() as store:
        assert store.seed(0) == 0
        assert store.seed(None) > 10**6


def test_a_missing_student_keeps_the_grade_until_the_result_is_deleted(batch):
    (batch.path / "a.py").unlink()
    outcome = run_batch(batch)
    assert scores(batch.out)["a"] == "4"
    cases = outcome.review.cases["Not in the last download, so the earlier submission counts"]
    assert [case.student for case in cases] == ["a"]
    (batch.out / "results/a.json").unlink()
    run_batch(batch)
    assert list(scores(batch.out)) == ["b", "c"]
    assert not (batch.out / "feedback/a.html").exists()


def test_a_student_whom_the_lms_renames_stays_one_student(batch):
    shutil.rmtree(batch.path)
    for name in ("old_7_1_a.py", "new_7_1_a.py"):
        shutil.rmtree(batch.path, ignore_errors=True)
        write_folder(batch.path, {name: BOTH})
        run_batch(replace(batch, add=True))
    assert scores(batch.out) == {"a": "4", "b": "0", "c": "", "old_7": "4"}


def test_a_second_run_on_one_folder_is_refused(batch):
    with Store(batch.out).locked(), pytest.raises(SvmgradeError, match="Another run"):
        run_batch(batch)
    assert run_batch(batch).judged == 0


@pytest.mark.parametrize("faults", [1, 3])
def test_a_fault_of_the_grader_is_retried_and_never_final(batch, course, monkeypatch, faults):
    calls, grade = count(), LocalPool.grade

    def flaky(judges, snapshot, seed):
        if next(calls) < faults:
            return Verdicts(Result.grader_fault(course, seed, "test"))
        return grade(judges, snapshot, seed)

    monkeypatch.setattr(LocalPool, "grade", flaky)
    write_folder(batch.path, {"b.py": RIGHT})
    stays = faults == 3
    assert len(run_batch(batch).faults) == stays
    assert scores(batch.out)["b"] == ("" if stays else "2")
    assert run_batch(batch).judged == stays
    assert scores(batch.out)["b"] == "2"


def test_a_fault_that_lasts_is_not_retried_for_everyone(batch, course, monkeypatch):
    calls = []
    fault = Verdicts(Result.grader_fault(course, 5, "test"))
    monkeypatch.setattr(LocalPool, "grade", lambda *_: calls.append(1) or fault)
    assert len(run_batch(replace(batch, seed=5)).faults) == 3
    assert len(calls) == 3 + 1 + 1


def outputs(out):
    paths = [out / "grades.csv", out / "index.html", *out.glob("feedback/*"), *out.glob("code/*/*")]
    # A wait's command names the folder, which differs in a copy.
    return {p.relative_to(out): re.sub(rb"--out \S+", b"", p.read_bytes()) for p in paths}


def test_a_disk_that_fills_at_any_write_loses_nothing(batch, monkeypatch):
    expected = outputs(batch.out)
    for part in ("results", "feedback", "code"):
        shutil.rmtree(batch.out / part)
    (batch.out / ".svmgrade/memory.json").unlink()
    (batch.out / "grades.csv").unlink()

    def few_more_writes(descriptor):
        # The class report is written by every run, so the last runs need room for more.
        if next(writes) > max(0, failures - 10):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", few_more_writes)
    for failures in count():
        writes = count()
        try:
            assert run_batch(batch).judged == 0
        except SvmgradeError:
            table = batch.out / "grades.csv"
            assert not table.exists() or table.read_bytes() == expected[Path(table.name)]
            assert failures < 50
        else:
            break
    assert failures > 8
    assert outputs(batch.out) == expected


def test_a_killed_run_keeps_its_results_and_ends_as_an_undisturbed_one(tmp_path):
    dawdles = f"import time\nNAP = time.sleep(1.5)\ndef {TASK}(A, B):\n    return NAP\n"
    path = write_folder(tmp_path / "class", {**numbered(7), "the-last.py": dawdles})
    calm = Batch(
        materials=materials, only=[TASK], path=path, out=tmp_path / "calm", seed=3, confine=CONFINE
    )
    run_batch(replace(calm, jobs=1))

    out = tmp_path / "killed"
    options = ["--out", out, "--only", TASK, "--seed", "3", *["--no-confine"] * (not CONFINE)]
    with subprocess.Popen([sys.executable, "-m", "svmgrade", "batch", path, *options]) as process:
        while len(list(out.glob(".svmgrade/verdicts/*.json"))) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    finished = {path: path.read_bytes() for path in out.glob(".svmgrade/verdicts/*.json")}
    assert not (out / "grades.csv").exists()

    assert run_batch(replace(calm, out=out, seed=None, jobs=2)).judged <= 8 - len(finished)
    assert finished == {path: path.read_bytes() for path in finished}
    assert outputs(out) == outputs(calm.out)
    assert not list(out.rglob("*.partial"))
