"""Every attempt is kept, and handing in again late never lowers a mark."""

import json
import os
import shutil
import subprocess

import pytest

from tests.batch.classes import HALF, MARGINS, RIGHT, TASK, WRONG, grades
from tests.batch.courses import DEADLINE, one_task_course
from tests.batch.exports import canvas_export
from tests.submission.support import zipped

LAST_DAY = f"{DEADLINE}last_day = 2026-10-28\n"
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git to make the clones")


@pytest.fixture
def marks(teacher):
    course = str(one_task_course(teacher.folder, deadline=LAST_DAY))

    def run(files=None, name="class", **options):
        if files is not None:
            teacher.download(files, name)
        return list(teacher.run(name, course=course, only=[], **options).values())

    return run


def on(day, name="hw.py", login="ann"):
    return f"SVM_{login}_attempt_2026-10-{day}-12-00-00_{name}"


@pytest.mark.parametrize(
    ("first", "day", "second", "mark", "counts"),
    [
        (RIGHT, 30, f"{RIGHT}# One more comment\n", "90", 1),
        (RIGHT, 25, WRONG, "90", 1),
        (RIGHT, 25, "\0", "90", 1),
        (HALF, 26, RIGHT, "72", 2),
        (HALF, 29, RIGHT, "45", 1),
        (RIGHT, 24, HALF, "45", 2),
    ],
)
def test_which_attempt_counts(teacher, marks, first, day, second, mark, counts):
    marks({on(23): first})
    assert marks({on(day): second}) == [mark]
    assert f"attempt {counts}, from" in (teacher.out / "feedback/ann.html").read_text("utf-8")


def test_a_late_upload_that_changes_no_code_is_no_new_attempt(teacher, marks):
    marks({"ann_101_501_hw.zip": zipped({"hw.py": HALF})})
    teacher.adjust("101,set 30,Oral exam")
    marks()
    again = zipped({"hw.py": HALF.replace("\n", "  # why not\r\n\r\n"), "README.md": "Hello"})
    assert marks({"ann_LATE_101_502_hw-1.zip": again}) == ["30"]
    assert teacher.outcome.judged == 0


@pytest.mark.parametrize("second", [{"kernels.py": RIGHT}, {"fixed.py": RIGHT}])
def test_a_resubmission_of_one_file_waits_with_both_scores(teacher, second):
    files = {on(22, "kernels.py"): WRONG, on(22, "margins.py"): MARGINS}
    teacher.download(files | {on(23, name): code for name, code in second.items()})
    only = [TASK, "functional_margins"]
    assert teacher.run(only=only) == {"ann": ""}
    (wait,) = teacher.waits("ann")
    assert (wait.kind.name, "scores 2" in wait.reason, "1 scored 2" in wait.reason) == (
        "PARTIAL",
        True,
        True,
    )
    teacher.settle("ann", "adjustments.csv", POINTS="4")
    assert teacher.run(only=only) == {"ann": "4"}


def test_a_resubmission_under_another_name_does_not_wait(teacher):
    teacher.download({on(22, "draft.py"): RIGHT, on(23, "final.py"): HALF})
    assert teacher.run() == {"ann": "1"}


def pull(*attempts, due="2026-10-25T06:59:59Z"):
    """A pull of one student. Each attempt is its file, its time, and Canvas's flag."""
    listed = [
        {"number": n, "submitted": time, "due": due, "late": late, "files": {file: "hw.py"}}
        for n, (file, time, late) in enumerate(attempts, 1)
    ]
    student = {"id": 101, "name": "ann", "attempts": listed}
    notes = json.dumps({"takes_late_penalty": False, "due": due, "students": [student]})
    return {"canvas.json": notes} | {file: {"a": RIGHT, "b": HALF}[file] for file, *_ in attempts}


def test_an_earlier_canvas_file_can_be_handed_in_again(marks):
    attempts = [(file, f"2026-10-2{day}T12:00:00Z", False) for day, file in enumerate("aba")]
    assert [marks(pull(*attempts[:count])) for count in (1, 2, 3)] == [["90"], ["45"], ["90"]]


def test_a_zip_with_newer_files_shows_that_an_earlier_file_was_handed_in_again(marks):
    marks({"ann_101_501_hw.py": RIGHT}, "1.zip")
    assert marks({"ann_101_502_hw.py": HALF}, "2.zip") == marks(None, "1.zip") == ["45"]
    assert marks({"ann_101_501_hw.py": RIGHT, "bob_102_503_hw.py": WRONG}, "3.zip", add=True) == [
        "90",
        "0",
    ]


def test_a_due_date_that_was_moved_in_canvas_alone_costs_nothing(teacher, marks):
    assert marks(pull(("a", "2026-10-26T12:00:00Z", False), due="2026-10-27T06:59:59Z")) == [""]
    assert teacher.kinds("ann_101") == ["DEADLINE"]
    assert len(teacher.listed("The LMS has another deadline")) == 1
    one_task_course(teacher.folder, deadline=LAST_DAY.replace("10-24", "10-26"))
    assert marks() == ["90"]
    assert teacher.listed("The LMS has another deadline") == []


