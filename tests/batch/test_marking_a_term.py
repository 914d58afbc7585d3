"""From a download to the upload files, with deadlines, groups and written questions."""

import re
import zipfile

import pytest

from svmgrade.course.questions import PLACEHOLDER, Question
from tests.batch.classes import HALF, RIGHT, WRONG, grades
from tests.batch.courses import one_task_course
from tests.submission.support import notebook, zipped
from tests.support import svmgrade

QUESTION = """
[questions.duality]
points = 10
text = "Why solve the dual?"
rubric = ["Kernels: 6", "Sparsity: 4"]
"""
PLACE = Question(10, "Why solve the dual?").answer_place("duality")


def answer(text):
    return PLACE.replace(PLACEHOLDER, text)


def export(*logins):
    rows = "".join(f"Student,{login.title()},{login},\n" for login in logins)
    return f'Last Name,First Name,Username,"SVM [Total Pts: 50 Score] |7"\n{rows}'


def attempt(login, time, files):
    return {f"SVM_{login}_attempt_2026-10-{time}_{name}": text for name, text in files.items()}


@pytest.fixture
def run(teacher):
    course = str(one_task_course(teacher.folder, QUESTION))
    return lambda *args, **options: teacher.run(*args, course=course, only=[], **options)


def test_a_class_from_download_to_upload_with_every_mark_worked_out_by_hand(teacher, run):
    work = {"hw.py": RIGHT, "answers.md": answer("Because of <b>kernels</b>.")}
    first = {
        **attempt("ann", "24-23-58-00", {"hw.py": RIGHT, "report.pdf": "%PDF ann"}),
        **attempt("bob", "26-00-30-00", {"hw.ipynb": notebook(RIGHT)}),
        **attempt("cy", "27-12-00-00", {"hw.zip": zipped(work)}),
        **attempt("di", "25-08-00-00", work | {"hw.py": HALF}),
        **attempt("flo", "24-10-00-00", work | {"hw.py": WRONG}),
        **attempt("hal", "24-11-00-00", work),
    }
    teacher.download(first, "first.zip")
    teacher.write("roster.csv", "student,group,due\ncy,,2026-10-27\ndi,Red,\neve,red,\n")
    logins = ("ann", "bob", "cy", "di", "eve", "flo", "gus", "hal", "ivy")
    marks = run("first.zip", gradebook=teacher.export(export(*logins)))
    assert marks == dict.fromkeys(("ann", "bob", "cy", "di", "eve", "flo", "hal"), "")
    assert teacher.uploaded("Username") == {}
    assert teacher.kinds("ann") == ["UNMARKED"]

    sheet = (teacher.out / "answers/sheet.csv").read_text(encoding="utf-8")
    for name, points in {"ann": "10,Clear", "bob": "5,", "cy": "7.5,", "flo": "4,"}.items():
        sheet = re.sub(rf"({name},duality,\w+,),", rf"\g<1>{points}", sheet)
    teacher.write("marks/first.csv", sheet)
    teacher.write(
        "marks/second.csv",
        "Student;Question;Points\ncy;Duality;7,5\neve;duality;8\nhal;duality;6\n",
    )
    teacher.adjust("ann,,Well done", "hal,-25%,No plots", "eve,2,Poster", "gus,set 30,Oral exam")
    teacher.download(first | attempt("flo", "25-23-59-00", work), "second.zip")
    assert run("second.zip") == {
        "ann": "100",  # 90 + 10
        "bob": "76",  # (90 + 5) x 0.8: a day and 31 minutes is two days begun
        "cy": "97.5",  # 90 + 7.5, within the extension, and two equal marks count once
        "di": "47.7",  # (45 + 8) x 0.9
        "eve": "49.7",  # the group's 47.7, + 2
        "flo": "84.6",  # (90 + 4) x 0.9: the resubmission is exactly one day late
        "hal": "72",  # (90 + 6) - 25%
        "Gus Student": "30",
    }
    assert teacher.uploaded("Username") == dict(
        zip(logins, ("50", "38", "48.75", "23.85", "24.85", "42.3", "15", "36"), strict=False)
    )
    assert teacher.listed("In the gradebook, with no submission") == ["Ivy Student (line 10)"]
    assert grades(teacher.out)["eve"]["duality"] == "8"
    page = (teacher.out / "feedback/bob.html").read_text(encoding="utf-8")
    for step in ("duality", "2 days late", "That costs 20%", "-19"):
        assert step in page
    assert "Well done" in (teacher.out / "feedback/ann.html").read_text(encoding="utf-8")

    teacher.write("roster.csv", "student,due\nbob,2026-10-26T01:00\n")
    teacher.write("marks/third.csv", "student,question,points\nann,duality,9\n")
    marks = run("second.zip")
    assert (marks["bob"], marks["ann"]) == ("95", "")
    assert "bob: 76 -> 95 (the late penalty changed" in teacher.said
    assert "10 (marks/first.csv, line 2) and 9 (marks/third.csv, line 2)" in teacher.said


