"""Fingerprints code, so that a copy is recognised under other names."""

import ast
import builtins
import hashlib
from collections.abc import Iterator

_IGNORED = ("annotation", "returns", "ctx", "kind", "type_comment")


def fingerprint(*nodes: ast.AST) -> str:
    """Return a digest that does not depend on names, comments, docstrings, annotations or layout.

    Raises RecursionError for code that is nested too deeply.
    """
    numbers: dict[str, int] = {}
    shapes = [list(_shape(node, numbers)) for node in nodes]
    return hashlib.sha256(ascii(shapes).encode()).hexdigest()[:32]


def size(node: ast.AST) -> int:
    """Count the nodes of the syntax tree that a fingerprint depends on. A line has about 10."""
    return sum(part == ")" for part in _shape(node, {}))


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
