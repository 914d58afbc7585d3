"""What the edits of one function can draw on: its source, its values, and its variables."""

import ast
import itertools
from collections.abc import Mapping

from svmgrade.worker.child.editing.functions import Function, Span
from svmgrade.worker.child.editing.values import Kind, is_attribute, is_read

NUMERIC = ("integer", "number", "vector", "matrix")


class Scope:
    """`kinds` describes each expression that ran in the function, or in a method of its class."""

    def __init__(self, function: Function, kinds: Mapping[Function, Mapping[Span, Kind]]) -> None:
        self.function, self._kinds = function, kinds[function]
        nodes = list(ast.walk(function.tree))
        self.parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        # Variables such as `b`, `self.b` and `y[i]`, with the kind of their value.
        self.terms: dict[str, Kind] = {}
        # For each variable that the function sets, the first line that does.
        self._born: dict[str, int] = {}
        read = set()
        for owner, own_kinds in kinds.items():
            for node in ast.walk(owner.tree):
                if (is_term(node) or isinstance(node, ast.arg)) and (
                    owner is function or is_attribute(node)
                ):
                    assert isinstance(node, ast.expr | ast.arg)
                    term = node.arg if isinstance(node, ast.arg) else owner.source(node)
                    if (kind := own_kinds.get(owner.span(node), "other")) != "other":
                        self.terms[term] = kind
                    if isinstance(node, ast.expr) and is_read(node):
                        read.add(term)
                    elif owner is function:
                        self._born[term] = min(node.lineno, self._born.get(term, node.lineno))
        # A variable that is never read is likely to be what a formula lacks.
        self.unused = self.terms.keys() - read
        self.factors = self._entries(nodes) | self.terms

    def kind(self, node: ast.expr) -> Kind:
        return self._kinds.get(self.function.span(node), "unknown")

    def at_hand(self, terms: Mapping[str, Kind], node: ast.expr) -> list[tuple[str, Kind]]:
        """Return those of the terms that have a value by the time that `node` runs."""
        return [
            (term, kind)
            for term, kind in terms.items()
            if self._born.get(term.partition("[")[0], 0) < node.lineno
            and not (term.startswith("self.") and self.function.name == "__init__")
        ]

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

    def _entries(self, nodes: list[ast.AST]) -> dict[str, Kind]:
        """Make terms such as `y[i]` and `(y[i] * y[j])`, which the code may lack altogether."""
        indices = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
        indices += [node.target for node in nodes if isinstance(node, ast.For)]
        names = dict.fromkeys(self.function.source(index) for index in indices if is_term(index))
        found: dict[str, Kind] = {}
        for vector in [term for term, kind in self.terms.items() if kind == "vector"]:
            for name in names:
                is_many = self.terms.get(name) in ("vector", "truth")
                found[f"{vector}[{name}]"] = "vector" if is_many else "number"
            entries = (f"{vector}[{name}]" for name in names)
            numbers = [entry for entry in entries if self.terms.get(entry) == "number"]
            found |= {f"({a} * {b})": "number" for a, b in itertools.pairwise(numbers)}
        return found


def is_term(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Subscript) or is_attribute(node)
