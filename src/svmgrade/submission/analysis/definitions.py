"""Finds where each task is defined, and keeps stubs from replacing it."""

import ast
from dataclasses import dataclass
from enum import IntEnum

from svmgrade.submission import filenames
from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.analysis.statements import Link, Module, Names, Statement
from svmgrade.submission.documents import Broken
from svmgrade.submission.syntax import root_name

# Finds what each module defines under a task's name, and keeps stubs from replacing it.


class Standing(IntEnum):
    """How likely it is that a statement which binds a task's name is the student's answer."""

    FORBIDDEN = 1
    STUB = 2
    IMPORTED = 3
    COMPUTED = 4  # the result of a call, which may be a function or just a number
    BROKEN = 5
    WRITTEN = 6


@dataclass(frozen=True)
class Definition:
    """A statement that may be the student's answer. If it does not parse, `error` says why."""

    standing: Standing
    module: Module
    line: int
    statement: Statement | None = None
    error: str = ""

    @property
    def is_attempt(self) -> bool:
        return self.standing >= Standing.COMPUTED

    def __str__(self) -> str:
        return str(self.module.document.place(self.line))


def definition_in(
    project: Project, module: Module, name: str, seen: set[tuple[Module, str]] | None = None
) -> Definition | None:
    """The last definition with the best standing. Imports are followed to the code itself."""
    seen = set() if seen is None else seen
    if (module, name) in seen:
        return None
    seen.add((module, name))
    claims = [_broken(module, broken) for broken in module.parsed.broken if name in broken.names]
    project.effort.spend(1 + len(module.parsed.broken) // 10)
    for statement in module.binders.get(name, []):
        link, line = statement.link, statement.node.lineno
        if not link:
            if standing := _standing(project, statement, name):
                claims.append(Definition(standing, module, line, statement))
        elif link.module and (found := definition_in(project, link.module, link.name, seen)):
            renamed = link.name != name and not found.error
            claims.append(Definition(found.standing, module, line, statement) if renamed else found)
    return max(reversed(claims), key=lambda claim: claim.standing, default=None)


def _broken(module: Module, broken: Broken) -> Definition:
    return Definition(Standing.BROKEN, module, broken.error_line, error=broken.message)


def _standing(project: Project, statement: Statement, name: str) -> Standing | None:
    """None for a variable that merely has the name, as in `f = f(X)` or `f = a / b`."""
    node = statement.node
    if statement.kind == "import":
        return Standing.FORBIDDEN if project.is_forbidden(statement) else Standing.IMPORTED
    if statement.kind == "definition":
        if not project.is_unwritten(node):
            return Standing.WRITTEN
        project.effort.spend(len(statement.module.statements))
        filled_later = isinstance(node, ast.ClassDef) and any(
            name in other.names.changes | other.names.arguments and not other.script_only
            for other in statement.module.statements[statement.position + 1 :]
            if other.kind == "definition" or name in other.names.changes
        )
        return Standing.WRITTEN if filled_later else Standing.STUB
    match node:
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            match value:
                case ast.Constant(value=constant) if constant in (None, ...):
                    return Standing.STUB
                case ast.Lambda() | ast.Name():
                    return Standing.WRITTEN
                case ast.Call(function) if root_name(function) == name:
                    return None
                case ast.BinOp() | ast.UnaryOp() | ast.Compare() | ast.Constant() | ast.List():
                    return None
    return Standing.COMPUTED


def protect(project: Project, chosen: dict[str, Definition]) -> None:
    """Keep other statements from replacing a written task, and link each stub to that task."""
    for module in project.modules:
        own = {task: definition_in(project, module, task) for task in project.tasks}
        bound: set[str] = set()
        for statement in module.statements:
            binds = statement.names.binds
            if project.is_forbidden(statement):
                binds -= bound
                continue
            for task in binds & own.keys():
                if _displaces(project, statement, task, own[task], task in bound):
                    binds.discard(task)
                elif task in chosen and chosen[task].is_attempt:
                    _lead_to_task(statement, task, own[task])
            bound |= binds - {"*"}
        module.index()


def _displaces(
    project: Project, statement: Statement, task: str, own: Definition | None, is_later: bool
) -> bool:
    if link := statement.link:
        found = link.module and definition_in(project, link.module, link.name)
        standing = found.standing if found else Standing.IMPORTED
    elif claimed := _standing(project, statement, task):
        standing = claimed
    else:
        return True
    worse = own is not None and standing < own.standing and standing <= Standing.IMPORTED
    return worse and (is_later or (standing == Standing.STUB and not link))


def _lead_to_task(statement: Statement, task: str, own: Definition | None) -> None:
    """A module with only a stub for a task uses the task that is written in another module."""
    if own is None or own.standing == Standing.STUB:
        statement.kind, statement.link = "link", Link(None, task)
        statement.names, statement.inner = Names(binds={task}), []


# Chooses, for one version of a submission, the file in which each task is defined.


class Chooser:
    """Gives each task its definition. `working` holds the modules with an attempt at any task."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.chosen: dict[str, Definition] = {}
        self.working: set[Module] = set()
        for task in project.tasks:
            claims = [found for m in project.modules if (found := definition_in(project, m, task))]
            attempts = {claim.module for claim in claims if claim.is_attempt}
            self.working |= attempts
            if len(attempts) > 1:
                project.rivals |= {module.document for module in attempts}
            if claims:
                self.chosen[task] = self._best(task, claims)

    def _best(self, task: str, claims: list[Definition]) -> Definition:
        """Code that can run comes first, then the version's preferred file, then the stage's."""
        stage = self._project.tasks[task]
        return max(
            claims,
            key=lambda claim: (
                claim.is_attempt and not claim.error,
                claim.is_attempt and self._project.choice.rank(claim.module.document),
                claim.standing,
                filenames.import_name(claim.module.document.name) == stage,
                not filenames.copy_number(claim.module.document.name),
            ),
        )
