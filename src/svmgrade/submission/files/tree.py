"""A folder or a zip of a whole class, as one tree whose files are read only when asked for."""

import os
import re
import stat
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from svmgrade.errors import SvmgradeError, UnreadableSubmission

_UTF8_NAME = 0x800


class Item(Protocol):
    """`size` is None for what must not be read, such as a link."""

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
    """A link could lead to the reference or to another student, so only `within` follows one."""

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

    def within(self, top: Item) -> "DiskItem":
        """The file that a link leads to, if that lies under `top`."""
        if self.path.is_symlink() and isinstance(top, DiskItem):
            target = Path(os.path.realpath(self.path))
            if target.is_relative_to(top.path) and target.is_file():
                return DiskItem(target)
        return self

    def children(self) -> list[Item]:
        return [DiskItem(path) for path in sorted(self.path.iterdir())]

    def read(self, most: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(min(most, os.fstat(file.fileno()).st_size))


@dataclass(slots=True)
class ZipItem:
    name: str
    archive: zipfile.ZipFile
    lock: threading.Lock
    has_utf8_name: bool = True
    entry: zipfile.ZipInfo | None = None
    inside: dict[str, "ZipItem"] = field(default_factory=dict)

    @property
    def is_folder(self) -> bool:
        return self.entry is None

    @property
    def size(self) -> int | None:
        is_file = self.entry and not stat.S_ISLNK(self.entry.external_attr >> 16)
        return self.entry.file_size if self.entry and is_file else None

    def children(self) -> list[Item]:
        return [self.inside[name] for name in sorted(self.inside)]

    def read(self, most: int) -> bytes:
        assert self.entry is not None
        if self.entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods without any bound on memory.
            raise UnreadableSubmission(f"{self.name} is packed by an unusual method. Use Deflate.")
        try:
            with self.lock, self.archive.open(self.entry) as file:
                return file.read(most)
        except Exception as error:  # zipfile and zlib raise half a dozen kinds
            raise UnreadableSubmission(f"{self.name} cannot be unpacked: {error}.") from None

    def add(self, entry: zipfile.ZipInfo) -> None:
        # Canvas and macOS write UTF-8 names without saying so, and zipfile then assumes cp437.
        path = entry.filename.encode("utf-8" if entry.flag_bits & _UTF8_NAME else "cp437")
        parts = [part for part in re.split(rb"[/\\]", path) if part not in (b"", b".", b"..")]
        item = self
        for part in parts:
            name = part.decode(errors="backslashreplace")
            child = ZipItem(name, self.archive, self.lock, has_utf8_name=name.encode() == part)
            item = item.inside.setdefault(name, child)
        if parts and not path.endswith((b"/", b"\\")):
            item.entry = entry


@contextmanager
def open_download(path: Path) -> Iterator[Item]:
    if path.is_dir():
        yield DiskItem(path.resolve())
        return
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError):
        raise SvmgradeError(
            f"{path} is neither a folder nor a whole zip. For one hand-in, use `svmgrade grade`."
        ) from None
    with archive:
        root = ZipItem(path.stem, archive, threading.Lock())
        for entry in archive.infolist():
            root.add(entry)
        yield root
