"""The course's known mistakes and right solutions, in `reference/_audit/`."""

import shutil
import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

from svmgrade.course.model import Course
from svmgrade.errors import CourseError


class _Entry(Struct, forbid_unknown_fields=True):
    name: str
    task: str
    edits: list[tuple[str, str]]
    named: str | None = None
    hangs: bool = False
    # The course's diagnoses read these two. The audit does not use them.
    cause: str = ""
    also: list[tuple[str, str]] = []


class _File(Struct, forbid_unknown_fields=True):
    mistake: list[_Entry]


class CataloguedMistake(Struct):
    """`named` is the diagnosis that it should get. `hangs` marks one that costs a time-out."""

    name: str
    stage: str
    task: str
    named: str | None
    hangs: bool
    source: str
    reference: Path

    def write(self, folder: Path) -> Path:
        return write_variant(self.reference, self.stage, self.source, folder)


def write_variant(reference: Path, stage: str, source: str, folder: Path) -> Path:
    """A submission that is the reference but for one stage's module."""
    folder.mkdir(parents=True, exist_ok=True)
    for module in reference.glob("*.py"):
        shutil.copyfile(module, folder / module.name)
    (folder / f"{stage}.py").write_text(source, encoding="utf-8")
    return folder


def mistakes(course: Course) -> list[CataloguedMistake]:
    """Those in the course's chosen tasks."""
    reference = course.root / "reference"
    found = []
    for stage in course.stages:
        path = reference / "_audit" / "mistakes" / f"{stage.name}.toml"
        if not path.is_file():
            continue
        try:
            entries = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _File).mistake
        except ValueError as error:
            raise CourseError(f"{path}: {error}") from None
        original = (reference / f"{stage.name}.py").read_text(encoding="utf-8")
        for e in entries:
            if e.task in course.chosen:
                source = _edited(original, e, path)
                named = e.named or (e.name if e.cause else None)
                found.append(
                    CataloguedMistake(e.name, stage.name, e.task, named, e.hangs, source, reference)
                )
    return found


def right_solutions(course: Course) -> list[Path]:
    """Each may solve only some of the stages."""
    return sorted((course.root / "reference" / "_audit" / "styles").glob("*.py"))


def _edited(source: str, entry: _Entry, path: Path) -> str:
    for old, new in entry.edits:
        if source.count(old) != 1:
            raise CourseError(
                f"{path}: mistake {entry.name} edits {old!r}, which must stand once in the "
                f"reference, not {source.count(old)} times."
            )
        source = source.replace(old, new)
    return source
