"""Runs the checks from inside a notebook, on the definitions that its kernel has run."""

import ast
import atexit
import html
import re
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from svmgrade.course.config import load_course
from svmgrade.course.layout import GRADERS_FOLDER, SETTINGS_FILE, built_in_course_folder
from svmgrade.course.model import PUBLIC_SEED, Course
from svmgrade.errors import CourseError, SvmgradeError
from svmgrade.judge.client import Judge
from svmgrade.reports import terminal
from svmgrade.reports.html.feedback import feedback_page
from svmgrade.results import Result
from svmgrade.support import as_notebook

_SESSION = "session.ipynb"
_DEFINED = re.compile(r"^(?:def|class)\s+(\w+)", re.MULTILINE)
_IMPORTS = re.compile(r"^\s*(?:from|import)\s.*", re.MULTILINE)


def start() -> None:
    """Find the assignment's folder, and let the notebook import from it."""
    if (folder := course_here().folder) not in sys.path:
        sys.path.append(folder)


def check(*stages_or_tasks: str) -> None:
    """Run the checks of these stages or tasks, or all of them, and show the feedback."""
    try:
        with TemporaryDirectory() as folder:
            write_session(Path(folder))
            result = _judge().grade(Path(folder), PUBLIC_SEED, stages_or_tasks, in_notebook=True)
    except SvmgradeError as error:
        print(error, file=sys.stderr)
    except KeyboardInterrupt:
        _judge().close()  # or the next check would be given this one's answer
        raise
    else:
        _show(result)


@cache
def course_here() -> Course:
    """Find the course: above the notebook, where its install cell put it, or built in."""
    here = Path.cwd()
    unpacked = [path.parent for path in here.glob(f"assignment/**/{SETTINGS_FILE}")]
    for folder in [here, *here.parents, *unpacked, built_in_course_folder()]:
        if (folder / SETTINGS_FILE).is_file() and (folder / GRADERS_FOLDER).is_dir():
            return load_course(folder)
    raise CourseError(
        f"No folder with {SETTINGS_FILE} and graders/ is at or above {here}. "
        "Put this notebook back into student_template/, and open it there."
    )


@cache
def _judge() -> Judge:
    judge = Judge(course_here(), at_home=True)
    atexit.register(judge.close)
    return judge


def is_running() -> bool:
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython() is not None


def _shell() -> Any:
    if not is_running():
        raise SvmgradeError("check() works in a notebook. In a terminal, run `pytest graders`.")
    return sys.modules["IPython"].get_ipython()


def write_session(folder: Path) -> None:
    """Write all that the kernel has run as a notebook. Cell n is the run that is shown as [n]."""
    shell = _shell()
    runs: list[str] = shell.history_manager.input_hist_raw[1:]
    notebook = as_notebook(("code", run) for run in _without_mended_cells(runs, shell))
    (folder / _SESSION).write_text(notebook, encoding="utf-8", errors="replace")
    _copy_imported_modules("\n".join(runs), folder)


def _without_mended_cells(runs: list[str], shell: Any) -> list[str]:
    """Blank out each cell with a syntax error, unless it is the latest try at a definition."""
    kept: list[str] = []
    defined_later: set[str] = set()
    for run in reversed(runs):
        names = set(_DEFINED.findall(run))
        try:
            ast.parse(shell.transform_cell(run))
            kept.append(run)
        except (SyntaxError, ValueError):
            kept.append(run if names - defined_later else "")
        defined_later |= names
    return kept[::-1]


def _copy_imported_modules(source: str, folder: Path) -> None:
    words = set(re.findall(r"\w+", " ".join(_IMPORTS.findall(source))))
    for module in Path.cwd().glob("*.py"):
        if module.stem in words and not (folder / module.name).exists():
            (folder / module.name).write_bytes(content := module.read_bytes())
            _copy_imported_modules(content.decode(errors="replace"), folder)


def _command(task: str) -> str:
    return f'svmgrade.notebook.check("{task}")'


def _show(result: Result) -> None:
    report = re.sub(rf"{_SESSION}, cell (\d+)", r"cell [\1]", terminal.render(result, _command))
    print(report)
    if any(task.figures for task in result.tasks):
        page = html.escape(feedback_page(result))
        frame = f'<iframe sandbox srcdoc="{page}" style="width:100%;height:40em;border:0"></iframe>'
        folded = f"<details><summary>Pictures of your answers</summary>{frame}</details>"
        import_module("IPython.display").display({"text/html": folded}, raw=True)