def test_a_mark_waits_when_its_answer_has_changed(teacher, run):
    teacher.download({"ann/hw.py": RIGHT, "ann/answers.md": answer("First."), "bob.py": RIGHT})
    teacher.write("marks/ta.csv", "student,question,points,comment\nann,duality,3,Short\n")
    assert run()["ann"] == "93"
    teacher.download({"ann/hw.py": RIGHT, "ann/answers.md": answer("Better."), "bob.py": RIGHT})
    assert run()["ann"] == ""
    assert teacher.kinds("ann") == ["CHANGED_ANSWER"]
    teacher.write("marks/ta.csv", "student,question,points,comment\nann,duality,3,Shorter\n")
    assert run()["ann"] == ""
    teacher.write("marks/new.csv", "student,question,version,points,comment,items,overrules")
    teacher.settle("ann", "marks/new.csv", POINTS="9")
    assert run()["ann"] == "99"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (
            "marks/a.csv",
            "student,question,points\nann,dualty,3\n",
            "a.csv, line 2: there is no question",
        ),
        ("marks/a.csv", "student,question,points\nann,duality,11\n", "from 0 to 10"),
        ("marks/a.csv", "student,question,points\nann,duality,7,5\n", "7,5 reads as two cells"),
        ("marks/a.csv", "anne,duality,3\nstudent,question,points\n", "line 1: there is no student"),
        ("marks/a.xlsx", "PK", "a.xlsx is not a CSV file"),
        ("roster.csv", "student,due\nann,10/11/2026 12:00\n", "line 2: due is '10/11/2026 12:00'"),
        ("roster.csv", "student,submitted\nann,2026-10-25\n", "no clear date and time"),
        ("roster.csv", "student,group\nann,a\nann,b\n", "line 3: ann has another group"),
    ],
)
def test_a_line_that_cannot_be_applied_stops_the_run(teacher, run, name, text, said):
    teacher.download({"ann.py": RIGHT})
    teacher.write(name, text)
    assert said in teacher.refused(course=str(teacher.folder / "course"), only=[])


def test_marks_typed_into_the_prepared_sheet_are_not_lost(teacher, run):
    teacher.download({"ann.py": RIGHT})
    run()
    teacher.edit("answers/sheet.csv", ",,", ",5,")
    assert "move this file to marks/" in teacher.refused(only=[])


def test_a_group_with_two_submissions_and_no_times_waits(teacher):
    teacher.write("roster.csv", "student,group\nann,Red\nbob,Red\ncy,Team 2\ndi,Team 2\n")
    teacher.adjust("Team 2,-1,Late")
    teacher.download({"ann.py": RIGHT, "bob.py": WRONG, "team_2.py": RIGHT})
    assert teacher.run() == {"ann": "", "bob": "", "cy": "1", "di": "1"}
    assert "different submissions from ann and bob" in teacher.said


def test_a_canvas_groups_file_counts_for_all_its_members(teacher):
    text = 'Student,ID,Section,SVM (7)\n"Lee, Ann",5001,A,\n"Roe, Bob",5002,A,\n'
    teacher.write("roster.csv", "student,group\nAnn Lee,Team 1\n5002,Team 1\n")
    teacher.download({"team_1_5001_9001_svm.py": RIGHT})
    teacher.run(gradebook=teacher.export(text))
    assert teacher.uploaded() == {"5001": "2", "5002": "2"}


