"""The command, from a download to its files."""

import json
import os
import stat

import pytest

from tests.batch.classes import (
    RIGHT,
    TASK,
    WRONG,
    bad_submissions,
    grades,
    scores,
    write_folder,
    write_zip,
)
from tests.batch.exports import CANVAS, UPLOADS
from tests.support import linux_only, svmgrade


def test_a_canvas_download_becomes_a_gradebook_and_adjustments_survive(tmp_path):
    download = {
        "onestudent_101_501_helper-1.py": "def product(A, B):\n    return A @ B.T\n",
        "onestudent_101_502_hw.py": "from helper import product\n"
        "def linear_kernel(A, B):\n    return product(A, B)\n",
        "twöstudent_LATE_102_503_hw.py": RIGHT,
        "fourstudent_104_504_report.pdf": "%PDF",
    }
    write_zip(tmp_path / "submissions.zip", download)
    write_folder(tmp_path, {"export.csv": CANVAS.format("", "")})
    out = tmp_path / "graded"
    command = ("batch", "submissions.zip", "--out", "graded", "--only", TASK)

    unchosen = svmgrade(*command, "--gradebook", "export.csv", cwd=tmp_path)
    assert unchosen.returncode == 1
    assert '"Quiz (70)", "SVM (71)"' in unchosen.stderr
    assert not out.exists()

    first = svmgrade(*command, "--gradebook", "export.csv", "--column", "SVM", cwd=tmp_path)
    assert first.returncode == 0, first.stderr
    assert (out / "gradebook.csv").read_bytes() == UPLOADS["Canvas"].format(20, 20).encode()
    assert 'fills the column "SVM (71)"' in first.stdout
    assert first.stdout.startswith("Course: Support vector machines from scratch (the built-in")
    assert (out / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,score,max_score,")
    assert grades(out)["twöstudent_102"]["late"] == "yes"
    assert "Late (1)\n    - twöstudent_102: No penalty is taken yet." in first.stdout
    assert "svmgrade regrade --out graded fourstudent_104 PATH" in first.stdout
    assert (out / "code/twöstudent_102/hw.py").read_text(encoding="utf-8") == RIGHT

    with (out / "adjustments.csv").open("a", encoding="utf-8") as file:
        file.write("twöstudent_102,-0.5,two days <late>\n104,set 1,read by hand\n")
    again = svmgrade(*command, cwd=tmp_path)
    assert "Judged in this run: 0" in again.stdout
    assert scores(out) == {"fourstudent_104": "1", "onestudent_101": "2", "twöstudent_102": "1.5"}
    expected = UPLOADS["Canvas"].format(20, 15) + '"Four, Student",104,0044,s4,B,10\n'
    assert (out / "gradebook.csv").read_bytes() == expected.encode()
    assert "two days &lt;late&gt;" in (out / "feedback/twöstudent_102.html").read_text("utf-8")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    bad = bad_submissions(slow=False)
    write_folder(folder / "class", {**bad, "right.py": RIGHT, "RIGHT.py": WRONG})
    run = svmgrade("batch", "class", "--out", "class/graded", "--only", TASK, cwd=folder)
    assert run.returncode == 0, run.stderr
    return folder / "class/graded", bad, run


def test_every_bad_submission_gets_a_row_and_its_files(mixed):
    out, bad, run = mixed
    rows = grades(out)
    expected = {name.split("/")[0].split(".")[0] for name in bad}
    assert expected <= rows.keys()
    for name in expected:
        outcome = ("ungraded", "") if name.startswith("unreadable") else ("graded", "0")
        assert (rows[name]["status"], rows[name]["score"]) == outcome, name
        assert (f"- {name}: " in run.stdout) == name.startswith("unreadable")
    assert rows["right"]["score"] == "2"
    for folder in ("results", "feedback"):
        assert len({path.name.lower() for path in (out / folder).iterdir()}) == len(rows)


def test_the_seed_is_secret(mixed):
    out, _, run = mixed
    seed = json.loads((out / "results/wrong-raises.json").read_bytes())["seed"]
    assert seed > 10**6
    shown = [*out.glob("feedback/*"), out / "index.html", out / "grades.csv"]
    assert not [path for path in shown if str(seed).encode() in path.read_bytes()]
    assert str(seed) not in run.stdout + run.stderr
    if os.name == "posix":
        assert stat.S_IMODE(out.stat().st_mode) == 0o700
        assert stat.S_IMODE((out / ".svmgrade/seed.json").stat().st_mode) == 0o600


@linux_only
def test_student_code_cannot_read_the_class_or_the_output(tmp_path):
    def reads(path):
        return f"def linear_kernel(A, B):\n    open({str(path)!r}).read()\n    return A @ B.T\n"

    files = {
        "a.py": reads(tmp_path / "class/right.py"),
        "b.py": reads(tmp_path / "graded/.svmgrade/seed.json"),
        "right.py": RIGHT,
    }
    write_folder(tmp_path / "class", files)
    command = ("batch", "class", "--only", TASK, "--jobs", 1)
    svmgrade(*command, "--no-confine", cwd=tmp_path)
    assert scores(tmp_path / "graded") == {"a": "2", "b": "2", "right": "2"}
    svmgrade(*command, cwd=tmp_path)
    assert scores(tmp_path / "graded") == {"a": "0", "b": "0", "right": "2"}


def test_the_sample_class_never_gets_in_the_way_of_a_real_one(tmp_path):
    only = ("--only", "rbf_kernel", "--only", "scale_gamma", "--jobs", 1)
    run = svmgrade("batch", *only, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "Judged in this run: 0" in svmgrade("batch", *only, cwd=tmp_path).stdout
    rows = grades(tmp_path / "graded/sample")
    assert {name.partition("-")[0] for name in rows} == {
        *("right", "wrong", "unfinished", "unreadable")
    }
    for name, row in rows.items():
        assert (row["score"] == row["max_score"]) == name.startswith("right"), name
        assert (row["status"] == "ungraded") == name.startswith("unreadable"), name

    write_folder(tmp_path / "class", {"student-01.pdf": ""})
    for out in ("graded", "graded/sample"):
        assert svmgrade("batch", "class", "--out", out, *only, cwd=tmp_path).returncode == 0
        assert list(grades(tmp_path / out)) == ["student-01"]
    assert "holds a real class" in svmgrade("batch", "--out", "graded", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere.zip"], "nowhere.zip: No such file"),
        (["class", "--out", "thesis"], "holds code, which svmgrade did not write"),
        (["class", "--out", "class"], "holds student-01.py, which svmgrade did not write"),
        (["thesis/code", "--out", "thesis"], "would write over"),
        (["class", "--column", "SVM"], "--gradebook"),
    ],
)
def test_a_slip_gets_one_line_and_changes_nothing(tmp_path, arguments, cause):
    write_folder(tmp_path, {"class/student-01.py": RIGHT, "thesis/code/a.py": "mine"})
    before = sorted(tmp_path.rglob("*"))
    run = svmgrade("batch", *arguments, cwd=tmp_path)
    assert run.returncode == 1
    assert cause in run.stderr
    assert run.stderr.count("\n") == 1
    assert sorted(tmp_path.rglob("*")) == before
