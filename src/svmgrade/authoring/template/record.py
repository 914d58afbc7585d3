"""Remembers what `svmgrade template` generated, so that an edit can be told from an old stub.

The record has a line for each stub and each notebook cell: the file's name and a digest.
"""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from svmgrade.authoring.shipped_files import shipped

RECORD_FILE = ".generated"

Record = dict[str, set[str]]


def digests(texts: Iterable[str]) -> set[str]:
    """Ignore spaces at the ends of lines, which editors change without being asked."""
    trimmed = ("\n".join(map(str.rstrip, text.strip().splitlines())) for text in texts)
    return {hashlib.sha256(text.encode()).hexdigest()[:12] for text in trimmed if text}


def read_record(folder: Path) -> Record:
    """Version 0.1.1 kept no record, so a course without one began with that version's stubs."""
    path = folder / RECORD_FILE
    content = path.read_bytes() if path.exists() else shipped("generated-0.1.1.txt")
    record: Record = {}
    for line in content.decode(errors="replace").splitlines():
        name, _, digest = line.rpartition(" ")
        record.setdefault(name, set()).add(digest)
    return record


def record_text(record: Mapping[str, set[str]]) -> str:
    return "".join(f"{name} {d}\n" for name in sorted(record) for d in sorted(record[name]))
