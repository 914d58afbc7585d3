"""The notebook, in a real kernel."""

import base64
import re

import nbformat
import pytest
from nbclient import NotebookClient

from svmgrade.authoring.template import notebook_cells, released_stubs
from svmgrade.errors import CourseError
from tests.authoring.courses import append, small_course
from tests.support import ROOT, TEMPLATE

CHECK = 'svmgrade.notebook.check("rbf_kernel")'
RIGHT = """\
def rbf_kernel(A, B, gamma):
    return np.exp(-gamma * squared_distances(A, B))
"""


def template():
    return nbformat.read(TEMPLATE / "assignment.ipynb", as_version=4)


def run(notebook, folder, **options):
    NotebookClient(notebook, resources={"metadata": {"path": str(folder)}}, **options).execute()
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def test_the_untouched_notebook_runs_from_top_to_bottom(course):
    notebook = template()
    nbformat.validate(notebook)
    cells = run(notebook, TEMPLATE)
    checks = [printed(cell) for cell in cells if ".check(" in cell.source]
    assert len(checks) == len(course.stages) + 1
    assert re.search(r"kernels +0/\d+ +not started", checks[0])
    assert re.search(rf"Total +0/{course.max_score}", checks[-1])
    assert 'svmgrade.notebook.check("linear_kernel")' in checks[-1]
    assert "Note" not in checks[-1]
    assert not [
        output for cell in cells for output in cell.outputs if output.get("name") == "stderr"
    ]


def test_checks_follow_the_kernel_and_not_the_file(tmp_path):
    small_course(tmp_path)
    folder = tmp_path / "student_template"
    (folder / "helpers.py").write_text(
        "def squared_distances(A, B):\n    return ((A[:, None] - B) ** 2).sum(axis=2)\n",
        encoding="utf-8",
    )
    sources = [
        "import numpy as np\nimport svmgrade.notebook\nfrom helpers import squared_distances",
        RIGHT.replace("-gamma", "gamma"),
        CHECK,
        RIGHT.replace("gamma):", "gamma)"),
        CHECK,
        "%%time\n" + RIGHT,
        CHECK,
        'svmgrade.notebook.check("kernals")',
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    cells = run(notebook, folder, allow_errors=True)
    wrong, broken, right, mistyped = (printed(cells[number]) for number in (2, 4, 6, 7))
    assert re.search(r"Total +0/3", wrong)
    assert "Try it:" in wrong
    assert "cell [4], line 1" in broken
    assert re.search(r"Total +3/3", right)
    assert "Note" not in right
    assert "There is no stage or task 'kernals'" in mistyped


def test_the_handout_and_its_figures_are_inside(course):
    text = "\n".join(cell.source for cell in template().cells if cell.cell_type == "markdown")
    for stage in course.stages:
        page = (ROOT / "handout" / f"{stage.name}.md").read_text(encoding="utf-8")
        assert all(heading in text for heading in re.findall(r"(?m)^## .*", page))
        for figure in re.findall(r"\]\((figures/\S+)\)", page):
            data = base64.b64encode((ROOT / "handout" / figure).read_bytes()).decode()
            assert f"](data:image/png;base64,{data})" in text
    assert "](figures/" not in text


def test_links_move_and_code_stays(tmp_path):
    course = small_course(tmp_path)
    append(
        tmp_path / "handout" / "kkt.md", "\nSee [`qp`](qp.md#the-dual), `f[0](x)` and $a[i](x)$.\n"
    )
    text = "".join(source for _, source in notebook_cells(course, released_stubs(course)))
    assert "See [`qp`](../handout/qp.md#the-dual), `f[0](x)` and $a[i](x)$." in text


@pytest.mark.parametrize(
    ("name", "addition", "message"),
    [
        (
            "kkt.md",
            "\n![A plot](figures/lost.png)\n",
            "shows figures/lost.png, which does not exist",
        ),
        ("notebook.toml", '\n[[plots.kkt]]\ntxt = ""\n', "unknown field `txt`"),
    ],
)
def test_a_slip_in_the_handout_is_named(tmp_path, name, addition, message):
    course = small_course(tmp_path)
    append(tmp_path / "handout" / name, addition)
    with pytest.raises(CourseError, match=message):
        notebook_cells(course, released_stubs(course))
