import re

import pytest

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
    path = edited_reference(tmp_path, "smo", "0.0, alpha_j - alpha_i", "0.0, alpha_i - alpha_j")
    (shown,) = blocks(ROOT / "README.md", "text")
    printed = svmgrade("grade", path, "--only", "pair_bounds").stdout
    assert shown.split() == printed.partition("\n")[2].split()  # the first line names the course
