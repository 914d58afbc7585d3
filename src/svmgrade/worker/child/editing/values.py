"""Notes what kind of value each expression has, so that only edits which can fit are tried."""

import ast
from collections.abc import Callable
from typing import Literal

import numpy as np

from svmgrade.worker.child.editing.functions import Function

Kind = Literal["integer", "number", "vector", "matrix", "truth", "other", "unknown"]
NOTE = "__note__"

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
    return "vector" if isinstance(value, list) else "other"


def with_notes(function: Function, key: Callable[[ast.expr], int]) -> ast.Module:
    """Return the function's tree, in which each expression `x` is `__note__(key, x)`."""

    class AddNotes(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, ast.JoinedStr | ast.pattern):  # these allow no calls inside
                return node
            self.generic_visit(node)
            if not isinstance(node, _NOTED) or not is_read(node):
                return node
            name = ast.copy_location(ast.Name(NOTE, ast.Load()), node)
            number = ast.copy_location(ast.Constant(key(node)), node)
            return ast.copy_location(ast.Call(name, [number, node], []), node)

    tree = ast.parse(function.text)
    AddNotes().visit(tree)
    return tree


def is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
