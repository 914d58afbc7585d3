import shutil
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from tests.batch.classes import RIGHT, TASK, WRONG
from tests.canvas.server import DUE, TEACHER, TOKEN
from tests.support import svmgrade

pytestmark = pytest.mark.usefixtures("warm_pool")
BATCH = ["batch", "canvas-42", "--only", TASK, *(["--no-confine"] * (sys.platform != "linux"))]
EXPORT = ["--gradebook", "canvas-42/export.csv"]


@pytest.fixture
def grade(run, canvas):
    """Pulls and grades. The one task has 2 points, and the assignment in Canvas has 10."""

    def pull_and_batch(*adjustments, options=EXPORT):
        run("canvas", "pull", canvas.address)
        Path("graded").mkdir(exist_ok=True)
        Path("graded/adjustments.csv").write_text(
            "\n".join(["student,points,reason", *adjustments])
        )
        return run(*BATCH, *options)

    return pull_and_batch


@pytest.fixture
def push(run, canvas):
    return lambda **options: run("canvas", "push", canvas.address, "--yes", **options)


def enrol(canvas, count, **facts):
    return [canvas.enrol(101 + n, f"Lee, {'ABCDEFG'[n]}", RIGHT, **facts) for n in range(count)]


def page_counts(canvas):
    return {user: len(one.comments) for user, one in canvas.students.items() if one.comments}


def test_from_pull_to_push_with_the_real_commands(canvas, tmp_path):
    canvas.enrol(101, "Müller, Ann", RIGHT)
    canvas.enrol(102, "Roy, Bo", WRONG)
    options = {"cwd": tmp_path, "env": {"CANVAS_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"}}
    canvas.fail("PUT", (429, b""))
    pulled = svmgrade("canvas", "pull", canvas.address, **options)
    next_command = pulled.stdout.splitlines()[-1].split()[2:]
    graded = svmgrade(*next_command, *BATCH[2:], "--jobs", 1, **options)
    pushed = svmgrade("canvas", "push", canvas.address, "--yes", **options)
    for done in (pulled, graded, pushed):
        assert done.returncode == 0, done.stderr
        assert TOKEN not in done.stdout + done.stderr
    assert canvas.scores() == {101: 10, 102: 0}
    assert canvas.pages(102) == [(tmp_path / "graded/feedback/roybo_102.html").read_bytes()]


def test_it_shows_the_changes_and_asks(run, canvas, grade):
    enrol(canvas, 1)
    grade("101,-0.5,style")
    for typed in ("", "\n", "n\n"):
        said = run("canvas", "push", canvas.address, typed=typed, fails=True)
        assert "Lee, A (101): no mark -> 7.5, with a new page" in said
    assert canvas.count("PUT|POST") == 0
    run("canvas", "push", canvas.address, typed="y\n")
    assert canvas.scores() == {101: 7.5}


def test_a_repeat_posts_nothing_and_a_regrade_only_what_changed(canvas, grade, push):
    canvas.late_percent = 10
    enrol(canvas, 4, submitted=DUE + timedelta(hours=1))
    grade()
    push()
    grade()
    assert "nothing to post" in push()
    grade("102,-1,copied")
    push()
    assert canvas.scores() == {101: 10, 102: 5, 103: 10, 104: 10}
    assert page_counts(canvas) == {101: 1, 102: 2, 103: 1, 104: 1}
    assert canvas.gradings == [101, 102, 103, 104, 102]


@pytest.mark.parametrize(
    ("step", "answer", "after_acting"),
    [("PUT", None, True), ("PUT", (504, b""), True), ("PUT", None, False), ("success", None, True)],
)
def test_a_failure_halfway_posts_nothing_twice(canvas, grade, push, step, answer, after_acting):
    enrol(canvas, 3)
    grade()
    canvas.fail(step, answer, skip=1, after_acting=after_acting)
    assert "Run the same command again" in push(fails=True)
    push()
    assert canvas.gradings == [101, 102, 103]
    assert page_counts(canvas) == {101: 1, 102: 1, 103: 1}


def test_a_mark_whose_answer_was_lost_is_still_ours(canvas, grade, push):
    enrol(canvas, 1)
    grade(options=[])
    canvas.fail("PUT", None, after_acting=True)
    push(fails=True)
    grade("101,-1,copied", options=[])
    push()
    assert canvas.scores() == {101: 5}


def test_what_is_not_ours_to_change_is_left_and_listed(canvas, grade, push):
    marked, excused, waiting, again, missing, uploaded, _ = enrol(canvas, 7)
    canvas.submit(waiting.id, {"svm.zip": "not a zip"})
    grade()
    grade("106,-1,copied")
    marked.score, marked.grader = 3.0, 4
    excused.excused = True
    canvas.submit(again.id, {"svm.py": WRONG})
    missing.score = 0.0  # by Canvas's policy for missing work
    uploaded.score, uploaded.grader = 10.0, TEACHER  # only an older gradebook.csv had this mark
    said = " ".join(push().split())
    assert canvas.scores() == {101: 3, 105: 10, 106: 10, 107: 10}
    assert page_counts(canvas) == {105: 1, 107: 1}
    assert "to get ours) - Lee, A (101): 3 stays, and ours is 10" in said
    assert "Excused in Canvas - Lee, B" in said
    assert "(see index.html) - Lee, C" in said
    assert "(pull and grade again) - Lee, D" in said


