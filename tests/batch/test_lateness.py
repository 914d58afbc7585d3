"""The time of a submission on each platform, and what lateness costs."""

import os
import shutil
import subprocess

import pytest

from tests.batch.classes import HALF, RIGHT, Teacher, grades
from tests.batch.courses import DEADLINE, one_task_course


@pytest.fixture
def marks(teacher):
    def run(files, deadline=DEADLINE, **options):
        if files is not None:
            teacher.download(files)
        course = one_task_course(teacher.folder, deadline=deadline)
        return list(teacher.run(course=str(course), only=[], **options).values())

    return run


@pytest.mark.parametrize(
    ("rule", "time", "mark"),
    [
        ("", "2026-10-24 23:59", "90"),
        ("", "2026-10-24 23:59:30", "90"),
        ("", "2026-10-25 00:00", "81"),
        ("", "2026-10-25T06:59:00Z", "90"),
        ("", "26.10.2026 00:00", "72"),
        ("", "2026-11-20 10:00", "0"),
        ("grace_minutes = 15", "2026-10-25 00:14", "90"),
        ("grace_minutes = 15", "2026-10-25 00:15", "81"),
        ("last_day = 2026-10-26", "2026-10-26 23:59", "72"),
        ("last_day = 2026-10-26", "2026-10-27 00:00", "0"),
        ("taken_by_lms = true", "2026-10-27 00:00", "90"),
    ],
)
def test_the_rule_for_late_work(teacher, marks, rule, time, mark):
    teacher.write("roster.csv", f"student,submitted\nann,{time}\n")
    assert marks({"ann.py": RIGHT}, f"{DEADLINE}{rule}\n") == [mark]


def test_days_are_days_of_the_courses_clock_even_when_the_clocks_change(teacher, marks):
    teacher.write("roster.csv", "student,submitted\nann,2026-11-02T07:30Z\n")
    deadline = DEADLINE.replace("10-24", "10-31")
    assert marks({"ann.py": RIGHT}, deadline) == ["72"]
    assert marks(None, f'timezone = "America/Los_Angeles"\n{deadline}') == ["81"]


GRADESCOPE = """submission_1:
  :submitters: [{":name": Ann, ":email": a@example.org}]
  :created_at: 2026-10-25 08:30:00.123456000 +01:00
"""
RECEIPT = "Name: Ann (ann)\nDate Submitted: Sunday, October 25, 2026 3:10:00 AM EDT\n"


@pytest.mark.parametrize(
    ("files", "submitted"),
    [
        ({"submission_1/hw.py": RIGHT, "submission_metadata.yml": GRADESCOPE}, "00:30:00"),
        ({"11-9 - Ann - Oct 25, 2026 115 PM/hw.py": RIGHT}, "13:15:00"),
        ({"11-9 - Ann - 25 octobre 2026 0915/hw.py": RIGHT}, "09:15:00"),
        ({"SVM_ann_attempt_2026-10-25-03-10-00_hw.py": RIGHT}, "03:10:00"),
        (
            {
                "SVM_ann_attempt_2026-10-25-03-10-00_hw.py": RIGHT,
                "SVM_ann_attempt_2026-10-25-03-10-00.txt": RECEIPT,
            },
            "00:10:00",
        ),
    ],
)
def test_the_time_in_a_download(teacher, marks, files, submitted):
    assert marks(files) == ["81"]
    assert [row["submitted"] for row in grades(teacher.out).values()] == [f"2026-10-25 {submitted}"]


def test_late_with_no_time_waits_until_the_roster_gives_one(teacher, marks):
    assert marks({"ann_LATE_101_501_hw.py": RIGHT, "bob_102_502_hw.py": RIGHT}) == ["", "90"]
    assert "by how much is not known" in teacher.waits("ann_101")[0].reason
    teacher.write("roster.csv", "student,submitted\n101,2026-10-25 10:00\n")
    assert marks(None) == ["81", "90"]


