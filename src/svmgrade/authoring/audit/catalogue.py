"""The course's known mistakes and right solutions, in `reference/_audit/`."""

import shutil
import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

from svmgrade.course.layout import MISTAKES_FOLDER, STYLES_FOLDER, SURVIVORS_FILE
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
    """A known mistake: one stage of the reference, with the catalogue's edits."""

    name: str
    stage: str
    task: str
    named: str | None  # the diagnosis that it should get
    hangs: bool  # it loops for ever, or runs into a time limit
    edits: list[tuple[str, str]]
    source: str
    reference: Path

    def write(self, folder: Path) -> Path:
        return write_variant(self.reference, self.stage, self.source, folder)


def write_variant(reference: Path, stage: str, source: str, folder: Path) -> Path:
    """Write a copy of the reference in which one stage's module is `source`."""
    folder.mkdir(parents=True, exist_ok=True)
    for module in reference.glob("*.py"):
        shutil.copyfile(module, folder / module.name)
    (folder / f"{stage}.py").write_text(source, encoding="utf-8")
    return folder


def mistakes(course: Course) -> list[CataloguedMistake]:
    """Return the known mistakes of the chosen tasks."""
    reference = course.reference
    found = []
    for stage in course.stages:
        path = course.root / MISTAKES_FOLDER / f"{stage.name}.toml"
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
                    CataloguedMistake(
                        e.name, stage.name, e.task, named, e.hangs, e.edits, source, reference
                    )
                )
    return found


def right_solutions(course: Course) -> list[Path]:
    """Return the right solutions. Each may solve only some of the stages."""
    return sorted((course.root / STYLES_FOLDER).glob("*.py"))


def survivor_reasons(course: Course) -> dict[str, str]:
    """Return, for each mutant that is allowed to pass, the reason why."""
    path = course.root / SURVIVORS_FILE
    try:
        groups = tomllib.loads(path.read_text("utf-8-sig"))["survivor"] if path.is_file() else []
        return {name: group["reason"] for group in groups for name in group["mutants"]}
    except (ValueError, KeyError, TypeError) as error:
        raise CourseError(f"{path} needs [[survivor]] with reason and mutants: {error}") from None


def _edited(source: str, entry: _Entry, path: Path) -> str:
    for old, new in entry.edits:
        if source.count(old) != 1:
            raise CourseError(
                f"{path}: mistake {entry.name} edits {old!r}, which must stand once in the "
                f"reference, not {source.count(old)} times."
            )
        source = source.replace(old, new)
    return source