def test_a_person_may_put_an_earlier_mark_of_ours_back(canvas, grade, push):
    (student,) = enrol(canvas, 1)
    for adjustments in ([], ["101,-1,copied"]):
        grade(*adjustments)
        push()
    student.score = 10.0
    assert "10 stays" in push()


def test_a_mark_entered_during_the_push_and_a_refusal_stop_nobody_else(canvas, grade, push):
    _, second, _ = enrol(canvas, 3)
    grade()
    canvas.fail("GET.*/submissions/101", lambda: vars(second).update(score=1.0, grader=4))
    canvas.fail("PUT", (400, {"error": "This assignment is in a closed grading period"}))
    said = push(fails=True)
    assert canvas.scores() == {102: 1, 103: 10}
    assert "Refused by Canvas\n    - Lee, A" in said
    assert "a moment ago (run again)\n    - Lee, B" in said


def test_a_mark_that_canvas_did_not_keep_is_reported(canvas, grade, push):
    enrol(canvas, 1)
    grade()
    here = f"{canvas.site}/api/v1/courses/7/assignments/42/submissions/101"
    canvas.fail("PUT", (302, b"", {"Location": here}))  # the request goes on as a GET
    assert "was sent 10, but shows no mark" in push(fails=True)


def test_a_group_gets_its_mark_once_and_each_member_a_page(canvas, grade, push):
    *_, excused = enrol(canvas, 3, group=61)
    grade()
    excused.excused = True
    push()
    assert (canvas.scores(), canvas.gradings) == ({101: 10, 102: 10}, [101])
    assert page_counts(canvas) == {101: 1, 102: 1}


def test_each_member_gets_their_own_page_whatever_the_order_of_ids(canvas, grade, push):
    canvas.enrol(102, "Abe, Al", group=61)
    canvas.enrol(101, "Zu, Zoe", RIGHT, group=61)
    grade("102,,For Al only", "101,,For Zoe only")
    push()
    (als,), (zoes,) = canvas.pages(102), canvas.pages(101)
    assert (b"For Al only" in als, b"For Zoe only" in zoes) == (True, True)


def test_a_page_is_shown_under_the_latest_attempt(canvas, grade, push):
    student = canvas.enrol(101, "Lee, A", RIGHT)
    first = student.files
    canvas.submit(101, {"svm.py": WRONG}, DUE - timedelta(minutes=30))
    grade()
    canvas.submit_again(101, first, DUE)
    assert "pull and grade again" in push(fails=True)
    grade()
    push()
    assert (student.score, [comment["attempt"] for comment in student.comments]) == (10, [3])


def test_an_assignment_that_is_worth_nothing_gets_no_marks(canvas, grade, push):
    enrol(canvas, 1)
    grade(options=[])
    canvas.settings["points_possible"] = 0.0
    assert "worth 0 points" in push(fails=True)
    assert canvas.count("PUT|POST") == 0


def test_a_groups_mark_is_not_copied_over_a_members_own(canvas, grade, push):
    enrol(canvas, 2, group=61)
    canvas.enrol(103, "Roy, Bo", group=62, score=2.0, grader=4)
    canvas.enrol(104, "Roy, Cy", RIGHT, group=62)
    grade("102,-1,did less")
    assert "Assign grades to each student individually" in push()
    assert canvas.count("PUT|POST") == 0
    canvas.settings["grade_group_students_individually"] = True
    push()
    assert canvas.scores() == {101: 10, 102: 5, 103: 2, 104: 10}


def test_a_folder_of_another_assignment_or_class_is_refused(run, canvas, grade, push):
    assert "not an output folder" in push(fails=True)
    students = enrol(canvas, 2)
    other = ["canvas", "push", canvas.address.replace("/42", "/43"), "--yes"]
    grade(options=[])
    assert f"pulled from {canvas.address}" in run(*other, fails=True)
    for student in students:
        canvas.submit(student.id, {"essay.py": ""})
    assert "other files" in push(fails=True)
    for student in students:
        del canvas.students[student.id]
    assert "not in that course" in push(fails=True)
    for student in students:
        canvas.students[student.id] = student.earlier[0]
    shutil.rmtree("graded")
    Path("canvas-42/canvas.json").rename("canvas.json")  # what is left is as in Canvas's zip
    run(*BATCH, *EXPORT)
    assert 'the column "SVM (42)"' in run(*other, fails=True)
    canvas.settings["grading_type"] = "pass_fail"
    assert "takes no points" in push(fails=True)
    assert canvas.count("PUT|POST") == 0
    canvas.settings["grading_type"] = "points"
    push()
    assert f"pushed to {canvas.address}" in run(*other, fails=True)


def test_a_late_penalty_is_taken_once(run, canvas, grade, push):
    run("init", "course")
    settings = Path("course/assignment.toml")
    text = settings.read_text(encoding="utf-8")
    late = "\n[late]\npercent_per_day = 10\n"
    settings.write_text(f"due = {DUE.isoformat()}\n{text}{late}", encoding="utf-8")
    two_days_late, extended, forgiven = enrol(canvas, 3, submitted=DUE + timedelta(hours=25))
    extended.due, forgiven.status = DUE + timedelta(days=1), "none"
    grade(options=[*EXPORT, "--course", "course"])
    canvas.late_percent = 5
    assert "taken only once" in push(fails=True)
    canvas.late_percent = None
    push()
    assert canvas.scores() == {101: 8, 102: 9, 103: 10}
    canvas.late_percent = 5
    grade()
    push()
    assert two_days_late.score == 10
