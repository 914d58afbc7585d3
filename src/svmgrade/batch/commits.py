"""Reads the history of a clone.

Git itself is not run, and the clone's settings are not read: they could name a program to run.
"""

import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from svmgrade.course.deadline import Deadline
from svmgrade.submission.tree import DamagedFile, Item

_MOST_BYTES = 200_000_000
_MOST_TEXT = 1_000_000
_MOST_COMMITS = 10_000
_MOST_KEPT = 100  # of more late commits than this, only each day's last is kept


def history(clone: Item, deadline: Deadline, stack: ExitStack) -> list[tuple[datetime, Item]]:
    """Return the last commit before the deadline and the later ones, from old to new.

    The newest is the clone itself. The others can be read for as long as `stack` lasts.
    """
    git = _inside(clone, ".git")
    commits: list[tuple[datetime, Item]] = []
    with suppress(Exception):  # a damaged repository makes dulwich raise many kinds of error
        for time, tree in _first_parents(git, stack) if git and git.is_folder else ():
            commits.append((time, tree if commits else clone))
            if not deadline.days_late(time, deadline.due):
                break
    # No commit is older than its parent, whatever its author's clock said.
    by_time: dict[datetime, Item] = {}
    for time, tree in reversed(commits):
        by_time[max(time, next(reversed(by_time), time))] = tree
    if len(by_time) <= _MOST_KEPT:
        return list(by_time.items())
    by_day = {deadline.days_late(pair[0], deadline.due): pair for pair in by_time.items()}
    return list(by_day.values())


@dataclass(frozen=True)
class _CommitItem:
    """A file or a folder of a commit."""

    objects: "_Objects"
    name: str
    mode: int
    hash: bytes
    has_utf8_name: bool = True

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def size(self) -> int | None:
        return len(self.objects.get(self.hash).data) if stat.S_ISREG(self.mode) else None

    def children(self) -> list[Item]:
        return [
            _CommitItem(self.objects, name.decode(errors="backslashreplace"), mode, child)
            for name, mode, child in self.objects.get(self.hash).items()
        ]

    def read(self, most: int) -> bytes:
        return bytes(self.objects.get(self.hash).data[:most])


class _Objects:
    """A repository's objects. Each file is copied out of the download when it is first needed."""

    def __init__(self, git: Item, stack: ExitStack) -> None:
        from dulwich.object_store import DiskObjectStore

        self._git, self._folder = git, Path(stack.enter_context(TemporaryDirectory()))
        (self._folder / "pack").mkdir()
        self._store: Any = DiskObjectStore(self._folder)
        stack.callback(self._store.close)

    def get(self, name: bytes) -> Any:
        try:
            if name not in self._store:
                for path, item in _object_files(self._git, bytes.fromhex(name.decode()).hex()):
                    (self._folder / path).parent.mkdir(exist_ok=True)
                    if not (self._folder / path).exists():
                        (self._folder / path).write_bytes(item.read(_MOST_BYTES))
            return self._store[name]
        except Exception:
            raise DamagedFile("A commit of the clone cannot be read. Clone it again.") from None


def _first_parents(git: Item, stack: ExitStack) -> Iterator[tuple[datetime, Item]]:
    objects, names = _Objects(git, stack), [_head(git).encode()]
    for _ in range(_MOST_COMMITS):
        commit = objects.get(names[0])
        time = datetime.fromtimestamp(commit.commit_time, UTC)
        yield time, _CommitItem(objects, "", stat.S_IFDIR, commit.tree)
        if not (names := commit.parents):
            return


def _head(git: Item) -> str:
    """Return the hash of the commit that is checked out."""
    head = _text(git, "HEAD")
    if head.startswith("ref: "):
        branch = head.removeprefix("ref: ")
        packed = (line.partition(" ") for line in _text(git, "packed-refs").splitlines())
        head = _text(git, branch) or next(commit for commit, _, name in packed if name == branch)
    return bytes.fromhex(head).hex()


def _object_files(git: Item, name: str) -> Iterator[tuple[str, Item]]:
    """Yield the commit's own file or, if it has none, the packs."""
    path = f"{name[:2]}/{name[2:]}"
    if loose := _inside(git, f"objects/{path}"):
        yield path, loose
    elif packs := _inside(git, "objects/pack"):
        for item in packs.children():
            if item.size is not None and item.name.endswith((".pack", ".idx")):
                yield f"pack/{item.name}", item


def _text(git: Item, path: str) -> str:
    item = _inside(git, path)
    return item.read(_MOST_TEXT).decode().strip() if item else ""


def _inside(folder: Item, path: str) -> Item | None:
    """Follow the path down from the folder, but through no link."""
    name, _, rest = path.partition("/")
    child = (
        next((c for c in folder.children() if c.name == name), None) if folder.is_folder else None
    )
    if child is None or not (child.is_folder or child.size is not None):
        return None
    return _inside(child, rest) if rest else child
