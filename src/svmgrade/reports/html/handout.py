"""Turns sections of the handout into HTML that needs no script and no other file."""

import base64
import mimetypes
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from svmgrade.course.layout import HANDOUT_FOLDER
from svmgrade.reports.html import markdown

if TYPE_CHECKING:
    from markdown_it.token import Token

_REFERENCE = re.compile(rf"({HANDOUT_FOLDER}/[\w-]+\.md)(?:#([\w-]+))?")


@dataclass(frozen=True)
class Section:
    """One section of the handout, as the feedback page shows it."""

    anchor: str
    html: Markup


def _read_page(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


class Handout:
    """Finds the section that a check names, such as `handout/kkt.md#the-bias`."""

    def __init__(self, root: Path, read_page: Callable[[Path], str] = _read_page) -> None:
        self._root, self._read_page = root.resolve(), read_page
        self.section = cache(self._section)

    def _section(self, reference: str) -> Section | None:
        found = _REFERENCE.fullmatch(reference)
        if not found or not (page := self._file(found[1])):
            return None
        tokens = _under_heading(markdown.parse_handout(self._read_page(page)), found[2])
        if not tokens:
            return None
        anchor = "read-" + re.sub(r"\W", "-", reference)
        return Section(anchor, markdown.rendered(tokens, self._picture))

    def _picture(self, name: str) -> str:
        if not (picture := self._file(f"{HANDOUT_FOLDER}/{name}")):
            return ""
        data = base64.b64encode(picture.read_bytes()).decode()
        return f"data:{mimetypes.guess_type(picture)[0]};base64,{data}"

    def _file(self, name: str) -> Path | None:
        path = (self._root / name).resolve()
        return path if path.is_relative_to(self._root) and path.is_file() else None


def _under_heading(tokens: Sequence["Token"], anchor: str | None) -> Sequence["Token"]:
    """Return a heading with all that it covers. With no anchor, that is the first heading."""
    headings = [place for place, token in enumerate(tokens) if token.type == "heading_open"]
    for start in headings:
        title = tokens[start + 1].content.lower()
        if anchor in (None, re.sub(r"[^\w -]", "", title).replace(" ", "-")):
            later = (p for p in headings if p > start and tokens[p].tag <= tokens[start].tag)
            return tokens[start : next(later, None)]
    return []