@pytest.mark.parametrize(("has_own_policy", "mark"), [("false", "81"), ("true", "90")])
def test_the_penalty_is_not_taken_where_canvas_takes_its_own(teacher, marks, has_own_policy, mark):
    pulled = {
        "ann_LATE_101_501_hw.py": RIGHT,
        "roster.csv": "student,submitted\n101,2026-10-25T10:00:00Z\n",
        "canvas.json": f'{{"takes_late_penalty": {has_own_policy}}}',
    }
    assert marks(pulled) == [mark]
    assert marks({"ann_101.py": RIGHT + "# by e-mail"}) == [mark]


def test_a_mistyped_extension_is_not_ignored(teacher, marks):
    teacher.write("roster.csv", "student,due\nannabell,2026-10-30\n")
    assert marks({"SVM_annabel_attempt_2026-10-25-03-10-00_hw.py": RIGHT}) == [""]
    assert "'annabell' (roster.csv, line 2) may be a misspelling" in teacher.said


ENGLISH = "Identifier,Full name,Status,Grade,Maximum grade,Grade can be changed,Last modified (submission),Last modified (grade)"  # noqa: E501
GERMAN = "ID,Name,Status,Bewertung,Bestwertung,Änderbar,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)"  # noqa: E501


@pytest.mark.parametrize(
    ("header", "status", "time", "mark"),
    [
        (ENGLISH, "Submitted for grading - 1 day late", "Monday, 26 October 2026, 1:00 AM", "72"),
        (
            ENGLISH,
            "Submitted for grading - Extension granted until: Tuesday, 27 October 2026, 9:00 AM",
            "Monday, 26 October 2026, 1:00 AM",
            "90",
        ),
        (ENGLISH, "Submitted for grading - 1 day late", "-", ""),
        (GERMAN, "Abgegeben - 2 Stunden zu spät", "Sonntag, 25. Oktober 2026, 02:00", "81"),
    ],
)
def test_the_time_in_moodles_worksheet(teacher, marks, header, status, time, mark):
    export = teacher.export(f'{header}\nParticipant 7,Ann,"{status}",,90,Yes,"{time}",-\n')
    assert marks({"Ann_7_assignsubmission_file/hw.py": RIGHT}, gradebook=export) == [mark]


def test_a_worksheet_that_is_older_than_the_submission_clears_nothing(teacher, marks):
    row = 'Participant 7,Ann,Submitted for grading,,90,Yes,"Friday, 23 October 2026, 1:00 AM",-'
    export = teacher.export(f"{ENGLISH}\n{row}\n")
    assert marks({"Ann_7_assignsubmission_file/hw.py": HALF}, gradebook=export) == ["45"]
    assert marks({"Ann_7_assignsubmission_file/hw.py": RIGHT}) == [""]
    assert marks(None, gradebook=teacher.export(f"{ENGLISH}\r\n{row}\r\n")) == [""]
    row = row.replace("Friday, 23", "Sunday, 25").replace("grading", "grading - 1 hour 1 min late")
    assert marks(None, gradebook=teacher.export(f"{ENGLISH}\n{row}\n")) == ["81"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git to make the clones")
def test_a_commit_shows_lateness_but_does_not_clear_it(teacher, marks):
    times = {
        "ann": "2026-10-24T10:00:00Z",
        "bob": "2026-10-25T10:00:00Z",
        "cy": "2026-10-24T10:00:00Z",
    }
    scores = "username,datetime,late\nann,,false\nbob,,\ncy,,true\n"
    path = teacher.download(
        {f"ml-svm-{user}/hw.py": RIGHT for user in times} | {"scores.csv": scores}
    )
    for user, time in times.items():
        clone = path / f"ml-svm-{user}"
        commands = [["init"], ["add", "."], ["commit", "-m", "Work"], *[["gc"]] * (user == "bob")]
        for command in commands:
            subprocess.run(
                ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *command],
                cwd=clone,
                env=os.environ | {"GIT_COMMITTER_DATE": time},
                check=True,
                capture_output=True,
            )
        (clone / ".git/config").write_text("[not a setting that git could read", encoding="utf-8")
    assert marks(None) == ["90", "81", ""]
    teacher.write("roster.csv", "student,due\nbob,2026-10-25\n")
    assert marks(None) == ["90", "90", ""]


