"""Says for each task whether it is written, a stub, missing or broken, and what it uses."""

import ast
import difflib
from collections.abc import Iterator

from msgspec.structs import replace

from svmgrade.course.adapters import without_number
from svmgrade.course.model import Task
from svmgrade.results import Location
from svmgrade.submission.analysis.definitions import Definition, Standing
from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.analysis.slicing import Slicer, own_names
from svmgrade.submission.analysis.statements import Statement, names_in
from svmgrade.submission.program import Finding
from svmgrade.submission.syntax import DEFINITIONS, is_stub, returns_a_placeholder


class Statuses:
    """Looks at each name that is graded. `by_name` has what it found, and `hints` what to tell."""

    def __init__(self, project: Project, chosen: dict[str, Definition], slicer: Slicer) -> None:
        self._project, self._chosen, self._slicer = project, chosen, slicer
        self.by_name = {name: self._function(name) for name in project.tasks}
        self.by_name |= {name: self._variable(name) for name in sorted(project.variables)}
        self.hints: dict[str, str] = {}
        for name, hint in self._near_misses():
            finding = self.by_name[name]
            self.hints[name] = f"{finding.message} {hint}"
            self.by_name[name] = replace(finding, message=self.hints[name])

    def of_task(self, task: Task) -> Finding:
        if self._project.course.whole_submission:
            return Finding("found")
        own = {name: self.by_name[name] for name in task.functions}
        # Code that the starter supplies is as the starter has it, and yet is no stub.
        written = {name: one for name, one in own.items() if not self._is_supplied(name)}
        found = list((written or own).values())
        worst = min(found, key=lambda one: ("broken", "missing", "stub", "found").index(one.state))
        if worst.state != "found":
            return worst
        methods = self._methods(task)
        graded = [methods[name] for name in task.methods if name in methods]
        if graded and all(map(self._project.is_unwritten, graded)):
            return Finding("stub", f"{task.name} is not written yet.", worst.location)
        names = set(task.reads)
        for statement in self._slicer.reach(self._slicer.behind(task.reads)):
            names.update(statement.names.binds, statement.names.now, statement.names.later)
            names.update(each.link.name for each in (statement, *statement.inner) if each.link)
        names -= self._project.variables
        called = ["__init__", *(task.adapter.methods_called if task.adapter else ())]
        for name in called:  # the list grows by the methods that these call
            attributes = names_in([methods.get(name)]).attributes
            called += {other for _, other in attributes if other in methods}.difference(called)
        uses = (
            other.name
            for other in self._project.course.all_tasks
            if names.issuperset(other.functions) and not other.overlaps(task)
            if other.functions != task.functions or set(called).issuperset(other.methods)
        )
        return replace(worst, uses=tuple(uses))

    def _methods(self, task: Task) -> dict[str, ast.FunctionDef]:
        """Return the methods of the class, for a task that is a part of one."""
        found = self._chosen.get(task.functions[0]) if task.methods else None
        members = getattr(found.statement.node, "body", []) if found and found.statement else []
        return {member.name: member for member in members if isinstance(member, ast.FunctionDef)}

    def _is_supplied(self, name: str) -> bool:
        statement = self._chosen[name].statement if name in self._chosen else None
        if statement is None or statement.kind != "definition":
            return False
        is_blank = is_stub(statement.node) or returns_a_placeholder(statement.node)
        return self.by_name[name].state == "stub" and not is_blank

    def _function(self, name: str) -> Finding:
        found, name = self._chosen.get(name), without_number(name)
        if found is None:
            return Finding("missing", f"{name} is not defined in the submission.")
        location = found.module.document.place(found.line)
        if found.error:
            return Finding("broken", found.error, location)
        if found.standing == Standing.STUB:
            return Finding("stub", f"{name} is not written yet ({location}).", location)
        return Finding("found", location=location)

    def _variable(self, name: str) -> Finding:
        modules = self._project.modules
        setters = [s for m in modules for s in m.statements if name in own_names(s).binds]
        if written := [statement for statement in setters if not self._is_blank(statement)]:
            last = written[-1]
            return Finding("found", location=last.module.document.place(last.node.lineno))
        for module in modules:
            for broken in module.parsed.broken:
                if name in broken.names:
                    place = module.document.place(broken.error_line)
                    return Finding("broken", broken.message, place)
        return Finding("stub" if setters else "missing", f"{name} is not worked out yet.")

    def _is_blank(self, statement: Statement) -> bool:
        value = getattr(statement.node, "value", None)
        return isinstance(value, ast.Constant) and value.value in (None, ...)

    def _near_misses(self) -> Iterator[tuple[str, str]]:
        """Find the functions that are there, but indented or under a slightly wrong name."""
        project = self._project
        wanted = [n for n in project.tasks if self.by_name[n].state in ("missing", "stub")]
        others = {
            _normalised(name): f"{name[:80]} ({document.file})"
            for document, names in (project.functions if wanted else {}).items()
            for name in sorted(names)[:500]
            if name not in self.by_name
        }
        nested: dict[str, Location] = {}
        for module in project.modules if wanted else []:
            place = module.document.place
            for node in (statement.node for statement in module.statements):
                if not isinstance(node, DEFINITIONS):
                    continue
                if project.is_unwritten(node):
                    others.pop(_normalised(node.name), None)
                elif node.name not in self.by_name:
                    others[_normalised(node.name)] = f"{node.name[:80]} ({place(node.lineno)})"
                inner = (member for member in node.body if isinstance(member, DEFINITIONS))
                nested |= {member.name: place(member.lineno) for member in inner}
        for name in wanted:
            if name in nested and self.by_name[name].state == "missing":
                yield name, f"The one at {nested[name]} is indented: move it to the top level."
            elif near := difflib.get_close_matches(_normalised(name), others, 1, 0.8):
                yield name, f"If {others[near[0]]} is meant, rename it."


def _normalised(name: str) -> str:
    return name.lower().replace("_", "")[:80]
