"""Nothing that a person wrote is lost or ignored, and an upload does no harm."""

from decimal import Decimal

import pytest

from svmgrade.errors import SvmgradeError
from tests.batch.classes import HALF, RIGHT, WRONG, grades
from tests.batch.courses import one_task_course
from tests.batch.exports import BRIGHTSPACE, UPLOADS, canvas_export


@pytest.fixture
def graded(teacher):
    teacher.download({"ann.py": RIGHT, "bob.py": WRONG})
    teacher.run(
        gradebook=teacher.export(canvas_export({"ann": "", "bob": "", "cy": ""}, points=10))
    )
    return teacher


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("grades.csv", "bob,0,", "bob,1.5,", 'line 3, score of bob is "1.5"'),
        ("grades.csv", "bob,0,", "bob,,", 'line 3, score of bob is ""'),
        ("grades.csv", "0,,,,\n", "0,,,,ask him\n", 'note of bob is "ask him"'),
        ("grades.csv", "0,,,,\n", "0,,,,,B+\n", 'column 10 of bob is "B+"'),
        ("gradebook.csv", "A,0", "A,7.5", 'svm (7) of bob is "7.5"'),
        ("gradebook.csv", "A,0\n", "A,0\ncy,103,cy,A,9\n", "line 5 is new (cy 103 cy A 9)"),
    ],
)
def test_a_typed_cell_stops_the_run(graded, name, old, new, said):
    graded.edit(name, old, new)
    assert said in graded.refused()
    (graded.out / name).rename(graded.out / "mine.csv")
    assert graded.run() == {"ann": "2", "bob": "0"}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("grades.csv", "bob,0,", "bob,1.5,"), ("gradebook.csv", "A,0", "A,7.50")],
)
def test_a_typed_mark_that_is_also_in_the_adjustments_lets_the_run_go_on(graded, name, old, new):
    graded.edit(name, old, new)
    graded.adjust("bob,set 1.5,Oral exam")
    assert graded.run()["bob"] == "1.5"
    assert "bob: 0 -> 1.5 (adjustments.csv changed)" in graded.said
    assert "Oral exam" in (graded.out / "feedback/bob.html").read_text(encoding="utf-8")


def test_sorting_and_saving_in_a_spreadsheet_is_no_edit(graded):
    lines = (graded.out / "grades.csv").read_text(encoding="utf-8-sig").splitlines()
    graded.write("grades.csv", "\r\n".join(sorted(lines)).replace(",", ";").replace(";2;", ";2,0;"))
    graded.download({"ann.py": RIGHT, "bob.py": HALF})
    assert graded.run() == {"ann": "2", "bob": "1"}


def test_only_our_own_marks_are_replaced_unless_asked(graded):
    graded.download({"ann.py": HALF, "bob.py": HALF})
    graded.run(gradebook=graded.export(canvas_export({"ann": "10.00", "bob": "B+"}, points=10)))
    assert graded.uploaded() == {"101": "5"}
    assert graded.listed("Not filled in") == ["bob: B+ stays, and ours is 5"]
    for asked in (True, False):
        graded.run(replace_marks=asked)
        assert graded.uploaded() == {"101": "5", "102": "5"}


def test_a_set_line_does_not_silently_override_newer_work(graded):
    graded.adjust("bob,set 0.5,From the PDF")
    assert graded.run()["bob"] == "0.5"
    graded.download({"ann.py": RIGHT, "bob.py": RIGHT})
    for _ in range(2):
        assert graded.run()["bob"] == ""
        assert "a newer submission has come, which scores 2" in graded.waits("bob")[0].reason
        assert graded.uploaded() == {"101": "10"}
    assert "adjustments.csv" not in (graded.out / "feedback/bob.html").read_text(encoding="utf-8")
    graded.adjust("bob,set 0.5,From the PDF.")
    assert graded.run()["bob"] == ""
    graded.adjust(graded.waits("bob")[0].settle)
    assert graded.run()["bob"] == "0.5"
    graded.adjust()
    assert graded.run()["bob"] == "2"


def test_a_set_line_is_for_the_work_that_its_writer_could_see(graded):
    graded.adjust("bob,set 0.5,From the PDF")
    graded.download({"ann.py": RIGHT, "bob.py": RIGHT})
    assert graded.run()["bob"] == ""


