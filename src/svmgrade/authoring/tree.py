"""Folders as dictionaries, so that a release can be built and searched before it is written."""

from pathlib import Path

Files = dict[str, bytes]

SHIPPED = Path(__file__).with_name("shipped")


def read_tree(root: Path, *parts: str) -> Files:
    """These files and folders of `root`, without caches and hidden files."""
    paths = [path for part in parts for path in [root / part, *sorted((root / part).rglob("*"))]]
    return {
        name.as_posix(): path.read_bytes()
        for path in paths
        for name in [path.relative_to(root)]
        if path.is_file() and not any(p.startswith(".") or p == "__pycache__" for p in name.parts)
    }


def write_tree(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def under(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


def shipped(name: str) -> bytes:
    """A file that goes out as it is. Its line ends are Unix's, even from a Windows checkout."""
    return (SHIPPED / name).read_text(encoding="utf-8").encode()
