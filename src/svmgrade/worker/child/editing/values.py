"""Notes what kind of value each expression has, so that only edits which can fit are tried."""

import ast
import re
from collections.abc import Callable
from typing import Literal

import numpy as np

from svmgrade.worker.child.editing.functions import Function

Kind = Literal["integer", "number", "vector", "matrix", "truth", "text", "other", "unknown"]
NOTE = "__note__"

_VARIABLE = r"(self\.)?\w+"
_NOTED = (
    *(ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.Call),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.List, ast.ListComp),
)


def kind_of(value: object) -> Kind:
    if isinstance(value, bool | np.bool_) or (
        isinstance(value, np.ndarray) and value.dtype == bool
    ):
        return "truth"
    if isinstance(value, int | np.integer):
        return "integer"
    if isinstance(value, float | np.floating):
        return "number"
    if isinstance(value, np.ndarray):
        return "matrix" if value.ndim > 1 else "vector"
    if isinstance(value, str | None):
        return "text"
    return "vector" if isinstance(value, list) else "other"


def with_notes(function: Function, key: Callable[[ast.expr | ast.arg], int]) -> ast.Module:
    """Return the function's tree, in which each expression `x` is `__note__(key, x)`.

    Its parameters are noted at its start, and other variables after they are set.
    """

    def note(place: ast.expr | ast.arg, value: ast.expr) -> ast.Call:
        call = ast.Call(ast.Name(NOTE, ast.Load()), [ast.Constant(key(place)), value], [])
        return ast.copy_location(call, place)

    def after_setting(variable: ast.expr | ast.arg) -> ast.stmt:
        name = variable.arg if isinstance(variable, ast.arg) else function.source(variable)
        return ast.Expr(note(variable, ast.parse(name, mode="eval").body))

    class AddNotes(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST | list[ast.stmt]:
            if isinstance(node, ast.JoinedStr | ast.pattern):  # these allow no calls inside
                return node
            self.generic_visit(node)
            if isinstance(node, ast.FunctionDef):
                node.body[:0] = map(after_setting, node.args.args)
            if isinstance(node, ast.Assign):
                first = node.targets[0]
                targets = first.elts if isinstance(first, ast.Tuple) else [first]
                named = [one for one in targets if re.fullmatch(_VARIABLE, function.source(one))]
                return [node, *map(after_setting, named)]
            return note(node, node) if isinstance(node, _NOTED) and is_read(node) else node

    tree = ast.parse(function.text)
    AddNotes().visit(tree)
    return ast.fix_missing_locations(tree)


def variables(parts: list[ast.expr]) -> tuple[list[str], list[str]]:
    """Return the variables that these expressions set, in whole or in part, and those they read."""
    written = [part for part in parts if not is_read(part)]
    written += [part.value for part in written if isinstance(part, ast.Subscript)]
    named = [part for part in parts if isinstance(part, ast.Name) or is_attribute(part)]
    sets = [ast.unparse(part) for part in named if part in written]
    return sets, [ast.unparse(part) for part in named if part not in written]


def is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def is_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
