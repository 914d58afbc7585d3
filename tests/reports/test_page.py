import io
import random
import re
from decimal import Decimal

import numpy as np
import pytest
from PIL import Image, ImageColor

from svmgrade.reports.class_rows import Mark, MarkStep
from svmgrade.reports.html.feedback import feedback_page
from svmgrade.reports.html.handout import Handout
from svmgrade.reports.html.markdown import to_html
from svmgrade.results import Figure, Layer, Location, Result
from tests.reports.browsing import SMALL_PHONE, texts
from tests.reports.samples import GRID, SEED, boundary, check, midway, result, task
from tests.support import ROOT


@pytest.fixture
def show(show, tmp_path):
    def open_page(graded, width=1000, **options):
        (tmp_path / "feedback.html").write_text(feedback_page(graded, **options), encoding="utf-8")
        return show(tmp_path / "feedback.html", width)

    return open_page


def test_the_page_gives_the_score_the_next_step_and_each_part_of_a_failure(show):
    page = show(midway(), student="student-01")
    assert page.title() == "Feedback for student-01"
    assert texts(page, "#score") == ["4 / 18"]
    assert texts(page, "#stages tbody tr") == [
        "kernels 4/4 done",
        "smo 0/12 to fix: pair_step, pair_bounds; to write: solve_smo, simplified_smo",
        "model 0/2 to write: SVM",
    ]
    assert texts(page, "#notes li") == midway().notes
    assert texts(page, "#task-pair_step dd") == ["smo.py, line 12", "eta 0.0 step 2"]
    assert "Did you mean solve_SMO?" in texts(page, "#task-solve_smo")[0]
    page.click("#next a")
    assert texts(page, ":target dd") == [
        "H is C here.",
        "handout/smo.md#the-interval",
        "pair_bounds(0.75, 0.25, 1.0, -1.0, 1.0) Paste this where your functions are defined: "
        "into your notebook, or into python -i on your code. Start in the assignment's folder.",
        "equal labels stay in the box 0/2 Other numbers.",
    ]
    assert str(SEED) not in page.content()


def mark(points, *steps):
    return Mark(
        Decimal(points), 18, [MarkStep(Decimal(change), reason) for change, reason in steps]
    )


def test_adjustments_add_up_to_the_score_at_the_top(show):
    page = show(midway(), mark=mark("2.8", ("-1.5", "Late"), ("0.1", "Tidy"), ("0.2", "")))
    assert texts(page, "#mark-steps tr") == [
        "From the checks 4",
        "Late -1.5",
        "Tidy +0.1",
        "Adjustment +0.2",
        "Final mark 2.8",
    ]
    assert texts(page, "#score") == ["2.8 / 18"]
    assert texts(show(midway(), mark=mark(0, (-10, "Late"))), "#score") == ["0 / 18"]


def test_a_mark_that_was_set_does_not_ask_for_another_submission(show, course):
    damaged = Result.ungraded(course, SEED, "It has to be submitted again.")
    page = show(damaged, mark=Mark(Decimal(7), 100, [MarkStep(Decimal(7), "Oral exam", "set")]))
    assert texts(page, "#mark-steps tr") == ["From the checks 0", "Oral exam +7", "Final mark 7"]
    assert "again" not in page.inner_text("main")


def test_an_ungraded_submission_shows_why_and_no_total(show, course):
    page = show(Result.ungraded(course, SEED, "The zip is damaged."), mark=Mark(None, 100))
    assert texts(page, "#score, #reason, tr") == ["Not graded", "The zip is damaged."]


