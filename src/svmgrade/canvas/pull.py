"""Copies an assignment's submissions into a folder that `svmgrade batch` reads as a download.

The folder has another name while it is filled, so that half a class is never graded as a whole one.
"""

import html
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from svmgrade.batch.people import roster
from svmgrade.canvas.api import CanvasApi
from svmgrade.canvas.records import CanvasClass, CanvasFile, CanvasSubmission
from svmgrade.canvas.tables import export_csv, roster_csv
from svmgrade.errors import SvmgradeError
from svmgrade.support.file_names import safe_name
from svmgrade.support.files import write_atomically

EXPORT = "export.csv"
_CONTENTS = "canvas.json"
_LONGEST_NAME = 60  # bytes


class _PulledFolder(msgspec.Struct):
    """The content of canvas.json."""

    address: str
    takes_late_penalty: bool
    files: list[str]  # a later pull removes only these, and none that a person added


def pull_class(
    api: CanvasApi, canvas: CanvasClass, folder: Path, progress: Callable[[int, int], object]
) -> int:
    """Return the number of students who have a submission."""
    work = _work_by_student(canvas)
    files = _named_files(canvas, work)
    unfinished = folder.with_name(f"{folder.name}.unfinished")
    earlier = _earlier_files(folder if folder.exists() else unfinished, canvas)
    if folder.exists():
        folder.rename(unfinished)
    unfinished.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in unfinished.iterdir():
        if path.name in earlier and path.name not in files:
            path.unlink()
    contents = _PulledFolder(str(canvas.address), canvas.takes_late_penalty, list(files))
    write_atomically(unfinished / _CONTENTS, msgspec.json.format(msgspec.json.encode(contents)))
    _fetch(api, files, unfinished, progress)
    write_atomically(unfinished / EXPORT, export_csv(canvas))
    write_atomically(unfinished / roster.FILE, roster_csv(canvas, work))
    unfinished.rename(folder)
    return len(work)


def _work_by_student(canvas: CanvasClass) -> dict[int, CanvasSubmission]:
    """Canvas copies a submission to every member of a group, but not to one who joins later."""
    work = {user: one for user, one in canvas.submissions.items() if one.submitted_at}
    oldest_first = sorted(work.values(), key=lambda one: one.submitted_at or 0)
    latest = {one.group.id: one for one in oldest_first if one.group}
    for user, group in canvas.groups.items():
        if user in canvas.submissions and group.id in latest:
            work.setdefault(user, latest[group.id])
    return work


def _named_files(
    canvas: CanvasClass, work: Mapping[int, CanvasSubmission]
) -> dict[str, CanvasFile | str]:
    """Name each file as Canvas's own zip does. A text or a link comes as its content."""
    files: dict[str, CanvasFile | str] = {}
    for user, submission in work.items():
        letters = re.sub(r"[\W_]", "", canvas.students[user].sortable_name.lower())
        name = letters.encode()[:_LONGEST_NAME].decode(errors="ignore") or "student"
        start = f"{name}_LATE_{user}" if submission.late else f"{name}_{user}"
        for file in submission.files:
            files[f"{start}_{file.id}_{safe_name(file.display_name)}"] = file
        if not submission.files:
            kind = "link" if submission.url else "text"
            files[f"{start}_{kind}.html"] = html.escape(submission.url or submission.body or "")
    return files


def _earlier_files(folder: Path, canvas: CanvasClass) -> set[str]:
    """Return the files of the last pull. Refuse a folder with files that no pull made."""
    if not any(folder.glob("[!.]*")):
        return set()
    try:
        earlier = msgspec.json.decode((folder / _CONTENTS).read_bytes(), type=_PulledFolder)
    except (FileNotFoundError, msgspec.DecodeError):
        raise SvmgradeError(f"{folder} holds other files. Give --into a new folder.") from None
    if earlier.address != str(canvas.address):
        raise SvmgradeError(f"{folder} holds {earlier.address}. Give --into a new folder.")
    return set(earlier.files)


def _fetch(
    api: CanvasApi,
    files: Mapping[str, CanvasFile | str],
    folder: Path,
    progress: Callable[[int, int], object],
) -> None:
    """Download each file once. A file in Canvas never changes, so one that is here is kept."""
    arriving = folder / ".arriving"
    at_hand: dict[int, Path] = {}
    for done, (name, file) in enumerate(files.items()):
        progress(done, len(files))
        path = folder / name
        if isinstance(file, str):
            write_atomically(path, file)
            continue
        if not path.exists():
            if file.id in at_hand:
                shutil.copyfile(at_hand[file.id], arriving)
            else:
                api.download(file, arriving)
            arriving.replace(path)
        at_hand[file.id] = path
    arriving.unlink(missing_ok=True)
