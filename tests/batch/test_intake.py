import unicodedata
import zipfile
from collections import defaultdict

import pytest

from svmgrade.batch.execution.snapshot import pack
from svmgrade.batch.intake.group import take_in
from svmgrade.batch.people.identity import file_stem, normalised
from svmgrade.errors import SvmgradeError, UnreadableSubmission
from svmgrade.submission import read_submission
from svmgrade.submission.files.tree import DiskItem, open_download
from tests.batch.classes import RIGHT, write_folder, write_zip


@pytest.fixture
def read(course):
    """Each student's files by name, the students, and what needs a person."""

    def read(path):
        attention = defaultdict(list)
        with open_download(path) as download:
            intake = take_in(download, course, attention)
            found = [(s, hand_in) for hand_in in intake.hand_ins for s in hand_in.students]
            files = {s.name: hand_in.refusal or pack(hand_in.items).files for s, hand_in in found}
        remarks = [case for cases in attention.values() for case in cases]
        return files, {s.name: s for s, _ in found}, remarks + [i.name for i in intake.paperwork]

    return read


@pytest.fixture(params=["zip", "folder", "wrapped zip", "wrapped folder"])
def download(request, tmp_path):
    def download(files):
        if "wrapped" in request.param:
            files = {f"download/{name}": content for name, content in files.items()}
        files |= {"__MACOSX/._x": "", ".DS_Store": ""}
        if "zip" in request.param:
            return write_zip(tmp_path / "class.zip", files)
        return write_folder(tmp_path / "class", files)

    return download


def test_canvas(read, download):
    files, students, _ = read(
        download(
            {
                "namesake_11_501_smo-1.py": "a",
                "namesake_11_502_kernels.py": "b",
                "namesake_LATE_12_503_2026_1_hw.ipynb": "c",
                "学生_13_text.html": "d",
                "LATE_anon_aB3xY_505_x_1_assignsubmission_file_hw.py": "e",
                "by-mail.py": "f",
            }
        )
    )
    assert files == {
        "namesake_11": {"smo-1.py": b"a", "kernels.py": b"b"},
        "namesake_12": {"2026_1_hw.ipynb": b"c"},
        "学生_13": {"text.html": b""},
        "anon_aB3xY": {"x_1_assignsubmission_file_hw.py": b"e"},
        "by-mail": {"by-mail.py": b"f"},
    }
    assert [student.late for student in students.values() if student.number < "13"] == [
        *(False, True, None)
    ]


def test_moodle(read, download):
    files, students, _ = read(
        download(
            {
                "Same Name_11_assignsubmission_file/src/smo.py": "a",
                "Same Name_11_assignsubmission_onlinetext/onlinetext.html": "hello",
                "Same Name_12_assignsubmission_file_/hw.zip": "b",
                "طالب_13_assignsubmission_file_smo.py": "c",
                "طالب_13_assignsubmission_file_qp.py": "d",
            }
        )
    )
    assert files == {
        "Same Name_11": {"src/smo.py": b"a"},
        "Same Name_12": {"hw.zip": b"b"},
        "طالب_13": {"smo.py": b"c", "qp.py": b"d"},
    }
    assert students["طالب_13"].number == "13"


@pytest.mark.parametrize("receipt", ["Name: Student One (s_1)\r\nAssignment: HW_2", ""])
def test_blackboard_takes_the_latest_attempt(read, download, receipt):
    files, students, remarks = read(
        download(
            {
                "HW_2_s_1_attempt_2026-05-01-09-00-00.txt": receipt,
                "HW_2_s_1_attempt_2026-05-01-09-00-00_smo.py": "old",
                "HW_2_s_1_attempt_2026-05-01-09-00-00_qp.py": "old",
                "HW_2_s_1_attempt_2026-05-02-08-00-00_smo.py": "new",
                "HW_2_t2_attempt_2026-05-01-10-00-00.txt": "",
            }
        )
    )
    assert files == {"s_1": {"smo.py": b"new"}, "t2": {"receipt.txt": b""}}
    assert students["s_1"].submitted == "2026-05-02 08:00:00"
    assert remarks == ["s_1: qp.py"]


def test_brightspace_reads_its_unpadded_hours(read, download):
    files, students, remarks = read(
        download(
            {
                "11-9 - Student One-Two - Sep 20, 2024 1035 AM/hw.py": "old",
                "11-9 - Student One-Two - Sep 20, 2024 1205 PM/hw.py": "old",
                "11-9 - Student One-Two - Sep 20, 2024 115 PM/hw.py": "new",
                "12-9 - s2 Student Two - Oct 1, 2024 1201 AM - hw - final.py": "new",
                "12-9 - s2 Student Two - Sep 30, 2024 1159 PM - hw - final.py": "old",
                "13-9 - Student Three - 1 août 2024 1000/hw.py": "?",
                "13-9 - Student Three - 2 juin 2024 1000/hw.py": "?",
                "index.html": "",
            }
        )
    )
    assert "Cannot tell which attempt is the latest" in files.pop("Student Three_13")
    assert files == {
        "Student One-Two_11": {"hw.py": b"new"},
        "s2 Student Two_12": {"hw - final.py": b"new"},
    }
    assert students["Student One-Two_11"].submitted == "2024-09-20 13:15"
    assert remarks == ["index.html"]


