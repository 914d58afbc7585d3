"""Tells definitions from script code, and works out what each line of a script reads and sets."""

import ast
from collections.abc import Iterator

from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.analysis.statements import PROVIDED, Module, Names, Statement, names_in

_CHANGE_AN_ARGUMENT = {"shuffle", "fill_diagonal", "copyto", "put"}  # functions of NumPy


def definitions(project: Project) -> set[Statement]:
    """Return every statement that defines a function or a class."""
    return {
        statement
        for module in project.modules
        for statement in module.statements
        if statement.kind == "definition"
        or isinstance(getattr(statement.node, "value", None), ast.Lambda)
    }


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
