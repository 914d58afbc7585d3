"""Puts one task's code into a right solution, to see what a mistake there costs other tasks."""

import ast
from pathlib import Path
from typing import NamedTuple

from svmgrade.authoring.audit import catalogue
from svmgrade.course.model import Course, Task
from svmgrade.course.python_source import parse
from svmgrade.submission import read_submission
from svmgrade.submission.analysis.statements import names_in

_PREFIX = "_grafted_"


class Host(NamedTuple):
    """A right solution in which other tasks use `task`."""

    path: Path
    task: Task
    callers: list[str]


def hosts(course: Course, *, with_styles: bool) -> list[list[Host]]:
    """For each task, list its hosts: the reference, and then the styles with the most callers."""
    styles = catalogue.right_solutions(course) if with_styles else []
    # A task can be replaced only where one statement defines it, and nothing else.
    statements = {path: list(map(_defined, parse(path)[1].body)) for path in styles}
    findings = {
        path: read_submission(path, course).findings for path in [course.reference, *styles]
    }
    found = []
    for task in course.tasks:
        paths = [course.reference, *(path for path in styles if {task.name} in statements[path])]
        reference, *others = (
            Host(path, task, [n for n in course.chosen if task.name in findings[path][n].uses])
            for path in paths
        )
        others.sort(key=lambda host: -len(host.callers))
        found.append([host for host in [reference, *others] if host.callers])
    return found


def write_graft(course: Course, host: Host, source: str, folder: Path) -> Path:
    """Write the host solution, with its task taken from the stage module `source`."""
    stage = host.task.stage
    tasks = {task.name for task in course.all_tasks}
    graft = _task_with_own_helpers(ast.parse(source), host.task.name, tasks)
    if host.path == course.reference:
        module = _replaced(host.path / f"{stage}.py", host.task.name, graft)
        return catalogue.write_variant(course.reference, stage, module, folder)
    # A style is one file with all its tasks. It needs only the modules that the graft imports.
    relative = [node for node in graft if isinstance(node, ast.ImportFrom) and node.level]
    for name in (alias.name for node in relative if not node.module for alias in node.names):
        (folder / f"{name}.py").write_bytes((course.reference / f"{name}.py").read_bytes())
    graft = [node for node in graft if node not in [other for other in relative if other.module]]
    (folder / "work.py").write_text(_replaced(host.path, host.task.name, graft), encoding="utf-8")
    return folder


def _task_with_own_helpers(tree: ast.Module, task: str, tasks: set[str]) -> list[ast.stmt]:
    """Leave out the other tasks. Rename the private helpers, so that only this task uses them."""
    private = {name for statement in tree.body for name in _defined(statement)} - tasks
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in private:
            node.id = _PREFIX + node.id
        elif isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in private:
            node.name = _PREFIX + node.name if node in tree.body else node.name
    others = tasks - {task}
    return [statement for statement in tree.body if others.isdisjoint(_defined(statement))]


def _replaced(path: Path, task: str, graft: list[ast.stmt]) -> str:
    _, tree = parse(path)
    tree.body = [new for old in tree.body for new in (graft if task in _defined(old) else [old])]
    return ast.unparse(tree)


def _defined(statement: ast.stmt) -> set[str]:
    is_import = isinstance(statement, ast.Import | ast.ImportFrom)
    return set() if is_import else names_in([statement]).binds
