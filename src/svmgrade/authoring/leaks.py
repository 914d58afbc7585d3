"""Searches a release for the reference's code.

A formula of a line or two is no secret: the handout prints it and the checks compute it. So a leak
is a file with most of a longer function, class or module, however it is indented or quoted.
"""

import ast
import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from svmgrade.course.layout import (
    ADAPTERS_FILE,
    ENGINE_FOLDER,
    GRADERS_FOLDER,
    REFERENCE_FOLDER,
    STARTER_FOLDER,
)
from svmgrade.course.model import Course
from svmgrade.course.python_source import Definition, Function, parse
from svmgrade.errors import UnreadableSubmission
from svmgrade.submission import Versions
from svmgrade.support import Files

_FEWEST_LINES = 5
_SHORTEST_LINE = 12  # anything shorter, such as `return self`, is in everybody's code
_UNPACKERS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
}
_DAMAGED = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


def leaks(files: Files, reference: Path) -> list[str]:
    """Return a sentence for each file or archive member that holds part of the solution."""
    secrets = {
        label: lines
        for module in sorted(reference.glob("*.py"))
        for label, lines in _units(module)
        if len(lines) >= _FEWEST_LINES
    }
    every_line = set().union(*secrets.values())
    found = []
    for name, content in unpacked(files):
        text = _squeezed(content)
        present = {line for line in every_line if line in text}
        for label, lines in secrets.items():
            if len(lines & present) >= max(_FEWEST_LINES, len(lines) / 2):
                found.append(f"{name} holds {label}")
                break
    return found


def leaks_of_own_solution(files: Files, course: Course) -> list[str]:
    """Return a sentence for each file with most of what an instructor's solution adds to a task."""
    if not course.is_adapted:
        return []
    starter = course.root / STARTER_FOLDER
    given = set().union(*_task_lines(starter, course).values()) if starter.is_dir() else set()
    secrets = {name: lines - given for name, lines in _task_lines(course.solution, course).items()}
    # Our own files were written without a look at that solution, and share formulas with any.
    theirs = {
        name: content
        for name, content in files.items()
        if not {ENGINE_FOLDER, GRADERS_FOLDER} & set(name.split("/")[:2])
        or name.endswith(ADAPTERS_FILE)
    }
    found = []
    for name, content in unpacked(theirs):
        text = _squeezed(content)
        for task, lines in secrets.items():
            shown = sum(len(line) for line in lines if line in text)
            if shown >= max(2 * _SHORTEST_LINE, sum(map(len, lines)) / 2):
                found.append(f"{name} holds the solution's {task}")
                break
    return found


def _task_lines(path: Path, course: Course) -> dict[str, set[bytes]]:
    """Return the lines of code that each task has in a submission, without its comments."""
    try:
        version = Versions(path, course).first
    except UnreadableSubmission:
        return {}
    found: dict[str, set[bytes]] = {}
    for task in course.all_tasks:
        for statement in version.statements(task.name, with_helpers=False):
            node, lines = statement.node, statement.module.parsed.plain
            whole = (
                range(node.lineno, (node.end_lineno or 0) + 1) if statement.kind == "other" else ()
            )
            own = {
                _squeezed(lines[n - 1].partition("#")[0].encode())
                for n in (*whole, *_body_lines(node))
            }
            found.setdefault(task.name, set()).update(x for x in own if len(x) >= _SHORTEST_LINE)
    return found


def unpacked(files: Files) -> Iterator[tuple[str, bytes]]:
    """Yield every file, and every member of every archive among them, at any depth."""
    for name, content in files.items():
        yield name, content
        with suppress(*_DAMAGED, tarfile.TarError, zipfile.BadZipFile):
            yield from unpacked({f"{name}/{n}": member for n, member in _members(content).items()})


def _members(content: bytes) -> Files:
    for magic, decompress in _UNPACKERS.items():
        if content.startswith(magic):
            return {"content": decompress(content)}
    if content[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            return {m.name: f.read() for m in tar if m.isfile() and (f := tar.extractfile(m))}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _units(module: Path) -> Iterator[tuple[str, set[bytes]]]:
    source, tree = parse(module)
    lines = [_squeezed(line.partition("#")[0].encode()) for line in source.split("\n")]
    for unit in [*(node for node in ast.walk(tree) if isinstance(node, Definition)), tree]:
        body = {lines[number - 1] for number in _body_lines(unit)}
        name = f"{unit.name} from " if isinstance(unit, Definition) else ""
        yield (
            f"{name}{REFERENCE_FOLDER}/{module.name}",
            {x for x in body if len(x) >= _SHORTEST_LINE},
        )


def _body_lines(unit: ast.AST) -> Iterator[int]:
    for function in ast.walk(unit):
        if isinstance(function, Function):
            for statement in function.body[ast.get_docstring(function) is not None :]:
                yield from range(statement.lineno, (statement.end_lineno or 0) + 1)


def _squeezed(content: bytes) -> bytes:
    """Remove the characters that a notebook's JSON, indentation or UTF-16 would change."""
    return content.replace(b"\\n", b"").translate(None, b" \t\r\n\\\"'\0")
