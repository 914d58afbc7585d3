"""Fingerprints the long functions of a submission, to notice copies under other names."""

import ast
import builtins
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from svmgrade.batch.records import digest
from svmgrade.submission.source.syntax import syntax_tree

# In nodes of the syntax tree. Shorter functions are often the same without any copying.
_SHORTEST = 200
_LARGEST_FILE = 200_000
_IGNORED = ("annotation", "returns", "ctx", "kind", "type_comment")

Definition = ast.FunctionDef | ast.ClassDef


def solver_fingerprints(sources: Mapping[str, str], tasks: Collection[str]) -> dict[str, str]:
    """Return the name of each long definition that a task uses, by its fingerprint.

    The fingerprint does not depend on names, comments, docstrings, annotations or layout.
    """
    definitions: list[Definition] = []
    for source in sources.values():
        with suppress(SyntaxError):
            if len(source) <= _LARGEST_FILE:
                definitions += (n for n in syntax_tree(source).body if isinstance(n, Definition))
    used = {node.name for node in definitions if node.name in tasks}
    used = used or {node.name for node in definitions}
    found, waiting = {}, [node for node in definitions if node.name in used]
    for node in waiting:  # the list grows with the helpers that are met
        parts = list(ast.walk(node))
        helpers = {getattr(part, "id", "") for part in parts} - used
        used |= helpers
        waiting += (other for other in definitions if other.name in helpers)
        if sum(not isinstance(part, ast.expr_context) for part in parts) >= _SHORTEST:
            with suppress(RecursionError):
                found[digest(*_shape(node, {}))] = node.name
    return found


def _shape(node: ast.AST, numbers: dict[str, int]) -> Iterator[object]:
    """Yield the code's structure. Each name that a student can choose becomes a number."""
    yield type(node).__name__
    for field, value in ast.iter_fields(node):
        for item in () if field in _IGNORED else value if isinstance(value, list) else [value]:
            if isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant):
                continue
            if isinstance(item, ast.AST):
                yield from _shape(item, numbers)
            elif not isinstance(item, str):
                yield hex(item) if isinstance(item, int) else item
            elif _is_chosen(node, item):
                yield f"name {numbers.setdefault(item, len(numbers))}"
            elif not isinstance(node, ast.Constant):
                yield item
    yield ")"


def _is_chosen(node: ast.AST, name: str) -> bool:
    """Whether the student chose this name. Python chose `max`, and NumPy chose `np.zeros`."""
    if isinstance(node, ast.Attribute):
        return isinstance(node.value, ast.Name) and node.value.id == "self"
    return not isinstance(node, ast.Constant | ast.keyword) and not hasattr(builtins, name)
