from decimal import Decimal
from pathlib import Path

import pytest

from svmgrade.batch.exports import read_gradebook
from svmgrade.batch.ledger import Ledger, StudentRecord
from svmgrade.batch.students import ClassList
from svmgrade.batch.upload import UploadFile
from svmgrade.errors import SvmgradeError
from svmgrade.reports.class_rows import Review
from tests.batch.classes import marks_in
from tests.batch.exports import (
    BLACKBOARD,
    BRIGHTSPACE,
    CANVAS,
    EXPORTS,
    MOODLE,
    UPLOADS,
    students,
)

SCORES = {"n1": Decimal(100), "n2": Decimal("61.33"), "n3": Decimal(50)}


def fill(export, class_list, scores=SCORES, column=None):
    content = export.encode() if isinstance(export, str) else export
    if column is None and b"(71)" in content:
        column = "SVM"
    gradebook, review = read_gradebook(Path("export.csv"), column, content), Review()
    ledger = Ledger(students={student.name: student for student in class_list})
    marks = {student.name: scores.get(student.name) for student in class_list}
    upload = UploadFile(gradebook, ledger, review).build(
        ClassList(ledger, [], gradebook), marks, 100
    )
    return upload, {heading: list(map(str, cases)) for heading, cases in review.cases.items()}


def loose(*names):
    return [StudentRecord(name=f"n{n}", full_name=s, logins=(s,)) for n, s in enumerate(names, 1)]


SAVED = {
    "as exported": lambda text: text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "BOM": lambda text: text.lstrip("\ufeff").encode("utf-8-sig"),
    "semicolons": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "title, empty rows": lambda t: (
        "Marks, term 1\n,,\n\n" + t.lstrip("\ufeff") + ",,\n\n"
    ).encode(),
    "ids as fractions": lambda text: text.replace(",101,", ",101.0,").encode(),
    "upper case": lambda text: text.upper().encode(),
}


@pytest.mark.parametrize("platform", EXPORTS)
@pytest.mark.parametrize("saved", SAVED)
def test_the_upload_has_our_rows_and_column_in_the_style_of_the_export(platform, saved):
    upload, attention = fill(SAVED[saved](EXPORTS[platform].format("", "")), students(platform))
    expected = UPLOADS[platform].format("20", "12.27")
    if saved.startswith("title"):
        assert upload == expected.lstrip("\ufeff").encode()
    else:
        assert upload.rstrip() == SAVED[saved](expected).rstrip()
    assert "four" in attention["In the gradebook, with no submission"][-1].lower()


