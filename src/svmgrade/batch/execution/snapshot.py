"""A hand-in as bytes: the same on this machine and on a cluster, and what a rerun compares."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from svmgrade.errors import UnreadableSubmission
from svmgrade.submission import limits
from svmgrade.submission.files import select
from svmgrade.submission.files.filenames import printable
from svmgrade.submission.files.tree import DiskItem, Item

_LONGEST_NAME = 200
_LONGEST_PATH = 800


@dataclass(frozen=True)
class Snapshot:
    """Contents by relative path. None stands for a link that leads out of the hand-in."""

    files: Mapping[str, bytes | None]

    def digest(self) -> str:
        listing = [
            (name, content if content is None else hashlib.sha256(content).hexdigest())
            for name, content in sorted(self.files.items())
        ]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()

    def unpack(self, folder: Path) -> Path:
        """Returns the folder."""
        folder.mkdir()
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if content is not None:
                (folder / name).write_bytes(content)
                continue
            with suppress(OSError):  # a link to nowhere, for the loader to report
                (folder / name).symlink_to(".nowhere")
        return folder


def pack(items: Mapping[str, Item]) -> Snapshot:
    """Just the files that the loader would read, within its limits."""
    loader = select.FileSelector()
    try:
        found = _walk(items, loader.left.entries)
        wanted = loader.wanted(found)
        loader.left.files.spend(len(wanted))
        files: dict[str, bytes | None] = {}
        for parts in wanted:
            item, name = found[parts], _path(parts)
            files[name] = None
            if item.size is not None:
                limits.check_size(name, item.size)
                loader.left.unpacked.spend(item.size)
                files[name] = item.read(item.size)
    except OSError as error:
        name = printable(Path(error.filename or "A file").name)
        raise UnreadableSubmission(f"{name} cannot be read: {error.strerror}.") from None
    if found and all(item.size is None for item in found.values()):
        raise UnreadableSubmission("The hand-in is a link, and links are not followed. Copy it.")
    if loader.notes or not files:  # the loader needs the other names, to say what it left out
        files = dict.fromkeys(map(_path, found), b"") | files
    if any(folder.as_posix() in files for name in files for folder in Path(name).parents):
        raise UnreadableSubmission("A file and a folder of the hand-in have the same name.")
    return Snapshot(files)


def _walk(items: Mapping[str, Item], entries: limits.Quota) -> dict[select.Parts, Item]:
    todo = [(tuple(filter(None, name.split("/"))), item, item) for name, item in items.items()]
    found = {}
    while todo:
        parts, item, top = todo.pop()
        entries.spend(1)
        if parts and select.is_junk(parts[-1]):
            continue
        if item.is_folder and len(parts) <= limits.FOLDER_DEPTH:
            todo += [((*parts, child.name), child, top) for child in item.children()]
        else:
            found[parts or (item.name,)] = item.within(top) if isinstance(item, DiskItem) else item
    return dict(sorted(found.items()))


def _path(parts: select.Parts) -> str:
    safe = (re.sub(r'[<>:"\\|?*]', "_", printable(part)).encode() for part in parts)
    path = "/".join(_shortened(part) for part in safe)
    if len(path.encode()) > _LONGEST_PATH:
        raise UnreadableSubmission(f"A path is past the limit of {_LONGEST_PATH} bytes.")
    return path


def _shortened(name: bytes) -> str:
    if len(name) > _LONGEST_NAME:
        name = hashlib.sha256(name).hexdigest()[:8].encode() + name[8 - _LONGEST_NAME :]
    return name.decode(errors="ignore")
