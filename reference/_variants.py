"""For the bank: the reference with catalogued mistakes in it, so that their answers can be stored.

The mistakes are those in _audit/mistakes/ that have a `cause`.
"""

import functools
import itertools
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

_FOLDER = Path(__file__).parent


@dataclass(frozen=True, order=True)
class _Change:
    """Replaces source[start:end] by `text`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class _Slip:
    name: str
    cause: str
    changes: list[_Change]


@functools.lru_cache(maxsize=1)  # the parts of one task ask for the same
def variants(
    stage: str, tasks: tuple[str, ...], most: int
) -> list[tuple[list[tuple[str, str]], ModuleType]]:
    """Return the stage's module with each slip of these tasks, and each set of up to `most`.

    Each module comes with the names and causes of its slips. Those with fewer slips come first.
    """
    source = (_FOLDER / f"{stage}.py").read_text(encoding="utf-8")
    slips = list(_slips(stage, tasks, source))
    found = []
    for count in range(1, most + 1):
        for chosen in itertools.combinations(slips, count):
            changes = sorted(change for slip in chosen for change in slip.changes)
            overlap = any(a.end > b.start for a, b in itertools.pairwise(changes))
            if not overlap and len({slip.name for slip in chosen}) == count:
                with suppress(SyntaxError):  # two edits of one line may not fit together
                    module = _module(stage, source, changes)
                    found.append(([(slip.name, slip.cause) for slip in chosen], module))
    return found


def _slips(stage: str, tasks: Sequence[str], source: str) -> Iterator[_Slip]:
    """Leave out edits that no longer fit the source. The audit reports those."""
    path = _FOLDER / "_audit" / "mistakes" / f"{stage}.toml"
    entries = tomllib.loads(path.read_text("utf-8-sig"))["mistake"] if path.is_file() else []
    for task, entry in itertools.product(tasks, entries):
        if entry["task"] == task and "cause" in entry:
            for edits in [entry["edits"], *([edit] for edit in entry.get("also", []))]:
                if all(source.count(old) == 1 for old, _ in edits):
                    changes = [_smallest_change(source, old, new) for old, new in edits]
                    yield _Slip(entry.get("named", entry["name"]), entry["cause"], changes)


def _smallest_change(source: str, old: str, new: str) -> _Change:
    """Drop what both texts share at their ends, so that two edits of one line can be combined."""
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    start = source.index(old)
    return _Change(start + head, start + len(old) - tail, new[head : len(new) - tail])


def _shared_length(one: str, other: str) -> int:
    return len(list(itertools.takewhile(bool, map(str.__eq__, one, other))))


def _module(stage: str, source: str, changes: Sequence[_Change]) -> ModuleType:
    for change in reversed(changes):
        source = source[: change.start] + change.text + source[change.end :]
    module = ModuleType(f"{__package__}.{stage}")
    module.__package__ = __package__
    exec(source, vars(module))
    return module
