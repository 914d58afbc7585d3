"""Writes files safely, and reads and writes a folder as a dictionary."""

import os
import secrets
from pathlib import Path

Files = dict[str, bytes]


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file so that a crash leaves the old content or the new, never half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_tree(root: Path, *parts: str) -> Files:
    """Read these files and folders of `root`, without caches and hidden files."""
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