def test_student_text_stays_text_and_fits_a_phone(show):
    markup = "\"'></title></svg></pre><script>x</script><img src=x>{{ 7 }}"
    text = markup + "\x00\u202e\ud800" + "w" * 200
    parts = dict.fromkeys(["seen", "cause", "reading", "call", "printed"], text)
    figure = Figure(text, [Layer("points", [0], [0], text)], text, text, text)
    failed = check(text, location=Location(text, 1), **parts)
    graded = result(
        task("s", "t", failed, check("x", message=text + "."), figures=[figure]),
        notes=[text + "!"],
        title=text,
    )
    page = show(graded, width=320, student=text, mark=mark(1, (1, text)))
    assert page.locator("script, img").count() == 0
    assert page.text_content("main").count(markup) == 17
    assert page.text_content("h1").startswith(f"Feedback for {markup}\\x00\\u202e\\ud800w")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize(
    ("width", "media", "beside"),
    [(1000, "screen", True), (360, "screen", False), (700, "print", True)],
)
def test_two_figures_stand_side_by_side_where_there_is_room(show, width, media, beside):
    page = show(midway(), width=width)
    page.emulate_media(media=media)
    yours, optimum = (plot.bounding_box() for plot in page.locator("#task-pair_step .plot").all())
    assert (yours["y"] == optimum["y"]) == beside
    assert yours["width"] > 300
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_line_is_cut_off_at_the_frame(show):
    line = Layer("line", [-50, 50], [0.5, 0.5], colour="red")
    figure = Figure("t", [line], bounds=(-1, 1, -1, 1))
    page = show(result(task("s", "t", check("x", "passed"), figures=[figure])))
    plot, red = page.locator(".plot"), ImageColor.getrgb("#b2182b")
    picture = Image.open(io.BytesIO(plot.screenshot())).convert("RGB")
    left, *_, right = np.flatnonzero((np.asarray(picture) == red).all(axis=2).any(axis=0))
    frame = page.locator(".plot > g > rect").bounding_box()  # a few pixels more, for its stroke
    assert left == pytest.approx(frame["x"] - plot.bounding_box()["x"], abs=3)
    assert right - left == pytest.approx(frame["width"], abs=6)


def test_yours_and_the_optimum_stay_together_after_another_figure(show):
    figures = [GRID, boundary("Yours", 0.4), boundary("The optimum", 0)]
    page = show(result(task("s", "t", check("x"), figures=figures)))
    yours, optimum = (page.get_by_label(one.title).bounding_box() for one in figures[1:])
    assert yours["y"] == optimum["y"]


def test_every_formula_and_table_of_the_handout_is_whole_on_a_small_phone(show):
    pages = [f"handout/{path.name}" for path in (ROOT / "handout").glob("*.md")]
    failed = task("s", "t", *(check(name, seen=name, reading=name) for name in pages))
    page = show(result(failed), width=SMALL_PHONE, handout=Handout(ROOT))
    assert page.locator(".reading").count() == len(pages)
    source = "".join((ROOT / name).read_text(encoding="utf-8") for name in pages)
    assert page.locator(".formula").count() == source.count("$$") // 2
    assert [text for text in texts(page, ".reading") if "\\" in text or "$" in text] == []
    cut = page.locator(".reading, .scrolls").evaluate_all(
        "all => all.filter(x => x.scrollWidth > x.clientWidth + 1).map(x => x.textContent)"
    )
    assert cut == []
    assert page.evaluate("document.documentElement.scrollWidth") == SMALL_PHONE


FRAGMENTS = r"""$ $$ \( \) \[ \] { } ^ _ & \\ ` ``` | |-| > # ![ ]( ) " \text{ \mbox{ \hspace{
\begin{align} \end{align} \begin{array}{ \end{array} \color{ \href{ \left \Big \tag{ \verb|
\mathbf{ \operatorname{ &lt;zz&gt; &#x3C;zz <zz> <zz"zz= x"""


def test_no_mixture_of_markdown_and_mathematics_lets_a_tag_through():
    parts = [*FRAGMENTS.split(), "\n", "\n\n", " "]
    draw = random.Random(0)
    for _ in range(400):
        text = "".join(draw.choices(parts, k=draw.randint(2, 14)))
        for html in (to_html(text), to_html(f"${text}$"), to_html(f"``` {text}\n```")):
            assert not re.search(r'<zz|"zz=|href="', html), text
