"""A folder, zip or file -> the Python files and notebooks in it. Nothing is unpacked to disk."""

import io
import os
import re
import stat
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from svmgrade.course.layout import TEMPLATE_FOLDER
from svmgrade.errors import UnreadableSubmission
from svmgrade.submission import limits
from svmgrade.submission.files.filenames import kind_of, printable

_JUNK_FOLDERS = {"__MACOSX", "__pycache__", "_audit", "site-packages", "node_modules"}
_JUNK_FILES = {"conftest.py", "sitecustomize.py", "usercustomize.py"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_ENVIRONMENT_FOLDERS = {"bin", "Scripts", "lib", "Lib", "lib64", "include", "share", "Tools"}
_COURSE_FOLDERS = {"graders", "engine", "handout", "reference", "src", "tests", "docs"}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError)

Parts = tuple[str, ...]


class FileSelector:
    """`damaged` holds the reason for each file that may be work but cannot be read."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.damaged: dict[str, str] = {}
        self.others: list[str] = []
        self.left = limits.Quotas()

    def files(self, path: Path) -> Iterator[tuple[str, bytes]]:
        """Each file's relative name and content, one at a time so that memory stays small."""
        name = printable(path.name)
        try:
            if path.is_dir():
                yield from self._folder(path.resolve())
            elif not path.exists():
                raise UnreadableSubmission(f"There is no file or folder {name}.")
            elif not path.is_file():
                raise UnreadableSubmission(f"{name} is not an ordinary file or folder.")
            elif kind_of(name) in ("py", "ipynb"):
                with path.open("rb") as file:
                    yield name, self._read(name, file, path.stat().st_size)
            elif kind_of(name) == "zip" or zipfile.is_zipfile(path):
                with path.open("rb") as file:
                    yield from self._zip(name, file, (), 1)
            else:
                self.others.append(name)
        except OSError as error:
            raise UnreadableSubmission(f"{name} cannot be read: {error.strerror}.") from None

    def _read(self, name: str, file: IO[bytes], size: int) -> bytes:
        limits.check_size(name, size)
        self.left.files.spend(1)
        self.left.unpacked.spend(size)
        return file.read(size)

    def _folder(self, root: Path) -> Iterator[tuple[str, bytes]]:
        for parts in self.wanted(self._walk(root)):
            name, path = printable("/".join(parts)), root.joinpath(*parts)
            if not Path(os.path.realpath(path)).is_relative_to(root) or not path.is_file():
                self.notes.append(f"{name} was left out: it is not a file inside the hand-in.")
                continue
            try:
                with path.open("rb") as file:
                    if kind_of(name) == "zip":
                        yield from self._zip(name, file, parts, 1)
                    else:
                        yield name, self._read(name, file, path.stat().st_size)
            except OSError as error:
                self.damaged[name] = f"{name} cannot be read: {error.strerror}."

    def _walk(self, root: Path) -> Iterator[Parts]:
        folders: list[Parts] = [()]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(root.joinpath(*folder)) as entries:
                    for entry in entries:
                        self.left.entries.spend(1)
                        if not entry.is_dir(follow_symlinks=False):
                            yield (*folder, entry.name)
                        elif not is_junk(entry.name):
                            folders.append((*folder, entry.name))
            except OSError as error:
                name = printable("/".join(folder) or root.name)
                self.damaged[name] = f"The folder {name} cannot be read: {error.strerror}."

    def _zip(
        self, label: str, file: IO[bytes], prefix: Parts, depth: int
    ) -> Iterator[tuple[str, bytes]]:
        if depth > limits.ZIP_DEPTH:
            raise UnreadableSubmission(
                f"{label} is a zip inside zips, past the limit of {limits.ZIP_DEPTH} levels."
            )
        try:
            archive = zipfile.ZipFile(_SmallDirectory(label, file))
        except (*_ZIP_ERRORS, NotImplementedError):
            self.damaged[label] = f"{label} is not a zip, or was cut short. Hand it in again."
            return
        self.left.entries.spend(len(archive.filelist))
        members: dict[Parts, list[zipfile.ZipInfo]] = defaultdict(list)
        for info in archive.filelist:
            steps = re.split(r"[/\\]", info.filename)
            if steps[-1].strip("."):
                members[tuple(step for step in steps if step.strip("."))].append(info)
        for parts in self.wanted(members):
            name = printable("/".join(prefix + parts))
            for info in members[parts]:
                content = self._member(archive, info, name)
                if content is not None and kind_of(name) == "zip":
                    yield from self._zip(name, io.BytesIO(content), prefix + parts, depth + 1)
                elif content is not None:
                    yield name, content

    def _member(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> bytes | None:
        if stat.S_ISLNK(info.external_attr >> 16):
            self.notes.append(f"{name} was left out: it is not a file inside the hand-in.")
        elif info.flag_bits & 1:
            self.damaged[name] = f"{name} is locked with a password. Zip it again without one."
        elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods without any bound on memory.
            self.damaged[name] = f"{name} is packed by an unusual method. Zip it with Deflate."
        else:
            try:
                with archive.open(info) as file:
                    return self._read(name, file, info.file_size)
            except (*_ZIP_ERRORS, NotImplementedError, OverflowError):
                self.damaged[name] = f"{name} is damaged inside the zip. Hand it in again."
        return None

    def wanted(self, paths: Iterable[Parts]) -> list[Parts]:
        listed = sorted(parts for parts in paths if not any(map(is_junk, parts)))
        children: dict[Parts, set[str]] = defaultdict(set)
        for parts in listed:
            if len(parts) > limits.FOLDER_DEPTH:
                raise UnreadableSubmission(
                    f"The hand-in nests folders past the limit of {limits.FOLDER_DEPTH} levels."
                )
            for depth, part in enumerate(parts):
                children[parts[:depth]].add(part)
        self.others += [printable(parts[-1]) for parts in listed if not kind_of(parts[-1])]
        for parts in listed:
            if kind_of(parts[-1]) == "py" and _is_clone(children[parts[:-1]]):
                self.notes.append(
                    f"{printable(parts[-1])} was left out: in a copy of the repository, only "
                    f"{TEMPLATE_FOLDER}/ and notebooks are graded."
                )
        return [parts for parts in listed if _may_be_work(parts, children)]


def is_junk(name: str) -> bool:
    return name.startswith(".") or name in _JUNK_FOLDERS or name.lower() in _JUNK_FILES


def _is_clone(names: set[str]) -> bool:
    return "graders" in names and ("assignment.toml" in names or TEMPLATE_FOLDER in names)


def _may_be_work(parts: Parts, children: dict[Parts, set[str]]) -> bool:
    kind = kind_of(parts[-1])
    for depth, part in enumerate(parts):
        beside = children[parts[:depth]]
        if part in _ENVIRONMENT_FOLDERS and beside & _ENVIRONMENT_MARKS:
            return False
        if part == "graders" and depth < len(parts) - 1:
            return False
        is_own = part == TEMPLATE_FOLDER or (kind == "ipynb" and part not in _COURSE_FOLDERS)
        if _is_clone(beside) and not is_own:
            return False
    return bool(kind)


class _SmallDirectory:
    """A zip file that refuses a huge directory, which zipfile would read whole, in one call."""

    def __init__(self, label: str, file: IO[bytes]) -> None:
        self._label, self._file = label, file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1, /) -> bytes:
        start = self.tell()
        if size > limits.ZIP_DIRECTORY_BYTES and self._file.read(4) == b"PK\x01\x02":
            raise UnreadableSubmission(
                f"{self._label} lists too many files: the limit is {limits.ENTRIES:,}."
            )
        self.seek(start)
        return self._file.read(size)
