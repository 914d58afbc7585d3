"""The files in `shipped/`, which go into a release or a new course."""

from pathlib import Path

import jinja2


def shipped(name: str) -> bytes:
    """Return a file with Unix line ends, even from a Windows checkout."""
    return (Path(__file__).with_name("shipped") / name).read_text(encoding="utf-8").encode()


def rendered(name: str, **values: object) -> bytes:
    """Fill in a shipped template. Its output is Markdown or TOML, so nothing is escaped."""
    template = jinja2.Template(shipped(name).decode(), trim_blocks=True, keep_trailing_newline=True)
    text: str = template.render(values)
    return text.encode()
