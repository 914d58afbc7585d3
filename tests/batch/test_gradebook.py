from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import pytest

from svmgrade.batch.gradebook.fill import read_gradebook
from svmgrade.batch.people.identity import Submitter
from svmgrade.errors import SvmgradeError
from tests.batch.exports import BLACKBOARD, BRIGHTSPACE, CANVAS, EXPORTS, MOODLE, students

SCORES = {"n1": Decimal(100), "n2": Decimal("61.33"), "n3": Decimal(50)}


def fill(export, class_list, scores=SCORES, column=None):
    content = export.encode() if isinstance(export, str) else export
    if column is None and b"(71)" in content:
        column = "SVM"
    gradebook = read_gradebook(Path("export.csv"), column, content)
    attention = defaultdict(list)
    filled = gradebook.filled(gradebook.match(class_list), scores, 100, attention)
    return filled, {heading: cases for heading, cases in attention.items() if cases}


def loose(*names):
    return [Submitter(name=f"n{n}", full_name=s, logins=(s,)) for n, s in enumerate(names, 1)]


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
def test_marks_are_scaled_and_no_other_byte_changes(platform, saved):
    export, save = EXPORTS[platform], SAVED[saved]
    filled, attention = fill(save(export.format("", "")), students(platform))
    assert filled == save(export.format("20", "12.27"))
    assert "four" in attention["In the gradebook, with no hand-in"][-1].lower()


@pytest.mark.parametrize("platform", ["Canvas", "Moodle", "Blackboard"])
def test_a_windows_encoding_is_kept_where_ids_suffice(platform):
    export = EXPORTS[platform].lstrip("\ufeff")
    filled, _ = fill(export.format("", "").encode("cp1252"), students(platform))
    assert filled == export.format("20", "12.27").encode("cp1252")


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


def test_excused_and_ungraded_students_keep_their_cells():
    excused = Submitter(name="n3", platform="Canvas", number="103")
    export = CANVAS.format("", "7")
    filled, attention = fill(export, [*students("Canvas"), excused], {"n3": Decimal(90)})
    assert filled == export.encode()
    assert attention["Excused in the gradebook, but handed in"] == ["Three, Student (line 6): EX"]
    assert attention["Ungraded, so the gradebook keeps its mark"] == ["Twö, Student (line 5): 7"]


def test_an_excused_student_with_no_hand_in_needs_no_person():
    _, attention = fill(CANVAS.format("", ""), students("Canvas"))
    assert attention == {"In the gradebook, with no hand-in": ["Four, Student (line 7)"]}


def test_an_earlier_mark_is_replaced_and_reported():
    filled, attention = fill(BLACKBOARD.format("Needs Grading", "3.00"), students("Blackboard"))
    assert filled == BLACKBOARD.format("20", "12.27").encode()
    assert attention["Gradebook marks replaced"] == ["Student Twö (line 3): 3.00 is now 12.27"]


def test_without_stated_points_marks_are_not_scaled():
    export = BRIGHTSPACE.replace(" <Numeric MaxPoints:20 Weight:10>", "")
    filled, attention = fill(export.format("", ""), students("Brightspace"))
    assert filled == export.format("100", "61.33").encode()
    assert attention["The export states no points"] == ["marks are out of 100"]


def test_a_short_row_gets_the_cells_it_lacks():
    export = "Student,ID,Section,Quiz (1),SVM (71)\nOne,101,A{}\n"
    assert fill(export.format(""), students("Canvas"))[0] == export.format(",,100").encode()


def test_a_german_moodle_worksheet_gets_a_decimal_comma():
    export = (
        'ID,"Vollständiger Name",Matrikelnummer,Status,Bewertung,Bestwertung,'
        '"Bewertung kann geändert werden","Zuletzt geändert (Bewertung)",Feedback\n'
        'Teilnehmer/in101,"Student One",41,Abgegeben,{},"20,00",Ja,-,\n'
        'Teilnehmer/in102,"Student Twö",42,Abgegeben,{},"20,00",Ja,-,\n'
    )
    filled, _ = fill(export.format("", ""), students("Moodle"))
    assert filled == export.format("20", '"12,27"').encode()


def test_moodles_course_export_is_matched_by_name():
    export = (
        '"First name","Last name","Email address","Assignment: SVM (Real)","Course total (Real)"\n'
        "Student,One,s1@example.org,{},-\n"
    )
    assert fill(export.format("-"), students("Moodle"))[0] == export.format("100").encode()


def test_a_moodle_group_fills_its_members_and_not_the_student_with_its_number():
    export = (
        "Identifier,Full name,Status,Group,Grade,Maximum grade\n"
        "Participant 7,Student One,Submitted,Red,,100\n"
        "Participant 8,Student Two,Submitted,Blue,{0},100\n"
        "Participant 9,Student Three,Submitted,Blue,{0},100\n"
    )
    for team, mark in (("Blue", "100"), ("Green", "")):
        group = Submitter(name="n1", platform="Moodle", number="7", full_name=team)
        assert fill(export.format(""), [group])[0] == export.format(mark).encode()


@pytest.mark.parametrize("platform", ["Canvas", "Blackboard", "Brightspace"])
@pytest.mark.parametrize("names", [("S1", "s2"), ("41", "0042"), ("one_student", "Student Twö")])
def test_plain_hand_ins_match_by_login_number_or_name(platform, names):
    filled, _ = fill(EXPORTS[platform].format("", ""), loose(*names))
    assert filled == EXPORTS[platform].format("20", "12.27").encode()


def test_a_user_name_matches_an_address():
    assert fill(MOODLE.format("", ""), loose("s1", "s2"))[0] == MOODLE.format(20, 12.27).encode()


def test_an_lms_number_is_never_overruled_by_a_name():
    dropped = Submitter(name="n1", platform="Canvas", number="999", full_name="onestudent")
    filled, attention = fill(CANVAS.format("", ""), [dropped])
    assert filled == CANVAS.format("", "").encode()
    assert attention["Handed in, but not in the gradebook"] == ["n1"]


def test_never_a_guess_between_two_rows_or_two_hand_ins():
    namesakes = BRIGHTSPACE.replace("Twö", "One")
    filled, attention = fill(namesakes.format("", ""), students("Brightspace")[:1])
    assert filled == namesakes.format("", "").encode()
    doubts = "Not filled in: in doubt (roster.csv can settle it)"
    assert attention[doubts] == ["n1 could be Student One (line 2) or Student One (line 3)"]

    filled, attention = fill(CANVAS.format("", ""), loose("s1", "101"))
    assert filled == CANVAS.format("", "").encode()
    assert attention[doubts] == ["One, Student (line 4) could be n1 or n2"]


def test_a_user_name_in_a_brightspace_download_tells_namesakes_apart():
    namesakes = BRIGHTSPACE.replace("Twö", "One")
    second = Submitter(name="n1", platform="Brightspace", number="5", full_name="s2 Student One")
    assert fill(namesakes.format("", ""), [second])[0] == namesakes.format("", "20").encode()
    bare = "Username,SVM Points Grade,End-of-Line Indicator\n#s1,,#\n#s2,{},#\n"
    assert fill(bare.format(""), [second])[0] == bare.format("100").encode()