def test_a_late_student_stays_listed_with_their_adjustments(teacher):
    teacher.download({"ann_LATE_101_501_hw.py": RIGHT, "bob_LATE_102_502_hw.py": RIGHT})
    teacher.adjust("ann_101,0.5,Written part")
    teacher.run()
    assert teacher.listed("Late") == [
        "ann_101: +0.5 (Written part)",
        "bob_102: No penalty is taken yet.",
    ]


def test_a_roster_says_who_is_who(teacher):
    github = "identifier,github_username,github_id,name\ns1,A,9,\ns4,,,\n"
    teacher.download({"a.py": RIGHT, "b.py": WRONG, "classroom_roster.csv": github})
    teacher.write("roster.csv", "b;0042\nstudent;identifier\nabsent;s4\n")
    teacher.run(gradebook=teacher.export(BRIGHTSPACE.format("", "")))
    assert (teacher.out / "gradebook.csv").read_text("utf-8") == UPLOADS["Brightspace"].format(
        20, 0
    )
    assert teacher.listed("In the roster") == ["absent (roster.csv, line 3)"]


@pytest.mark.parametrize("name", ["s2", "#0042", "Student Twö", '"Twö, Student"'])
def test_an_adjustment_may_name_a_student_as_the_gradebook_does(teacher, name):
    teacher.download({"b.py": WRONG})
    teacher.write("roster.csv", "student,identifier\nb,s2\n")
    teacher.adjust(f"{name},1,")
    assert teacher.run(gradebook=teacher.export(BRIGHTSPACE.format("", ""))) == {"b": "1"}


@pytest.mark.parametrize(("name", "encoding"), [("jörg", "cp1252"), ("李伟", "gbk")])
def test_a_roster_that_is_not_utf8_stops_the_run(teacher, name, encoding):
    teacher.download({f"{name}.py": RIGHT})
    teacher.write("roster.csv", f"student,identifier\n{name},s2\n".encode(encoding))
    with pytest.raises(SvmgradeError, match=r"roster\.csv, line 2: this is not UTF-8"):
        teacher.run()


@pytest.mark.parametrize("typed", ["li_wie", "lii_wei"])
def test_a_mistyped_student_in_the_roster_gives_no_namesake_the_mark(teacher, typed):
    teacher.download({"li_wei.py": RIGHT, "ann.py": RIGHT})
    teacher.write("roster.csv", f"student,identifier\n{typed},lw2\n")
    teacher.run(gradebook=teacher.export(canvas_export({"Li Wei": "", "lw2": "", "ann": ""})))
    assert teacher.uploaded() == {"103": "2"}
    assert f"{typed!r} (roster.csv, line 2) may be a misspelling" in teacher.said


def moodle(teacher, *statuses, grade=""):
    names = ["Ann", "Bob", "Cy", "Di"][: len(statuses)]
    rows = (
        f"Participant {n},{name},{status},{grade},10,Yes,-,-\n"
        for n, (name, status) in enumerate(zip(names, statuses, strict=True), 1)
    )
    header = (
        "Identifier,Full name,Status,Grade,Maximum grade,Grade can be changed,"
        "Last modified (submission),Last modified (grade)\n"
    )
    files = {f"{name}_{n}_assignsubmission_file/hw.py": RIGHT for n, name in enumerate(names, 1)}
    teacher.download(files)
    return teacher.run(gradebook=teacher.export(header + "".join(rows)))


@pytest.mark.parametrize(
    ("sent", "late", "draft"),
    [
        ("Submitted for grading", " - 2 days 3 hours late", "Draft (not submitted)"),
        ("Zur Bewertung abgegeben", " - 2 Tage zu spät", "Entwurf (nicht abgegeben)"),
    ],
)
def test_moodles_drafts_wait_and_its_late_work_is_listed(teacher, sent, late, draft):
    assert moodle(teacher, sent, sent + late, draft) == {"Ann_1": "2", "Bob_2": "2", "Cy_3": ""}
    rows = grades(teacher.out)
    assert [rows[name]["late"] for name in ("Ann_1", "Bob_2")] == ["no", "yes"]
    assert late in rows["Bob_2"]["note"]
    assert teacher.listed("Late")[0].startswith("Bob_2")
    assert f'"{draft}"' in teacher.waits("Cy_3")[0].reason
    teacher.adjust("Cy_3,set 2,Forgot to press Submit")
    assert teacher.run()["Cy_3"] == "2"


