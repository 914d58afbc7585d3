"""The wheel, installed away from the checkout, with every elective stage switched on."""

import csv
import shutil
import zipfile

import pytest

from tests.batch.classes import marks_in
from tests.support import REFERENCE, ROOT, linux_only, one_file, python, svmgrade


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    assert python("-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT).returncode == 0
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def run(wheel, tmp_path):
    def installed(*args):
        done = svmgrade(*args, cwd=tmp_path, env={"PYTHONPATH": str(wheel)})
        assert done.returncode == 0, done.stderr
        return done.stdout

    return installed


def test_the_wheel_adds_one_import_name_and_carries_the_course(wheel):
    assert [p.name for p in wheel.iterdir() if p.suffix not in (".dist-info", ".pth")] == [
        "svmgrade"
    ]
    (metadata,) = wheel.glob("*.dist-info")
    assert svmgrade("--version").stdout.split() == metadata.stem.split("-")
    code = "from svmgrade.course.config import load_course; print(load_course().root)"
    root = python("-c", code, env={"PYTHONPATH": str(wheel)}).stdout.strip()
    assert root == str((wheel / "svmgrade" / "_course").resolve())


@linux_only
def test_student_code_cannot_read_the_installed_reference(run, wheel, tmp_path):
    secret = str(wheel / "svmgrade" / "_course" / "reference" / "smo.py")
    path = one_file(tmp_path, f"def linear_kernel(A, B): return open({secret!r}).read()")
    assert "PermissionError" in run("grade", path, "--only", "linear_kernel")


@linux_only
def test_electives_that_are_on_reach_the_release_the_reports_and_the_gradebook(
    run, course, tmp_path
):
    run("init", "own")
    settings = tmp_path / "own" / "assignment.toml"
    electives = [stage for stage in course.all_stages if not stage.enabled]
    switches = "".join(f"\n[stages.{stage.name}]\nenabled = true" for stage in electives)
    settings.write_text(settings.read_text(encoding="utf-8") + switches, encoding="utf-8")
    assert (len(electives), course.max_score) == (6, 100)

    run("release", "release", "--course", "own")
    shutil.copytree(REFERENCE, tmp_path / "class" / "s1")
    export = "Student,ID,SIS Login ID,Section,SVM (7)\nPoints Possible,,,,{}\nOne,1,s1,A,{}\n"
    total = sum(task.max_score for task in course.all_tasks)
    (tmp_path / "export.csv").write_text(export.format(total, ""), encoding="utf-8")
    run("batch", "class", "--course", "own", "--gradebook", "export.csv", "--seed", "0")

    out = tmp_path / "graded"
    assert marks_in((out / "gradebook.csv").read_bytes(), "ID") == {"1": str(total)}
    (row,) = csv.DictReader((out / "grades.csv").read_text(encoding="utf-8-sig").splitlines())
    for stage in electives:
        for part in ("student_template/{}.py", "graders/test_{}.py", "handout/{}.md"):
            assert (tmp_path / "release" / part.format(stage.name)).is_file()
        for page in ("feedback/s1.html", "index.html"):
            assert stage.name in (out / page).read_text(encoding="utf-8")
        assert [row[task.name] for task in stage.tasks] == [str(t.max_score) for t in stage.tasks]
