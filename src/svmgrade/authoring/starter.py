"""What the students of an instructor's own assignment start with: its starter, or stubs."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from svmgrade.authoring.stubs import stubs_of
from svmgrade.authoring.template import NOTEBOOK, answers_file, closing_cells, install_cell
from svmgrade.course.assembly import read_file_or_folder
from svmgrade.course.model import Course
from svmgrade.errors import CourseError
from svmgrade.submission import Versions
from svmgrade.support import Cell, Files, as_notebook

_CHECK = "import svmgrade.notebook\n\nsvmgrade.notebook.check()"


def starter_files(course: Course) -> Files:
    """Return the files. Each notebook gets cells that install the checks and run them."""
    files = read_file_or_folder(Path(course.starter)) if course.starter else _stubs(course)
    closing = [*closing_cells(course), ("code", _CHECK)]
    for name in [name for name in files if name.endswith(".ipynb")]:
        files[name] = _with_cells(name, files[name], [install_cell(course)], closing)
    return answers_file(course) | files


def _stubs(course: Course) -> Files:
    """Keep only signatures and docstrings. Any other code or text could give the solution away."""
    solution = Versions(course.solution, course).first
    names = dict.fromkeys(name for task in course.tasks for name in task.reads)
    if variables := [name for name in names if name not in solution.chooser.chosen]:
        raise CourseError(
            f"Not released, because no stub can be made for the variable {variables[0]}. "
            'Name the notebook that students start with: starter = "NAME.ipynb".'
        )
    files: Files = {}
    for module in solution.modules:
        own = [name for name in names if solution.chooser.chosen[name].module is module]
        if not own:
            continue
        with TemporaryDirectory() as folder:
            path = Path(folder, "solution.py")
            path.write_text(solution.text_of(module), encoding="utf-8")
            stubs = stubs_of(path, own)
        if module.document.cells:
            code = [("code", text) for text in (stubs.preamble, *stubs.tasks.values()) if text]
            name = NOTEBOOK if NOTEBOOK not in files else module.document.file
            files[name] = as_notebook([("markdown", f"# {course.title}"), *code]).encode()
        else:
            name = module.document.name if len(solution.modules) > 1 else "assignment.py"
            files[name] = stubs.module().encode()
    return files


def _with_cells(name: str, content: bytes, first: list[Cell], last: list[Cell]) -> bytes:
    added = json.loads(as_notebook([*first, *last]))["cells"]
    try:
        notebook = json.loads(content)
        notebook["cells"] = [*added[: len(first)], *notebook["cells"], *added[len(first) :]]
    except (ValueError, KeyError, TypeError):
        raise CourseError(f"The starter's {name} is not a notebook. Save it again.") from None
    for cell in added:  # cells have had ids since version 4.5 of the format
        identity = f"svmgrade-{cell.pop('id')}"
        cell |= {"id": identity} if notebook.get("nbformat_minor", 0) >= 5 else {}
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode(errors="replace")
