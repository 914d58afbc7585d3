"""Small assignments in other notations."""

import textwrap

from svmgrade.course.config import load_course
from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "own_assignment"


def written(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("import numpy as np\n" + textwrap.dedent(source), encoding="utf-8")
    return path


def own_course(folder, solution, adapters, settings=""):
    written(folder / "solution.py", solution)
    written(folder / "adapters.py", "import student\n" + textwrap.dedent(adapters))
    head = 'extends = "svm"\nsolution = "solution.py"\nadapters = "adapters.py"\n'
    (folder / "assignment.toml").write_text(head + textwrap.dedent(settings), encoding="utf-8")
    return load_course(folder)


def edited(source, old, new):
    assert source.count(old) == 1
    return source.replace(old, new)


def task_of(result, name):
    return next(task for task in result.tasks if task.name == name)


def first_failure(result, name):
    return next(check for check in task_of(result, name).checks if check.status != "passed")
