"""Mechanical mutants of the reference: one changed operator, constant, comparison or name each."""

import ast
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from svmgrade.course.model import Course
from svmgrade.worker.edits import token_changes


class Mutant(Struct):
    """One stage of the reference, with one small change."""

    name: str  # stays the same when lines move
    stage: str
    tasks: list[str]  # those whose code it changes
    source: str


def mutants(course: Course) -> Iterator[Mutant]:
    for stage in course.stages:
        path = course.reference / f"{stage.name}.py"
        tree = ast.parse(path.read_text(encoding="utf-8"))
        definitions = {
            n.name: n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)
        }
        reach = {
            t.name: _reach(t.name, definitions) for t in stage.tasks if t.name in course.chosen
        }
        seen: Counter[str] = Counter()
        for owner, definition in definitions.items():
            tasks = [task for task, reached in reach.items() if owner in reached]
            # A task's own code must cost points in that task, not only in those that call it.
            tasks = [owner] if owner in reach else tasks
            for change in _mutations(definition) if tasks else ():
                name = f"{stage.name}.{owner}: {change}"
                seen[name] += 1
                name += f" ({seen[name]})" if seen[name] > 1 else ""
                yield Mutant(name, stage.name, tasks, ast.unparse(tree))


def _reach(start: str, definitions: dict[str, ast.FunctionDef | ast.ClassDef]) -> set[str]:
    reached, waiting = set(), [start]
    while waiting:
        if (name := waiting.pop()) in definitions and name not in reached:
            reached.add(name)
            waiting += [n.id for n in ast.walk(definitions[name]) if isinstance(n, ast.Name)]
    return reached


def _mutations(definition: ast.AST) -> Iterator[str]:
    """Make each change to the tree in turn, yield its description, and undo it."""
    names = {node.id for node in ast.walk(definition) if isinstance(node, ast.Name)}
    for parent, field, position, node in list(_places(definition)):
        for replacement, _ in token_changes(node, names):
            context = parent if isinstance(node, ast.Name | ast.Constant) else node
            before = _shown(context)
            _put(parent, field, position, replacement)
            yield f"{before} -> {_shown(replacement if context is node else context)}"
            _put(parent, field, position, node)


def _places(parent: ast.AST) -> Iterator[tuple[ast.AST, str, int | None, ast.AST]]:
    """Yield the nodes to change. Skip annotations, and code that refuses bad arguments."""
    for field, value in ast.iter_fields(parent):
        children = enumerate(value) if isinstance(value, list) else [(None, value)]
        for position, child in children:
            is_hint = field in ("annotation", "returns")
            if isinstance(child, ast.AST) and not is_hint and not _is_guard(child):
                yield parent, field, position, child
                yield from _places(child)


def _is_guard(node: ast.AST) -> bool:
    is_check = isinstance(node, ast.Call) and ast.unparse(node.func).startswith("_arguments.")
    return is_check or isinstance(node, ast.Raise)


def _put(parent: ast.AST, field: str, position: int | None, node: ast.AST) -> None:
    if position is None:
        setattr(parent, field, node)
    else:
        getattr(parent, field)[position] = node


def _shown(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0]
