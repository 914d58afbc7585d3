"""The list of a release's files. It tells a file that is as released from one that was changed."""

import hashlib
from pathlib import Path

import msgspec

from svmgrade.support.files import write_atomically

MANIFEST = ".svmgrade-release.json"


class Manifest(msgspec.Struct):
    """What a release wrote to a folder."""

    platform: str
    files: dict[str, list[str]]  # a file has two digests while it is being replaced
    revision: str = ""

    @classmethod
    def read(cls, folder: Path) -> "Manifest | None":
        """Return a folder's manifest, without any name that leads out of the folder."""
        try:
            found = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=cls)
        except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            return None
        inside = folder.resolve()
        files = {
            n: d for n, d in found.files.items() if (folder / n).resolve().is_relative_to(inside)
        }
        return cls(found.platform, files, found.revision)

    def write(self, folder: Path) -> None:
        write_atomically(folder / MANIFEST, msgspec.json.encode(self) + b"\n")


def digest(content: bytes) -> str:
    """Ignore the kind of line end, which Git may change on the way to another clone."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
