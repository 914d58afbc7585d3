"""A file or a notebook as numbered lines of code."""

import re
import tokenize
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from svmgrade.results import Location, encodable
from svmgrade.submission.files.archives import DamagedFile
from svmgrade.submission.files.filenames import printable
from svmgrade.submission.source.magics import exported_cells

_CONFLICT_MARK = re.compile(r"(<{7}|\|{7}|>{7})(?: .*)?|(={7})\s*")
_SIDE_AFTER_MARK = {"<": "upper", "|": "older", "=": "lower", ">": ""}


@dataclass(eq=False)
class Document:
    """The code of one file. A notebook's code cells stand one after another."""

    file: str
    # What it is imported by. This differs from `file` for a `%%writefile` cell.
    name: str
    lines: list[str] = field(default_factory=list)
    # For each cell, its first line and its number.
    cells: list[tuple[int, int]] = field(default_factory=list)
    # Each line's number in the file, where an export from a notebook has changed the lines.
    origins: list[int] = field(default_factory=list)
    # Definitions in Markdown or raw cells: the line, the name, and the kind of cell.
    in_text_cells: list[tuple[int, str, str]] = field(default_factory=list)
    # For one side of a merge conflict: the line of the first mark, and words that name the side.
    conflict_line: int = 0
    side: str = ""

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def label(self) -> str:
        return self.file + self.side

    def add_cell(self, number: int, source: str) -> None:
        self.cells.append((len(self.lines) + 1, number))
        self.lines += split_lines(source)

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

    def sides(self) -> list["Document"]:
        """The document itself or, if it holds Git's marks of a merge conflict, both its sides."""
        if not any(line.startswith(("<<<<<<<", ">>>>>>>")) for line in self.lines):
            return [self]
        owners, side = [], ""
        for line in self.lines:
            mark = _CONFLICT_MARK.fullmatch(line)
            # Outside a conflict, a row of = may be the underline of a heading in a docstring.
            if mark and (side or line[0] != "="):
                side = _SIDE_AFTER_MARK[line[0]]
            owners.append("mark" if mark else side)
        if "mark" not in owners:
            return [self]
        return [
            replace(
                self,
                lines=[
                    a if b in ("", kept) else "" for a, b in zip(self.lines, owners, strict=True)
                ],
                conflict_line=owners.index("mark") + 1,
                side=f" (the {kept} side of its merge conflict)",
            )
            for kept in ("upper", "lower")
        ]


def split_lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text)


def read_python(name: str, content: bytes) -> Document:
    if content.startswith(b"%PDF"):
        raise DamagedFile(f"{name} is a PDF, not Python. The code itself has to be submitted.")
    if b"\0" in content[:100]:
        raise DamagedFile(f"{name} is not plain text. It has to be submitted again, as UTF-8.")
    lines = split_lines(_decoded(content))
    if b"run_cell_magic(" not in content and b"\n# %%" not in content.replace(b"\r", b"\n"):
        return Document(name, name, lines)
    origins, restored = zip(*exported_cells(lines), strict=True)
    return Document(name, name, list(restored), origins=list(origins))


def _decoded(content: bytes) -> str:
    """Follows the coding line as Python does. Unlike Python, it gets past a stray byte."""
    first_lines = content[:1000].decode(errors="replace").encode().splitlines()
    with suppress(SyntaxError, LookupError, UnicodeError):  # the line names no text encoding
        encoding, _ = tokenize.detect_encoding(iter(first_lines).__next__)
        return encodable(content.decode(encoding, errors="replace"))
    return content.decode("utf-8-sig", errors="replace")
