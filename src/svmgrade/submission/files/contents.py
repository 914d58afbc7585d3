"""Reads the Python files and notebooks of one submission, and lists what cannot be read."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from svmgrade.errors import UnreadableSubmission
from svmgrade.submission import limits
from svmgrade.submission.files.archives import DamagedFile, open_archive
from svmgrade.submission.files.filenames import printable
from svmgrade.submission.files.select import Selected, select
from svmgrade.submission.files.tree import DiskItem

_WHY_UNREAD = {
    "link": "{} is a link or a special file. The file itself has to be submitted.",
    "closed": "{} is of a kind that cannot be opened here. Its code has to come in a zip.",
    "document": "{} is a document, and code in a PDF or other document cannot be graded.",
}


@dataclass(frozen=True)
class Unread:
    """A file that may hold work, and the reason why it was not read."""

    reason: str
    is_document: bool = False


class Contents:
    """Goes through a submission and the archives in it. `others` names the files with no code."""

    def __init__(self) -> None:
        self.unread: list[Unread] = []
        self.others: list[str] = []
        self.left = limits.Quotas()

    def files(self, path: Path) -> Iterator[tuple[Selected, bytes]]:
        """Each Python file and notebook with its content, one at a time to save memory."""
        name = printable(path.name)
        if not path.exists():
            raise UnreadableSubmission(f"There is no file or folder {name}.")
        item = DiskItem(path.resolve())
        chosen = select({"" if item.is_folder else name: item}, self.left)
        yield from self._read(chosen, 1, is_top=not item.is_folder)

    def _read(
        self, chosen: list[Selected], depth: int, *, is_top: bool = False
    ) -> Iterator[tuple[Selected, bytes]]:
        for file in chosen:
            try:
                if file.kind == "archive":
                    yield from self._archive(file, depth, is_top)
                elif file.is_readable:
                    yield file, file.read(self.left)
                elif file.kind == "other":
                    self.others.append(printable(file.parts[-1]))
                else:
                    reason = _WHY_UNREAD[file.kind].format(file.name)
                    self.unread.append(Unread(reason, file.kind == "document"))
            except DamagedFile as error:
                self.unread.append(Unread(printable(str(error))))

    def _archive(
        self, file: Selected, depth: int, is_top: bool
    ) -> Iterator[tuple[Selected, bytes]]:
        if depth > limits.ARCHIVE_DEPTH:
            raise UnreadableSubmission(
                f"{file.name} is an archive inside archives, "
                f"past the limit of {limits.ARCHIVE_DEPTH} levels."
            )
        with open_archive(file.name, io.BytesIO(file.read(self.left)), self.left) as root:
            inside = select({"": root}, self.left, () if is_top else file.parts)
            yield from self._read(inside, depth + 1)
