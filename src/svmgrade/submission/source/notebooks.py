"""Reads the cells of a notebook, without its outputs."""

import ast
import json
import re
from collections.abc import Collection
from typing import Any

from svmgrade.results import encodable
from svmgrade.submission import limits
from svmgrade.submission.files.archives import DamagedFile
from svmgrade.submission.files.filenames import folder, kind_of, printable
from svmgrade.submission.source.documents import Document, split_lines
from svmgrade.submission.source.syntax import is_stub, syntax_tree

_WRITEFILE = re.compile(r"\s*%%(?:writefile|file) +(-a +|--append +)?['\"]?([^\n'\"]+)")
_DEFINITION = re.compile(r"^ {0,4}(?:def|class) +(\w+) *[(:]", re.MULTILINE)


def as_json(name: str, content: bytes, left: limits.Quotas) -> dict[str, Any]:
    """The notebook without its outputs, which are nearly all of its size."""
    left.values.spend(sum(map(content.count, (b",", b"[", b"{"))))

    def slim(item: dict[str, Any]) -> dict[str, Any]:
        if "cell_type" not in item:
            return item
        left.cells.spend(1)
        kind = item["cell_type"] if item["cell_type"] in ("code", "markdown") else "raw"
        source = "".join(item.get("source") or item.get("input") or "")
        if kind != "code" and not _DEFINITION.search(source):
            source = ""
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
            f"{name} is not a readable notebook: {cause}. It has to be submitted again."
        ) from None
    if not isinstance(data, dict) or not data.keys() & {"cells", "worksheets"}:
        raise DamagedFile(f"{name} is not a notebook: it has no cells.")
    version = 4 if "cells" in data else 3
    body = {key: data[key] for key in ("cells", "worksheets") if key in data}
    return {**body, "nbformat": version, "nbformat_minor": 0, "metadata": {}}


def is_untouched(notebook: dict[str, Any], tasks: Collection[str]) -> bool:
    """Whether it has only stubs for the tasks. Then nbformat, a slow import, is not needed."""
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
        cells = [(cell.cell_type, encodable(cell.source)) for cell in notebook.cells]
    except Exception:  # nbformat lets any error out when the structure is wrong
        raise DamagedFile(f"{name} is not a readable notebook: its cells are damaged.") from None
    documents = {name: Document(name, name)}
    for number, (kind, source) in enumerate(cells, 1):
        if kind != "code":
            _add_text_cell(documents[name], number, kind, source)
            continue
        target = name
        written = _WRITEFILE.match(source)
        if written and kind_of(written[2].strip()) == "py":
            target = f"{folder(name)}/{printable(written[2].strip())}".lstrip("/")
            if not written[1] or target not in documents:
                documents[target] = Document(name, target)
        documents[target].add_cell(number, source)
    return list(documents.values())


def _add_text_cell(document: Document, number: int, kind: str, source: str) -> None:
    """Keep code that stands in a Markdown or raw cell as comments, so that it can be pointed to."""
    lines = split_lines(source) if source else []
    for line, text in enumerate(lines, len(document.lines) + 1):
        if defined := _DEFINITION.match(text):
            document.in_text_cells.append(
                (line, defined[1], "raw" if kind == "raw" else "Markdown")
            )
    if lines:
        document.add_cell(number, "\n".join(f"# {printable(text)}" for text in lines))
