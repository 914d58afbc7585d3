"""Links, headings, and formulas that GitHub and Jupyter both draw."""

import re

import pytest

from tests.assignment.handout.pages import CORE, HANDOUT, read, without_examples
from tests.support import ROOT, anchors

PAGES = sorted(path.stem for path in HANDOUT.glob("*.md"))


def links(page):
    return re.findall(r"\]\(([^)]+)\)", without_examples(page))


@pytest.mark.parametrize("page", PAGES)
def test_links_hold_whichever_stages_are_handed_out(page, course):
    other_stages = {f"{stage.name}.md" for stage in course.all_stages} - {f"{page}.md"}
    for link in links(page):
        if not link.startswith("https://"):
            file, _, anchor = link.partition("#")
            assert (HANDOUT / file).exists(), link
            assert file not in other_stages
            assert not anchor or anchor in anchors(HANDOUT / (file or f"{page}.md")), link


def test_every_figure_is_shown_and_small():
    shown = {HANDOUT / link for page in PAGES for link in links(page)}
    figures = set((HANDOUT / "figures").iterdir())
    assert figures
    assert figures <= shown
    assert max(figure.stat().st_size for figure in figures) < 80_000


def test_every_section_that_feedback_names_exists():
    sources = [*ROOT.glob("graders/**/*.py"), ROOT / "src/svmgrade/checks/failures.py"]
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    readings = set(re.findall(r"(\w+\.md)#([\w-]+)", code))
    assert len(readings) > 20
    assert [(page, to) for page, to in readings if to not in anchors(HANDOUT / page)] == []
    assert {"rules", "when-it-goes-wrong"} <= set(anchors(HANDOUT / "README.md"))


@pytest.mark.parametrize("page", CORE)
def test_a_page_names_every_task_of_its_stage(page, course):
    tasks = [task.name for task in course.all_tasks if task.stage == page]
    assert tasks
    assert [task for task in tasks if task not in read(page)] == []


@pytest.mark.parametrize("page", PAGES)
def test_formulas_survive_markdown(page):
    """GitHub reads the Markdown first: it eats the backslash of `\\,` and makes italics of `}_`."""
    for line in without_examples(page).splitlines():
        if line.startswith("$$"):
            assert re.fullmatch(r"\$\$[^$]+\$\$", line)
            formulas = [line]
        else:
            formulas = re.findall(r"(?<![^\s(])\$\S(?:[^$]*\S)?\$(?!\w)", line)
            assert 2 * len(formulas) == line.count("$"), line
        for formula in formulas:
            assert not re.search(r"\\\W|[*<>|]|\W_|\\operatorname", formula), formula
            assert formula.count("{") == formula.count("}"), formula