@pytest.mark.parametrize(
    ("file", "folder"),
    [
        ("Ann_Lee_7_assignsubmission_file/hw.py", "Ann Lee_7_assignsubmission_file"),
        ("11-9 - Ann Lee - Sep 20, 2024 115 PM/hw.py", "11-9 - Ann Lee"),
    ],
)
def test_feedback_goes_back_in_the_zip_that_the_lms_takes(teacher, file, folder):
    teacher.download({file: RIGHT})
    (name,) = teacher.run()
    with zipfile.ZipFile(teacher.out / "feedback.zip") as archive:
        assert archive.namelist() == [f"{folder}/feedback.html"]
        assert (
            archive.read(archive.namelist()[0])
            == (teacher.out / f"feedback/{name}.html").read_bytes()
        )


def test_one_command_regrades_one_student(teacher):
    teacher.download({"ann_101_501_hw.py": WRONG, "bob_102_502_hw.py": RIGHT})
    teacher.run()
    teacher.run(None, regrade="102")
    assert (teacher.outcome.judged, teacher.outcome.review.cases) == (1, {})
    (teacher.folder / "mended.py").write_text(HALF, encoding="utf-8")
    done = svmgrade("regrade", "ann", "mended.py", cwd=teacher.folder)
    assert "ann_101: 0 -> 1 (a new submission)" in done.stdout
    assert "linear_kernel" in done.stdout
    assert teacher.run() == {"ann_101": "1", "bob_102": "2"}
    assert "Did you mean bob_102" in teacher.refused(None, regrade="bob_12")


def test_each_milestone_has_its_own_folder_and_maximum(teacher):
    more = '[milestones.a]\nonly = ["linear_kernel"]\n'
    more += '[milestones.b]\nonly = ["linear_kernel", "duality"]\n'
    course = one_task_course(teacher.folder, QUESTION + more)
    teacher.download({"ann.py": RIGHT})
    svmgrade("batch", "class", "--course", course, "--milestone", "a", cwd=teacher.folder)
    teacher.out = teacher.folder / "graded-a"
    assert grades(teacher.out)["ann"]["max_score"] == "90"
    for milestone in (None, "b"):
        assert "holds the marks for --milestone a" in teacher.refused(only=[], milestone=milestone)


def test_groups_with_similar_names_stay_apart(teacher):
    groups = {"ann": "Lab 1 Team 2", "bob": "Lab 2 Team 1", "cy": "G 1-2", "di": "G 12"}
    lines = "".join(f"{name},{group}\n" for name, group in groups.items())
    teacher.write("roster.csv", f"student,group\n{lines}eve,lab1 team2\n")
    teacher.adjust("lab 2 team 1,0.5,Poster")
    teacher.download({"ann.py": RIGHT, "bob.py": WRONG, "cy.py": RIGHT, "di.py": WRONG})
    assert teacher.run() == {"ann": "2", "bob": "0.5", "cy": "2", "di": "0", "eve": "2"}


GRADESCOPE_TEAM = """submission_1:
  :submitters: [{":name": Ann, ":sid": "101"}, {":name": Bob, ":sid": "102"}]
  :created_at: 2026-10-24 08:30:00 Z
"""


@pytest.mark.parametrize(
    "download",
    [
        {"submission_1/hw.py": WRONG, "submission_metadata.yml": GRADESCOPE_TEAM},
        {
            "ann_101_501_hw.py": WRONG,
            "bob_102_501_hw.py": WRONG,
            "roster.csv": "student,group\n101,Red\n102,Red\n",
        },
    ],
)
def test_a_regrade_counts_for_the_whole_team(teacher, download):
    teacher.download(download)
    teacher.run()
    (teacher.folder / "mended.py").write_text(RIGHT, encoding="utf-8")
    assert list(teacher.run("mended.py", regrade="102").values()) == ["2", "2"]
    assert list(teacher.run().values()) == ["2", "2"]


def test_answers_that_come_later_are_a_newer_submission(teacher, run):
    files = {"Ann_7_assignsubmission_file/hw.py": RIGHT}
    teacher.download(files)
    teacher.adjust("7,set 50,No answers")
    assert run() == {"Ann_7": "50"}
    teacher.download(files | {"Ann_7_assignsubmission_file/answers.md": answer("Here.")})
    assert run() == {"Ann_7": ""}


def test_a_groups_page_in_the_zip_holds_no_personal_adjustment(teacher):
    teacher.write("roster.csv", "student,group\nann,Red\nbob,Red\n")
    teacher.download({"11-9 - Red - Sep 20, 2024 115 PM/hw.py": RIGHT})
    teacher.adjust("ann,-1,Absent")
    teacher.run()
    with zipfile.ZipFile(teacher.out / "feedback.zip") as archive:
        assert b"Absent" not in archive.read("11-9 - Red/feedback.html")
    teacher.adjust("ann,-1,Absent", "bob,1,Led the team")
    teacher.run()
    assert teacher.listed("Not in feedback.zip") == ["ann, bob"]


