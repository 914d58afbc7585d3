"""Parses a document so that a syntax error costs only the top-level statement that holds it."""

import ast
import re
import sys
from dataclasses import dataclass, field

from svmgrade.submission import limits
from svmgrade.submission.source.documents import Document
from svmgrade.submission.source.magics import plain_python
from svmgrade.submission.source.syntax import (
    DEFINITIONS,
    is_stub,
    next_statement,
    syntax_error,
    syntax_tree,
)

# A `return` with no indentation still belongs to the function above it.
_CONTINUES = re.compile(r"[\s#]|(?:else|elif|except|finally|return)\b")
_FRESH_START = re.compile(r"^(?:def |class |@\w|import |from \S+ import |\w+ = .*[^,\n]$)", re.M)
_DEFINES = re.compile(r"^[ \t]*+(?:async +)?(?:def|class) +(\w+)", re.M | re.I)
_ASSIGNS = re.compile(r"\s*(\w+) *(?::[^=\n]*)?=")
_PYTHON_2 = re.compile(
    r"""(?:^|[:;])\s*(?:print|exec)(?: +[\w>[]| *["'])"""
    r"""|\bexcept +[\w.]+ *, *\w+ *:|\braise +\w+ *,|<>|`\w+`|\b\d+L\b"""
)


@dataclass
class Broken:
    """A statement that cannot be run, and the names that it was meant to define."""

    line: int
    error_line: int
    names: list[str]
    message: str


@dataclass
class Parsed:
    """A document's syntax tree, and what had to be left out of it.

    `plain` is the document without magics. `lines` also lacks the broken statements.
    """

    body: list[ast.stmt] = field(default_factory=list)
    plain: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    broken: list[Broken] = field(default_factory=list)
    magics: list[int] = field(default_factory=list)


def parse(document: Document, effort: limits.Quota) -> Parsed:
    parsed = Parsed()
    for text in document.parts():
        if syntax_error(text + "\n"):
            text, dropped = plain_python(text, cell=bool(document.cells))
            parsed.magics += [len(parsed.lines) + line + 1 for line in dropped]
            _salvage(text + "\n", document, parsed, effort)
        else:
            parsed.lines += text.split("\n")
        parsed.plain += text.split("\n")
    parsed.body = syntax_tree("\n".join(parsed.lines) + "\n").body
    written = {
        node.name for node in parsed.body if isinstance(node, DEFINITIONS) and not is_stub(node)
    }
    for line, name, kind in document.in_text_cells:
        if name not in written:
            message = (
                f"{document.place(line)}: {name} stands in a {kind} cell, which is never run. "
                "Change the cell's type to Code."
            )
            parsed.broken.append(Broken(line, line, [name], message))
    return parsed


def _salvage(text: str, document: Document, parsed: Parsed, effort: limits.Quota) -> None:
    position = 0
    while position < len(text):
        piece = text[position : _end_of_statement(text, position)]
        effort.spend(50 + len(piece) // 2)
        error = syntax_error(piece)
        if error and (cut := _cut(piece, error)):
            piece = piece[:cut]
            error = syntax_error(piece)
        lines = piece.split("\n")[:-1]
        if error:
            parsed.broken.append(_describe(piece, error, len(parsed.lines) + 1, document))
        parsed.lines += [""] * len(lines) if error else lines
        position += len(piece)


def _end_of_statement(text: str, start: int) -> int:
    decorating = text.startswith("@", start)
    end = next_statement(text, start)
    while end < len(text):
        if not _CONTINUES.match(text, end):
            if not decorating or not text.startswith(("@", "def", "class", "async"), end):
                break
            decorating = text.startswith("@", end)
        end = next_statement(text, end)
    return end


def _cut(piece: str, error: SyntaxError) -> int:
    """Where to split a piece that does not parse, to save the code on one side. 0 if nowhere."""
    header = (
        _DEFINES.search(piece) if piece.lstrip(" \t").startswith(("@", "def", "class")) else None
    )
    if isinstance(error, IndentationError) and error.lineno:
        before = sum(len(line) + 1 for line in piece.split("\n")[: error.lineno - 1])
        stray = piece[before:].lstrip(" \t")
        method = header and "class " in header[0] and not stray.startswith("class ")
        apart = not header or (stray.startswith(("def ", "class ")) and not method)
        if apart and 0 < before < len(piece) and not syntax_error(piece[:before]):
            return before
    # An open bracket or string swallows the statements after it.
    fresh = _FRESH_START.search(piece, header.end() if header else 1)
    return fresh.start() if fresh else 0


def _describe(piece: str, error: SyntaxError, first: int, document: Document) -> Broken:
    line = first + max(1, min(error.lineno or 1, piece.rstrip().count("\n") + 1)) - 1
    shift = document.place(first).line - 1
    cause = re.sub(r"(?<=line )\d{1,9}", lambda number: str(int(number[0]) + shift), error.msg)
    cause = cause[:200].rstrip(".")
    if (error.text or "")[(error.offset or 1) - 1 :].startswith("\ufffd"):
        cause = "a character that is not saved as UTF-8"
    elif _PYTHON_2.search(document.quote(line)):
        cause = f"this is Python 2, which Python {sys.version_info.major} cannot run ({cause})"
    names = _DEFINES.findall(piece)
    if piece.lstrip().lower().startswith(("@", "def ", "class ")):
        names = names[:1]
    elif assigned := _ASSIGNS.match(piece):
        names.append(assigned[1])
    message = f"{document.place(line)}: syntax error: {cause}\n    {document.quote(line)}"
    return Broken(first, line, names, message)
