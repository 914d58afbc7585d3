"""The folder that a release goes to. Only files of an earlier release are ever replaced."""

import hashlib
from pathlib import Path

import msgspec

from svmgrade.course.layout import COURSE_PARTS
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError
from svmgrade.support.files import Files, write_atomically

MANIFEST = ".svmgrade-release.json"

_NOT_CONTENT = {".git", ".DS_Store"}


class _Manifest(msgspec.Struct):
    """`files` has the digests that each file may have: two while it is being replaced."""

    platform: str
    files: dict[str, list[str]]


def require_outside(course: Course, folder: Path) -> None:
    """Refuse a folder inside one of the course's own, which the next release would include."""
    for part in COURSE_PARTS:
        if folder.resolve().is_relative_to(course.source_folder / part):
            raise SvmgradeError(f"{folder} is inside the course's {part}/. Name another folder.")


def require_empty(folder: Path) -> None:
    """Refuse a folder that holds anything. A new, empty Git clone counts as empty."""
    if folder.exists() and {path.name for path in folder.iterdir()} - _NOT_CONTENT:
        raise SvmgradeError(f"{folder} is not empty, so it was left alone. Name a new folder.")


def earlier_release(folder: Path, platform: str) -> dict[str, list[str]]:
    """Return what the last release wrote here. Refuse a folder that holds something else."""
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_Manifest)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        require_empty(folder)
        return {}
    if manifest.platform != platform:
        raise SvmgradeError(
            f"{folder} holds a release for {manifest.platform}. Name a new folder for {platform}."
        )
    inside = folder.resolve()
    return {
        name: digests
        for name, digests in manifest.files.items()
        if (folder / name).resolve().is_relative_to(inside)
    }


def publish(folder: Path, platform: str, files: Files) -> None:
    """Write a release. If this is interrupted, it can be run again."""
    old = earlier_release(folder, platform)
    new = {name: [_digest(content)] for name, content in files.items()}
    known = {name: old.get(name, []) + new.get(name, []) for name in sorted(old | new)}
    for name, digests in known.items():
        if (folder / name).exists() and _digest((folder / name).read_bytes()) not in digests:
            raise SvmgradeError(
                f"{folder / name} is not as the last release left it, so nothing was written. "
                "Delete that file, or name a new folder."
            )
    _write_manifest(folder, platform, known)
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in old.keys() - new.keys():
        (folder / name).unlink(missing_ok=True)
    _write_manifest(folder, platform, new)


def _write_manifest(folder: Path, platform: str, files: dict[str, list[str]]) -> None:
    write_atomically(folder / MANIFEST, msgspec.json.encode(_Manifest(platform, files)) + b"\n")


def _digest(content: bytes) -> str:
    """Git may change line ends on the way to another clone."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
