"""What a release wrote opens whole. Each folder here is that release's own output, never edited."""

import json
import shutil
import tarfile
import tomllib
from pathlib import Path

import msgspec
import pytest

from svmgrade.course.config import load_course
from svmgrade.errors import SvmgradeError
from svmgrade.judge.client import Judge
from svmgrade.results import Result
from svmgrade.update import Manifest
from tests.batch.classes import RIGHT, Teacher, scores
from tests.batch.conftest import warm_pool  # noqa: F401
from tests.support import ROOT, lost, one_file

pytestmark = pytest.mark.usefixtures("warm_pool")

each_release = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name
)


def holds(new, old):
    """Whether `new` has all the data of `old`. It may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@each_release
def test_its_results_lose_no_field(release):
    stored = [path.read_bytes() for path in release.glob("output/results/*.json")]
    assert len(stored) >= 3
    for text in stored:
        assert holds(json.loads(Result.from_json(text).to_json()), json.loads(text))


@each_release
def test_its_assignment_file_opens(release, tmp_path):
    shutil.copy(release / "assignment.toml", tmp_path)
    shutil.copytree(ROOT / "graders", tmp_path / "graders")
    course = load_course(tmp_path)
    stages = tomllib.loads((release / "assignment.toml").read_text(encoding="utf-8"))["stages"]
    assert (course.max_score, [stage.name for stage in course.all_stages]) == (100, list(stages))


def teacher_with(release, folder):
    teacher = Teacher(folder)
    shutil.copytree(Path(__file__).with_name(release) / "output", teacher.out)
    return teacher


def test_a_folder_of_0_1_0_keeps_seed_grades_adjustments_and_gradebook(tmp_path):
    teacher = teacher_with("0.1.0", tmp_path)
    before = json.loads((teacher.out / "results/wrong.json").read_bytes())
    teacher.download({"late.py": RIGHT})
    assert teacher.run() == {"damaged": "1", "late": "2", "right": "2", "wrong": "0.5"}
    assert teacher.uploaded() == {"1": "10", "2": "2.5", "3": "5", "4": "10"}
    assert Result.from_json((teacher.out / "results/late.json").read_bytes()).seed == 7
    assert holds(json.loads((teacher.out / "results/wrong.json").read_bytes()), before)


@pytest.fixture
def teacher(tmp_path):
    shutil.copytree(Path(__file__).with_name("0.1.1") / "download", tmp_path / "class")
    return teacher_with("0.1.1", tmp_path)


def test_a_folder_of_0_1_1_gives_the_same_marks_and_knows_which_are_its_own(teacher):
    before, uploaded = scores(teacher.out), (teacher.out / "gradebook.csv").read_bytes()
    assert "--only linear_kernel" in teacher.refused(only=[])
    assert teacher.run() == before
    assert teacher.outcome.changes == []
    assert teacher.uploaded() == {"101": "10", "102": "2.5", "103": "5", "104": "10", "105": "10"}

    teacher.edit("adjustments.csv", "0.5", "1.5")
    teacher.run(gradebook=teacher.export(uploaded))
    assert teacher.uploaded()["102"] == "7.5"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("grades.csv", "by-mail,2", "by-mail,1"), ("gradebook.csv", "s6,A,1,", "s6,A,1,7")],
)
def test_a_mark_typed_into_a_folder_of_0_1_1_is_not_lost(teacher, name, old, new):
    teacher.edit(name, old, new)
    with pytest.raises(SvmgradeError, match=f"{name} was edited"):
        teacher.run()
    assert new.encode() in (teacher.out / name).read_bytes()


def test_a_folder_of_0_1_1_is_not_regraded_on_a_course_that_does_not_fit(teacher):
    for path in teacher.out.glob("results/*.json"):
        path.write_bytes(path.read_bytes().replace(b'"max_score":1,', b'"max_score":7,'))
    assert "Name its course once" in teacher.refused()


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_a_term_gives_the_same_marks_with_its_own_course(tmp_path, version):
    term = shutil.copytree(Path(__file__).with_name(version), tmp_path / "term")
    teacher = teacher_with(version, tmp_path)
    before, uploaded = scores(teacher.out), teacher.uploaded("Username")
    options = {"course": str(term / "course"), "milestone": "first", "only": []}
    assert teacher.run("term/download", **options) == before
    assert (teacher.outcome.changes, teacher.uploaded("Username")) == ([], uploaded)
    assert uploaded == {"s1": "18", "s2": "8", "s3": "7.5", "s4": "18", "s5": "19", "s7": "12"}

    course = load_course(term / "course")
    assert (course.max_score, course.full_marks) == (102, 112)
    assert [task.hidden for task in course.tasks if task.hidden] == [("mercer",)]


@pytest.fixture
def resubmitted(tmp_path):
    """In this term of 0.2.0, all but eve handed in again after lines were written for them."""
    shutil.copytree(
        Path(__file__).with_name("0.2.0") / "resubmissions", tmp_path, dirs_exist_ok=True
    )
    teacher = Teacher(tmp_path)
    teacher.out = tmp_path / "output"
    ledger = teacher.out / ".svmgrade/memory.json"
    course = json.loads(ledger.read_bytes()) | {"course": str(tmp_path / "course")}
    ledger.write_text(json.dumps(course), encoding="utf-8")
    return teacher


def test_what_waited_in_0_2_0_still_waits_and_a_changed_mark_is_listed(resubmitted):
    teacher, only = resubmitted, ["linear_kernel", "why"]
    for _ in range(2):
        marks = teacher.run("second", only=only)
        assert {name: mark or teacher.kinds(name)[-1] for name, mark in marks.items()} == {
            "ann_101": "NO_TIME",  # her first attempt may have been on time
            "bob_102": "CHANGED_ANSWER",
            "cy_103": "OLD_SET",
            "di_104": "NO_TIME",
            "eve_105": "6",
        }
    assert teacher.run("first", only=only)["ann_101"] == "10"
    assert teacher.run("second", only=only)["ann_101"] == "10"


def test_a_regrade_in_a_folder_of_0_2_0_changes_no_other_mark(resubmitted):
    with pytest.raises(SvmgradeError, match=r"such as ann_101: 6\.4 -> ungraded .*rules of this"):
        resubmitted.run(None, regrade="eve")
    assert scores(resubmitted.out)["ann_101"] == "6.4"


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_the_list_of_files_of_a_release_opens(version):
    folder = Path(__file__).with_name(version) / "release"
    stored = json.loads((folder / ".svmgrade-release.json").read_bytes())
    assert holds(msgspec.to_builtins(Manifest.read(folder)), stored)
    assert "student_template/kernels.py" in stored["files"]


def test_a_full_copy_of_the_0_2_0_course_still_grades_and_explains(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.2.0") / "course.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    wrong = "def rbf_kernel(A, B, gamma): return np.exp(gamma * ((A[:, None] - B) ** 2).sum(2))"
    work = one_file(tmp_path, f"def linear_kernel(A, B): return A @ B.T\n{wrong}")
    course = load_course(tmp_path / "course").select(["linear_kernel", "rbf_kernel"])
    with Judge(course) as judge:
        result = judge.grade(work)
    assert (lost(result), result.diagnosis_errors) == ({"rbf_kernel"}, [])
    assert result.tasks[1].checks[0].cause
