"""Says for each task whether it is written, a stub, missing or broken, and what it uses."""

import ast
import difflib

from svmgrade.results import Location
from svmgrade.submission.analysis.definitions import Definition, Standing
from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.analysis.slicing import Slicer
from svmgrade.submission.program import Finding
from svmgrade.submission.source.syntax import DEFINITIONS


def findings(project: Project, chosen: dict[str, Definition], slicer: Slicer) -> dict[str, Finding]:
    if project.course.whole_submission:
        return {task.name: Finding("found") for task in project.course.all_tasks}
    missing = _missing(project, [task for task in project.tasks if task not in chosen])
    return {
        task: missing.get(task) or _present(project, task, chosen[task], slicer)
        for task in project.tasks
    }


def _present(project: Project, task: str, found: Definition, slicer: Slicer) -> Finding:
    location = found.module.document.place(found.line)
    if found.error:
        return Finding("broken", found.error, location)
    if found.standing == Standing.STUB:
        return Finding("stub", f"{task} is not written yet ({location}).", location)
    names: set[str] = set()
    for statement in slicer.reach(slicer.providers(found.module, task)):
        names.update(statement.names.binds, statement.names.now, statement.names.later)
        names.update(each.link.name for each in (statement, *statement.inner) if each.link)
    uses = tuple(other for other in project.tasks if other in names and other != task)
    return Finding("found", location=location, uses=uses)


def _missing(project: Project, tasks: list[str]) -> dict[str, Finding]:
    others: dict[str, str] = {}
    nested: dict[str, Location] = {}
    for module in project.modules if tasks else []:
        place = module.document.place
        for node in (statement.node for statement in module.statements):
            if not isinstance(node, DEFINITIONS):
                continue
            if node.name not in project.tasks and len(others) < 500:
                others[_normalised(node.name)] = f"{node.name[:80]} ({place(node.lineno)})"
            for member in node.body:
                if isinstance(member, ast.FunctionDef | ast.ClassDef) and member.name in tasks:
                    nested[member.name] = place(member.lineno)
    found = {}
    for task in tasks:
        message = f"{task} is not defined in the submission."
        if task in nested:
            message += f" The one at {nested[task]} is indented: move it to the top level."
        elif near := difflib.get_close_matches(_normalised(task), others, 1, 0.8):
            message += f" If {others[near[0]]} is meant, rename it."
        found[task] = Finding("missing", message)
    return found


def _normalised(name: str) -> str:
    return name.lower().replace("_", "")[:80]