def marked(teacher, points):
    """Return the sheet as it is now, with these points on every line."""
    return (teacher.out / "answers/sheet.csv").read_text("utf-8").replace(",,", f",{points},")


@pytest.mark.parametrize("has_versions", [True, False])
def test_a_mark_from_an_older_sheet_does_not_go_to_a_newer_answer(teacher, run, has_versions):
    teacher.download({"ann/hw.py": RIGHT, "ann/answers.md": answer("Only inner products.")})
    run()
    sheet = marked(teacher, 10) if has_versions else "student,question,points\nann,duality,10\n"
    teacher.download({"ann/hw.py": RIGHT, "ann/answers.md": answer("No idea.")})
    run()
    teacher.write("marks/slow.csv", sheet)
    assert run() == {"ann": ""}
    teacher.write("marks/new.csv", marked(teacher, 1))
    assert run() == {"ann": "91"}


def test_a_student_who_changes_group_takes_no_written_mark_along(teacher, run):
    answers = {"bob": "Only inner products.", "cy": "No idea."}
    teacher.download(
        {
            f"{n}/{f}": t
            for n, a in answers.items()
            for f, t in [("hw.py", RIGHT), ("answers.md", answer(a))]
        }
    )
    teacher.write("roster.csv", "student,group\nann,Red\nbob,Red\ncy,Blue\n")
    teacher.write("marks/ta.csv", "student,question,points\nann,duality,10\n")
    assert run() == {"ann": "100", "bob": "100", "cy": ""}
    teacher.write("roster.csv", "student,group\nann,Blue\nbob,Red\ncy,Blue\n")
    assert run() == {"ann": "", "bob": "100", "cy": ""}


def test_work_waits_for_its_group_when_the_one_who_handed_it_in_has_moved(teacher):
    teacher.download({"ann.py": RIGHT})
    teacher.write("roster.csv", "student,group\nann,Red\nbob,Red\ncy,Blue\n")
    teacher.run()
    teacher.edit("roster.csv", "ann,Red", "ann,Blue")
    assert teacher.run() == {"ann": "", "bob": "", "cy": ""}
    teacher.settle("bob", "roster.csv")
    assert teacher.run() == {"bob": "2"}


def test_work_of_doubtful_group_does_not_hide_the_groups_own(teacher, run):
    files = {"hw.py": RIGHT, "answers.md": PLACE}
    teacher.download(
        attempt("ann", "22-12-00-00", files)
        | attempt("bob", "23-12-00-00", files | {"hw.py": WRONG})
        | attempt("ann", "26-12-00-00", files | {"hw.py": HALF})
    )
    teacher.write("roster.csv", "student,group\nann,Blue\nbob,Red\ncy,Red\n")
    run()
    teacher.edit("roster.csv", "bob,Red", "bob,Blue")
    assert run()["ann"] == ""
    teacher.settle("ann", "roster.csv")
    assert run()["ann"] == "90"


def test_an_untouched_answer_gets_zero_unless_there_is_another_document(teacher, run):
    files = {"hw.py": RIGHT, "answers.md": PLACE}
    both = {f"{name}/{file}": text for name in ("ann", "bob") for file, text in files.items()}
    teacher.download(both | {"bob/report.pdf": "%PDF"})
    assert run() == {"ann": "90", "bob": ""}


def test_a_marker_can_overrule_another(teacher, run):
    teacher.download({"ann/hw.py": RIGHT, "ann/answers.md": answer("Kernels.")})
    teacher.write("marks/a.csv", "student,question,points\nann,duality,3\n")
    header = "student,question,points,comments,items,overrules\n"
    teacher.write("marks/b.csv", f"{header}ann,duality,6,'- Fine,names kernels (+6),a.csv: 3\n")
    assert run() == {"ann": "96"}
    (step,) = teacher.outcome.rows[0].mark.steps
    assert (step.comment, step.items) == ("- Fine", "names kernels (+6)")
    teacher.edit("marks/a.csv", "3", "4")
    assert (run(), teacher.kinds("ann")) == ({"ann": ""}, ["CONFLICT"])
