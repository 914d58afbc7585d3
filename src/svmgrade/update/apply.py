"""Copies a newer release over a student's folder. A file that the student changed stays."""

from pathlib import Path
from typing import NamedTuple

from svmgrade.errors import SvmgradeError
from svmgrade.support.files import write_atomically
from svmgrade.update.manifest import MANIFEST, Manifest, digest

NEW_VERSIONS_FOLDER = ".updated"


class Update(NamedTuple):
    """What an update did."""

    revision: str
    changed: list[str]
    left_alone: list[str]  # their new versions are in NEW_VERSIONS_FOLDER


def apply_update(release: Path, folder: Path) -> Update:
    """Update `folder` from the release in or below `release`. It can be run again if it stops."""
    old = Manifest.read(folder)
    if old is None:
        raise SvmgradeError(f"There is no {MANIFEST} here. Run this in the assignment's folder.")
    source, new = _find(release, old.platform)
    files = {name: (source / name).read_bytes() for name in new.files if (source / name).is_file()}
    for name, digests in new.files.items():
        # A platform's own files may be deleted on purpose. Hidden files are all of that kind.
        if digest(files[name]) not in digests if name in files else not name.startswith("."):
            raise SvmgradeError(f"The update is not as it was released: see its {name}.")
    update = Update(new.revision, [], [])
    for name in sorted(files.keys() | (old.files.keys() - new.files.keys())):
        path = folder / name
        found = digest(path.read_bytes()) if path.exists() else None
        if found in new.files.get(name, [None]):
            continue
        if found is None or found in old.files.get(name, []):
            update.changed.append(name)
            if name in files:
                write_atomically(path, files[name])
            else:
                path.unlink()
        elif name in files and new.files[name] != old.files.get(name):
            update.left_alone.append(name)
            write_atomically(folder / NEW_VERSIONS_FOLDER / name, files[name])
    new.write(folder)
    return update


def _find(release: Path, platform: str) -> tuple[Path, Manifest]:
    """A zip from GitHub has the release one folder down."""
    for folder in [release, *sorted(release.glob("*/"))]:
        if (manifest := Manifest.read(folder)) and manifest.platform == platform:
            return folder, manifest
    raise SvmgradeError(f"That is not a release of the assignment: it has no {MANIFEST}.")
