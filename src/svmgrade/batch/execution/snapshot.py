"""Holds a submission as bytes, so that it can be sent to a cluster and compared on a rerun."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from svmgrade.errors import UnreadableSubmission
from svmgrade.submission import limits
from svmgrade.submission.files.select import Selected, select
from svmgrade.submission.files.tree import Item
from svmgrade.support.file_names import safe_name, short_hash

_LONGEST_PATH = 800
_START_OF_FILE = 8  # enough bytes to recognise an archive whose name does not say what it is


@dataclass(frozen=True)
class Snapshot:
    """The files that can change a result, by relative path. None stands for a link."""

    files: Mapping[str, bytes | None]

    def digest(self) -> str:
        listing = [
            (name, content if content is None else hashlib.sha256(content).hexdigest())
            for name, content in sorted(self.files.items())
        ]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()

    def unpack(self, folder: Path) -> Path:
        """Write the files into a new folder, and return it."""
        folder.mkdir()
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if content is not None:
                (folder / name).write_bytes(content)
                continue
            with suppress(OSError):  # The link leads nowhere. The judge only needs to see it.
                (folder / name).symlink_to(".nowhere")
        return folder


def pack(items: Mapping[str, Item]) -> Snapshot:
    """Copy the files that the judge would read, and the names of those that it cannot read."""
    left = limits.Quotas()
    chosen = select(items, left)
    if chosen and all(file.kind == "link" for file in chosen):
        raise UnreadableSubmission("The submission is a link, and links are not followed. Copy it.")
    files: dict[str, bytes | None] = {}
    taken: set[str] = set()
    for file in [file for file in chosen if file.kind != "other"] or chosen:
        path = _path(file)
        if path.lower() in taken:  # some file systems do not tell A.py from a.py
            path = f"{short_hash('/'.join(file.parts))}/{path}"
        taken.add(path.lower())
        files[path] = _content(file, left)
    if any(folder.as_posix() in files for name in files for folder in Path(name).parents):
        raise UnreadableSubmission("A file and a folder of the submission have the same name.")
    return Snapshot(files)


def _content(file: Selected, left: limits.Quotas) -> bytes | None:
    if file.is_readable:
        return file.read(left)
    if file.kind == "closed":
        return file.item.read(_START_OF_FILE)
    return None if file.kind == "link" else b""


def _path(file: Selected) -> str:
    path = "/".join(map(safe_name, file.parts))
    if len(path.encode()) > _LONGEST_PATH:
        raise UnreadableSubmission(f"A path is past the limit of {_LONGEST_PATH} bytes.")
    return path
