"""Shows a folder, a zip or a tar as one kind of tree. A file is read only when it is asked for."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from svmgrade.course.layout import AUDIT_FOLDER
from svmgrade.errors import SvmgradeError
from svmgrade.submission import limits
from svmgrade.submission.files.archives import DamagedFile, open_archive

Parts = tuple[str, ...]

_JUNK_FOLDERS = {"__MACOSX", "__pycache__", AUDIT_FOLDER, "site-packages", "node_modules"}
_JUNK_FILES = {"conftest.py", "sitecustomize.py", "usercustomize.py"}


class Item(Protocol):
    """A file or a folder. `size` is None for what must not be read, such as a link."""

    @property
    def name(self) -> str: ...
    @property
    def has_utf8_name(self) -> bool: ...
    @property
    def is_folder(self) -> bool: ...
    @property
    def size(self) -> int | None: ...
    def children(self) -> list["Item"]: ...
    def read(self, most: int) -> bytes: ...


@dataclass(frozen=True, slots=True)
class DiskItem:
    """A file or a folder on disk. A link is neither: it could lead to another student's work."""

    path: Path

    @property
    def name(self) -> str:
        return os.fsencode(self.path.name).decode(errors="backslashreplace")

    @property
    def has_utf8_name(self) -> bool:
        return self.name == self.path.name

    @property
    def is_folder(self) -> bool:
        return not self.path.is_symlink() and self.path.is_dir()

    @property
    def size(self) -> int | None:
        if self.path.is_symlink():
            return None
        return self.path.stat().st_size if self.path.is_file() else None

    def children(self) -> list[Item]:
        return [DiskItem(path) for path in sorted(self.path.iterdir())]

    def read(self, most: int) -> bytes:
        try:
            with self.path.open("rb") as file:
                return file.read(min(most, os.fstat(file.fileno()).st_size))
        except OSError as error:
            raise DamagedFile(f"{self.name} cannot be read: {error.strerror}.") from None


@contextmanager
def open_download(path: Path) -> Iterator[Item]:
    """Open the folder, zip or tar that holds a whole class."""
    if path.is_dir():
        yield DiskItem(path.resolve())
        return
    with path.open("rb") as file, ExitStack() as stack:
        try:
            root = stack.enter_context(open_archive(path.name, file, None))
        except DamagedFile:
            raise SvmgradeError(
                f"{path} is neither a folder nor a whole zip or tar. "
                "For one submission, use `svmgrade grade`."
            ) from None
        yield root


def walk(items: Mapping[str, Item], entries: limits.Quota) -> dict[Parts, Item]:
    """All files under these items, by path. Hidden files and caches are left out.

    A folder that cannot be listed, or that lies too deep, is returned as if it were a file.
    """
    todo = [(tuple(filter(None, name.split("/"))), item, item) for name, item in items.items()]
    found = {}
    while todo:
        parts, item, top = todo.pop()
        entries.spend(1)
        if parts and _is_junk(parts[-1]):
            continue
        try:
            if item.is_folder and len(parts) <= limits.FOLDER_DEPTH:
                todo += [((*parts, child.name), child, top) for child in item.children()]
                continue
            if target := _target_inside(item, top):
                if target.is_folder:  # the walk finds its files under their real names
                    continue
                item = target
        except OSError:
            pass
        found[parts or (item.name,)] = item
    return dict(sorted(found.items()))


def _is_junk(name: str) -> bool:
    return name.startswith(".") or name in _JUNK_FOLDERS or name.lower() in _JUNK_FILES


def _target_inside(item: Item, top: Item) -> DiskItem | None:
    """Where a link leads, if that place lies under `top`."""
    if isinstance(item, DiskItem) and isinstance(top, DiskItem) and item.path.is_symlink():
        target = Path(os.path.realpath(item.path))
        if target.is_relative_to(top.path):
            return DiskItem(target)
    return None
