import csv
import json
import sys
from datetime import timedelta
from pathlib import Path

import msgspec
import pytest

from svmgrade.batch.pulled import Pull
from svmgrade.canvas import api
from svmgrade.canvas.records import read_address
from svmgrade.errors import SvmgradeError
from tests.canvas.server import DUE, TOKEN

FOLDER = Path("canvas-42")
DAY = timedelta(days=1)


def table(name):
    return list(csv.reader((FOLDER / name).read_text(encoding="utf-8-sig").splitlines()))


def pulled():
    students = msgspec.json.decode((FOLDER / "canvas.json").read_bytes(), type=Pull).students
    return {student.id: student for student in students}


def work():
    return {path.name: path.read_text() for path in FOLDER.glob("*_*")}


@pytest.fixture
def pull(run, canvas):
    return lambda **options: run("canvas", "pull", canvas.address, **options)


@pytest.fixture
def seven(canvas):
    for user in range(101, 108):
        canvas.enrol(user, f"Lee{user}, Ann", f"# {user}")
    return {f"lee{user}ann_{user}_{user + 4900}_svm.py": f"# {user}" for user in range(101, 108)}


def test_a_class_comes_in_pages_with_its_export(pull, canvas, seven):
    canvas.students[101].score, canvas.students[101].grader = 7.5, 3
    canvas.students[102].excused = True
    canvas.students[103].score = 0.0  # by the policy for missing work
    canvas.enrol(108, "=Absent, Al")
    canvas.enrol(109, "Other, Section", is_assigned=False)
    assert "Next: svmgrade batch canvas-42 --gradebook " in pull()
    assert work() == seven
    assert canvas.count("submissions$") == 3
    export = table("export.csv")
    assert export[0] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "SVM (42)"]
    assert [row[-1] for row in export[1:]] == ["10", "7.5", "EX", *[""] * 6, "N/A"]
    assert export[-2][0] == "'=Absent, Al"
    assert list(pulled()) == list(range(101, 110))


@pytest.mark.parametrize(
    ("facts", "is_late", "due", "submitted"),
    [
        ({"submitted": DUE}, False, DUE, DUE),
        ({}, True, DUE, DUE + 2 * DAY),
        ({"due": DUE + DAY}, True, DUE + DAY, DUE + 2 * DAY),
        ({"due": DUE + 3 * DAY}, False, DUE + 3 * DAY, DUE + 2 * DAY),
        ({"due": None}, False, DUE + 2 * DAY, DUE + 2 * DAY),
        ({"status": "none"}, False, DUE + 2 * DAY, DUE + 2 * DAY),
        ({"status": "extended"}, False, DUE + 2 * DAY, DUE + 2 * DAY),
        ({"status": "late", "seconds_late_override": 86400}, True, DUE + DAY, DUE + 2 * DAY),
        (
            {"status": "late", "seconds_late_override": 86400, "submitted": DUE},
            True,
            DUE - DAY,
            DUE,
        ),
        ({"status": "late"}, True, DUE, None),
    ],
)
def test_lateness_is_as_canvas_shows_it(pull, canvas, facts, is_late, due, submitted):
    canvas.enrol(101, "Lee, Ann", "", **{"submitted": DUE + 2 * DAY} | facts)
    pull()
    (attempt,) = pulled()[101].attempts
    assert (attempt.late, attempt.due, attempt.submitted) == (is_late, due, submitted)


def test_every_member_gets_the_groups_files_from_one_download(pull, canvas):
    canvas.enrol(101, "A", group=61)
    canvas.enrol(102, "B", "ours", group=61)
    canvas.enrol(103, "Joined later", group=61)
    canvas.enrol(104, "No work", group=62)
    canvas.enrol(105, "No group", "mine")
    pull()
    names = ["a_101_5001", "b_102_5001", "joinedlater_103_5001"]
    assert work() == {f"{n}_svm.py": "ours" for n in names} | {"nogroup_105_5002_svm.py": "mine"}
    assert [student.group for student in pulled().values()] == [*["Team (61)"] * 3, "Team (62)", ""]
    assert canvas.count("download") == 2


def test_any_name_stays_in_the_folder_and_text_stays_text(pull, canvas, tmp_path):
    canvas.enrol(101, "../" + "李" * 200)
    canvas.submit(101, {"../../up:.py": "a", "x" * 300 + ".py": "b"})
    canvas.enrol(102, "?", text="<script>", submitted=DUE)
    pull()
    assert sorted(work().values()) == ["&lt;script&gt;", "a", "b"]
    assert "student_102_attempt1_text.html" in work()
    assert [path.name for path in tmp_path.iterdir()] == [FOLDER.name]


def test_a_second_pull_keeps_every_attempt_and_what_a_person_added(pull, canvas, seven):
    pull()
    (FOLDER / "by_mail.py").write_text("mailed")
    (FOLDER / "roster.csv").write_text("student,due\n102,2026-10-30")
    first = canvas.students[101].files
    canvas.submit(101, {"new.py": "again"}, DUE + DAY)
    canvas.submit_again(101, first, DUE + 3 * DAY)
    canvas.students[101].due = DUE + DAY
    pull()
    assert work() == seven | {"lee101ann_101_5008_new.py": "again", "by_mail.py": "mailed"}
    assert [(one.number, one.late, *one.files.values()) for one in pulled()[101].attempts] == [
        (1, False, "svm.py"),
        (2, False, "new.py"),
        (3, True, "svm.py"),
    ]
    assert table("roster.csv")[1] == ["102", "2026-10-30"]
    assert canvas.count("download") == 8


