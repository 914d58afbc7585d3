"""Finds the top-level statements that the tasks can need, and what script code reads and sets."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.analysis.statements import (
    NUMERICS,
    PROVIDED,
    Link,
    Module,
    Names,
    Statement,
    names_in,
)

Variable = tuple[Module, str]

_LOOKS_UP_ANY_NAME = {"globals", "eval", "exec", "vars"}
_MOST_LINKS = 10
_SETTINGS = {("sys", "setrecursionlimit")}


class Slicer:
    """Follows names from a task to the statements it needs. `homes` gives each task's module."""

    def __init__(self, project: Project, homes: dict[str, Module]) -> None:
        self._project, self._homes = project, homes
        self._edges: dict[Statement, list[Statement]] = {}
        self._changers: dict[Variable, list[Statement]] = defaultdict(list)
        self._remote: list[tuple[Statement, Variable]] = []
        for module in project.modules:
            for statement in module.statements:
                for variable in self._changed_by(statement):
                    if variable[0] is module:
                        self._changers[variable].append(statement)
                    if (origin := self._origin(*variable))[0] is not module:
                        self._remote.append((statement, origin))

    def target(self, link: Link) -> Module | None:
        return link.module or self._homes.get(link.name)

    def providers(self, module: Module, name: str, before: int | None = None) -> list[Statement]:
        """Return the statements that give a name its value at a position, or at the end."""
        binders = module.binders.get(name, [])
        changers = self._changers.get((module, name), [])
        history = sorted({*binders, *changers}, key=lambda statement: statement.position)
        self._project.effort.spend(1 + len(history))
        if before is not None and binders and binders[0].position < before:
            history = [statement for statement in history if statement.position < before]
        for index in reversed(range(len(history))):
            last = history[index]
            # Only a binding that cannot fail makes the earlier ones needless.
            is_certain = last.kind in ("definition", "literal") and not last.block
            if is_certain and name in last.names.binds:
                return [s for s in history[:index] if s.kind == "literal"] + history[index:]
        return history

    def behind(self, names: Iterable[str]) -> list[Statement]:
        """Return the statements that give these graded names their last value."""
        return [
            statement
            for name in names
            for module in self._project.modules
            if self._homes.get(name) is module or name in self._project.variables
            for statement in self.providers(module, name)
        ]

    def reach(
        self, start: Iterable[Statement], stop: Callable[[Statement], bool] | None = None
    ) -> set[Statement]:
        reached, stack = set(start), list(start)
        while stack:
            statement = stack.pop()
            if statement not in self._edges:
                self._edges[statement] = list(set(self._needs(statement)))
            self._project.effort.spend(1 + len(self._edges[statement]) // 10)
            fresh = [other for other in self._edges[statement] if other not in reached]
            fresh = [other for other in fresh if not (stop and stop(other))]
            reached.update(fresh)
            stack += fresh
        return reached

    def needed(self) -> set[Statement]:
        needed: set[Statement] = set()
        more = {s for task, home in self._homes.items() for s in self.providers(home, task)}
        stop = None
        if self._project.runs_script:  # script code then runs only when an adapter asks for it
            needed = self.reach(more)
            more, stop = more | definitions(self._project), is_script
        while more:
            needed |= self.reach(more, stop)
            active = {statement.module for statement in needed}
            self._project.effort.spend(sum(len(module.statements) for module in active))
            active |= {
                s.link.module for m in active for s in m.statements if s.link and s.link.module
            }
            more = {s for module in active for s in module.statements if self._is_setting(s)}
            for statement, (module, name) in self._remote:
                if statement.module in active and needed.intersection(module.binders.get(name, [])):
                    more.add(statement)
            more |= {probe for module in active for probe in _probes(module, needed)}
            more -= needed
        return needed

    def _needs(self, statement: Statement) -> Iterator[Statement]:
        module, names = statement.module, statement.names
        for name in names.now:
            yield from self.providers(module, name, statement.position)
        for name in names.later:
            yield from self.providers(module, name)
        reads = names.now | names.later
        if reads & _LOOKS_UP_ANY_NAME or ("sys", "modules") in names.attributes:
            yield from self._everything(module)
        if reads:
            stars = module.binders.get("*", [])
            unknown = any(name not in module.binders for name in reads)
            yield from (star for star in stars if unknown or star.package in PROVIDED)
        for each in (statement, *statement.inner):
            if each.link and each.link.name and (source := self.target(each.link)):
                yield from self.providers(source, each.link.name)
        imports = [(name, s) for s in statement.inner for name in s.names.binds]
        for name in reads:
            source, original = self._origin(module, name)
            imports += [(name, s) for s in source.binders.get(original, []) if s.link]
        for name, each in imports:
            if each.link and each.link.module and not each.link.name:
                yield from self._attributes(statement, name, each.link.module, each.link.path)

    def _attributes(
        self, reader: Statement, name: str, source: Module, path: str, depth: int = 0
    ) -> Iterator[Statement]:
        """Yield what a statement needs from an imported module, as in `smo.solve`."""
        name = path.rpartition(".")[2] or name
        if name in reader.names.bare:
            yield from self._everything(source)
        self._project.effort.spend(1 + len(reader.names.attributes) // 10)
        for owner, attribute in reader.names.attributes:
            for provider in self.providers(source, attribute) if owner == name else []:
                yield provider
                link = provider.link
                if link and link.module and not link.name and depth < 2:
                    yield from self._attributes(reader, attribute, link.module, "", depth + 1)

    def _everything(self, module: Module) -> Iterator[Statement]:
        """Yield what code such as `globals()[name]` may need: all statements that call nothing."""
        for name, binders in module.binders.items():
            if binders[-1].kind != "import" and (
                binders[-1].kind != "other" or not binders[-1].names.calls
            ):
                yield from self.providers(module, name)

    def _origin(self, module: Module, name: str) -> Variable:
        for _ in range(_MOST_LINKS):
            binders = module.binders.get(name)
            link = binders[-1].link if binders else None
            if not (link and link.name and (source := self.target(link))):
                break
            module, name = source, link.name
        return module, name

    def _changed_by(self, statement: Statement) -> set[Variable]:
        module, names = statement.module, statement.names
        changed = names.changes | {n for n in names.receivers if self._is_own_object(module, n)}
        if isinstance(statement.node, ast.ClassDef) and module.finds_subclasses:
            changed |= {base.id for base in statement.node.bases if isinstance(base, ast.Name)}
        variables = {(module, name) for name in changed}
        called = {self._origin(module, name) for name in names.calls}
        effects: set[Variable] = set()
        stack = list(called)
        while stack:
            source, name = stack.pop()
            for function in source.binders.get(name, []):
                self._project.effort.spend(1)
                effects |= {(source, other) for other in function.names.later_changes}
                if function.names.changes_arguments:
                    effects |= {(module, argument) for argument in names.arguments}
                fresh = {self._origin(source, other) for other in function.names.later_calls}
                stack += fresh - called
                called |= fresh
        trains = statement.kind != "definition" and any(
            name in self._project.tasks for _, name in called
        )
        if trains or statement.script_only:
            # Skip demo code that calls a task, unless it sets a name that nothing else provides.
            effects = {(source, name) for source, name in effects if name not in source.binders}
            if statement.script_only or isinstance(statement.node, ast.For | ast.While):
                variables = set()
        return {(source, name) for source, name in variables | effects if name}

    def _binders(self, module: Module, name: str) -> list[Statement]:
        module, name = self._origin(module, name)
        binders = module.binders.get(name, [])
        self._project.effort.spend(len(binders))
        return binders

    def _is_own_object(self, module: Module, name: str) -> bool:
        """Whether the student's code made the object. Only then can a method call be set-up."""
        binders = self._binders(module, name)
        makers = [m for s in binders for n in s.names.calls for m in self._binders(s.module, n)]
        return any(statement.kind == "definition" for statement in binders + makers)

    def _is_numerics(self, module: Module, name: str) -> bool:
        binders = self._binders(module, name) or module.binders.get("*", [])
        return bool(name) and any(s.kind == "import" and s.package in NUMERICS for s in binders)

    def _is_setting(self, statement: Statement) -> bool:
        """Whether it changes a library for all modules, as `solvers.options[...] = ...` does."""
        if statement.kind != "other" or statement.script_only or statement.names.binds:
            return False
        return bool(statement.names.attributes & _SETTINGS) or any(
            self._is_numerics(statement.module, name) for name in statement.names.changes
        )


def _probes(module: Module, needed: set[Statement]) -> Iterator[Statement]:
    """Yield the statements of a `try` body whose failure decides if a needed one runs."""
    for block, group in groupby(module.statements, lambda statement: statement.block):
        if not isinstance(block, ast.Try):
            continue
        members = list(group)
        body = [s for s in members if s.node.lineno <= (block.body[-1].end_lineno or 0)]
        if needed.intersection(members[len(body) :]):
            yield from body
        elif any(s in needed and s.kind in ("literal", "other") for s in body):
            yield from (s for s in body if not s.names.calls and not hasattr(s.node, "body"))


# Tells definitions from script code, and works out what each line of a script reads and sets.

_CHANGE_AN_ARGUMENT = {"shuffle", "fill_diagonal", "copyto", "put"}  # functions of NumPy


def definitions(project: Project) -> set[Statement]:
    """Return every statement that defines a function or a class, or adds to one."""
    return {
        statement
        for module in project.modules
        for statement in module.statements
        if statement.kind == "definition"
        or isinstance(getattr(statement.node, "value", None), ast.Lambda)
        or _adds_to_definition(statement)
    }


def _adds_to_definition(statement: Statement) -> bool:
    """Whether it is like `SVM.fit = fit`."""
    binders = statement.module.binders
    changed = (binder for name in statement.names.changes for binder in binders.get(name, []))
    return any(binder.kind == "definition" for binder in changed) and not is_script(statement)


def is_script(statement: Statement) -> bool:
    """Whether it may load data or train. It is then left out, even if a function reads its result.

    Constants are not script code. They come from NumPy and the standard library, or from a call
    such as `rbf = make_kernel(0.5)`, which is given no data.
    """
    if statement.kind != "other":
        return False
    if isinstance(statement.node, ast.For | ast.While):
        return True
    names, binders = statement.names, statement.module.binders
    callees = [
        binder
        for name in names.calls
        for binder in binders.get(name, [])
        if binder.kind != "import" or binder.package not in PROVIDED
    ]
    is_factory = isinstance(statement.node, ast.Assign) and names.now <= names.calls
    return any(not is_factory or callee.kind in ("import", "other") for callee in callees)


def effects(module: Module, names: Names) -> tuple[set[str], set[str]]:
    """Return the names that a statement reads and changes, with the functions that it uses."""
    changes = names.changes | names.receivers
    changes |= {owner for owner, name in names.attributes if name in module.changing_methods}
    changes -= {
        name
        for name in changes - names.changes
        if any(binder.kind == "import" for binder in module.binders.get(name, []))
    }
    reads = names.now | names.later
    changes_arguments = any(name in _CHANGE_AN_ARGUMENT for _, name in names.attributes)
    for used in _functions_behind(module, reads):
        reads = reads | used.later
        changes |= used.later_changes
        changes_arguments |= used.changes_arguments
    return reads, (changes | names.arguments if changes_arguments else changes) - {""}


def _functions_behind(module: Module, names: set[str]) -> Iterator[Names]:
    """Yield the definitions that these names lead to. An object leads to its class."""
    waiting, seen = list(names), set(names)
    while waiting:
        for binder in module.binders.get(waiting.pop(), []):
            found = binder.names
            is_function = binder.kind == "definition" or bool(found.later)
            if is_function:
                yield found
            fresh = (found.later | found.now if is_function else found.calls) - seen
            seen |= fresh
            waiting += fresh


def own_names(statement: Statement) -> Names:
    """Return what a statement binds when the whole file is run, with its `__main__` part."""
    return statement.names if statement.kind in ("import", "link") else names_in([statement.node])
