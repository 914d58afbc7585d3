"""Compiles one top-level statement of a submission."""

import __future__

import ast
import warnings
from types import CodeType
from typing import Any

from svmgrade.worker.protocol import Step


def source_of(step: Step) -> str:
    """Return the statement's text, moved down so that it keeps its line numbers."""
    above = step.line - 1
    if step.source.lstrip("\f")[:1] in (" ", "\t"):  # it was taken from inside a block
        return "\n" * (above - 1) + f"if True:\n{step.source}\n"
    return "\n" * above + f"{step.source}\n"


def tree_of(step: Step) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source_of(step))


def compiled(source: str | ast.Module, filename: str) -> CodeType:
    """Compile so that annotations are never evaluated. An undefined name in one costs nothing."""
    flags = __future__.annotations.compiler_flag
    code: CodeType = compile(source, filename, "exec", flags, dont_inherit=True)
    return code


def lines_of(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def do_without(tree: ast.Module, name: str) -> list[range]:
    """Drop the decorators and default values that need a name which could not be loaded.

    Returns the lines of each definition that lost one.
    """

    def needs(node: ast.expr | None) -> bool:
        return bool(node and any(getattr(part, "id", "") == name for part in ast.walk(node)))

    changed = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            decorators = [item for item in node.decorator_list if not needs(item)]
            if decorators != node.decorator_list:
                node.decorator_list = decorators
                changed.append(lines_of(node))
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            defaults: Any
            for defaults in (node.args.defaults, node.args.kw_defaults):
                for index, value in enumerate(defaults):
                    if needs(value):
                        defaults[index] = ast.copy_location(ast.Constant(None), value)
                        changed.append(lines_of(node))
    return changed
