"""The template as one notebook: the handout's pages, the stubs, checks and plots to try."""

import base64
import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from svmgrade.authoring.shipped_files import shipped
from svmgrade.authoring.template.handout import (
    fitted_page,
    left_out_plots,
    left_out_tasks,
    points_sentence,
    read_text,
)
from svmgrade.authoring.template.stubs import Stubs
from svmgrade.course.layout import HANDOUT_FOLDER, handout_page
from svmgrade.course.model import Course
from svmgrade.course.python_source import short_name
from svmgrade.course.questions import CLOSING_HEADING
from svmgrade.errors import CourseError
from svmgrade.support.ipynb import Cell

NOTEBOOK = "assignment.ipynb"
EXTRAS = f"{HANDOUT_FOLDER}/notebook.toml"

_LOCAL_LINK = re.compile(r"(!?)(\[[^\]]*\])\((?![a-z]+:|#)([^)\s]+)\)")
_CODE = re.compile(r"(```.*?```|`[^`\n]*`|\$\$.*?\$\$|\$[^$\n]*\$)", re.DOTALL)
_CLOSING = f"""\
{CLOSING_HEADING}

The checks see every cell that has run since the kernel started, even one that you have deleted.
Grading sees only the saved file. So restart the kernel, run all cells, read the score below,
and save."""


class _SavedCell(msgspec.Struct):
    cell_type: str
    source: str | list[str]


class _SavedNotebook(msgspec.Struct):
    cells: list[_SavedCell]


class _Plot(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    code: str


class _Extras(msgspec.Struct, forbid_unknown_fields=True):
    setup: str = ""
    plots: dict[str, list[_Plot]] = {}


def notebook_cells(course: Course, stubs: dict[str, Stubs]) -> list[Cell]:
    return [(kind, source.strip()) for kind, source in _cells(course, stubs)]


def read_cells(path: Path) -> list[Cell]:
    try:
        cells = msgspec.json.decode(read_text(path), type=_SavedNotebook).cells
    except msgspec.DecodeError as error:
        raise CourseError(f"{path} is not a notebook: {error}. Mend it, or delete it.") from None
    return [(cell.cell_type, "".join(cell.source)) for cell in cells]


def _cells(course: Course, stubs: dict[str, Stubs]) -> Iterator[Cell]:
    extras = _extras(course.root / EXTRAS)
    yield "markdown", f"# {course.title}\n\n{shipped('notebook_opening.md').decode()}"
    yield "code", shipped("notebook_install.txt").decode()
    yield "code", "import svmgrade.notebook\n\nsvmgrade.notebook.start()"
    if extras.setup:
        yield "code", extras.setup
    yield from _page(course, course.root / handout_page("README"))
    imported: set[str] = set()
    absent = left_out_tasks(course).union(*left_out_plots(course).values())
    with_checks = {task.stage for task in course.tasks if task.hidden_points < task.max_score}
    for stage, parts in stubs.items():
        yield from _page(course, course.root / handout_page(stage))
        conventions = parts.docstring.strip("\"'\n")
        yield "markdown", f"## Your code: {stage}\n\n```text\n{conventions}\n```"
        yield "markdown", points_sentence(course, stage)
        # In a notebook, what an earlier stage defines is already there.
        preamble = re.sub(r"(?m)^from \..*\n?|  # noqa.*", "", parts.preamble)
        if blocks := [b for b in preamble.split("\n\n") if b.strip() and b not in imported]:
            imported.update(blocks)
            yield "code", "\n\n".join(blocks)
        yield from (("code", stub) for stub in parts.tasks.values())
        if stage in with_checks:
            yield "code", f'svmgrade.notebook.check("{stage}")'
        for plot in extras.plots.get(stage, []):
            if absent.isdisjoint(re.findall(r"(\w+)\(", plot.code)):
                yield "markdown", f"**Try it.** {plot.text}"
                yield "code", plot.code
    yield from (("markdown", q.answer_place(name)) for name, q in course.questions.items())
    yield "markdown", _CLOSING
    yield "code", "svmgrade.notebook.check()"


def _extras(path: Path) -> _Extras:
    try:
        return msgspec.toml.decode(read_text(path), type=_Extras)
    except msgspec.DecodeError as error:
        raise CourseError(
            f"{EXTRAS}: {error}. Allowed: setup, and [[plots.STAGE]] with text and code."
        ) from None


def _page(course: Course, path: Path) -> Iterator[Cell]:
    def moved(link: re.Match[str]) -> str:
        is_figure, label, target = link.groups()
        if not is_figure:
            return f"{label}(../{HANDOUT_FOLDER}/{target})"
        # Inside the notebook, a figure shows wherever the file is opened.
        if not (figure := path.parent / target).is_file():
            raise CourseError(f"{short_name(path)} shows {target}, which does not exist.")
        data = base64.b64encode(figure.read_bytes()).decode()
        return f"!{label}(data:{mimetypes.guess_type(target)[0]};base64,{data})"

    text = fitted_page(course, path)
    literal = [found.span() for found in _CODE.finditer(text)]
    text = _LOCAL_LINK.sub(
        lambda link: link[0] if any(a <= link.start() < b for a, b in literal) else moved(link),
        text,
    )
    if text.strip():
        yield "markdown", text
