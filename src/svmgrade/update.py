"""Brings a student's copy of a release up to date: `python -m svmgrade.update SOURCE`.

A file that the student has changed stays as it is. A notebook is updated cell by cell, and there a
cell that the student has changed stays as it is. An update that was interrupted can be run again.
"""

import argparse
import hashlib
import re
import secrets
import shutil
import subprocess
import sys
import tomllib
import urllib.request
import zipfile
from collections.abc import Collection, Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from svmgrade.course.layout import ENGINE_FOLDER, REQUIREMENTS_FILE, SETTINGS_FILE
from svmgrade.errors import SvmgradeError
from svmgrade.support import Files, write_atomically

MANIFEST = ".svmgrade-release.json"
SPARE_FOLDER = ".updated"  # holds backups, and the new versions of files that the student changed

_INSTALL_IS_DUE = f"{SPARE_FOLDER}/.install-is-due"
_DEFINED = re.compile(r"^(?:def|class) +(\w+)", re.MULTILINE)
_SETS_A_NAME = re.compile(r"^(?:import |from |\w+ *[=:])", re.MULTILINE)

Cell = dict[str, Any]  # as it stands in the notebook's JSON


class Manifest(msgspec.Struct):
    """What a release wrote to a folder. It tells what is as released from what was changed."""

    platform: str
    files: dict[str, list[str]]  # a file has two digests while it is being replaced
    revision: str = ""
    cells: dict[str, list[str]] = {}  # the digests of each notebook's cells

    @classmethod
    def read(cls, folder: Path) -> "Manifest | None":
        """Return a folder's manifest, without any name that leads out of the folder."""
        try:
            found = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=cls)
        except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            return None
        inside = folder.resolve()
        found.files = {
            n: d for n, d in found.files.items() if (folder / n).resolve().is_relative_to(inside)
        }
        return found

    def write(self, folder: Path) -> None:
        write_atomically(folder / MANIFEST, msgspec.json.encode(self) + b"\n")


