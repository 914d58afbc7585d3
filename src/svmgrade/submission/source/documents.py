"""A file or a notebook as numbered lines of code."""

import ast
import json
import re
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

from svmgrade.results import Location, encodable
from svmgrade.submission import limits
from svmgrade.submission.files.filenames import folder, kind_of, printable
from svmgrade.submission.source.magics import exported_cells
from svmgrade.submission.source.syntax import is_stub, syntax_tree

_WRITEFILE = re.compile(r"\s*%%(?:writefile|file) +(-a +|--append +)?['\"]?([^\n'\"]+)")


@dataclass(eq=False)
class Document:
    """A notebook's code cells stand one after another. `cells` is (first line, cell number).

    `name` is what it is imported by, which differs from `file` for a `%%writefile` cell.
    `origins`, if not empty, gives each line's number in the file.
    """

    file: str
    name: str
    lines: list[str] = field(default_factory=list)
    cells: list[tuple[int, int]] = field(default_factory=list)
    origins: list[int] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    def add_cell(self, number: int, source: str) -> None:
        self.cells.append((len(self.lines) + 1, number))
        self.lines += _lines(source)

    def parts(self) -> list[str]:
        """The text of each cell, or of the whole file."""
        starts = [first - 1 for first, _ in self.cells] or [0]
        return ["\n".join(self.lines[a:b]) for a, b in pairwise([*starts, len(self.lines)])]

    def place(self, line: int) -> Location:
        if not self.cells:
            return Location(self.file, self.origins[line - 1] if self.origins else line)
        first, number = self.cells[bisect_right(self.cells, line, key=lambda cell: cell[0]) - 1]
        return Location(self.file, line - first + 1, number)

    def quote(self, line: int) -> str:
        text = self.lines[line - 1].strip()
        return printable(text if len(text) <= 80 else text[:77] + "...")


class DamagedFile(Exception):
    """One file cannot be read. The rest of the hand-in may still be enough."""


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text)


def read_python(name: str, content: bytes) -> Document:
    if content.startswith(b"%PDF"):
        raise DamagedFile(f"{name} is a PDF, not Python. Hand in the code itself.")
    if b"\0" in content[:100]:
        raise DamagedFile(f"{name} is not plain text. Save it as UTF-8 and hand it in again.")
    lines = _lines(content.decode("utf-8-sig", errors="replace"))
    if b"run_cell_magic(" not in content and b"\n# %%" not in content.replace(b"\r", b"\n"):
        return Document(name, name, lines)
    origins, restored = zip(*exported_cells(lines), strict=True)
    return Document(name, name, list(restored), origins=list(origins))


def notebook_json(name: str, content: bytes, left: limits.Quotas) -> dict[str, Any]:
    """The notebook without its outputs, which are nearly all of its size."""
    left.values.spend(sum(map(content.count, (b",", b"[", b"{"))))

    def slim(item: dict[str, Any]) -> dict[str, Any]:
        if "cell_type" not in item:
            return item
        left.cells.spend(1)
        kind = "code" if item["cell_type"] == "code" else "raw"
        source = (item.get("source") or item.get("input") or "") if kind == "code" else ""
        source = "".join(source)
        left.source.spend(len(source))
        return {"cell_type": kind, "source": source, "input": source, "metadata": {}, "outputs": []}

    try:
        data = json.loads(content.decode("utf-8-sig", errors="replace"), object_hook=slim)
    except (ValueError, TypeError, RecursionError):
        cause = "it is cut short or damaged"
        if b"\n<<<<<<< " in content:
            cause = "it holds the marks of a Git merge conflict"
        elif not content.startswith(b"\xef\xbb\xbf") and not content[:99].lstrip().startswith(b"{"):
            cause = "it is another kind of file" if content else "it is empty"
        raise DamagedFile(
            f"{name} is not a readable notebook: {cause}. Save it again and hand it in."
        ) from None
    if not isinstance(data, dict) or not data.keys() & {"cells", "worksheets"}:
        raise DamagedFile(f"{name} is not a notebook: it has no cells.")
    version = 4 if "cells" in data else 3
    body = {key: data[key] for key in ("cells", "worksheets") if key in data}
    return {**body, "nbformat": version, "nbformat_minor": 0, "metadata": {}}


def is_untouched(notebook: dict[str, Any], tasks: Collection[str]) -> bool:
    """Whether it has only stubs for the tasks. That spares the slow import of nbformat."""
    names = "|".join(map(re.escape, tasks))
    binds = re.compile(rf"\b(?:def|class|as) +(?:{names})\b|\b(?:{names}) *[=:]|%%\w*file")
    try:
        sources = [str(cell["source"]) for cell in notebook["cells"]]
        if sum(map(len, sources)) > limits.PARSED_CHARACTERS:
            return False
        for source in filter(binds.search, sources):
            for node in syntax_tree(source).body:
                if not is_stub(node) and not isinstance(node, ast.Import | ast.ImportFrom):
                    return False
    except (KeyError, TypeError, SyntaxError):
        return False
    return not any(re.search(rf"\bas +(?:{names})\b", source) for source in sources)


def read_notebook(name: str, data: dict[str, Any]) -> list[Document]:
    """The notebook, and then each module that it writes with `%%writefile`."""
    import nbformat

    reader: Any = nbformat
    try:
        notebook = reader.convert(reader.versions[data["nbformat"]].to_notebook_json(data), 4)
        sources = [
            (number, encodable(cell.source))
            for number, cell in enumerate(notebook.cells, 1)
            if cell.cell_type == "code"
        ]
    except Exception:  # nbformat lets any error out when the structure is wrong
        raise DamagedFile(f"{name} is not a readable notebook: its cells are damaged.") from None
    documents = {name: Document(name, name)}
    for number, source in sources:
        target = name
        written = _WRITEFILE.match(source)
        if written and kind_of(written[2].strip()) == "py":
            target = f"{folder(name)}/{printable(written[2].strip())}".lstrip("/")
            if not written[1] or target not in documents:
                documents[target] = Document(name, target)
        documents[target].add_cell(number, source)
    return list(documents.values())
