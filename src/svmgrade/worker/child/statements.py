"""One top-level statement of a hand-in, as `Program.code` holds it."""

import __future__

import ast
import warnings
from types import CodeType
from typing import Any

Step = dict[str, Any]

_LOOPS = (ast.For, ast.While)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def source_of(step: Step) -> str:
    """The statement on its own line numbers. One from inside a block is still indented."""
    source: str = step["source"]
    above: int = step["line"] - 1
    if source.lstrip("\f")[:1] in (" ", "\t"):
        return "\n" * (above - 1) + f"if True:\n{source}\n"
    return "\n" * above + f"{source}\n"


def tree_of(step: Step) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source_of(step))


def compiled(source: str | ast.Module, filename: str) -> CodeType:
    """Annotations are never evaluated, so one that names something missing costs nothing."""
    flags = __future__.annotations.compiler_flag
    code: CodeType = compile(source, filename, "exec", flags, dont_inherit=True)
    return code


def outermost_loop(step: Step, lineno: int) -> int:
    """The line of the outermost loop around that line, within its function."""
    loop = None
    node: Any = tree_of(step)
    while node is not None:
        if isinstance(node, _SCOPES) and node.lineno < lineno:
            loop = None
        elif isinstance(node, _LOOPS):
            loop = loop or node.lineno
        node = next((part for part in ast.iter_child_nodes(node) if _holds(part, lineno)), None)
    return loop or lineno


def _holds(node: ast.AST, line: int) -> bool:
    if isinstance(node, ast.match_case):
        return any(_holds(part, line) for part in node.body)
    return getattr(node, "lineno", line + 1) <= line <= getattr(node, "end_lineno", 0)


def do_without(tree: ast.Module, name: str) -> bool:
    """Drop the decorators and default values that need a name which could not be loaded."""

    def needs(node: ast.expr | None) -> bool:
        return bool(node and any(getattr(part, "id", "") == name for part in ast.walk(node)))

    changed = False
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and any(
            map(needs, node.decorator_list)
        ):
            node.decorator_list = [item for item in node.decorator_list if not needs(item)]
            changed = True
        elif isinstance(node, ast.arguments):
            defaults: Any
            for defaults in (node.defaults, node.kw_defaults):
                for index, value in enumerate(defaults):
                    if needs(value):
                        defaults[index] = ast.copy_location(ast.Constant(None), value)
                        changed = True
    return changed
