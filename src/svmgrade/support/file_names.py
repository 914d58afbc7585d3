"""Turns any text, such as a student's name, into a file name that every system can hold."""

import hashlib

from pathvalidate import sanitize_filename

_LONGEST = 120  # bytes. File systems allow 255, and Windows little more for a whole path.


def safe_name(text: str) -> str:
    """Return `text` with `_` for each unsafe character. A long text loses its middle."""
    name = "".join(c if c.isprintable() else "_" for c in text)
    if len(encoded := name.encode()) > _LONGEST:
        ends = (part.decode(errors="ignore") for part in (encoded[:70], encoded[-40:]))
        name = f"~{short_hash(text)}~".join(ends)
    name = sanitize_filename(name, replacement_text="_", platform="universal")
    return name if name.strip(".") else "_"


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