def digest(content: bytes) -> str:
    """Ignore the kind of line end, which Git may change on the way to another clone."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def cell_digests(notebook: bytes) -> list[str]:
    return list(map(_cell_digest, _read_notebook(notebook).get("cells", [])))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m svmgrade.update", description=__doc__)
    parser.add_argument(
        "source", nargs="?", help="a zip, folder or Git URL (default: the assignment's own address)"
    )
    source = parser.parse_args().source
    if (old := Manifest.read(Path())) is None:
        raise SvmgradeError(f"There is no {MANIFEST} here. Run this in the assignment's folder.")
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        new, files = _read_release(_fetched(source or _own_address(), Path(scratch)), old.platform)
    for line in _update(old, new, files):
        print(line)
    if Path(_INSTALL_IS_DUE).exists():
        _install_engine()
        Path(_INSTALL_IS_DUE).unlink()


def _own_address() -> str:
    settings = tomllib.loads(Path(SETTINGS_FILE).read_text(encoding="utf-8"))
    if address := settings.get("release_url"):
        return str(address)
    raise SvmgradeError("Name the new version: its zip, its folder or its Git URL.")


def _fetched(source: str, scratch: Path) -> Path:
    if re.match(r"https?://[^?]*\.zip(\?|$)", source):
        source, _ = urllib.request.urlretrieve(source, scratch / "release.zip")
    if Path(source).is_dir():
        return Path(source)
    if Path(source).is_file():
        with zipfile.ZipFile(source) as archive:
            archive.extractall(scratch)
    elif not shutil.which("git") or subprocess.call(
        ["git", "clone", "--quiet", "--depth=1", "--", source, scratch]
    ):
        raise SvmgradeError(f"{source} is no file or folder, and Git cannot fetch it.")
    return scratch


def _read_release(fetched: Path, platform: str) -> tuple[Manifest, Files]:
    """Find the release, which a zip from GitHub has one folder down, and see that it is whole."""
    for folder in [fetched, *sorted(fetched.glob("*/"))]:
        if (manifest := Manifest.read(folder)) and manifest.platform == platform:
            break
    else:
        raise SvmgradeError(f"That is not a release of the assignment: it has no {MANIFEST}.")
    files = {n: (folder / n).read_bytes() for n in manifest.files if (folder / n).is_file()}
    for name, digests in manifest.files.items():
        # A platform's own files may be deleted on purpose. Hidden files are all of that kind.
        if digest(files[name]) not in digests if name in files else not name.startswith("."):
            raise SvmgradeError(f"The update is not as it was released: see its {name}.")
    return manifest, files


def _update(old: Manifest, new: Manifest, files: Files) -> Iterator[str]:
    """Update the working folder, and yield what the student should be told."""
    updated = 0
    for name in sorted(files.keys() | (old.files.keys() - new.files.keys())):
        path = Path(name)
        found = digest(path.read_bytes()) if path.exists() else None
        if found in new.files.get(name, [None]):
            continue
        if found is None or found in old.files.get(name, []):
            updated += 1
            if name.startswith((f"{ENGINE_FOLDER}/", REQUIREMENTS_FILE)):
                write_atomically(Path(_INSTALL_IS_DUE), b"")
            if name in files:
                write_atomically(path, files[name])
            else:
                path.unlink()
        elif name in files and new.files[name] != old.files.get(name):
            write_atomically(Path(SPARE_FOLDER, name), files[name])
            if name in new.cells and "cells" in _read_notebook(path.read_bytes()):
                updated += 1
                yield from _update_notebook(path, files[name], old.cells.get(name, []))
            else:
                yield f"You changed {name}, so it stays. The new version is {SPARE_FOLDER}/{name}."
    new.write(Path())
    yield f"You have revision {new.revision}. Files updated: {updated}."


def _install_engine() -> None:
    # An instructor who tries this with the full svmgrade must not lose that install.
    if not metadata.version("svmgrade").endswith("+student"):
        return
    install = [sys.executable, "-I", "-m", "pip", "install"]
    if not find_spec("pip"):  # an environment that uv made
        install = ["uv", "pip", "install", "--python", sys.executable]
        install += ["--reinstall-package", "svmgrade"]
    install += ["--quiet", "-r", REQUIREMENTS_FILE]
    if not shutil.which(install[0]) or subprocess.call(install):
        raise SvmgradeError(f"The new checks are not installed yet. Run: {' '.join(install)}")


def _update_notebook(path: Path, released: bytes, old_cells: Collection[str]) -> Iterator[str]:
    """Bring the new and fixed cells into a notebook that the student has worked in."""
    saved = path.read_bytes()
    backup = Path(SPARE_FOLDER, "backups", f"{path.stem}-{digest(saved)[:6]}.ipynb")
    write_atomically(backup, saved)
    notebook, new = _read_notebook(saved), _read_notebook(released)["cells"]
    own: list[Cell] = notebook["cells"]
    places = _places(new, own)
    # The cells that go before each of the student's cells, and in the last list those at the end.
    before: list[list[Cell]] = [[] for _ in range(len(own) + 1)]
    replaced = set()
    for number, cell in enumerate(new):
        place = places.get(number)
        if _cell_digest(cell) in old_cells:
            continue
        if place is None:
            before[next((places[n] for n in sorted(places) if n > number), -1)].append(cell)
        elif _cell_digest(own[place]) in (*old_cells, _cell_digest(cell)):
            before[place].append(cell)
            replaced.add(place)
        else:
            yield (
                f"You changed the cell `{_subject(cell)}`, so it stays. "
                f"Its new version is in {SPARE_FOLDER}/{path.as_posix()}."
            )
            if cell["cell_type"] == "code" and _text(note := _note(cell)) not in map(_text, own):
                before[place].append(note)
    notebook["cells"] = []
    for place, cell in enumerate(own):
        # The student's code may still need the names that a withdrawn cell sets.
        is_needed = cell["cell_type"] == "code" and _SETS_A_NAME.search(_text(cell))
        is_withdrawn = _cell_digest(cell) in old_cells and place not in places.values()
        notebook["cells"] += before[place]
        if place not in replaced and (is_needed or not is_withdrawn):
            notebook["cells"].append(cell)
    notebook["cells"] += before[-1]
    for cell in (cell for cells in before for cell in cells):
        cell.pop("id", None)
        if notebook.get("nbformat_minor", 0) >= 5:  # which asks for an id that no other cell has
            cell["id"] = secrets.token_hex(4)
    write_atomically(path, msgspec.json.format(msgspec.json.encode(notebook), indent=1) + b"\n")
    yield f"{path} has the new cells. If it is open, reload it. The one before is {backup}."


def _places(new: list[Cell], own: list[Cell]) -> dict[int, int]:
    """For each released cell that the student has, changed or not, return where it is."""
    places: dict[int, int] = {}
    for names_of in (lambda cell: {_cell_digest(cell)}, _subjects):
        free = {n: names_of(cell) for n, cell in enumerate(own) if n not in places.values()}
        for number, cell in enumerate(new):
            names = set() if number in places else names_of(cell)
            if (place := next((n for n in free if names & free[n]), None)) is not None:
                places[number] = place
                # A student may have put the code of several released cells into one.
                free[place] -= names
    return places


def _subjects(cell: Cell) -> set[str]:
    """Return what a cell is known by when its text changes: its definitions, or its first line."""
    defined = _DEFINED.findall(_text(cell)) if cell["cell_type"] == "code" else []
    return set(defined or [_text(cell).partition("\n")[0]])


def _subject(cell: Cell) -> str:
    return min(_subjects(cell))


def _note(cell: Cell) -> Cell:
    """Show a fixed stub as text. As code, it would take the place of the student's solution."""
    opening = (
        "**Update.** Your instructor changed the next cell. Your version stays. Theirs is now:"
    )
    source = f"{opening}\n\n````python\n{_text(cell)}\n````"
    return {"cell_type": "markdown", "metadata": {}, "source": source.splitlines(keepends=True)}


def _read_notebook(content: bytes) -> dict[str, Any]:
    """Return a notebook's JSON, or nothing if it is damaged, as by a merge conflict."""
    try:
        return msgspec.json.decode(content, type=dict[str, Any])
    except msgspec.DecodeError:
        return {}


def _text(cell: Cell) -> str:
    return "".join(cell["source"]).strip()


def _cell_digest(cell: Cell) -> str:
    return digest(_text(cell).encode())


if __name__ == "__main__":
    try:
        main()
    except (SvmgradeError, OSError, zipfile.BadZipFile) as error:
        sys.exit(f"svmgrade: {error}")