@pytest.mark.parametrize("platform", ["Canvas", "Moodle", "Blackboard"])
def test_a_windows_encoding_is_kept_where_ids_suffice(platform):
    export, expected = (texts[platform].lstrip("\ufeff") for texts in (EXPORTS, UPLOADS))
    upload, _ = fill(export.format("", "").encode("cp1252"), students(platform))
    assert upload == expected.format("20", "12.27").encode("cp1252")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BRIGHTSPACE.format("", "").encode("cp1252"), "line 3: a name .* is not UTF-8"),
        (BRIGHTSPACE.format("", "").encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04\x14\x00\x00\x00", "workbook"),
        (b"", "cannot find the header"),
        (b"name,mark\na,1\n", "cannot find the header. Expected .* Canvas"),
        (BRIGHTSPACE.format("1,5", "").encode(), "line 2: more cells than the header"),
        (BRIGHTSPACE.format('"1', "").encode(), "line 2: a quotation mark is never closed"),
        (BRIGHTSPACE.replace(":20", ":1.000").encode(), "1.000 could be thousands or a fraction"),
        (BLACKBOARD.replace("20 Score", "20 Letter").encode(), "no column that takes points"),
        (CANVAS.replace("20.00", "#REF!").encode(), "line 3: the points of SVM are '#REF!'"),
        (CANVAS.replace("20.00", "0.00").encode(), "SVM is worth 0 points"),
        (MOODLE.replace("Maximum grade", "Scale").encode(), "graded on a scale"),
        (BRIGHTSPACE.replace("#0041", "2.02612E+11").encode(), "line 2: a spreadsheet has rounded"),
        (b"," * (21 << 20), "larger than 20 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_right_is_refused_with_the_cause(content, cause):
    with pytest.raises(SvmgradeError, match=cause):
        fill(content, students("Brightspace"))


def test_several_assignments_are_listed_and_one_can_be_chosen():
    content = CANVAS.format("", "").encode()
    listed = r'Choose with --column: "Quiz \(70\)", "SVM \(71\)"\.$'
    for wanted in (None, "Essay"):
        with pytest.raises(SvmgradeError, match=listed):
            read_gradebook(Path("export.csv"), wanted, content)
    for wanted in ("svm", "SVM (71)"):
        assert read_gradebook(Path("export.csv"), wanted, content).points == 20


def test_excused_and_ungraded_students_have_no_row():
    excused = StudentRecord(name="n3", platform="Canvas", number="103")
    class_list = [*students("Canvas"), excused]
    upload, attention = fill(CANVAS.format("", "7"), class_list, {"n3": Decimal(90)})
    assert marks_in(upload, "ID") == {}
    assert attention["Excused in the gradebook, but has a submission"] == ["n3: EX"]
    assert attention["Ungraded, so the gradebook keeps its mark"] == ["n2: 7"]


def test_an_excused_student_with_no_submission_needs_no_person():
    _, attention = fill(CANVAS.format("", ""), students("Canvas"))
    assert attention == {"In the gradebook, with no submission": ["Four, Student (line 7)"]}


@pytest.mark.parametrize("cell", ["3.00", "0", "85%", "B+", "complete", "免修"])
def test_a_mark_that_someone_else_gave_stays_and_is_listed(cell):
    upload, attention = fill(BLACKBOARD.format("Needs Grading", cell), students("Blackboard"))
    assert marks_in(upload, "Username") == {"s1": "20"}
    assert [f"n2: {cell} stays, and ours is 12.27"] in attention.values()


def test_without_stated_points_marks_are_not_scaled():
    export = BRIGHTSPACE.replace(" <Numeric MaxPoints:20 Weight:10>", "")
    upload, attention = fill(export.format("", ""), students("Brightspace"))
    assert marks_in(upload, "Username") == {"#s1": "100", "#s2": "61.33"}
    assert attention["The export states no points"] == ["marks are out of 100"]


def test_a_short_row_gets_the_cell_it_lacks():
    upload, _ = fill("Student,ID,Section,Quiz (1),SVM (71)\nOne,101,A\n", students("Canvas"))
    assert upload == b"Student,ID,Section,SVM (71)\nOne,101,A,100\n"


def test_a_german_moodle_worksheet_gets_a_decimal_comma_and_keeps_the_time_that_moodle_needs():
    export = (
        'ID,"Vollständiger Name",Matrikelnummer,Status,Bewertung,Bestwertung,'
        '"Bewertung kann geändert werden","Zuletzt geändert (Bewertung)",Feedback\n'
        'Teilnehmer/in101,"Student One",41,Abgegeben,,"20,00",Ja,-,gut\n'
        'Teilnehmer/in102,"Student Twö",42,Abgegeben,,"20,00",Ja,"5. Mai, 10:00",\n'
    )
    assert fill(export, students("Moodle"))[0].decode() == (
        'ID,"Vollständiger Name",Bewertung,Bestwertung,"Zuletzt geändert (Bewertung)"\n'
        'Teilnehmer/in101,"Student One",20,"20,00",-\n'
        'Teilnehmer/in102,"Student Twö","12,27","20,00","5. Mai, 10:00"\n'
    )


def test_moodles_course_export_is_matched_by_name():
    export = (
        '"First name","Last name","Email address","Assignment: SVM (Real)","Course total (Real)"\n'
        "Student,One,s1@example.org,-,-\n"
    )
    assert fill(export, students("Moodle"))[0].endswith(
        b'(Real)"\nStudent,One,s1@example.org,100\n'
    )


def test_a_moodle_group_fills_its_members_and_not_the_student_with_its_number():
    export = (
        "Identifier,Full name,Status,Group,Grade,Maximum grade\n"
        "Participant 7,Student One,Submitted,Red,,100\n"
        "Participant 8,Student Two,Submitted,Blue,,100\n"
        "Participant 9,Student Three,Submitted,Blue,,100\n"
    )
    for team, members in (("Blue", ["Student Two", "Student Three"]), ("Green", [])):
        group = StudentRecord(name="n1", platform="Moodle", number="7", full_name=team)
        assert list(marks_in(fill(export, [group])[0], "Full name")) == members


@pytest.mark.parametrize("platform", ["Canvas", "Blackboard", "Brightspace"])
@pytest.mark.parametrize("names", [("S1", "s2"), ("41", "0042"), ("one_student", "Student Twö")])
def test_plain_submissions_match_by_login_number_or_name(platform, names):
    upload, _ = fill(EXPORTS[platform].format("", ""), loose(*names))
    assert upload == UPLOADS[platform].format("20", "12.27").encode()


def test_a_user_name_matches_an_address():
    upload, _ = fill(MOODLE.format("", ""), loose("s1", "s2"))
    assert upload == UPLOADS["Moodle"].format(20, 12.27).encode()


def test_a_student_number_inside_a_file_name_matches():
    export = CANVAS.replace("0041", "20230001").format("", "")
    assert marks_in(fill(export, loose("hw_102_20230001_ann"))[0], "ID") == {"101": "20"}


def test_an_lms_number_is_never_overruled_by_a_name():
    dropped = StudentRecord(name="n1", platform="Canvas", number="999", full_name="onestudent")
    upload, attention = fill(CANVAS.format("", ""), [dropped])
    assert marks_in(upload, "ID") == {}
    assert attention["Has a submission, but is not in the gradebook"] == ["n1"]


def test_never_a_guess_between_two_rows_or_two_submissions():
    namesakes = BRIGHTSPACE.replace("Twö", "One")
    upload, attention = fill(namesakes.format("", ""), students("Brightspace")[:1])
    assert marks_in(upload, "Username") == {}
    assert ["n1: could be Student One (line 2) or Student One (line 3)"] in attention.values()

    upload, attention = fill(CANVAS.format("", ""), loose("s1", "101"))
    assert marks_in(upload, "ID") == {}
    assert ["One, Student (line 4) could be n1 or n2"] in attention.values()


def test_a_user_name_in_a_brightspace_download_tells_namesakes_apart():
    namesakes = BRIGHTSPACE.replace("Twö", "One").format("", "")
    second = StudentRecord(
        name="n1", platform="Brightspace", number="5", full_name="s2 Student One"
    )
    assert marks_in(fill(namesakes, [second])[0], "Username") == {"#s2": "20"}
    bare = "Username,SVM Points Grade,End-of-Line Indicator\n#s1,,#\n#s2,,#\n"
    assert marks_in(fill(bare, [second])[0], "Username") == {"#s2": "100"}


def test_columns_in_another_order_still_name_the_students():
    upload, _ = fill("Section,SVM (71),ID,Student\nA,,101,One\n", students("Canvas"))
    assert upload == b"Section,SVM (71),ID,Student\nA,100,101,One\n"
