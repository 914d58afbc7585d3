"""Who a hand-in belongs to, and how a name is compared or becomes a file name."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container

from msgspec import Struct

Attention = defaultdict[str, list[str]]  # who needs a person, by heading

_LONGEST_STEM = 120  # bytes; file systems allow 255, and Windows little more for a whole path
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class Submitter(Struct, frozen=True, kw_only=True):
    """`name` is unique in the class. `number` is the platform's own id for the student.

    `logins` are user names, e-mail addresses and student numbers. `late` is None where the
    download does not show it.
    """

    name: str
    platform: str = ""
    number: str = ""
    full_name: str = ""
    logins: tuple[str, ...] = ()
    late: bool | None = None
    submitted: str = ""


def normalised(text: str) -> str:
    """The same for two spellings that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words(name: str) -> list[str]:
    """A name without its punctuation. Marks stay: many scripts write vowels with them."""
    unquoted = re.sub("['\u2019]", "", normalised(name))
    return "".join(c if unicodedata.category(c)[0] in "LMNS" else " " for c in unquoted).split()


def file_stem(name: str, taken: Container[str] = ()) -> str:
    """The name itself where any system can hold it and `plain(name)` is not taken."""
    stem = "".join("_" if c in '<>:"/\\|?*' or not c.isprintable() else c for c in name)
    stem = stem.encode()[:_LONGEST_STEM].decode(errors="ignore").strip(". ")
    if _WINDOWS_DEVICE.match(stem):
        stem = f"_{stem}"
    if stem and stem == name and normalised(stem) not in taken:
        return stem
    return f"{stem}~{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"
