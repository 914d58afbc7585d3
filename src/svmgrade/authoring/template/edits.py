"""Carries what an instructor wrote in a stub module over to the stubs that are generated now."""

import ast
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from svmgrade.authoring.template.record import digests
from svmgrade.authoring.template.stubs import Stubs
from svmgrade.course.python_source import Definition, Function, line_span, parse

_NOT_WRITTEN = "    raise NotImplementedError"


class Edits(NamedTuple):
    """The parts of a stub module that a person changed or added."""

    docstring: str
    preamble: str
    stubs: dict[str, str]  # by task
    additions: dict[str, str]  # by the task that follows them, or "" at the end


def read_edits(path: Path, tasks: Collection[str], generated: set[str]) -> Edits:
    """Return the parts of a module whose digests are not among the `generated` ones."""
    head = {"docstring": "", "preamble": ""}
    stubs: dict[str, str] = {}
    additions: dict[str, str] = {}
    waiting: list[str] = []
    for kind, name, text in split_module(path) if path.exists() else ():
        is_edited = not digests([text]) <= generated
        if name in tasks:
            additions[name], waiting = "\n\n\n".join(waiting), []
            stubs |= {name: text} if is_edited else {}
        elif is_edited and kind in head:
            head[kind] = text
        elif is_edited:
            waiting.append(text)
    additions[""] = "\n\n\n".join(waiting)
    return Edits(**head, stubs=stubs, additions={k: v for k, v in additions.items() if v})


def split_module(path: Path) -> Iterator[tuple[str, str, str]]:
    """Cut a module into its parts, and give each one's kind, name and text."""
    source, tree = parse(path)
    lines = source.split("\n")
    done = (tree.body[0].end_lineno or 0) if ast.get_docstring(tree) else 0
    yield "docstring", "", "\n".join(lines[:done])
    kind = "preamble"
    for node in tree.body:
        if isinstance(node, Definition):
            start, end = line_span(node, lines)
            yield kind, "", "\n".join(lines[done:start]).strip()
            yield "definition", node.name, "\n".join(lines[start:end])
            kind, done = "other", end
    yield kind, "", "\n".join(lines[done:]).strip()


def with_edits(generated: Stubs, edits: Edits) -> Stubs:
    """Apply the edits. Those to a task that `generated` lacks go with that task."""
    parts, additions = {}, dict(edits.additions)
    for task, stub in generated.tasks.items():
        if task in additions:
            parts[f"before {task}"] = additions.pop(task)
        parts[task] = _hinted(stub, edits.stubs[task]) if task in edits.stubs else stub
    parts |= {f"before {task}": text for task, text in additions.items()}
    preamble = generated.preamble
    if edits.preamble:
        own = _statements(edits.preamble)
        lacking = [line for line in _statements(preamble) if line not in own]
        preamble = "\n".join([edits.preamble, *lacking])
    return Stubs(edits.docstring or generated.docstring, preamble, parts)


def _hinted(stub: str, edited: str) -> str:
    """A function without a docstring gives only a body. It keeps our signature and docstring."""
    (node,) = ast.parse(edited).body
    if not isinstance(node, Function) or ast.get_docstring(node):
        return edited
    lines = edited.split("\n")
    start, _ = line_span(node.body[0], lines)
    if start < node.lineno or not lines[start].startswith("    "):
        return edited
    while not lines[start - 1].strip() or lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return "\n".join(
        [*lines[: node.lineno - 1], stub.removesuffix(f"\n{_NOT_WRITTEN}"), *lines[start:]]
    )


def _statements(source: str) -> list[str]:
    return [ast.unparse(statement) for statement in ast.parse(source).body]
