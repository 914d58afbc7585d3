"""Works out which variables steer a loop, so that a mere counter does not hide a repeated state.

A variable is written as its name, and an attribute of any object as a dot and its name.
"""

import ast
import functools
from collections.abc import Iterable, Iterator

Loop = ast.For | ast.While


@functools.cache
def steering(loop: Loop, trees: tuple[ast.AST, ...], known: tuple[str, ...]) -> set[str]:
    """Return the variables and attributes that can change what the loop does next.

    `known` are taken to steer it. So is each attribute that `trees` read outside the loop.
    """
    inside = set(ast.walk(loop))
    outside = (node for tree in trees for node in ast.walk(tree) if node not in inside)
    found = {*known, *(key for node in outside if (key := _read(node)).startswith("."))}
    parts = [loop.test, *loop.body] if isinstance(loop, ast.While) else loop.body
    while more := {key for part in parts for key in _reads(part, found)} - found:
        found |= more
    return found


def _reads(node: ast.AST, steers: set[str]) -> Iterator[str]:
    """Yield what the code reads, apart from what it reads only to count, log or print."""
    if _is_bookkeeping(node, steers):
        return
    parts: Iterable[ast.AST] = ast.iter_child_nodes(node)
    match node:
        case ast.Expr(ast.Call(ast.Attribute(log, "append"), args)) if _is_idle(log, steers):
            parts = args
    if key := _read(node):
        yield key
    for part in parts:
        yield from _reads(part, steers)


def _is_bookkeeping(node: ast.AST, steers: set[str]) -> bool:
    match node:
        case ast.Assign([target], value) | ast.AugAssign(target, _, value):
            return _is_idle(target, steers) and _has_no_effect(value)
        case ast.Expr(ast.Call(ast.Attribute(log, "append"), [value])):
            return _is_idle(log, steers) and _has_no_effect(value)
        case ast.Expr(ast.Call(ast.Name("print"), args, keywords)):
            return all(map(_has_no_effect, [*args, *keywords]))
        case ast.If(test, body, orelse):
            return _has_no_effect(test) and all(_is_bookkeeping(s, steers) for s in body + orelse)
    return False


def _is_idle(node: ast.AST, steers: set[str]) -> bool:
    return bool(key := _key(node)) and key not in steers


def _has_no_effect(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(node))


def _read(node: ast.AST) -> str:
    return _key(node) if isinstance(getattr(node, "ctx", None), ast.Load) else ""


def _key(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f".{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