def test_gradescope_gives_each_member_of_a_team_a_row(read, download):
    metadata = """---
submission_1:
  :submitters:
  - {":name": Same Name, ":sid": 007, ":email": a@example.org}
  - :name: Same Name
    :sid:
    :email: b@example.org
  :created_at: 2026-05-01 12:00:00.000000000 -08:00
  :results: {score: 1}
submission_0:
  :submitters:
  - {":name": Same Name, ":sid": 007, ":email": a@example.org}
  :created_at: 2026-04-01 12:00:00.000000000 -08:00
"""
    files, _, _ = read(
        download(
            {
                "submission_metadata.yml": metadata,
                "submission_0/hw.py": "old",
                "submission_1/hw.py": "a",
                "submission_2/hw.py": "b",
            }
        )
    )
    assert files == {
        "Same Name_007": {"hw.py": b"a"},
        "Same Name_b@example.org": {"hw.py": b"a"},
        "submission_2": {"hw.py": b"b"},
    }


@pytest.mark.parametrize("folder", ["ml-svm-submissions", "ml-svm_submissions_2026_05_01_T_10_00"])
def test_clones_are_named_by_user_and_only_their_own_work_travels(read, tmp_path, folder):
    clone = ("student_template/smo.py", "graders/test_smo.py", "engine/x.py", ".git/hook.py")
    repositories = {f"ml-svm-{user}/{name}": user for user in ("u-1", "u-2") for name in clone}
    files, _, _ = read(write_folder(tmp_path / folder, repositories))
    assert files == {user: {"student_template/smo.py": user.encode()} for user in ("u-1", "u-2")}


def test_the_loader_says_of_a_parcel_what_it_says_of_the_folder(course, tmp_path):
    clone = {"student_template/kernels.py": RIGHT, "graders/test_kernels.py": "", "mine.py": RIGHT}
    folder = write_folder(tmp_path / "clone", clone)
    program = read_submission(pack({"": DiskItem(folder)}).unpack(tmp_path / "copy"), course)
    assert program == read_submission(folder, course)
    assert "mine.py was left out" in program.notes[0]


def test_a_plain_folder_accounts_for_every_file(read, tmp_path):
    names = ["a.py", "a.zip", "b.c/x.py", "d.ipynb", "d.pdf", "e.pdf", "notes.md"]
    lookalikes = [f"{name}_2026_01_hw.py" for name in "fghijkl"]
    files, _, remarks = read(write_folder(tmp_path, dict.fromkeys(names + lookalikes, "")))
    assert files.keys() == {"a.py", "a.zip", "b.c", "d", "e", *(n[:-3] for n in lookalikes)}
    assert remarks == ["a.py, a.zip", "d.pdf", "notes.md"]


def test_one_student_is_not_mistaken_for_a_wrapped_class(read, tmp_path):
    files = {"student-01/kernels.py": "", "student-01/smo.py": ""}
    assert list(read(write_zip(tmp_path / "class.zip", files))[0]) == ["student-01"]
    assert list(read(write_folder(tmp_path / "class", files))[0]) == ["student-01"]
    with pytest.raises(SvmgradeError, match="one student's files"):
        read(tmp_path / "class" / "student-01")


def test_utf8_names_in_a_zip_that_does_not_declare_them(read, tmp_path):
    path = write_zip(tmp_path / "class.zip", {"@@@@@@_11_501_hw.py": "a"})
    path.write_bytes(path.read_bytes().replace(b"@@@@@@", "学生".encode()))
    assert list(read(path)[0]) == ["学生_11"]


def test_a_download_that_is_cut_short_or_empty_is_refused(read, tmp_path):
    path = write_zip(tmp_path / "class.zip", {"a.py": "a"})
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(SvmgradeError, match="neither a folder nor a whole zip"):
        read(path)
    with pytest.raises(SvmgradeError, match="holds no hand-in"):
        read(write_zip(path, {}))


def test_no_path_or_link_leads_out_of_a_hand_in(read, tmp_path):
    entries = {"a/../../up.py": "1", "b\\" + "x" * 300 + ".py": "2"}
    files, _, _ = read(write_zip(tmp_path / "class.zip", entries))
    assert files["a"] == {"up.py": b"1"}
    assert [len(name) for name in files["b"]] == [200]

    folder = write_folder(tmp_path / "class", {"a/own.txt": "own", "b/hw.py": "other"})
    (folder / "a/in.py").symlink_to(folder / "a/own.txt")
    (folder / "a/out.py").symlink_to(folder / "b/hw.py")
    assert read(folder)[0]["a"] == {"in.py": b"own", "out.py": None}
    (folder / "c").symlink_to(folder / "b")
    with pytest.raises(UnreadableSubmission, match="is a link"):
        read(folder)


def test_a_file_past_the_limit_is_not_unpacked(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as archive:
        archive.writestr("a.py", "")
        archive.filelist[0].file_size = 3 * 10**9
    with pytest.raises(UnreadableSubmission, match="past the limit"):
        read(tmp_path / "class.zip")


def test_file_names_are_safe_and_distinct_on_any_system():
    ordinary = ["student-01", "学生", "Same Name_11", "=1+1", "é"]
    odd = ["STUDENT-01", unicodedata.normalize("NFD", "é"), "../x", "a/b", "a:b", "CON", "nul.x"]
    taken = set()
    for name in [*ordinary, *odd, "", ".", "x.", "a\nb", "学" * 200, "学" * 201]:
        stem = file_stem(name, taken)
        assert (stem == name) == (name in ordinary)
        assert normalised(stem) not in taken
        assert len(stem.encode()) < 150
        assert not set(stem) & set("/\\:\n")
        assert not stem.startswith((".", "CON", "nul"))
        taken.add(normalised(stem))
