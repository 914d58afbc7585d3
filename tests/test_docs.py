import re

import pytest

from tests.authoring.courses import append, edit
from tests.support import ROOT, anchors, edited_reference, svmgrade

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [code for kind, code in fenced if kind == language]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text] == []


def test_the_readmes_failure_is_real(tmp_path):
    path = edited_reference(tmp_path, "smo", "min(C, C + alpha_j - alpha_i)", "C")
    (shown,) = blocks(ROOT / "README.md", "text")
    assert shown.split() == svmgrade("grade", path, "--only", "pair_bounds").stdout.split()


def test_the_guide_to_adding_a_task_works_as_written(tmp_path):
    guide, course = ROOT / "docs" / "adding-a-task.md", tmp_path / "course"
    assert svmgrade("init", course).returncode == 0
    solution, check = blocks(guide, "python")
    append(course / "reference" / "margins.py", f"\n\n{solution}")
    append(course / "graders" / "test_margins.py", f"\n\n{check}")
    table = "[stages.margins.tasks]\n"
    edit(course / "assignment.toml", table, table + blocks(guide, "toml")[0])
    runs = [svmgrade(*line.split()[1:], cwd=course) for line in blocks(guide, "")[0].splitlines()]
    assert [(done.returncode, done.stderr) for done in runs] == [(0, "")] * 3
    assert "2/2" in runs[1].stdout
    assert "def hinge_losses" in (course / "student_template" / "margins.py").read_text("utf-8")
