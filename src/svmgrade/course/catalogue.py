"""Reads the catalogue: a course's known mistakes, as edits to its solution. See docs/audit.md."""

import itertools
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from svmgrade.course.layout import MISTAKES_FOLDER
from svmgrade.errors import CourseError

Edits = list[tuple[str, str]]  # old and new text


class CatalogueEntry(Struct, forbid_unknown_fields=True):
    """One known mistake."""

    name: str
    task: str
    edits: Edits
    named: str | None = None
    hangs: bool = False
    cause: str = ""
    also: Edits = []

    @property
    def diagnosis(self) -> str | None:
        """The name that a student's feedback should give it."""
        return self.named or (self.name if self.cause else None)


class _CatalogueFile(Struct, forbid_unknown_fields=True):
    mistake: list[CatalogueEntry]


class _Replacement(NamedTuple):
    start: int
    end: int
    text: str


def catalogued(solution: Path) -> list[CatalogueEntry]:
    """Return the known mistakes of a module, as in `catalogued(Path("reference/linear.py"))`."""
    path = solution.parents[1] / MISTAKES_FOLDER / f"{solution.stem}.toml"
    if not path.is_file():
        return []
    try:
        return msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _CatalogueFile).mistake
    except ValueError as error:
        raise CourseError(f"{path}: {error}") from None


def edited(source: str, entry: CatalogueEntry) -> str:
    """Return the solution's source with the entry's edits, made one after the other."""
    for old, new in entry.edits:
        if source.count(old) != 1:
            raise CourseError(
                f"{MISTAKES_FOLDER}: mistake {entry.name} edits {old!r}, which must stand once in "
                f"the reference, not {source.count(old)} times."
            )
        source = source.replace(old, new)
    return source


def wrong_solutions(
    solution: Path, tasks: Sequence[str], most: int
) -> Iterator[tuple[list[CatalogueEntry], str]]:
    """Yield the source with each mistake of these tasks that has a cause, then with up to `most`.

        for mistakes, source in wrong_solutions(Path("reference/linear.py"), ["solve"], most=1):
            print(mistakes[0].cause)

    An edit that no longer fits is left out here. The audit reports it.
    """
    source = solution.read_text(encoding="utf-8")
    forms = [
        (entry, [_smallest(source, old, new) for old, new in edits])
        for task, entry in itertools.product(tasks, catalogued(solution))
        if entry.task == task and entry.cause
        for edits in [entry.edits, *([edit] for edit in entry.also)]
        if all(source.count(old) == 1 for old, _ in edits)
    ]
    for count in range(1, most + 1):
        for chosen in itertools.combinations(forms, count):
            changes = sorted(change for _, own in chosen for change in own)
            overlap = any(a.end > b.start for a, b in itertools.pairwise(changes))
            if not overlap and len({entry.diagnosis for entry, _ in chosen}) == count:
                text = source
                for start, end, new in reversed(changes):
                    text = text[:start] + new + text[end:]
                yield [entry for entry, _ in chosen], text


def _smallest(source: str, old: str, new: str) -> _Replacement:
    """Drop what both texts share at their ends, so that two edits of one line can be combined."""
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    start = source.index(old)
    return _Replacement(start + head, start + len(old) - tail, new[head : len(new) - tail])


def _shared_length(one: str, other: str) -> int:
    return len(list(itertools.takewhile(bool, map(str.__eq__, one, other))))
