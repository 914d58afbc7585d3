"""Turns IPython's syntax into plain Python with the same line numbers. Nothing is run."""

import ast
import re
from collections.abc import Iterator

from svmgrade.results import encodable
from svmgrade.submission.files.filenames import import_name, kind_of
from svmgrade.submission.limits import PARSED_CHARACTERS
from svmgrade.submission.source.syntax import next_statement, syntax_tree

_PYTHON_BODY = {"time", "timeit", "capture", "prun", "memit", "debug", "python", "python3"}
_CELL_MAGIC = re.compile(r"(?:[ \t]*+(?:#.*)?\n)*+[ \t]*%%(\w+)(.*)")
_INDENT = re.compile(r"(?:[ \t]*+(?:#.*)?\n)*+([ \t]*)")
_MAGIC = re.compile(
    r"([ \t]*+)(?:%time +(?P<timed>\S.*)|%run +(?:-\w+ +)*(?P<script>\S+).*"
    r"|(?:[%!?]|[\w, ]++= *+(?:!|%[a-z])|[\w.]++\?\??[ \t]*$"
    r"|(?:pip3?|conda|cd|ls|mkdir|rm|cat|wget|unzip) ++[\w~/.-])(?:.*\\\n)*.*)",
    re.MULTILINE,
)
_JUPYTER_EXPORT = re.compile(r"get_ipython\(\)\.run_cell_magic\('(\w+)', '[^']*', (['\"].*)\)")
_COLAB_EXPORT = "# Commented out IPython magic to ensure Python compatibility."


def exported_cells(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Each line with its number. Code that an export to `.py` hid under `%%time` is restored."""
    commented = False
    for number, line in enumerate(lines, 1):
        call = _JUPYTER_EXPORT.fullmatch(line)
        if call and call[1] in _PYTHON_BODY and len(line) < PARSED_CHARACTERS // 10:
            try:
                body = syntax_tree(call[2]).body[0]
            except SyntaxError:
                body = ast.Pass()
            if isinstance(body, ast.Expr) and isinstance(body.value, ast.Constant):
                text = encodable(str(body.value.value))
                yield from ((number, part) for part in re.split(r"\r\n?|\n", text))
                continue
        commented = commented and line.startswith("#")
        yield number, line[2:] if commented else line
        if line.startswith("# %%") and lines[number - 2] == _COLAB_EXPORT:
            commented = line[4:].partition(" ")[0] in _PYTHON_BODY


def plain_python(text: str, *, cell: bool) -> tuple[str, list[int]]:
    """The text without shell lines and magics, and the dropped lines, counted from 0."""
    if cell:
        magic = _CELL_MAGIC.match(text)
        if magic and magic[1] not in _PYTHON_BODY and kind_of(magic[2].strip(" '\"")) != "py":
            count = text.count("\n")
            return "\n" * count, list(range(count + 1))
        if magic:
            text = "\n" * magic[0].count("\n") + text[magic.end() :]
        if (first := _INDENT.match(text)) and first[1]:
            text = re.sub(f"(?m)^{first[1]}", "", text)
    pieces, dropped, position, line = [], [], 0, 0
    while position < len(text):
        if found := _MAGIC.match(text, position):
            end = found.end()
            script = import_name(found["script"] or "")
            if found["timed"]:
                end = max(end, next_statement(text, position) - 1)
                piece = found[1] + text[found.start("timed") : end]
            elif script.isidentifier() and not found[1]:
                piece = f"from {script} import *"
            else:
                piece = (found[1] and f"{found[1]}pass") + "\n" * found[0].count("\n")
                dropped.append(line)
        else:
            end = next_statement(text, position)
            piece = text[position:end]
        pieces.append(piece)
        line += piece.count("\n")
        position = end
    return "".join(pieces), dropped
