"""What a file's name says, after a browser or a learning management system has changed it."""

import re

_SUFFIX = re.compile(r"\.(py|ipynb|zip)(?: ?\(\d+\))?(?:\.txt|\.json|\.\1)?\Z", re.IGNORECASE)
# Moodle, Blackboard, then Canvas with and without the student's name.
_LMS_PREFIX = re.compile(
    r".*_assignsubmission_file_|.*_attempt_[\d-]{19}_|(?:.*?_)?(?:anon_[^_]+|\d+)_\d+_(?=.)"
)
_COPY_NUMBER = re.compile(
    r"(?:[ _]?\(\d+\)|[- ]\d+|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\Z"
)
_SCRATCH_WORD = re.compile(
    r"(?<![a-z])(old|older|backups?|bak|copy|scratch|drafts?|tmp|temp|tests?|testing|untitled|"
    r"experiments?|playground|sandbox|demos?|examples?|debug|archive|orig|unused|checkpoint)(?![a-z])"
)


def kind_of(name: str) -> str:
    """One of "py", "ipynb" and "zip", or "" for any other file."""
    suffix = _SUFFIX.search(name)
    return suffix[1].lower() if suffix else ""


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def stem(name: str) -> str:
    return _SUFFIX.sub("", name.rpartition("/")[2])


def folder(name: str) -> str:
    return name.rpartition("/")[0]


def _unprefixed(name: str) -> str:
    text = stem(name).lower()[-255:]
    prefix = _LMS_PREFIX.match(text)
    return text[prefix.end() :] if prefix else text


def import_name(name: str) -> str:
    """The name under which other modules import this file, in lower case."""
    text = _unprefixed(name)
    while number := _COPY_NUMBER.search(text):
        text = text[: number.start()]
    return folder(name).rpartition("/")[2].lower() if text == "__init__" else text


def scratch_marks(name: str) -> int:
    """How many words of the path say that the file is a backup, a test or a try-out."""
    return len(_SCRATCH_WORD.findall(f"{folder(name).lower()}/{_unprefixed(name)}"))


def source_name(name: str, taken: set[str]) -> str:
    """A `.py` path that is safe on any system and, whatever its case, new to `taken`."""
    parts = [*filter(None, folder(name).split("/")), stem(name)][-4:]
    safe = [re.sub(r"[^\w()-]", "_", part)[-50:] or "_" for part in parts]
    path = "/".join(re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)$", r"\1_", part) for part in safe)
    free, number = path, 1
    while free.lower() in taken:
        number += 1
        free = f"{path}_{number}"
    taken.add(free.lower())
    return f"{free}.py"
