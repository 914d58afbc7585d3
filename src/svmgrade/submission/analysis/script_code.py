"""Separates definitions from script code, for a course that grades a submission as a whole."""

import ast

from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.analysis.statements import PROVIDED, Statement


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