def test_an_extension_moves_the_last_day(teacher, marks):
    teacher.write("roster.csv", "student,due,submitted\nann,2026-10-30,2026-10-31 10:00\n")
    assert marks({"ann.py": RIGHT}, f"{DEADLINE}last_day = 2026-10-26\n") == ["81"]


def test_a_typed_time_stays_with_its_attempt_however_a_spreadsheet_spells_it(teacher, marks):
    teacher.write("roster.csv", "student,submitted\n101,2026-11-02 10:00:30\n")
    assert marks({"ann_LATE_101_501_hw.py": HALF}) == ["4.5"]
    teacher.write("roster.csv", "student,submitted\n101,2026-10-25 10:00:30\n")
    assert marks(None) == ["40.5"]
    assert marks({"ann_LATE_101_777_hw.py": RIGHT}) == [""]
    teacher.write("roster.csv", "student;submitted\r\n101;10/25/2026 10:00\r\n")
    assert marks(None) == [""]
    teacher.settle("ann_101", "roster.csv", TIME="2026-10-29 10:00")
    assert marks(None) == ["45"]


def test_a_group_in_moodle_shares_its_time_and_extension(teacher, marks):
    rows = (
        'Participant 7,Ann,Submitted for grading - 2 days late,,90,Yes,"27 October 2026, 1:00",-\n'
        'Participant 8,Bob,"No submission - Extension granted until: 26 October 2026, 9:00"'
        ",,90,Yes,-,-\n"
    )
    teacher.write("roster.csv", "student,group\nAnn,Red\nBob,Red\n")
    export = teacher.export(f"{ENGLISH}\n{rows}")
    assert marks({"Ann_7_assignsubmission_file/hw.py": RIGHT}, gradebook=export) == ["81", "81"]


def worksheet(teacher, **times):
    delays = {
        "2026-10-25 09:00": " - 9 hours 1 min late",
        "2026-10-26 09:00": " - 1 day 9 hours late",
    }
    states = {
        n: f"Submitted{delays.get(t, '')}" if t else "No submission" for n, t in times.items()
    }
    rows = (
        f"Participant {number},{name},{states[name]},,90,Yes,{time or '-'},-"
        for number, (name, time) in enumerate(times.items(), 7)
    )
    return teacher.export("\n".join([ENGLISH, *rows, ""]))


ANN, BOB = "Ann_7_assignsubmission_file/hw.py", "Bob_8_assignsubmission_file/hw.py"


@pytest.mark.parametrize("names", [("Ann", "Bob"), ("Bob", "Ann")])
def test_a_groups_first_time_counts_for_equal_work_and_its_last_for_other_work(
    teacher, marks, names
):
    teacher.write("roster.csv", "student,group\n" + "".join(f"{name},Red\n" for name in names))
    export = worksheet(teacher, Ann="2026-10-26 09:00", Bob="2026-10-24 09:00")
    assert marks({ANN: RIGHT, BOB: RIGHT}, gradebook=export) == ["90", "90"]

    (teacher.folder / "mail.py").write_text(HALF, encoding="utf-8")
    assert list(teacher.run("mail.py", regrade="Ann").values()) == ["45", "45"]

    other = Teacher(teacher.folder)
    other.out = teacher.folder / "other"
    other.write("roster.csv", (teacher.out / "roster.csv").read_text(encoding="utf-8"))
    other.download({ANN: RIGHT, BOB: HALF})
    options = {"course": str(teacher.folder / "course"), "only": [], "gradebook": export}
    assert list(other.run(**options).values()) == ["72", "72"]


def test_times_in_the_roster_settle_which_submission_of_a_group_counts(teacher, marks):
    teacher.write("roster.csv", "student,group\nann,Red\nbob,Red\n")
    assert marks({"ann.py": HALF, "bob.py": RIGHT}) == ["", ""]
    times = "ann,Red,2026-10-23 09:00\nbob,Red,2026-10-24 09:00\n"
    teacher.write("roster.csv", f"student,group,submitted\n{times}")
    assert marks(None) == ["90", "90"]
    assert "ann: ungraded -> 90 (the late penalty changed, or the time" in teacher.said


