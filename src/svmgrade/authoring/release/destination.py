"""The folder that a release goes to. Only files of an earlier release are ever replaced."""

from pathlib import Path

from svmgrade.course.layout import COURSE_PARTS
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError
from svmgrade.support.files import Files, write_atomically
from svmgrade.update.manifest import Manifest, digest

_NOT_CONTENT = {".git", ".DS_Store"}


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
    if (manifest := Manifest.read(folder)) is None:
        require_empty(folder)
        return {}
    if manifest.platform != platform:
        raise SvmgradeError(
            f"{folder} holds a release for {manifest.platform}. Name a new folder for {platform}."
        )
    return manifest.files


def publish(folder: Path, platform: str, files: Files, revision: str = "") -> None:
    """Write a release. If this is interrupted, it can be run again."""
    old = earlier_release(folder, platform)
    new = {name: [digest(content)] for name, content in files.items()}
    known = {name: old.get(name, []) + new.get(name, []) for name in sorted(old | new)}
    for name, digests in known.items():
        if (folder / name).exists() and digest((folder / name).read_bytes()) not in digests:
            raise SvmgradeError(
                f"{folder / name} is not as the last release left it, so nothing was written. "
                "Make your change in the course and delete that file, or name a new folder."
            )
    Manifest(platform, known).write(folder)
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in old.keys() - new.keys():
        (folder / name).unlink(missing_ok=True)
    Manifest(platform, new, revision).write(folder)
