"""Work that was not read, or that could not run here, never gets a low score."""

import pytest

from svmgrade.judge.client import Judge
from tests.grading.test_rivals import RIGHT, WRONG, linear
from tests.submission.support import notebook, stub, write
from tests.support import lost

ONLY = ["linear_kernel"]


@pytest.fixture(scope="module")
def home(course):
    with Judge(course.select(ONLY), at_home=True) as judge:
        yield judge


@pytest.mark.parametrize(
    ("name", "content"),
    [("final.rar", b"Rar!"), ("Untitled.ipynb", notebook(RIGHT)[:-9]), ("b.zip", b"PK\x03\x04")],
    ids=["rar", "notebook", "zip"],
)
def test_unread_code_holds_any_score_but_full_marks(judge, home, tmp_path, name, content):
    held = judge.grade(write(tmp_path, {"kernels.py": WRONG, name: content}), only=ONLY)
    assert (held.status, held.score, held.is_grader_fault) == ("ungraded", None, False)
    assert name in held.reason
    at_home = home.grade(tmp_path)
    assert lost(at_home) == {"linear_kernel"}
    assert name in at_home.notes[0]
    assert lost(judge.grade(write(tmp_path, {"kernels.py": RIGHT}), only=ONLY)) == set()


@pytest.mark.parametrize("name", ["solution.docx", "report.pdf"])
def test_a_document_holds_the_mark_when_most_work_is_missing(judge, tmp_path, name):
    write(tmp_path, {"kernels.py": WRONG + stub(), name: b"text"})
    assert name in judge.grade(tmp_path, only=[*ONLY, "rbf_kernel"]).reason
    graded = judge.grade(tmp_path, only=ONLY)
    assert (lost(graded), graded.notes) == ({"linear_kernel"}, [])


def test_at_home_an_unlisted_package_gets_a_warning_even_if_it_is_installed(judge, home, tmp_path):
    imports = "import math, jinja2\nfrom tqdm import tqdm\nimport msgspec\n"
    write(tmp_path, {"a.py": imports + linear("(math, jinja2, tqdm) and A @ B.T")})
    result = home.grade(tmp_path)
    warnings = [note for note in result.notes if "allows" in note]
    assert (lost(result), len(warnings)) == (set(), 1)
    assert warnings[0].startswith("a.py, line 1 imports jinja2")
    assert not any("allows" in note for note in judge.grade(tmp_path, only=ONLY).notes)
