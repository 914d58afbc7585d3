"""What the edits of one function can draw on: its source, its values, and its variables."""

import ast
from collections.abc import Iterable, Mapping

from svmgrade.worker.child.editing.functions import Function, Span
from svmgrade.worker.child.editing.values import Kind, is_read

NUMERIC = ("integer", "number", "vector", "matrix")


class Scope:
    """`kinds` has an entry for each expression that ran. `relatives` are the class's methods."""

    def __init__(
        self, function: Function, kinds: Mapping[Span, Kind], relatives: Iterable[Function]
    ) -> None:
        self.function, self.tree, self._kinds = function, function.parse(), kinds
        nodes = list(ast.walk(self.tree))
        self.parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        family = [node for one in relatives for node in ast.walk(one.parse())]
        named = [node for node in nodes if isinstance(node, ast.Name)]
        named_too = [*named, *filter(_is_attribute, family)]
        written = [node.arg for node in nodes if isinstance(node, ast.arg) and node.arg != "self"]
        written += [ast.unparse(node) for node in named_too if not is_read(node)]
        # A variable that is never read is likely to be what a formula lacks.
        self.unused = set(written) - {ast.unparse(node) for node in named_too if is_read(node)}
        # Variables such as `b`, `self.b` and `y[i]`, with the kind of their value.
        self.terms: dict[str, Kind] = dict.fromkeys(written, "unknown")
        for node in nodes:
            if is_term(node) and isinstance(node, ast.expr) and self.kind(node) != "unknown":
                self.terms[function.source(node)] = self.kind(node)

    def kind(self, node: ast.expr) -> Kind:
        return self._kinds.get(self.function.span(node), "unknown")

    def text(self, node: ast.expr) -> str:
        """Return an expression's source, in a form that can stand inside any other."""
        source = self.function.source(node)
        return source if isinstance(node, ast.Slice | ast.Starred) else f"({source})"

    def replaced(self, node: ast.expr | ast.stmt, parts: Mapping[ast.expr, str]) -> str:
        """Return a node's source, with other text for some of its parts."""
        position, end = self.function.span(node)
        pieces = []
        for part in sorted(parts, key=self.function.span):
            start, stop = self.function.span(part)
            pieces += [self.function.text[position:start].decode(), parts[part]]
            position = stop
        return "".join([*pieces, self.function.text[position:end].decode()])


def is_term(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Subscript) or _is_attribute(node)


def _is_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