def test_the_roster_of_an_older_pull_keeps_only_what_a_person_typed(pull, canvas, seven):
    FOLDER.mkdir()
    older = {"address": canvas.address, "takes_late_penalty": False, "files": []}
    (FOLDER / "canvas.json").write_text(json.dumps(older))
    (FOLDER / "roster.csv").write_text(
        "student,identifier,group,due,submitted\n"
        f'101,101,"A, B (61)",{DUE.isoformat()},{DUE.isoformat()}\n'
        f"102,102,Red,2026-10-30,{DUE.isoformat()}\n"
    )
    pull()
    assert table("roster.csv")[1:] == [
        ["101", "101", "", "", ""],
        ["102", "102", "Red", "2026-10-30", ""],
    ]


@pytest.mark.parametrize("answer", [(404, b""), (500, b""), (200, b"<p>Please log in</p>")])
def test_a_file_that_canvas_does_not_give_holds_up_nobody_else(pull, canvas, seven, answer):
    canvas.fail("files/5003/download", answer)
    assert "did not give svm.py of Lee103, Ann" in pull()
    assert (len(work()), pulled()[103].attempts[0].missing) == (6, ["svm.py"])
    pull()
    assert (work(), pulled()[103].attempts[0].missing) == (seven, [])


@pytest.mark.parametrize("is_second", [False, True])
def test_a_failed_pull_leaves_no_folder_and_resumes(pull, canvas, seven, is_second):
    if is_second:
        pull()
        for user in range(101, 108):
            canvas.submit(user, {"svm.py": f"# {user}"})
    canvas.requests.clear()
    canvas.fail("download", None, skip=4)
    assert "Run the same command again" in pull(fails=True)
    assert not FOLDER.exists()
    pull()
    assert sorted(work().values()) == sorted([*seven.values()] * (1 + is_second))
    assert canvas.count("download") == 8


def test_a_folder_of_something_else_is_refused(pull, run, canvas, seven):
    pull()
    other = canvas.address.replace("/42", "/43")
    assert canvas.address in run("canvas", "pull", other, "--into", FOLDER, fails=True)
    assert "holds other files" in run("canvas", "pull", other, "--into", ".", fails=True)
    assert work() == seven


@pytest.mark.parametrize(("percent", "takes"), [(None, False), (0, False), (10, True)])
def test_the_late_policy_is_recorded(pull, canvas, seven, percent, takes):
    canvas.late_percent = percent
    pull()
    assert json.loads((FOLDER / "canvas.json").read_bytes())["takes_late_penalty"] is takes


def test_throttling_is_waited_out_but_not_for_ever(pull, canvas, seven, monkeypatch):
    pauses = []
    monkeypatch.setattr(api.time, "sleep", pauses.append)
    canvas.fail("submissions", (403, b"403 Forbidden (Rate Limit Exceeded)"), skip=1, times=2)
    canvas.fail("download", (429, b""), skip=3)
    pull()
    assert (work(), pauses) == (seven, [0.5, 1, 0.5])
    canvas.fail("users", (403, {"status": "unauthorized"}))
    assert "refused to list" in pull(fails=True)
    assert len(pauses) == 3
    canvas.fail("users", (429, b""), times=100)
    assert "again later" in pull(fails=True)


def test_a_next_page_on_another_site_is_not_asked_for(pull, canvas):
    canvas.fail("users", (200, [], {"Link": f'<{canvas.storage}/api/v1/users>; rel="next"'}))
    assert "failed to list" in pull(fails=True)
    assert canvas.storage_tokens == []


def test_no_log_holds_the_token(pull, seven, caplog):
    pull()
    assert "Authorization" in caplog.text
    assert TOKEN[-4:] not in caplog.text


@pytest.mark.parametrize("token", ["", "expired-secret", "two\nlines-secret", "“secret”"])
def test_a_bad_token_is_named_but_not_shown(pull, monkeypatch, token):
    monkeypatch.setenv("CANVAS_TOKEN", token)
    said = pull(fails=True)
    assert "CANVAS_TOKEN" in said
    assert "secret" not in said


def test_without_the_extra_the_message_names_it(pull, monkeypatch):
    monkeypatch.setitem(sys.modules, "canvasapi", None)
    assert "svmgrade[canvas]" in pull(fails=True)


@pytest.mark.parametrize(
    "text",
    [
        "https://canvas.example.edu/courses/7/assignments/42",
        " Canvas.Example.edu/courses/7/assignments/42/edit?module_item_id=3#top\n",
        "https://me:word@canvas.example.edu:443/courses/7/gradebook/speed_grader?assignment_id=42",
    ],
)
def test_an_address_as_a_browser_shows_it(text):
    assert str(read_address(text)) == "https://canvas.example.edu/courses/7/assignments/42"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOKEN, "Give the assignment's address"),
        ("https://canvas.example.edu/courses/7/assignments", "Give the assignment's address"),
        ("https://[/courses/7/assignments/42", "Give the assignment's address"),
        ("http://canvas.example.edu/courses/7/assignments/42", "not encrypted"),
    ],
)
def test_other_addresses_are_refused(text, message):
    with pytest.raises(SvmgradeError, match=message) as refusal:
        read_address(text)
    assert TOKEN not in str(refusal.value)
