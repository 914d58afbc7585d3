"""The pages of a graded class of 300, in a real browser: on a laptop, a phone and paper."""

import io
import re

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from pypdf import PdfReader

from svmgrade.support.ipynb import as_notebook
from tests.batch.classes import Teacher
from tests.batch.courses import DEADLINE

MARKUP = "</pre><script>alert(1)</script><img src=x onerror=alert(2)>"
RIGHT = f"""import numpy as np


def rbf_kernel(A, B, gamma):
    # {MARKUP}
    distances = np.linalg.norm(A[:, None] - B[None], axis=2)
    return np.exp(-gamma * distances**2)


def compute_bias(K, y, alpha, C):
    r = y - K @ (alpha * y)
    below, above = alpha < C - 1e-7, alpha > 1e-7
    if (below & above).any():
        return r[below & above].mean()
    return (r[np.where(y > 0, below, above)].max() + r[np.where(y > 0, above, below)].min()) / 2
"""
WORK = [
    ("hw.py", RIGHT),
    ("hw.py", RIGHT.replace("r[below & above].mean()", "r[above].mean()")),
    ("hw.ipynb", as_notebook([("code", RIGHT.replace("axis=2", "axis=3"))])),
    ("hw.py", RIGHT.replace("    r = y", "    import os; os.abort()\n    r = y")),
    ("hw.py", "def rbf_kernel(A, B, gamma):\n    raise NotImplementedError\n"),
    ("hw.ipynb", "{"),
]
WRONG_BIAS, RAISES, CRASHES, BLANK = (f"feedback/s00{place}.html" for place in range(1, 5))
LAPTOP, PHONE = 1366, 390


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    teacher = Teacher(tmp_path_factory.mktemp("large"))
    (teacher.folder / "course").mkdir()
    (teacher.folder / "course/assignment.toml").write_text(f'extends = "svm"\n{DEADLINE}')
    files = {}
    for number in range(300):
        (name, text), day = WORK[number % len(WORK)], 26 if number % 7 == 1 else 24
        files[f"SVM_s{number:03}_attempt_2026-10-{day}-12-00-00_{name}"] = text
    teacher.download(files, "class.zip")
    teacher.adjust("s001,-10%,No plots", "s006,,Well done", "s005,set 4,Graded by hand")
    tasks = ["linear_kernel", "rbf_kernel", "compute_bias"]
    teacher.run("class.zip", course=str(teacher.folder / "course"), only=tasks)
    return teacher.out


@pytest.fixture
def show(browser, out):
    page, trouble = browser.new_page(), []
    for event in ("dialog", "pageerror", "requestfailed"):
        page.on(event, lambda what: trouble.append(what))

    def open_page(name, width=LAPTOP, **media):
        page.set_viewport_size({"width": width, "height": 768})
        page.emulate_media(**media)
        page.goto((out / name).as_uri())
        return page

    yield open_page
    page.close()
    assert not trouble


def names(page):
    return page.locator("#students tbody tr:not([hidden]) th").all_inner_texts()


def pixels(part):
    return np.asarray(Image.open(io.BytesIO(part.screenshot())).convert("L"), dtype=int)


@pytest.mark.parametrize(("width", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")])
@pytest.mark.parametrize("name", ["index.html", WRONG_BIAS, BLANK])
def test_axe_finds_nothing_serious_and_the_page_fits(show, name, width, scheme):
    page = show(name, width, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert (pixels(page).mean() < 128) == (scheme == "dark")
    # The rows are all alike, and axe takes long over each.
    page.evaluate(
        "document.querySelectorAll('#students tr:nth-child(n+15)').forEach(r=>r.remove())"
    )
    faults = Axe().run(page).response["violations"]
    assert [f["help"] for f in faults if f["impact"] in ("serious", "critical")] == []


def test_the_first_mistake_is_on_the_first_screen_and_leads_to_the_handout(show):
    page = show(WRONG_BIAS)
    assert page.locator(".failure").first.bounding_box()["y"] < 650
    page.locator("#stages").get_by_role("link", name="compute_bias").click()
    page.locator(":target").get_by_role("link", name="handout/kkt.md#the-bias").first.click()
    assert page.locator(":target h3").inner_text() == "The bias"
    assert page.locator(":target math msub").first.is_visible()
    assert not {"$", "\\", "<!--"} & {*page.locator(":target").inner_text().split()}


def test_the_code_is_shown_as_text_with_its_suspect_line_marked(show):
    page = show(RAISES)
    marked = page.locator("#task-rbf_kernel .listing mark").first
    assert (marked.get_attribute("data-line"), "axis=3" in marked.inner_text()) == ("6", True)
    assert MARKUP in page.locator("#task-rbf_kernel .listing").inner_text()
    assert page.locator("script, img:not(.reading img)").count() == 0


def test_a_blank_template_and_a_crash_are_named(show):
    page = show(BLANK)
    assert "blank template" in page.locator("#blank").inner_text()
    assert "Open hw.py, line 1." in page.locator("#task-rbf_kernel").inner_text()
    assert page.locator("#task-compute_bias a").inner_text() == "handout/kkt.md"
    assert "os.abort()" in show(CRASHES).locator("#task-compute_bias .listing").inner_text()


def test_the_keyboard_alone_searches_and_sorts_and_back_keeps_both(show):
    page = show("index.html")
    while page.evaluate("document.activeElement.id") != "search":
        page.keyboard.press("Tab")
    page.keyboard.type("LATE s00")
    for key in ("Tab", "Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    assert names(page) == ["s008", "s001"]
    while page.evaluate("document.activeElement.textContent") != "code":
        page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert "axis=3" in page.locator(":target + details").text_content()
    page.go_back()
    page.reload()
    assert names(page) == ["s008", "s001"]


def test_the_headings_stay_in_sight_and_give_the_maximum(show):
    page = show("index.html")
    page.locator("#students tbody tr").last.scroll_into_view_if_needed()
    heading, frame = page.locator("#students thead th").nth(1), page.locator("#students-frame")
    assert heading.bounding_box()["y"] == pytest.approx(frame.bounding_box()["y"], abs=3)
    assert heading.inner_text().split()[-2] == "of"
    assert page.locator("#attention a").first.get_attribute("href") == "feedback/s011.html"
    assert "The same code" in page.locator("#attention").inner_text()


def test_on_a_phone_in_high_contrast_the_bars_show_and_stand_on_one_line(show):
    page = show("index.html", PHONE, forced_colors="active", color_scheme="dark")
    boxes = [bar.bounding_box() for bar in page.locator("#distribution i").all()]
    assert len({round(box["y"] + box["height"]) for box in boxes}) == 1
    assert pixels(page.locator("#distribution i").first).mean() > 100
    plot = pixels(show(WRONG_BIAS, PHONE).locator(".plot .marks").first)
    assert (np.median(plot), plot.max()) == (0, 255)  # a white boundary on black


def test_paper_has_every_column_and_name_and_the_headings_on_each_sheet(show):
    pdf = show("index.html").pdf(prefer_css_page_size=True)
    sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(pdf)).pages]
    of_table = [text for text in sheets if re.search(r"\d \d+ 2026-10-24 12:00", text)]
    assert len(of_table) > 3
    assert all("Submitted" in text and "Note" in text for text in of_table)
    assert "s299: " in "".join(sheets)  # in a closed list under "Needs a person"