def test_the_instructor_can_take_the_courses_side(teacher, marks):
    marks(pull(("a", "2026-10-26T12:00:00Z", False), due="2026-10-27T06:59:59Z"))
    teacher.settle("ann_101", "roster.csv")
    assert marks() == ["72"]


def commit(clone, time, files):
    for name, text in files.items():
        (clone / name).write_text(text, encoding="utf-8")
    for command in (["init"], ["add", "."], ["commit", "-m", "Work"]):
        subprocess.run(
            ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *command],
            cwd=clone,
            env=os.environ | {"GIT_COMMITTER_DATE": f"2026-10-{time}T19:00:00Z"},
            check=True,
            capture_output=True,
        )


@needs_git
def test_a_clone_is_graded_at_each_commit_that_may_count(teacher, marks):
    histories = {
        "ann": [(22, WRONG), (24, RIGHT), (30, None)],  # then only the README changes
        "bob": [(24, HALF), (25, RIGHT), (28, None)],
        "cy": [(24, RIGHT), (26, HALF)],
        "di": [(24, WRONG), (26, RIGHT), (27, HALF)],
    }
    path = teacher.download({f"ml-svm-{user}/README.md": "" for user in histories})
    for user, commits in histories.items():
        for day, code in commits:
            commit(path / f"ml-svm-{user}", day, {"hw.py": code} if code else {"README.md": "Hi"})
    subprocess.run(["git", "gc"], cwd=path / "ml-svm-bob", check=True, capture_output=True)
    assert marks() == ["90", "81", "90", "72"]
    teacher.write("roster.csv", "student,due\ndi,2026-10-27\n")
    assert marks()[3] == "45"


@pytest.mark.parametrize("repository", ["ann", "group-1"])
def test_classroom_50s_team_mates_get_rows_and_are_found_by_address(teacher, repository):
    address = f"https://github.example/org/ml-svm-{repository}/compare/a...b"
    scores = (
        "username,first_name,last_name,email,datetime,submission_tag,submitted_by,review_url,late\n"
        f"ann,Ann,Lee,s1@example.org,2026-10-24T10:00:00Z,submit/1,bob,{address},false\n"
        f"bob,Bob,Roe,,2026-10-24T10:00:00Z,submit/1,bob,{address},false\n"
        "cy,Cy,Poe,s3@example.org,,,,,\n"
    )
    teacher.download({f"ml-svm-{repository}/hw.py": RIGHT, "scores.csv": scores})
    export = teacher.export(canvas_export({"s1@example.org": "", "Roe Bob": "", "s3": ""}))
    assert teacher.run(gradebook=export) == {"ann": "2", "bob": "2"}
    assert teacher.uploaded() == {"101": "2", "102": "2"}


def test_a_regrade_asks_which_attempt_it_replaces_if_that_decides_the_time(teacher, marks):
    assert marks({on(23): HALF, on(26): WRONG}) == ["45"]
    (teacher.folder / "mended.py").write_text(RIGHT, encoding="utf-8")
    assert "--attempt 1 or 2" in teacher.refused("mended.py", regrade="ann")
    assert teacher.run("mended.py", regrade="ann", attempt=2) == {"ann": "72"}
    assert marks() == ["72"]


def test_a_regrade_changes_no_other_mark_after_the_course_was_edited(teacher, marks):
    marks(
        {on(25): HALF, on(25, login="bob"): RIGHT},
        gradebook=teacher.export(canvas_export({"ann": "", "bob": ""}, points=90)),
    )
    settings = teacher.folder / "course/assignment.toml"
    text = settings.read_text("utf-8").replace("2026", "2027").replace("= 90", "= 50")
    settings.write_text(f"{text}[limits]\ncall_seconds = 7\n", encoding="utf-8")
    (teacher.folder / "mended.py").write_text(RIGHT, encoding="utf-8")
    assert teacher.run("mended.py", regrade="ann") == {"ann": "81", "bob": "81"}
    assert [change.student for change in teacher.outcome.changes] == ["ann"]
    assert teacher.uploaded() == {"101": "81", "102": "81"}
    assert teacher.listed("The course has changed")
    assert grades(teacher.out)["bob"]["max_score"] == "90"


def test_an_adapter_is_part_of_what_a_verdict_depends_on(teacher):
    teacher.download({"ann.py": RIGHT, "bob.py": RIGHT})
    teacher.run()
    teacher.write("adapters/ann.py", "import student\n")
    teacher.write("adapters/nobody.py", "import student\n")
    assert [teacher.run() and teacher.outcome.judged for _ in range(2)] == [1, 0]
    assert teacher.listed("An adapter") == ["adapters/nobody.py"]