def test_work_by_mail_and_a_later_submission_belong_to_one_student(teacher, marks):
    export = worksheet(teacher, Ann="2026-10-24 09:00", Bob="")
    marks({ANN: RIGHT}, gradebook=export)
    (teacher.folder / "mail.py").write_text(HALF, encoding="utf-8")
    assert teacher.run("mail.py", regrade="Bob") == {"Ann_7": "90", "Bob": "45"}
    assert teacher.listed("No time is known") == ["Bob"]
    export = worksheet(teacher, Ann="2026-10-24 09:00", Bob="2026-10-25 09:00")
    assert marks({ANN: RIGHT, BOB: RIGHT}, gradebook=export) == ["90", "81"]
    assert teacher.uploaded("Identifier") == {"Participant 7": "90", "Participant 8": "81"}


def test_moodle_gets_no_mark_above_its_maximum(teacher, marks):
    teacher.adjust("Ann,5,Poster")
    assert marks({ANN: RIGHT}, gradebook=worksheet(teacher, Ann="2026-10-24 09:00")) == ["95"]
    assert teacher.uploaded("Identifier") == {"Participant 7": "90"}
    assert teacher.listed("Moodle skips a mark above") == ["Ann_7: 90, not 95"]


def test_a_worksheet_in_another_zone_costs_nothing_until_it_is_exported_again(teacher, marks):
    def export(first, second):
        rows = f"Participant 7,Ann,Submitted,,90,Yes,{first},-\n"
        rows += f"Participant 8,Bob,Submitted - 20 hours 1 min late,,90,Yes,{second},-\n"
        return teacher.export(f"{ENGLISH}\n{rows}")

    assert marks(
        {ANN: RIGHT, BOB: RIGHT}, gradebook=export("2026-10-25 07:00", "2026-10-26 05:00")
    ) == ["", ""]
    assert len(teacher.listed("The LMS has another deadline")) == 1
    assert marks(None, gradebook=export("2026-10-24 22:00", "2026-10-25 20:00")) == ["90", "81"]


@pytest.mark.parametrize("usual", ["24. Oktober 2026 23:59", ""])
def test_overrides_in_a_german_worksheet(teacher, marks, usual):
    header = GERMAN.replace("Status,", "Status,Beginn,Fällig,Letzte Abgabe,")
    end, time = "30. Oktober 2026 23:59", "27. Oktober 2026 10:00"
    rows = (
        f"Teilnehmer/in7,Ann,Abgegeben - 2 Tage 10 Stunden zu spät,,{usual},{end},,90,Ja,{time},-\n"
        f"Teilnehmer/in8,Bob,Abgegeben,,28. Oktober 2026 23:59,{end},,90,Ja,{time},-\n"
    )
    assert marks({ANN: RIGHT, BOB: RIGHT}, gradebook=teacher.export(f"{header}\n{rows}")) == [
        "63",
        "90",
    ]


def test_blackboards_ast_is_arabia_time_in_a_course_there(marks):
    start = "SVM_ann_attempt_2026-10-24-23-00-00"
    receipt = "Name: Ann (ann)\nDate Submitted: Saturday, October 24, 2026 11:00:00 PM AST\n"
    deadline = f'timezone = "Asia/Riyadh"\n{DEADLINE.replace("-07:00", "")}'
    assert marks({f"{start}_hw.py": RIGHT, f"{start}.txt": receipt}, deadline) == ["90"]


def test_a_milestones_late_table_changes_only_its_own_keys(teacher):
    milestone = '[milestones.a]\nonly = ["linear_kernel"]\ndue = 2026-10-10T23:59:00-07:00\n'
    course = one_task_course(teacher.folder, f"{milestone}[milestones.a.late]\ngrace_minutes = 5\n")
    times = {"ann": "00-04", "bob": "00-05"}
    teacher.download({f"SVM_{n}_attempt_2026-10-11-{t}-00_hw.py": RIGHT for n, t in times.items()})
    assert teacher.run(course=str(course), only=[], milestone="a") == {"ann": "90", "bob": "81"}
