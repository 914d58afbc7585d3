"""The files in `shipped/`, which go into a release as they are."""

from pathlib import Path


def shipped(name: str) -> bytes:
    """Return a file with Unix line ends, even from a Windows checkout."""
    return (Path(__file__).with_name("shipped") / name).read_text(encoding="utf-8").encode()
