"""Parses the files that matter, and works out which imports mean the student's own code."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from importlib.machinery import PathFinder

from svmgrade.course.layout import TEMPLATE_FOLDER
from svmgrade.course.model import Course
from svmgrade.submission import limits
from svmgrade.submission.analysis.name_use import Names
from svmgrade.submission.analysis.statements import PROVIDED, Link, Module, Statement, build_module
from svmgrade.submission.files import filenames
from svmgrade.submission.source.documents import Document
from svmgrade.submission.source.parsing import parse

_FUNCTION = re.compile(r"(?:def|class|lambda)[\s:]")
_TOP_LEVEL_NAME = re.compile(r"^(?:(?:def|class) +(\w+)|(\w+) *(?::[^=\n]*)?=)", re.MULTILINE)


class Project:
    """`modules` are the files that name a task, and those that they import."""

    def __init__(self, documents: list[Document], course: Course, left: limits.Quotas) -> None:
        self.course = course
        self.tasks = {task.name: task for task in course.all_tasks}
        self.effort = left.steps
        self.modules: list[Module] = []
        self._left = left
        self._stages = {stage.name: stage for stage in course.all_stages}
        self._opened: dict[Document, Module] = {}
        self._folders = {part for d in documents for part in d.name.split("/")[:-1]}
        self._named: dict[str, list[Document]] = defaultdict(list)
        self.defines: dict[Document, set[str]] = {}
        for document in documents:
            self._named[filenames.import_name(document.name)].append(document)
            self.defines[document] = {a or b for a, b in _TOP_LEVEL_NAME.findall(document.text)}
            if any(task in document.text for task in self.tasks):
                self._open(document)
        for module in self.modules:  # grows as imports are followed
            for statement in module.statements:
                for each in (statement, *statement.inner):
                    if each.kind == "import":
                        self._link(each)
        expanded = [list(self._expanded(module, set())) for module in self.modules]
        for module, statements in zip(self.modules, expanded, strict=True):
            module.statements = statements
            module.index()

    def is_forbidden(self, statement: Statement) -> bool:
        return statement.kind == "import" and statement.package in self.course.forbidden

    def _open(self, document: Document) -> Module:
        if document not in self._opened:
            self._left.parsed.spend(len(document.text))
            self._left.lines.spend(len(document.lines))
            self._left.functions.spend(len(_FUNCTION.findall(document.text)))
            parsed = parse(document, self.effort)
            self._opened[document] = module = build_module(document, parsed, self._left.statements)
            self.modules.append(module)
        return self._opened[document]

    def _link(self, statement: Statement) -> None:
        assert statement.alias
        steps = [step for step in statement.imported.split(".") if step]
        package, importer = statement.package, statement.module.document
        if package in PROVIDED:
            return
        own = not package or package == TEMPLATE_FOLDER or package.lower() in self._named
        if (
            not own
            and package not in self._folders
            and (self.is_forbidden(statement) or PathFinder.find_spec(package))
        ):
            return
        name = statement.alias.name
        if isinstance(statement.node, ast.Import):
            if found := self._find(steps, importer):
                dotted = len(steps) > 1 and not statement.alias.asname
                statement.link = Link(self._open(found), path=name if dotted else "")
        else:
            statement.link = self._link_name(steps, name, importer)
        if statement.link:
            statement.kind = "link"
        elif not package or package == TEMPLATE_FOLDER:
            problem = f"{(steps or [name])[-1]}.py is not in the hand-in"
            statement.code = f"raise ModuleNotFoundError({problem!r})"

    def _link_name(self, steps: list[str], name: str, importer: Document) -> Link | None:
        found = self._find(steps or [filenames.folder(importer.name).rpartition("/")[2]], importer)
        is_package = not found or not steps or filenames.stem(found.name) == "__init__"
        if is_package and not (found and name in self.defines[found]):
            if name not in self.tasks and (submodule := self._find([*steps, name], importer)):
                return Link(self._open(submodule))
            if name in self.tasks and not found:
                return Link(None, name)
        if not found:  # the file may have been given another name altogether
            self.effort.spend(len(self.defines))
            holders = [document for document, names in self.defines.items() if name in names]
            found = holders[0] if len(holders) == 1 else None
        return Link(self._open(found), name) if found else None

    def _find(self, steps: list[str], importer: Document) -> Document | None:
        """The nearest file of that name or, for a stage, the one that holds most of its tasks."""
        candidates = self._named.get(steps[-1].lower(), [])
        modules = [d for d in candidates if filenames.kind_of(d.name) == "py"]
        if not modules and steps[-1] in self._stages:
            tasks = {task.name for task in self._stages[steps[-1]].tasks}
            self.effort.spend(len(self.defines))
            held = {document: len(tasks & names) for document, names in self.defines.items()}
            most = max(1, *held.values())
            modules = [document for document, count in held.items() if count == most]
        self.effort.spend(20 * len(modules or candidates))
        here = filenames.folder(importer.name).split("/")

        def closeness(document: Document) -> tuple[object, ...]:
            there = filenames.folder(document.name).split("/")
            return (
                len(steps) > 1 and there[-1] == steps[-2],
                there == here,
                -filenames.scratch_marks(document.name),
                sum(a == b for a, b in zip(here, there, strict=False)),
                -document.text.count("raise NotImplementedError"),
                filenames.stem(document.name) == steps[-1],
                -len(there),
            )

        return max(modules or candidates, key=closeness, default=None)

    def _expanded(self, module: Module, seen: set[Module]) -> Iterator[Statement]:
        """Its statements, with `from sibling import *` spelled out name by name."""
        seen.add(module)
        for statement in module.statements:
            self.effort.spend(1)
            link = statement.link
            if link and link.module is module and link.name in statement.names.binds:
                # Several modules pasted into one file import from that file.
                yield replace(statement, names=Names(), link=None, code="pass")
            elif not (link and link.module and statement.is_star):
                yield statement
            elif link.module not in seen:
                yield from self._star(statement, link.module, seen)

    def _star(self, star: Statement, source: Module, seen: set[Module]) -> Iterator[Statement]:
        names = {name for broken in source.parsed.broken for name in broken.names}
        for statement in self._expanded(source, set(seen)):
            if statement.is_star:
                yield replace(
                    star, kind="import", link=None, code=statement.code, imported=statement.imported
                )
            elif not statement.script_only:
                names |= statement.names.binds
        public = {name for name in names if not name.startswith("_")}
        match source.binders.get("__all__"):
            case [Statement(node=ast.Assign(value=ast.List(items) | ast.Tuple(items)))]:
                public = names & {getattr(item, "value", None) for item in items}
        self.effort.spend(50 * len(public))
        for name in sorted(filter(str.isidentifier, public)):
            reads = Names(binds={name}, now=set(star.names.now))
            yield replace(star, names=reads, link=Link(source, name))
