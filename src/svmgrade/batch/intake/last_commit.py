"""Reads when the last commit of a clone was made.

Git itself is not run, and the clone's settings are not read: they could name a program to run.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from svmgrade.submission.files.tree import Item

_MOST_BYTES = 200_000_000
_MOST_TEXT = 1_000_000


def last_commit_time(clone: Item) -> str:
    """Return the time in ISO form, or "" if the folder is no repository that can be read."""
    git = _inside(clone, ".git")
    try:
        return _read(git) if git and git.is_folder else ""
    except Exception:  # a damaged repository makes dulwich raise many kinds of error
        return ""


def _read(git: Item) -> str:
    from dulwich.object_store import DiskObjectStore
    from dulwich.objects import Commit, ObjectID

    name = _head(git)
    with TemporaryDirectory() as folder:
        Path(folder, "pack").mkdir()
        for path, item in _object_files(git, name):
            Path(folder, path).parent.mkdir(exist_ok=True)
            Path(folder, path).write_bytes(item.read(_MOST_BYTES))
        objects = DiskObjectStore(folder)
        try:
            commit = objects[ObjectID(name.encode())]
        finally:
            objects.close()
    if not isinstance(commit, Commit):
        return ""
    return datetime.fromtimestamp(commit.commit_time, UTC).isoformat()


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