def test_a_second_upload_to_moodle_comes_with_what_to_do(teacher):
    moodle(teacher, "Submitted for grading")
    assert teacher.listed("Moodle skips") == []
    teacher.adjust("Ann_1,-1,Late")
    teacher.run()
    assert teacher.listed("Moodle skips") == ["Ann_1: 10 -> 5"]
    moodle(teacher, "Submitted for grading - Graded", grade="5.00")
    assert teacher.listed("Moodle skips") == []
    assert teacher.uploaded("Full name") == {"Ann": "5"}


@pytest.mark.parametrize("name", ["Roster.csv", "roster.csv.csv", "roster (1).CSV"])
@pytest.mark.parametrize("heading", ["due", "Due date", "Extension"])
def test_a_roster_is_read_under_any_likely_name(teacher, name, heading):
    teacher.download({"SVM_ann_attempt_2026-10-26-12-00-00_hw.py": RIGHT})
    teacher.write(name, f"Student,{heading},# why\nann,2026-10-26,Was ill\n")
    assert teacher.run(course=str(one_task_course(teacher.folder)), only=[]) == {"ann": "90"}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("roster.xlsx", "PK", "roster.xlsx is not a CSV file"),
        ("Adjustments.ods", "PK", "Adjustments.ods is not a CSV file"),
        ("roster.csv", "student,extra days\nann,2\n", "the column 'extra days' would not be read"),
        ("roster.csv", "student,due,deadline\nann,,2026-10-26\n", "'deadline' would not be read"),
        (
            "roster.csv",
            "student,identifier\nann,2.02612E+11\n",
            "line 2: a spreadsheet has rounded",
        ),
        ("roster.csv", "student,due\nann (attempt 2),2026-10-26\n", "line 2: ann has no attempt 2"),
        ("adjustments.csv", "student,points\nann (attempt 2),set 1\n", "ann has no attempt 2"),
    ],
)
def test_what_would_be_passed_over_stops_the_run(graded, name, text, said):
    graded.write(name, text)
    assert said in graded.refused()


def test_a_roster_typed_into_the_download_is_not_passed_over_either(graded):
    graded.download({"ann.py": RIGHT, "Roster.csv": "student,extra days\nann,2\n"})
    assert "Roster.csv, line 1: the column 'extra days'" in graded.refused()


def test_a_column_of_comments_reaches_the_student_and_a_stray_table_is_listed(graded):
    graded.write("adjustments.csv", "student,points,Comments\nbob,1,Good try\n")
    graded.write("extensions.csv", "student,due\n")
    assert graded.run()["bob"] == "1"
    assert "Good try" in (graded.out / "feedback/bob.html").read_text(encoding="utf-8")
    assert graded.listed("Not read") == ["extensions.csv"]


def test_a_time_in_grades_csv_may_be_spelled_anew_but_not_corrected(teacher):
    teacher.download({"SVM_202612345678_attempt_2026-10-11-12-00-30_hw.py": RIGHT})
    teacher.run()
    teacher.edit("grades.csv", "202612345678", "2.02612E+11")
    teacher.edit("grades.csv", "2026-10-11 12:00:30", "10/11/2026 12:00")
    teacher.run()
    teacher.edit("grades.csv", "12:00:30", "11:00:30")
    assert 'submitted of 202612345678 is "2026-10-11 11:00:30"' in teacher.refused()


def test_a_date_that_a_spreadsheet_spells_anew_keeps_its_meaning(teacher):
    teacher.download({"SVM_ann_attempt_2026-11-02-12-00-00_hw.py": RIGHT})
    for due in ("2026-11-02", "11/2/2026", "02/11/2026 0:00"):
        teacher.write("roster.csv", f"student,due\nann,{due}\n")
        assert teacher.run(course=str(one_task_course(teacher.folder)), only=[]) == {"ann": "90"}


def test_a_mark_typed_in_the_lms_stays_even_if_an_earlier_run_once_gave_it(graded):
    graded.adjust("ann,-1,Copied")
    graded.run()
    graded.run(gradebook=graded.export(canvas_export({"ann": "10", "bob": ""}, points=10)))
    assert graded.uploaded() == {"102": "0"}
    assert graded.listed("Not filled in") == ["ann: 10 stays, and ours is 5"]


def test_adjustments_add_up_and_stop_at_zero(graded):
    graded.adjust("ann,set 50%,By hand", "ann,-10%,Late", "bob,1,Poster", "bob,-3,Copied")
    assert graded.run() == {"ann": "0.9", "bob": "0"}
    assert [sum(step.points for step in row.mark.steps) for row in graded.outcome.rows] == [
        Decimal("-1.1"),
        0,
    ]
