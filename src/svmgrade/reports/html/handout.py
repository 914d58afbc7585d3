"""Turns sections of the handout into HTML that needs no script and no other file."""

import base64
import mimetypes
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from svmgrade.course.layout import HANDOUT_FOLDER

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_REFERENCE = re.compile(rf"({HANDOUT_FOLDER}/[\w-]+\.md)(?:#([\w-]+))?")
_TOP_LEVEL = 3  # a section's heading becomes an <h3> on the feedback page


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
        tokens = _under_heading(_markdown().parse(self._read_page(page)), found[2])
        if not tokens:
            return None
        shift = _TOP_LEVEL - _level(tokens[0])
        for token in tokens:
            if token.type.startswith("heading_"):
                token.tag = f"h{min(6, _level(token) + shift)}"
            token.children = [self._standing_alone(child) for child in token.children or ()]
        html = _markdown().renderer.render(tokens, _markdown().options, {})
        return Section("read-" + re.sub(r"\W", "-", reference), Markup(html))

    def _standing_alone(self, token: "Token") -> "Token":
        """Put a picture into the page. A link to a file loses its address, and keeps its text."""
        if token.type == "image":
            picture = self._file(f"{HANDOUT_FOLDER}/{token.attrs['src']}")
            data = base64.b64encode(picture.read_bytes()).decode() if picture else ""
            token.attrs["src"] = f"data:{mimetypes.guess_type(picture or '')[0]};base64,{data}"
        elif token.type == "link_open" and not str(token.attrs["href"]).startswith("http"):
            token.attrs = {}
        return token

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


def _level(heading: "Token") -> int:
    return int(heading.tag[1])


@cache
def _markdown() -> "MarkdownIt":
    """The libraries are imported late, because a page with no mistake does not need them."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    markdown = MarkdownIt().enable("table")
    markdown.use(dollarmath_plugin, renderer=lambda tex, how: _mathml(tex, how["display_mode"]))
    for kind in ("html_block", "html_inline"):  # the handout's comments
        markdown.add_render_rule(kind, lambda *_: "")
    return markdown


def _mathml(tex: str, is_block: bool) -> str:
    from latex2mathml.converter import convert

    try:
        return convert(tex, display="block" if is_block else "inline")
    except Exception:  # the library has no common class for LaTeX that it cannot read
        return f"<code>{escape(tex)}</code>"
