import csv
import io
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmgrade.batch.entries import Adjustment, read_adjustments
from svmgrade.batch.ledger import Ledger, StudentRecord
from svmgrade.batch.students import ClassList
from svmgrade.batch.tables import number, read_table
from svmgrade.errors import SvmgradeError

CLASS = [
    StudentRecord(name="student-01"),
    StudentRecord(name="=1+1"),
    StudentRecord(name="Namesake_7", number="7", full_name="Namesake"),
    StudentRecord(name="Namesake_8", number="8", full_name="Namesake"),
]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("12", "12"),
        ("+2,5", "2.5"),
        ("\u22122.5", "-2.5"),
        ("- 3", "-3"),
        (".5", "0.5"),
        ("0,125", "0.125"),
        ("1,000.00", "1000"),
        ("1.000,50", "1000.5"),
        ("1\u00a0000,5", "1000.5"),
    ],
)
def test_numbers_of_several_locales(text, value):
    assert number(text) == Decimal(value)


@pytest.mark.parametrize("text", ["", "-", ".", "EX", "nan", "inf", "1e9", "10%", "1.2.3", "1 2"])
def test_what_is_no_number(text):
    assert number(text) is None


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    rows=st.lists(st.lists(st.text('a é,;"\n\r', max_size=5), min_size=2, max_size=2), max_size=4),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_replacing_a_column_agrees_with_the_csv_module(rows, separator, quoting):
    text = io.StringIO()
    lines = [["key", "x", "mark", "y"], *(["k", x, "old", y] for x, y in rows)]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(lines)
    table = read_table(Path("t.csv"), lambda t: t.column("mark") == 2, "", text.getvalue().encode())
    filled = table.replaced({row.line: "1,5" for row in table.rows}, 2).decode()
    read = list(csv.reader(io.StringIO(filled, newline=""), delimiter=separator))
    assert read[1:] == [["k", x, "1,5", y] for x, y in rows]


def adjustments(folder, content):
    path = folder / "adjustments.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_adjustments(
        folder, ClassList(Ledger(students={s.name: s for s in CLASS}), [], None)
    )


@pytest.mark.parametrize(
    "content",
    [
        'student,points,reason\nstudent-01,-2.5,"spät, sorry"\n',
        "student,points,reason\nstudent-01,-2.5,spät, sorry",
        "\ufeffStudent;Points;Reason\r\n;;\r\nSTUDENT-01;-2,5;spät, sorry\r\n\r\n",
        'sep=,\nLate work\n\nreason, student, points\n"spät, sorry", student-01 , "-2,50"\n',
        'student-01,-2.5,"spät, sorry"\nstudent,points,reason\n',
        "student\tpoints\treason\t\nstudent-01\t\u22122.5\tspät, sorry\t\n",
    ],
)
def test_adjustments_as_people_save_them(tmp_path, content):
    expected = {"student-01": [Adjustment(Decimal("-2.5"), "spät, sorry")]}
    assert adjustments(tmp_path, content) == expected


def test_a_student_is_found_as_grades_csv_writes_them_or_by_number(tmp_path):
    found = adjustments(tmp_path, "student,points,reason\n'=1+1,1,\n8,2,\n=1+1,3,\n")
    assert {name: len(own) for name, own in found.items()} == {"=1+1": 2, "Namesake_8": 1}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"student-1,1,x", "no student 'student-1'. Did you mean student-01"),
        (b"namesake,1,x", "could be Namesake_7 or Namesake_8"),
        (b",1,x", "the student is missing"),
        (b"student-01,-2,5,late", "-2,5 reads as two cells. Write -2.5"),
        (b"student-01,-10 %%,late", "the points are '-10 %%'"),
        (b"student-01,,", "the points are ''"),
        (b"student-01,1.250,late", "could be thousands or a fraction"),
        (b"student-01," + b"9" * 40 + b",typo", "the points are '9+'"),
        ("student-01,1,spät".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_adjustment_in_doubt_is_refused_with_its_line(tmp_path, line, cause):
    with pytest.raises(SvmgradeError, match=f"adjustments.csv, line 3: .*{cause}"):
        adjustments(tmp_path, b"student,points,reason\n\n" + line)


def test_lines_that_sorting_moved_above_the_header_count(tmp_path):
    lines = "".join(f"student-01,1,part {n}\n" for n in range(300))
    assert len(adjustments(tmp_path, f"Marks\n{lines}student,points,reason\n")["student-01"]) == 300
    with pytest.raises(SvmgradeError, match="line 1: there is no student 'studnet-01'"):
        adjustments(tmp_path, "studnet-01,-5,late\nstudent,points,reason\n")
    with pytest.raises(SvmgradeError, match="line 1: the points are 'five'"):
        adjustments(tmp_path, "student-01,five,late\nstudent,points,reason\n")


@pytest.mark.parametrize("again", ["Namesake_8,-5,late", "8,-5.0, Late"])
def test_a_repeated_line_is_refused(tmp_path, again):
    with pytest.raises(SvmgradeError, match=r"line 4: this repeats adjustments\.csv, line 2"):
        adjustments(tmp_path, f"student,points,reason\nNamesake_8,-5,late\n7,-5,late\n{again}\n")
