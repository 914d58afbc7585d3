"""An output folder is one assignment of one class."""

import shutil
import tarfile

import pytest

from tests.authoring.courses import edit
from tests.batch.classes import HALF, MARGINS, RIGHT, TASK, WRONG, grades
from tests.batch.exports import canvas_export
from tests.support import ROOT, svmgrade

BOTH = [TASK, "functional_margins"]
POINTS = "linear_kernel = { values = 1, mercer = 1 }"


@pytest.fixture
def own_course(tmp_path):
    with tarfile.open(ROOT / "tests/stored/0.1.1/course.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    edit(tmp_path / "course/assignment.toml", POINTS, "linear_kernel = { values = 9, mercer = 1 }")
    return tmp_path / "course"


def test_the_folder_remembers_its_course_and_export(teacher, own_course):
    teacher.download({"ann.py": RIGHT, "bob.py": WRONG})
    export = teacher.export(canvas_export({"ann": "", "bob": ""}, points=100))
    teacher.run(course=str(own_course), gradebook=export)
    export.unlink()
    teacher.download({"ann.py": RIGHT, "bob.py": HALF}, "new.zip")
    assert teacher.run("new.zip") == {"ann": "10", "bob": "1"}
    assert teacher.uploaded() == {"101": "100", "102": "10"}
    assert f"(the course in {own_course}" in teacher.said
    assert "not with the built-in course" in teacher.refused(course="svm")

    moved = shutil.move(own_course, own_course.with_name("moved"))
    assert "no longer there" in teacher.refused()
    assert teacher.run("new.zip", course=str(moved))["ann"] == "10"


def test_another_course_is_refused(teacher, own_course):
    teacher.download({"ann.py": RIGHT})
    teacher.run()
    assert "was graded with the built-in course" in teacher.refused(course=str(own_course))


def test_a_change_to_the_course_reaches_everyone_and_is_listed(teacher, own_course):
    teacher.download({"ann.py": RIGHT, "bob.py": HALF})
    teacher.run(course=str(own_course))
    edit(own_course / "assignment.toml", "values = 9, mercer = 1", "values = 7, mercer = 0")
    assert teacher.run() == {"ann": "7", "bob": "0"}
    assert teacher.outcome.judged == 0
    assert "ann: 10 -> 7 (the points changed)" in teacher.said

    teacher.download({"ann.py": RIGHT})
    edit(own_course / "graders/test_kernels.py", 'dots(p.A, p.B), "K")', 'dots(p.A, p.B), "K", 99)')
    assert teacher.run() == {"ann": "7", "bob": "7"}
    assert "bob: 0 -> 7 (the checks or the grader changed)" in teacher.said


def test_inside_ones_own_course_a_command_must_name_the_course(own_course):
    (own_course / "work.py").write_text(RIGHT, encoding="utf-8")
    for command in (["grade", "../work.py"], ["batch", "."]):
        done = svmgrade(*command, cwd=own_course / "handout")
        assert done.returncode == 1
        assert f"Add --course {own_course}" in done.stderr
    done = svmgrade("grade", "work.py", "--only", TASK, "--course", "svm", cwd=own_course)
    assert "(the built-in course svm" in done.stdout


@pytest.mark.parametrize("only", [[], BOTH, ["functional_margins"]])
def test_a_milestones_folder_takes_no_other_tasks(teacher, only):
    teacher.download({"ann.py": RIGHT})
    teacher.run()
    assert f"holds the marks for --only {TASK}" in teacher.refused(only=only)


def test_a_folder_keeps_to_one_column_unless_that_was_a_mistake(teacher):
    teacher.download({"ann.py": RIGHT})
    teacher.run(gradebook=teacher.export(canvas_export({"ann": ""}, "Midterm exam (6)")))
    assert 'fills the column "Midterm exam (6)"' in teacher.said
    both = teacher.export(canvas_export({"ann": ","}, "Midterm (6),Final (7)", "2,2"))
    teacher.run(gradebook=both)
    assert 'the column "Midterm (6)", not "Final (7)"' in teacher.refused(column="Final")
    (teacher.out / "gradebook.csv").unlink()
    teacher.run(column="Final")
    assert teacher.uploaded() == {"101": "2"}


@pytest.mark.parametrize("files", [{}, {"ann.py": WRONG, "new.py": RIGHT}])
def test_a_look_at_fewer_tasks_changes_no_file(teacher, files):
    first = {"ann.py": RIGHT + MARGINS, "bob.py": WRONG}
    teacher.download(first)
    teacher.run(only=BOTH, gradebook=teacher.export(canvas_export({"ann": ""})))
    before = teacher.files()
    teacher.download(first | files)
    teacher.run(only=[TASK])
    assert teacher.files() == before
    assert f"ann: {0 if files else 2}\n" in teacher.said
    assert "no file was changed" in teacher.said


def test_another_section_is_refused_unless_it_is_added(teacher):
    teacher.download(dict.fromkeys(["li_wei.py", "ann.py", "bob.py"], RIGHT))
    teacher.run(gradebook=teacher.export(canvas_export({"li_wei": "", "ann": "", "eve": ""})))
    teacher.download({"li_wei.py": WRONG, "cy.py": WRONG}, "b")
    section_b = teacher.export(canvas_export({"li_wei": "", "ann": "", "cy": ""}, first_id=201))
    assert "lacks 2 of the 3 students" in teacher.refused("b")
    assert "such as cy" in teacher.refused("b", gradebook=section_b)

    teacher.download({"eve.py": HALF}, "mail")
    assert teacher.run("mail")["eve"] == "1"

    teacher.download({"cy.py": WRONG}, "b")
    assert teacher.run("b", gradebook=section_b, add=True)["cy"] == "0"
    assert teacher.uploaded() == {"203": "0"}
    assert "ann: fits ann (line 4), but had the id 102" in teacher.said


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("ann.py", "ann"),
        ("ann_101_501_hw.py", "ann_101"),
        ("ann_7_assignsubmission_file/hw.py", "ann_7"),
    ],
)
def test_work_that_came_by_mail_stays_until_newer_work_comes(teacher, file, name):
    teacher.download({file: WRONG}, "first.zip")
    teacher.run("first.zip")
    teacher.download({f"{name}/one.py": RIGHT, f"{name}/two.py": f"{RIGHT}# again\n"}, "mail")
    assert teacher.run("mail") == {name: "2"}
    assert f"{name}: 0 -> 2 (a new submission)" in teacher.said
    teacher.download({file: WRONG}, "second.zip")
    for download in ("first.zip", "second.zip"):
        assert teacher.run(download) == {name: "2"}
        assert teacher.listed("The download holds an older") == [name]

    teacher.download({file.replace("501", "502"): HALF}, "third.zip")
    assert teacher.run("third.zip") == teacher.run("mail") == {name: "1"}
    (teacher.out / f"results/{name}.json").unlink()
    assert teacher.run("first.zip") == {name: "0"}


def test_the_time_of_an_attempt_decides_whatever_order_the_downloads_come_in(teacher):
    def attempt(day, code):
        teacher.download({f"SVM_ann_attempt_2026-05-0{day}-09-00-00_hw.py": code}, f"{day}.zip")
        return teacher.run(f"{day}.zip")["ann"]

    assert [attempt(2, RIGHT), attempt(1, HALF), attempt(3, WRONG), attempt(4, RIGHT)] == [
        *("2", "2", "0", "2")
    ]
    assert grades(teacher.out)["ann"]["submitted"] == "2026-05-04 09:00:00"
