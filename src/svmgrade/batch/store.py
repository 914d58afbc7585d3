"""The output folder on disk: its lock, its seed, its ledger, and the work and verdicts it keeps."""

import errno
import os
import secrets
import shutil
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, TypeVar

import filelock
import msgspec
from msgspec import Struct

from svmgrade.batch.exports import Gradebook, read_gradebook
from svmgrade.batch.ledger import Ledger, StoredExport, Verdicts
from svmgrade.course.model import PUBLIC_SEED
from svmgrade.errors import SvmgradeError
from svmgrade.support import write_atomically

STATE = ".svmgrade"
GRADES = "grades.csv"
GRADEBOOK = "gradebook.csv"
FEEDBACK_ZIP = "feedback.zip"
ANSWERS = "answers"
SHEET = f"{ANSWERS}/sheet.csv"
_OVERWRITTEN = ("results", "feedback", "code", ANSWERS, FEEDBACK_ZIP, GRADES, GRADEBOOK)
_Kept = TypeVar("_Kept")


class _Seed(Struct):
    seed: int
    format: Literal[1] = 1


class Store:
    """Reads and writes an output folder. Writing is safe only inside `locked`."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.state = out / STATE
        self.staging = self.state / "staging"
        self.bank = self.state / "bank"  # the secret seed's problems. It only saves time
        # This file is there from the start of a run until all its marks and pages are written.
        self.unfinished = self.state / "unfinished"
        self.was_unfinished = self.unfinished.exists()
        self.ledger_path = self.state / "memory.json"
        self._ledger_at_start = self._ledger_bytes()

    def require_own_folder(self, inputs: Collection[Path], is_input: Callable[[str], bool]) -> None:
        """The folder may be new, an earlier output, or hold only the inputs of this run."""
        for path in inputs:
            if any(path.is_relative_to(self.out / name) for name in _OVERWRITTEN):
                raise SvmgradeError(
                    f"The run would write over {path}. Move it, or give another --out."
                )
        if self.out.exists() and not self.state.is_dir():
            for path in self.out.iterdir():
                if not (is_input(path.name) or path in inputs or (path / STATE).is_dir()):
                    raise SvmgradeError(
                        f"{self.out} holds {path.name}, which svmgrade did not write. "
                        "Give --out a new or empty folder."
                    )

    @contextmanager
    def locked(self) -> Iterator["Store"]:
        """Hold the folder for one run."""
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.name == "posix" and self.out.stat().st_uid == os.getuid():
            self.out.chmod(0o700)
        busy = SvmgradeError(f"Another run is writing to {self.out}. Run again when it has ended.")
        with ExitStack() as stack:
            try:
                stack.enter_context(filelock.FileLock(self.state / "lock", timeout=0))
            except filelock.Timeout:
                raise busy from None
            if self._ledger_bytes() != self._ledger_at_start:
                raise busy
            self._remove_leftovers()
            self.staging.mkdir(exist_ok=True)
            stack.callback(shutil.rmtree, self.staging, ignore_errors=True)
            try:
                yield self
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                raise SvmgradeError(
                    f"The disk is full. Finished results are kept in {self.out}. "
                    "Make room and run again."
                ) from None

    @contextmanager
    def temporary_copy(self) -> Iterator["Store"]:
        """Give a run the folder's records, and throw away whatever the run writes."""
        with TemporaryDirectory(prefix="svmgrade-look-") as folder:
            skipped = shutil.ignore_patterns("lock", self.staging.name, "*.partial")
            shutil.copytree(self.state, Path(folder, STATE), ignore=skipped)
            with Store(Path(folder)).locked() as copy:
                yield copy

    def seed(self, given: int | None) -> int:
        """Return this run's seed. The first is saved, and a later --seed is for one run only."""
        path = self.state / "seed.json"
        kept = load(path, _Seed)
        if kept is None and given != PUBLIC_SEED:
            kept = _Seed(secrets.randbits(52) if given is None else given)
            _save(path, kept)
            path.chmod(0o600)
        return kept.seed if kept and given is None else given or PUBLIC_SEED

    def save_ledger(self, ledger: Ledger) -> None:
        _save(self.ledger_path, ledger)
        for older in (self.state / "students", self.out / ANSWERS / "reports"):
            shutil.rmtree(older, ignore_errors=True)  # the ledger and the screens hold all that

    def _ledger_bytes(self) -> bytes:
        return self.ledger_path.read_bytes() if self.ledger_path.is_file() else b""

    def verdicts(self, key: str) -> Verdicts | None:
        with suppress(SvmgradeError):  # damaged verdicts are worked out again
            return load(self.state / "verdicts" / f"{key}.json", Verdicts)
        return None

    def save_verdicts(self, key: str, verdicts: Verdicts) -> None:
        _save(self.state / "verdicts" / f"{key}.json", verdicts)

    def work(self, digest: str) -> dict[str, bytes | None] | None:
        """Return the files of a submission, or None if they are lost or damaged."""
        with suppress(OSError, zlib.error, msgspec.DecodeError):
            packed = zlib.decompress((self.state / "work" / digest).read_bytes())
            return msgspec.msgpack.decode(packed, type=dict[str, bytes | None])
        return None

    def save_work(self, digest: str, files: Mapping[str, bytes | None]) -> None:
        if self.work(digest) is None:
            packed = zlib.compress(msgspec.msgpack.encode(files), level=1)
            write_atomically(self.state / "work" / digest, packed)

    def last_export(self) -> Gradebook | None:
        if (stored := load(self.state / "export.json", StoredExport)) is None:
            return None
        return read_gradebook(Path("the last export"), stored.column, stored.content)

    def save_export(self, export: Gradebook) -> None:
        _save(self.state / "export.json", StoredExport(export.table.content, export.column.index))

    def result_path(self, stem: str) -> Path:
        return self.out / "results" / f"{stem}.json"

    def page_path(self, stem: str) -> Path:
        return self.out / "feedback" / f"{stem}.html"

    def _remove_leftovers(self) -> None:
        """Remove the half-written files of a run that was killed."""
        shutil.rmtree(self.staging, ignore_errors=True)
        for folder in (".", "results", "feedback", "code/*", ANSWERS, STATE, f"{STATE}/*"):
            for partial in self.out.glob(f"{folder}/.*.partial"):
                partial.unlink()


def write_if_changed(path: Path, content: bytes | str) -> None:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with suppress(FileNotFoundError):
        if path.read_bytes() == data:
            return
    write_atomically(path, data)


def _save(path: Path, value: Struct) -> None:
    write_if_changed(path, msgspec.json.encode(value))


def load(path: Path, kind: type[_Kept]) -> _Kept | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except msgspec.DecodeError as error:
        raise SvmgradeError(
            f"{path} is damaged or from a newer svmgrade ({error}). Use a new --out folder."
        ) from None
