"""The edits that change a whole statement, drop it, or move it."""

import ast
import copy
import itertools
import textwrap
from collections.abc import Iterator

from svmgrade.worker.child.editing.expression_edits import MEANT, SYMBOLS, Edits
from svmgrade.worker.child.editing.scope import Scope

_BLOCKS = (ast.For, ast.While, ast.If)
_FARTHEST_MOVE = 3


def statement_edits(node: ast.stmt, scope: Scope) -> Edits:
    source = scope.function.source
    match node:
        case ast.AugAssign(target, op, value):
            symbol = SYMBOLS.get(type(op), "")
            for other in ["", *MEANT.get(symbol, "").split()[:1]]:
                yield 1, f"{source(target)} {other}= {scope.text(value)}"
            yield 2, f"{source(target)} = {source(target)} {symbol} {scope.text(value)}"
        case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute() as target], value):
            for symbol in "+-":
                yield 3, f"{source(target)} {symbol}= {scope.text(value)}"
        case ast.Expr(ast.Call(args=[first, *_]) as value):
            yield 2, f"{source(first)} = {source(value)}"
        case ast.Break() | ast.Continue() | ast.Return():
            yield from ((2.5, word) for word in ("break", "continue"))
    if isinstance(node, ast.Expr) and node is scope.function.tree.body[-1]:
        yield 2, f"return {source(node)}"
    if isinstance(node, ast.Expr) and "Error(" in source(node):
        yield 1, f"raise {source(node)}"
    if isinstance(node, ast.If):
        yield 2, f"el{source(node)}"
    elif "min" in source(node) and "max" in source(node) and not isinstance(node, _BLOCKS):
        yield 1.5, "min".join(part.replace("min", "max") for part in source(node).split("max"))
    if not isinstance(node, ast.For | ast.While):
        yield 3.5, "pass"
    yield from _renamings(node, scope)


def own_expressions(node: ast.stmt) -> list[ast.expr]:
    """Return the expressions of a statement, without those of the blocks below it."""
    tops = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    return [part for top in tops for part in ast.walk(top) if isinstance(part, ast.expr)]


def _renamings(node: ast.stmt, scope: Scope) -> Edits:
    """Mix up two variables all through the statement, as after copying the line above."""
    names = [part for part in own_expressions(node) if isinstance(part, ast.Name)]
    used = list(dict.fromkeys(name.id for name in names))
    for old, new in itertools.product(used, filter(str.isidentifier, scope.terms)):
        if old != new and scope.terms.get(old) == scope.terms[new]:
            rarity = 2 if old[0] == new[0] or scope.terms[new] == "integer" else 4
            renamed: dict[ast.expr, str] = {name: new for name in names if name.id == old}
            yield rarity + 0.5, scope.replaced(node, renamed)
            if new in used:
                back: dict[ast.expr, str] = {name: old for name in names if name.id == new}
                yield rarity, scope.replaced(node, renamed | back)


def moves(node: ast.stmt, scope: Scope) -> Iterator[tuple[ast.stmt, ast.stmt, str]]:
    """Move a statement. Yield the first and last statement to replace, and the text for them."""
    block, parent = _block_of(node, scope), scope.parents[node]
    k = block.index(node)
    for distance in range(1, _FARTHEST_MOVE + 1):
        if len(below := block[k + 1 : k + 1 + distance]) == distance:
            yield node, below[-1], _written([*below, node], node)
        if 1 < distance <= k:
            above = block[k - distance : k]
            yield above[0], node, _written([node, *above], node)
    if k and isinstance(before := block[k - 1], _BLOCKS):
        yield before, node, _written([_with_body(before, [*before.body, node])], node)
    for after in block[k + 1 : k + 1 + _FARTHEST_MOVE]:
        if isinstance(after, _BLOCKS):
            between = block[k + 1 : block.index(after)]
            yield node, after, _written([*between, _with_body(after, [node, *after.body])], node)
    if isinstance(parent, _BLOCKS) and block is parent.body:
        rest = _with_body(parent, [one for one in block if one is not node] or [ast.Pass()])
        yield parent, parent, _written([rest, node], parent)
        yield parent, parent, _written([node, rest], parent)


def _block_of(node: ast.stmt, scope: Scope) -> list[ast.stmt]:
    fields = ast.iter_fields(scope.parents[node])
    return next(value for _, value in fields if isinstance(value, list) and node in value)


def _with_body(node: ast.For | ast.While | ast.If, body: list[ast.stmt]) -> ast.stmt:
    changed = copy.copy(node)
    changed.body = body
    return changed


def _written(statements: list[ast.stmt], like: ast.stmt) -> str:
    text = "\n".join(map(ast.unparse, statements))
    return textwrap.indent(text, " " * like.col_offset).lstrip()
