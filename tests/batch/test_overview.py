"""index.html in a real browser, and grades.csv, for a class with awkward names."""

import csv
import sys

import pytest

from svmgrade.batch.plan import Batch
from svmgrade.batch.run import run_batch
from svmgrade.reports.grades_csv import as_text
from tests.batch.classes import write_zip

RIGHT = """import numpy as np
def rbf_kernel(A, B, gamma):
    return np.exp(-gamma * np.linalg.norm(A[:, None] - B[None], axis=2) ** 2)
"""
UNSQUARED = RIGHT.replace(" ** 2", "")
SCRIPT = "<script>alert(1)<\u2215script><img src=x onerror=alert(2)>"
FILES = {
    "=1+1.py": UNSQUARED,
    f"{SCRIPT}.py": UNSQUARED.replace("gamma", "g"),
    "100% #1?.py": RIGHT,
    "学生.py": f"# my own work\n\n{RIGHT}",
    "stub-2.py": "def rbf_kernel(A, B, gamma):\n    raise NotImplementedError\n",
    "stub-10.py": "def rbf_kernel(A, B, gamma):\n    raise NotImplementedError\n",
    "unreadable/<b>=2+2.pdf": "",
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overview")
    (folder / "adjustments.csv").write_text("student,points\n学生,5.5\n", encoding="utf-8")
    path = write_zip(folder / "class.zip", FILES)
    run_batch(
        Batch(only=["rbf_kernel"], path=path, out=folder, jobs=1, confine=sys.platform == "linux")
    )
    return folder


@pytest.fixture
def page(browser, out):
    page, trouble = browser.new_page(), []
    for event in ("dialog", "pageerror", "requestfailed"):
        page.on(event, lambda what: trouble.append(what))
    page.goto((out / "index.html").as_uri())
    yield page
    page.close()
    assert not trouble


def column(page, place):
    return page.locator(f"#students tbody tr > :nth-child({place})").all_inner_texts()


def test_every_name_stays_text_and_leads_to_its_own_page(page):
    names = column(page, 1)
    assert set(names) == {"=1+1", SCRIPT, "100% #1?", "学生", "stub-2", "stub-10", "unreadable"}
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 1
    for place, name in enumerate(names):
        page.locator("#students tbody th a").nth(place).click()
        assert page.locator("h1").inner_text() == f"Feedback for {name}"
        page.go_back()


def test_the_table_sorts_by_number_and_by_name(page):
    page.get_by_role("button", name="Mark").click()
    rising = column(page, 2)
    assert rising[:3] + rising[-2:] == ["ungraded", "0", "0", "5", "10.5"]
    page.get_by_role("button", name="Mark").click()
    assert column(page, 2) == rising[::-1]
    page.get_by_role("button", name="Student").click()
    assert [name for name in column(page, 1) if "stub" in name] == ["stub-2", "stub-10"]


def test_the_class_is_summed_up(page):
    assert "6 of 7 graded" in page.locator("#summary").inner_text()
    counts = list(map(int, page.locator("#distribution b").all_inner_texts()))
    assert (counts[0], counts[-1], sum(counts)) == (2, 2, 6)
    assert page.locator("#tasks td.number").all_inner_texts() == ["2 (33%)", "2", "2"]
    assert page.locator("#mistakes code").all_inner_texts() == ["rbf-unsquared-distance"]
    assert page.locator("#mistakes td.number").all_inner_texts() == ["2"]
    copies = page.locator("#attention details", has_text="The same code")
    assert copies.get_by_role("link").all_inner_texts() == ["100% #1?", "学生"]
    assert "unreadable: " in page.locator("#attention").inner_text()


def test_no_cell_of_grades_csv_is_a_formula(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


@pytest.mark.parametrize(
    ("text", "cell"),
    [("@a", "'@a"), (" -1+1", "' -1+1"), ("\t=1", "\\t=1"), ("a;=1", "a;'=1"), ("a-b", "a-b")],
)
def test_text_that_a_spreadsheet_would_run(text, cell):
    assert as_text(text) == cell
