"""Who a submission belongs to, and how two spellings of a name are compared."""

import re
import unicodedata
from collections.abc import Container

from msgspec import Struct

from svmgrade.support.file_names import safe_name, short_hash


class Submitter(Struct, frozen=True, kw_only=True):
    """A student, as the download shows them."""

    name: str  # unique in the class
    platform: str = ""
    number: str = ""  # the platform's own id for the student
    full_name: str = ""
    logins: tuple[str, ...] = ()  # user names, e-mail addresses and student numbers
    late: bool | None = None  # None where the platform does not say
    submitted: str = ""
    exact_time: str = ""  # the same with its time zone, where the platform gives that
    committed: str = ""  # the time of the last commit, by the student's own clock
    feedback_folder: str = ""  # in the zip that the LMS takes back
    attempt: str = ""  # sorts the student's attempts from old to new, where the platform tells


def named(name: str) -> Submitter:
    """Return a student of whom only one name or login is known."""
    return Submitter(name=name, full_name=name, logins=(name,))


def normalised(text: str) -> str:
    """Return the text without differences of case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words(name: str) -> list[str]:
    """Split a name at its punctuation. Accents stay, since many scripts write vowels with them."""
    unquoted = re.sub("['\u2019]", "", normalised(name))
    return "".join(c if unicodedata.category(c)[0] in "LMNS" else " " for c in unquoted).split()


def file_stem(name: str, taken: Container[str] = ()) -> str:
    """Return the name itself if it is a safe and free file name, or else add a hash to it.

    `taken` holds normalised names, because some file systems ignore case.
    """
    stem = safe_name(name).lstrip(".")
    if stem == name and normalised(stem) not in taken:
        return stem
    return f"{stem}~{short_hash(name)}"
