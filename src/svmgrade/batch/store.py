"""What a rerun needs, kept in the output folder: the lock, the seed, verdicts and students."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

import filelock
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from svmgrade.batch.marks import adjustments
from svmgrade.batch.people import roster
from svmgrade.batch.people.identity import Submitter
from svmgrade.course.model import PUBLIC_SEED, Course
from svmgrade.errors import SvmgradeError
from svmgrade.results import Result
from svmgrade.support.files import write_atomically

STATE = ".svmgrade"
GRADES = "grades.csv"
_MAY_COME_FIRST = {adjustments.FILE, roster.FILE, ".DS_Store", ".gitkeep", "desktop.ini"}
_OVERWRITTEN = ("results", "feedback", "code", GRADES)
_Kept = TypeVar("_Kept")


class Verdicts(Struct):
    """Every check that has run on one content with one seed, and that content as plain Python."""

    result: Result
    sources: dict[str, str] = {}
    format: Literal[1] = 1

    def merged(self, older: "Verdicts | None") -> "Verdicts":
        """With the checks that only `older` has: --only, or a dropped check, destroys nothing."""
        tasks = {task.name: task for task in older.result.tasks} if older else {}
        for task in self.result.tasks:
            checks = {check.name: check for check in tasks.get(task.name, task).checks}
            checks |= {check.name: check for check in task.checks}
            tasks[task.name] = replace(task, checks=list(checks.values()))
        return replace(self, result=replace(self.result, tasks=list(tasks.values())))


class Record(Struct):
    """A student of some run. `verdicts` is their key, and `stem` names the student's files."""

    student: Submitter
    stem: str
    verdicts: str
    grading: str
    origin: str
    format: Literal[1] = 1


class FilledExport(Struct):
    """The gradebook export that was last filled."""

    content: bytes
    column: int
    format: Literal[1] = 1


class _Seed(Struct):
    seed: int
    format: Literal[1] = 1


class _Tasks(Struct):
    names: list[str]
    format: Literal[1] = 1


class Store:
    def __init__(self, out: Path) -> None:
        self.out = out
        self._state = out / STATE
        self.staging = self._state / "staging"

    def seed(self, given: int | None) -> int:
        """The first run's seed is kept. One that is given later counts for that run alone."""
        path = self._state / "seed.json"
        kept = _load(path, _Seed)
        if kept is None and given != PUBLIC_SEED:
            kept = _Seed(secrets.randbits(52) if given is None else given)
            _save(path, kept)
            path.chmod(0o600)
        return kept.seed if kept and given is None else given or PUBLIC_SEED

    def is_glance(self, course: Course) -> bool:
        """Whether --only leaves out tasks that this folder's adjustments and gradebook are for."""
        path, grades = self._state / "tasks.json", self.out / GRADES
        kept = _load(path, _Tasks)
        if kept is None:  # a new folder, or one of 0.1.0, where only grades.csv tells
            header = grades.read_bytes().partition(b"\n")[0] if grades.exists() else b""
            kept = _Tasks(re.findall(r"\w+", header.decode(errors="replace")))
        earlier = [t.name for t in course.all_tasks if t.points and t.name in kept.names]
        is_glance = not course.is_whole and not set(earlier) <= set(course.chosen)
        _save(path, _Tasks(earlier if is_glance else list(course.chosen)))
        return is_glance

    def verdicts(self, key: str) -> Verdicts | None:
        with suppress(SvmgradeError):  # damaged verdicts are worked out again
            return _load(self._state / "verdicts" / f"{key}.json", Verdicts)
        return None

    def save_verdicts(self, key: str, verdicts: Verdicts) -> None:
        _save(self._state / "verdicts" / f"{key}.json", verdicts)

    def records(self) -> list[Record]:
        paths = sorted((self._state / "students").glob("*.json"))
        return [record for path in paths if (record := _load(path, Record))]

    def save_record(self, record: Record) -> None:
        _save(self._record_path(record), record)

    def forget(self, record: Record) -> None:
        self._record_path(record).unlink()

    def export(self) -> FilledExport | None:
        return _load(self._state / "export.json", FilledExport)

    def save_export(self, export: FilledExport) -> None:
        _save(self._state / "export.json", export)

    def _record_path(self, record: Record) -> Path:
        return self._state / "students" / f"{record.stem}.json"


@contextmanager
def open_store(out: Path, inputs: Collection[Path] = ()) -> Iterator[Store]:
    """Holds the folder for one run. It may be new, an earlier output, or hold just the inputs."""
    for path in inputs:
        if any(path.is_relative_to(out / name) for name in _OVERWRITTEN):
            raise SvmgradeError(f"The run would write over {path}. Move it, or give another --out.")
    if out.exists() and not (out / STATE).is_dir():
        for path in out.iterdir():
            if not (path.name in _MAY_COME_FIRST or path in inputs or (path / STATE).is_dir()):
                raise SvmgradeError(
                    f"{out} holds {path.name}, which svmgrade did not write. "
                    "Give --out a new or empty folder."
                )
    (out / STATE).mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.name == "posix" and out.stat().st_uid == os.getuid():
        out.chmod(0o700)
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(out / STATE / "lock", timeout=0))
        except filelock.Timeout:
            raise SvmgradeError(f"Another run is writing to {out}. Wait for it to end.") from None
        store = Store(out)
        shutil.rmtree(store.staging, ignore_errors=True)
        for folder in (".", "results", "feedback", "code/*", STATE, f"{STATE}/*"):
            for left_by_a_crash in out.glob(f"{folder}/.*.partial"):
                left_by_a_crash.unlink()
        store.staging.mkdir(exist_ok=True)
        stack.callback(shutil.rmtree, store.staging, ignore_errors=True)
        try:
            yield store
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise SvmgradeError(
                f"The disk is full. What is finished is kept in {out}. Make room and run again."
            ) from None


def write_if_changed(path: Path, content: bytes | str) -> None:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with suppress(FileNotFoundError):
        if path.read_bytes() == data:
            return
    write_atomically(path, data)


def _save(path: Path, value: Struct) -> None:
    write_if_changed(path, msgspec.json.encode(value))


def _load(path: Path, kind: type[_Kept]) -> _Kept | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise SvmgradeError(
            f"{path} is damaged or from a newer svmgrade ({error}). Use a new --out folder."
        ) from None
